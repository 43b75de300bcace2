"""An SMTP server on loopback that keeps what it is sent and delivers nothing."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.settings import Settings

MAX_MAIL_BYTES = 25_000_000


@dataclass
class MailSink:
    port: int = 0
    messages: list[bytes] = field(default_factory=list)

    async def handle_DATA(self, server: object, session: object, envelope: Any) -> str:
        # Only the envelope knows of a blind copy.
        recipients = "".join(f"Delivered-To: {address}\r\n" for address in envelope.rcpt_tos)
        self.messages.append(recipients.encode(errors="replace") + envelope.content)
        return "250 OK"


async def sink_of(shared: Callable[..., Awaitable[MailSink]], settings: Settings) -> MailSink:
    """The run's one sink. `shared` is `RunContext.shared`."""
    return await shared("smtp", partial(_listening, settings.smtp_port or 0))


@asynccontextmanager
async def _listening(port: int) -> AsyncIterator[MailSink]:
    from aiosmtpd.smtp import SMTP, AuthResult

    class Lenient(SMTP):
        # Real servers take the long lines of unwrapped HTML, and apps rely on it.
        line_length_limit = MAX_MAIL_BYTES

    sink, loop = MailSink(), asyncio.get_running_loop()
    protocol = partial(
        Lenient,
        sink,
        hostname="localhost",
        data_size_limit=MAX_MAIL_BYTES,
        enable_SMTPUTF8=True,
        auth_require_tls=False,
        authenticator=lambda *_: AuthResult(success=True),
    )
    try:
        server = await loop.create_server(protocol, "127.0.0.1", port)
    except OSError as error:
        raise HarnessError(
            f'The inbox can\'t listen on port {port}: {error.strerror}. Change "smtp_port". With several workers, '
            'leave it out and put {smtp_port} in "serve".'
        ) from None
    sink.port = server.sockets[0].getsockname()[1]
    try:
        yield sink
    finally:
        server.close()
