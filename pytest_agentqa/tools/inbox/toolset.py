"""The inbox's steps."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pytest_agentqa.checks.breakage import SAYING, emptiness_of, unrendered_in
from pytest_agentqa.checks.expectation import Expectation, Words, listed_words
from pytest_agentqa.checks.output import Output
from pytest_agentqa.checks.places import Where, as_argument
from pytest_agentqa.checks.proof import Finding, all_hold, check_of
from pytest_agentqa.checks.text import claim, phrase
from pytest_agentqa.core.errors import HarnessError, Missing, ToolError
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.text import plural
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.sentences.words import as_list, quote, shortened
from pytest_agentqa.tools.browser.toolset import Browser

if TYPE_CHECKING:
    from pytest_agentqa.tools.inbox.mail import Mail

NO_MAILBOX = (
    'No mail can reach the inbox. Put {smtp_port} in "serve", set "smtp_port", or write a pytest_agentqa_mailbox hook.'
)
_POLL_SECONDS = 0.05
_MOST_SHOWN = 3
_LONGEST_FOUND = 240
_ASKS_FOR_MAIL = re.compile(r"\b(read_)?inbox\b", re.IGNORECASE)


class Delivery:
    """What reaches a mailbox from now on."""

    def __init__(self, mailbox: Callable[[], Iterable[bytes]], port: int | None = None) -> None:
        self.port = port
        self._mailbox = mailbox
        self._known = Counter(mailbox())

    def news(self) -> list[bytes]:
        now = Counter(self._mailbox())
        new, self._known = now - self._known, now | self._known
        return list(new.elements())


class Inbox(Toolset):
    name = "inbox"
    guide = "inbox.read keeps the mail's {{mail.link}}, {{mail.link2}}... and {{mail.code}}. Never copy them."

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self.delivery: Delivery | None = None
        self.mails: list[Mail] = []
        self._read: list[int] = []
        self._there_at_start = 0

    async def volunteers(self) -> bool:
        return self.delivery is not None and bool(_ASKS_FOR_MAIL.search(self.bench.case.scenario.model_dump_json()))

    async def begin(self) -> None:
        """The mail so far came from the trial's setup, and is no effect of what follows."""
        await self._fetch()
        self._there_at_start = len(self.mails)

    async def await_any(self) -> None:
        await self._until(lambda: bool(self.mails))

    @step("look")
    async def read(self, to: str | None = None, subject: str | None = None) -> Observation:
        """waits for unread mail and shows the latest; part of a subject will do"""
        await self._until(lambda: bool(set(self._matching(to, subject)) - set(self._read)))
        matching = self._matching(to, subject)
        if not matching:
            raise Missing(f"No such mail came. {self._listing()}")
        self._read.append(([at for at in matching if at not in self._read] or matching)[-1])
        mail = self.mails[self._read[-1]]
        others = f"\n{self._listing()}" if len(self.mails) > 1 else ""
        # A step is recorded only if it captures, and a replay must read the mail too.
        return Observation(observed=f"{mail}{others}", captured=mail.variables or {"mail.read": "1"})

    @step()
    async def open(self, link: str = "") -> Observation:
        """opens in the browser the link with these words, or the first, of the mail last read"""
        captured = {} if self._read else (await self.read()).captured
        links = self.mails[self._read[-1]].links
        found = [url for url, words in links.items() if link.casefold() in f"{words} {url}".casefold()]
        if not found:
            raise Missing(f"The mail has no such link. It has: {', '.join(links) or 'none'}")
        seen = await self.bench.toolset(Browser).open(link if link in links else found[0])
        # A later mail may have another link before it.
        section = urlsplit(found[0]).path.strip("/").partition("/")[0]
        is_own_name = section.replace("-", "").isalpha() and sum(f"/{section}" in url for url in links) == 1
        return seen.but(
            captured=captured, durable=seen.durable | ({"link": f"/{section}"} if is_own_name and not link else {})
        )

    @step("check")
    async def check(
        self,
        to: str | None = None,
        subject: str | None = None,
        text: Words = None,
        count: int | None = None,
        *,
        absent: Words = None,
        attachment: str | None = None,
    ) -> Observation:
        """such mail came, and none has the absent= words; count=0 for none; attachment= a file to look in instead"""
        if count is not None and count < 0:
            raise ToolError("count can't be negative.")
        if count == 0 and to is not None and "@" not in to:
            raise ToolError("to= is a whole address. No mail is ever to a part of one.")
        given = [words for words in (to, subject, text, absent, attachment) if words is not None]
        if not all(words and all(part.strip() for part in as_list(words)) for words in given):
            raise ToolError("A check for empty text would hold for any mail.")
        texts = listed_words(text)

        def such(among: int | None = None) -> list["Mail"]:
            mails = (self.mails[at] for at in self._matching(to, subject, among))
            having = (mail for mail in mails if attachment is None or attachment in mail.attachments)
            return [
                mail for mail in having if all(claim(words).search(_part(mail, attachment).text) for words in texts)
            ]

        # With a count, one mail too many may still be on its way.
        await self._until(lambda: len(such()) > (count or 0))
        addressed = [self.mails[at] for at in self._matching(to, subject)]
        if (absent or None not in (text, count)) and not all(mail.readable for mail in addressed):
            raise ToolError("The body of one such mail can't be read, so mails with that text can't be counted.")
        may_hide = (_part(mail, attachment).may_hide(words) for mail in addressed for words in texts)
        if attachment and any(may_hide) and not such():
            raise ToolError(f"{attachment} can't be read as text, so words can't be looked for in it.")
        matching = such()
        expected = Expectation(self.bench, text, absent)
        expected = expected.placed(_part(matching[-1], attachment)) if matching else expected
        # In `where=`, the subject's entry follows those of the texts.
        of_subject = self.bench.where[len(texts) :]
        if self.bench.actor == "pilot" and subject:
            of_subject = [Where(whole=any(mail.subject == subject for mail in matching))]
        whole_subject = any(where.whole for where in of_subject)

        def findings(among: int) -> list[Finding]:
            mails = such(among)
            bodies = [_part(mail, attachment) for mail in mails]
            if whole_subject and mails and all(mail.subject != subject for mail in mails):
                return [Finding(False)]
            came = bool(bodies) if count is None else len(bodies) == count
            of_each = [expected.findings(body) for body in bodies]
            in_place = not bodies or any(all_hold(found) for found in of_each)
            lacking = all(part.held and not part.undecided for found in of_each for part in found if part.absence)
            only_absence = count == 0 or (absent is not None and not (to or subject or text or attachment))
            return [Finding(came and in_place and lacking, absence=only_absence, expected=[to, subject, text])]

        check = check_of(
            self.bench,
            self.bench.timeline.note(self.name, len(self.mails)),
            findings(len(self.mails)),
            lambda among: all_hold(findings(among)),
            similar=[self._there_at_start],
        )
        shown = [str(mail) for mail in matching[-_MOST_SHOWN:]] or [self._listing()]
        if attachment and matching:
            shown.append(f"{attachment}: {_part(matching[-1], attachment).shown(self.bench.redact) or '(empty)'}")
        found = "" if check.held or count == 0 else self._instead(expected, matching or addressed, attachment)
        if found and not matching:
            shown.append(f"Instead, there is {found}:\n{addressed[-1]}")
        browser = self.bench.toolset(Browser).running
        return Observation(
            observed="\n".join([f"{plural(len(matching), 'such mail')} came.", *shown]),
            check=check,
            found=found,
            data=(lambda: _part(matching[-1], attachment).data) if matching else None,
            durable=as_argument([*expected.where[: len(texts)], *of_subject]),
            refusals=_signs_of_breakage(matching[-1]) if matching else (),
            # An absence counts beside a check of the page that would have sent it.
            url=browser.session.snapshot.address if browser and count == 0 else None,
        )

    def _instead(self, expected: Expectation, mails: list["Mail"], attachment: str | None) -> str:
        """What the latest of them says in place of the expected words."""
        if not mails:
            return ""
        if attachment and attachment not in mails[-1].attachments:
            return f"one with no attachment {quote(attachment)}"
        failed = [finding for finding in expected.findings(_part(mails[-1], attachment)) if not finding.held]
        if not failed:
            return ""
        said = f"one saying {failed[0].found}" if failed[0].found else f"one, but {failed[0].seen}"
        return shortened(self.bench.redact(said), _LONGEST_FOUND)

    def _matching(self, to: str | None, subject: str | None, among: int | None = None) -> list[int]:
        return [
            at
            for at, mail in enumerate(self.mails[:among])
            if (to is None or mail.is_to(to))
            and (subject is None or phrase(subject, any_case=True).search(mail.subject))
        ]

    def _listing(self) -> str:
        listed = "; ".join(f'"{mail.subject}" to {", ".join(mail.recipients)}' for mail in self.mails[-10:])
        return f"The inbox holds: {listed}." if listed else "The inbox is empty."

    async def _until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self.bench.settings.wait
        await self._fetch()
        while not done() and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
            await self._fetch()
        self.bench.timeline.note(self.name, len(self.mails))

    async def _fetch(self) -> None:
        from pytest_agentqa.tools.inbox.mail import Mail

        if self.delivery:
            self.mails += map(Mail.parse, await asyncio.to_thread(self.delivery.news))
        elif not self.mails:
            raise HarnessError(NO_MAILBOX)


def _part(mail: "Mail", attachment: str | None) -> Output:
    return Output(mail.text) if attachment is None else Output.of_bytes(mail.attachments.get(attachment, b""))


def _signs_of_breakage(mail: "Mail") -> tuple[str, ...]:
    shared = [f"a mail with more than one recipient{SAYING}{', '.join(mail.recipients)}"] if mail.recipients[1:] else []
    empty = [sign for name, content in mail.attachments.items() for sign in emptiness_of("attachment", name, content)]
    return (*unrendered_in(str(mail)), *shared, *empty)
