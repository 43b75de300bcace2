"""Closes a tab for certain."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error, Page

_PATIENCE_SECONDS = 0.1


async def close_tab(page: Page) -> None:
    """Chromium drops a request to close that meets a navigation (crbug.com/536385539), and Playwright asks once."""
    closing, patience = asyncio.ensure_future(page.close()), _PATIENCE_SECONDS
    try:
        while not (await asyncio.wait([closing], timeout=patience))[0]:
            patience += _PATIENCE_SECONDS  # Each request starts again the half second that a stuck page is given.
            with suppress(Error):  # It has closed after all.
                cdp = await page.context.new_cdp_session(page)
                tab = (await cdp.send("Target.getTargetInfo"))["targetInfo"]
                await cdp.send("Target.closeTarget", {"targetId": tab["targetId"]})
        closing.result()
    finally:
        closing.cancel()
