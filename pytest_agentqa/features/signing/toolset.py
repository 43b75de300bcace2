"""The signer's steps."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from playwright.async_api import Page, Response

from pytest_agentqa.core.errors import HarnessError, Missing
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.receipt import Observation
from pytest_agentqa.core.toolset import Toolset, TrialContext, step
from pytest_agentqa.features.signing import page as signing_page
from pytest_agentqa.features.signing.verifier import Answer
from pytest_agentqa.tools.browser.toolset import Browser
from pytest_agentqa.tools.inbox.toolset import Inbox
from pytest_agentqa.tools.personas.toolset import Personas

if TYPE_CHECKING:
    from pytest_agentqa.tools.inbox.mail import Mail

POLL_SECONDS = 0.1


class Signer(Toolset):
    name = "signing"
    guide = "These work the real page. If it is unusual, use the browser's own steps."

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self.link = ""

    async def volunteers(self) -> bool:
        return bool(self.link)

    async def invite(self, link: str | None) -> None:
        """Puts the link in the inbox; with none, finds it in what the app has mailed."""
        from pytest_agentqa.tools.inbox.mail import Mail

        inbox = self.bench.toolset(Inbox)
        if link:
            inbox.mails.append(Mail("the app", ("you",), "A document to sign", f"Review and sign it: {link}", {}))
        await inbox.await_any()
        if not (link := link or _link_in(inbox.mails)):
            raise HarnessError("pytest_agentqa_signing gave no link, and no mail with one came.")
        self.link = link
        self.bench.guards.check_origin(self.link)
        await inbox.begin()

    async def next_link(self) -> str:
        """The link in a mail that is still to be fetched. Empty if none comes."""
        inbox = self.bench.toolset(Inbox)
        known, deadline = len(inbox.mails), time.monotonic() + self.bench.settings.wait
        while not (link := _link_in(inbox.mails[known:])) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            await inbox.begin()
        return link

    @step("look")
    async def read_inbox(self) -> Observation:
        return await self.bench.toolset(Inbox).read()

    @step()
    async def open_signing_link(self) -> Observation:
        if not self.link:
            raise Missing("No document was prepared for this trial.")
        return await self.bench.toolset(Browser).open(self.link)

    @step()
    async def sign_document(self, authority_confirmed: bool = True) -> Observation:
        return await _work(self.bench.toolset(Browser), lambda page: signing_page.sign(page, tick=authority_confirmed))

    @step()
    async def decline_signing(self, reason: str) -> Observation:
        return await _work(self.bench.toolset(Browser), lambda page: signing_page.decline(page, reason))

    async def try_to_sign(self, link: str) -> Answer:
        """Our own attempt, in a separate browser, since the pilot may have made none."""
        browser = Browser(self.bench)
        browser.on_start.append(self.bench.toolset(Personas).apply_login)
        try:
            session = (await browser.driver()).session
            responses: list[Response] = []
            session.context.on("response", lambda response: responses.append(response))
            opened = await browser.open(link)
            page_status = tuple(response.status for response in responses if _is_page(response))[-1:]
            if opened.status != "done":
                return Answer(page_status, blocked=opened.observed if opened.status == "blocked" else "")
            before = await _lines_of(session.page)
            tried = await _work(browser, lambda page: signing_page.sign(page, tick=True))
            after = await _lines_of(session.page)
            pressed = bool(tried.writes) or tried.status == "done"
            return Answer(
                statuses=tuple(write.status or 0 for write in tried.writes) or page_status,
                text="\n".join(line for line in after if not (pressed and line in before)),
                sent=bool(tried.writes),
                blocked=tried.observed if tried.status == "blocked" else "",
            )
        finally:
            await browser.close()


def _link_in(mails: Sequence["Mail"]) -> str:
    links = [(url, words) for mail in reversed(mails) for url, words in mail.links.items()]
    likely = [url for url, words in links if "sign" in f"{words} {url.removeprefix(origin_of(url))}".casefold()]
    return next(iter(likely or [url for url, _ in links]), "")


def _is_page(response: Response) -> bool:
    return response.request.is_navigation_request() and response.frame.parent_frame is None


async def _lines_of(page: Page) -> list[str]:
    text: str = await page.evaluate("document.body?.innerText ?? ''")
    return text.splitlines()


async def _work(browser: Browser, do: Callable[[Page], Awaitable[object]]) -> Observation:
    driver = await browser.driver()
    return await driver.act(lambda: do(driver.session.page))
