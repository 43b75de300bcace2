"""Works the usual signing page: fields, boxes to tick, a pad to draw on, and a button."""

import re

from playwright.async_api import Locator, Page

from pytest_agentqa.core.errors import Missing
from pytest_agentqa.core.receipt import Observation

SIGNER = "Sam Signer"
_SIGNS = re.compile(
    r"^(?!.*\b(decline|reject|refuse|not|don.t)\b).*\b(e-?sign|sign(?![- ]?(in|out|up|off))|submit signature)\b", re.I
)
_DECLINES = re.compile(r"\b(decline|reject|refuse)\b", re.I)
_REASON = re.compile(r"reason|why|comment", re.I)
# In any language, a form with a box to tick or a pad to draw on.
_SENDS_A_CONSENT = "form:has([type=checkbox], canvas) :is(button:not([type]), [type=submit]):visible"
_MILLISECONDS = 2000


async def sign(page: Page, *, tick: bool) -> Observation:
    named = page.get_by_role("button", name=_SIGNS)
    button = named.last if await named.count() else page.locator(_SENDS_A_CONSENT).filter(has_not_text=_DECLINES).first
    if not await button.count():
        raise Missing("The page has no button that signs.")
    form = await _around(page, button)
    fields = await form.locator("input:is([type=text], :not([type])):visible").all()
    empty = [field for field in fields if await field.is_editable() and not await field.input_value()]
    boxes = await form.get_by_role("checkbox", disabled=False).all()
    pads = await form.locator("canvas:visible").all()
    for field in empty:
        await field.fill(SIGNER, timeout=_MILLISECONDS)
    for box in boxes:
        await box.set_checked(tick, timeout=_MILLISECONDS)
    for pad in pads:
        await _scribble(page, pad)
    await button.click(timeout=_MILLISECONDS)
    done = []
    if empty:
        done.append(f'typed "{SIGNER}"')
    if boxes and tick:
        done.append("ticked every box")
    if pads:
        done.append("drew")
    account = ", ".join([*done, "pressed the button"])
    return Observation(observed=account, own_input=(account,))


async def decline(page: Page, reason: str) -> None:
    field = page.get_by_role("textbox", name=_REASON).or_(page.locator("textarea:visible")).first
    if not await field.count():  # The first press may only ask for the reason.
        await (await _declining_button(page)).click(timeout=_MILLISECONDS)
        if not await field.count():
            return
    await field.fill(reason, timeout=_MILLISECONDS)
    await (await _declining_button(page)).click(timeout=_MILLISECONDS)


async def _declining_button(page: Page) -> Locator:
    buttons = page.get_by_role("button", name=_DECLINES)
    if not await buttons.count():
        raise Missing("The page has no button that declines.")
    return buttons.last


async def _around(page: Page, button: Locator) -> Locator:
    form = button.locator("xpath=ancestor::form[1]")
    return form if await form.count() else page.locator("body")


async def _scribble(page: Page, pad: Locator) -> None:
    await pad.scroll_into_view_if_needed(timeout=_MILLISECONDS)
    if box := await pad.bounding_box():
        await page.mouse.move(box["x"] + box["width"] * 0.2, box["y"] + box["height"] * 0.6)
        await page.mouse.down()
        for across, down in ((0.4, 0.3), (0.6, 0.7), (0.8, 0.4)):
            await page.mouse.move(box["x"] + box["width"] * across, box["y"] + box["height"] * down, steps=3)
        await page.mouse.up()
