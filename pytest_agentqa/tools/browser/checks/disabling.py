"""aria-disabled only says that a control is off. This tries it, with every write held back."""

from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import Error

from pytest_agentqa.checks.breakage import is_analytics
from pytest_agentqa.core.guards import HELD_BACK
from pytest_agentqa.tools.browser.checks.expectation import PRESSABLE
from pytest_agentqa.tools.browser.page.tree import Node
from pytest_agentqa.tools.browser.session import Session

_MOST_TRIED = 3
_TRY = """element => {
  if (element.matches(":disabled")) return null;
  let did = "";
  const stop = (event, what) => { if (!event.defaultPrevented) { did = what; event.preventDefault(); } };
  const listening = new AbortController();
  const { signal } = listening;
  addEventListener("submit", (event) => stop(event, "submits its form"), { signal });
  const href = element.closest("a[href]")?.href;
  const leaves = href?.startsWith("http") && href.split("#")[0] !== location.href.split("#")[0];
  if (leaves) addEventListener("click", (event) => stop(event, "follows its link"), { signal });
  element.click();
  listening.abort();
  return did;
}"""


async def what_still_works(session: Session, nodes: Sequence[Node]) -> str:
    """What a click on one of these disabled controls does. Empty if nothing."""
    for node in [node for node in nodes if node.role in PRESSABLE and "unusable" not in node.attributes][:_MOST_TRIED]:
        if did := await _try(session, node):
            return did
    return ""


async def _try(session: Session, node: Node) -> str:
    guards, remarks = session.guards, session.traffic.happened.remarks
    usual, told = (guards.auditing, guards.at_login_form, guards.held_back), len(remarks)
    guards.auditing, guards.at_login_form = True, False
    did = None
    try:
        with suppress(Error):
            did = await (await session.reader.handle(node)).evaluate(_TRY)
        if did is not None:
            await session.look(settle=True)
    finally:
        guards.auditing, guards.at_login_form, guards.held_back = usual
    writes = (remark.partition(HELD_BACK)[0].strip() for remark in remarks[told:] if HELD_BACK in remark)
    return did or next((f"sends {write}" for write in writes if not is_analytics(write)), "")
