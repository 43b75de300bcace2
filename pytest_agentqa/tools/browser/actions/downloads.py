"""Keeps what a step downloaded, and says what a check can't know of it."""

from dataclasses import replace
from pathlib import Path

import anyio
from playwright.async_api import Download, Error

from pytest_agentqa import documents
from pytest_agentqa.checks.breakage import emptiness_of
from pytest_agentqa.core.errors import ToolError
from pytest_agentqa.core.receipt import Artifact
from pytest_agentqa.core.text import clip
from pytest_agentqa.core.toolset import TrialContext
from pytest_agentqa.tools.browser.checks.expectation import Expectation
from pytest_agentqa.tools.browser.network.traffic import StepEvents
from pytest_agentqa.tools.browser.page.targets import Finder
from pytest_agentqa.tools.browser.page.tree import Node, passing_node
from pytest_agentqa.tools.browser.session import Session

MAX_DOWNLOAD_BYTES = 50_000_000
_CHECKABLE_CHARACTERS = 1_000_000


async def keep(
    bench: TrialContext, session: Session, download: Download, happened: StepEvents
) -> tuple[Artifact | None, str]:
    """Returns the file, and a line about it for the receipt."""
    name = Path(download.suggested_filename).name
    try:
        path = anyio.Path(await download.path())
    except Error:
        return None, f'the download "{name}" failed: {await download.failure()}'
    if (await path.stat()).st_size > MAX_DOWNLOAD_BYTES:
        return None, f'the download "{name}" is over the limit of {MAX_DOWNLOAD_BYTES:,} bytes, and was not kept'
    content = await path.read_bytes()
    happened.refusals += emptiness_of("download", name, content)
    text, complete = await anyio.to_thread.run_sync(documents.read, content)
    artifact = bench.keep(f"download-{name}", text if text and not documents.is_pdf(content) else content)
    node = passing_node("download", text[:_CHECKABLE_CHARACTERS], name)
    if not complete:
        node.attributes["unread"] = "it is not UTF-8 text, or is a PDF that is scanned, locked or damaged"
    elif len(text) > _CHECKABLE_CHARACTERS:
        node.attributes["unread"] = f"only its first {_CHECKABLE_CHARACTERS:,} characters are searched"
    session.passing.append(node)
    return artifact, f'download "{name}", {len(content)} bytes: {clip(bench.redact(text), 600) or "no text"}'


def is_about_what_left_the_page(expected: Expectation) -> bool:
    return bool(expected.target) and expected.target[0].kind in ("download", "clipboard")


def unwanted_download(expected: Expectation, finder: Finder) -> Node | None:
    """One that is there, though the check says that there is none."""
    if not expected.wants_none:
        return None
    return next(iter(replace(expected, absent=False, count=None).test(finder).nodes), None)


def refuse_if_unread(expected: Expectation, finder: Finder) -> None:
    """Words that were found in the part that could be read are there. Nothing else can be said of such a file."""
    if not (expected.text or isinstance(expected.absent, str)):
        return
    if not expected.about_absence and expected.test(finder).held:
        return
    for node in finder.find(expected.target):
        if why := node.attributes.get("unread"):
            raise ToolError(f'The words in "{node.name}" can\'t be checked: {why}.')
