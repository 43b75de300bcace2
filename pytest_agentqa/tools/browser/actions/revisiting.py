"""Reloads and goes back without sending a form again, since its answer may only echo what was typed."""

from contextlib import suppress

from playwright.async_api import Error, Route

from pytest_agentqa.tools.browser.session import Session

_TAKES_NO_GET = (400, 404, 405, 501)
_ERROR_PAGE_SECONDS = 5


async def reload(session: Session) -> None:
    shown = session.traffic.shown.get(session.page)
    if shown and shown.method != "GET":
        await _get_afresh(session, shown.url)
    else:
        await session.page.reload(wait_until="commit")


async def back(session: Session) -> None:
    """A form's answer is replaced by an empty page, which keeps its place in the history, and then by a GET."""
    traffic = session.traffic
    if not traffic.form_pages:
        await session.page.go_back(wait_until="commit")
        return
    answers = set(traffic.form_pages)
    stopped: list[str] = []

    async def stop_a_form(route: Route) -> None:
        request = route.request
        if request.method != "GET" and (request.is_navigation_request() or request.service_worker):
            stopped.append(request.url)
            traffic.never_sent(request)
            await route.fulfill(content_type="text/html", body="<!doctype html>")
        else:
            await route.fallback()

    async with await session.context.route(lambda url: url in answers, stop_a_form):
        await session.page.go_back(wait_until="commit")
    if stopped:
        await _get_afresh(session, stopped[0])


async def _get_afresh(session: Session, address: str) -> None:
    """Where the address only takes the form, a person would go to the page that the form was on."""
    page, traffic = session.page, session.traffic
    happened, form_page = traffic.happened, traffic.form_pages[address]
    refusals, faults = len(happened.refusals), len(happened.faults)
    happened.pages.pop(page, None)
    with suppress(Error):  # An error status with no body raises. The receipt reports it either way.
        await page.goto(address, wait_until="commit")
    await traffic.until(lambda: page in happened.pages, _ERROR_PAGE_SECONDS)
    if traffic.statuses.get(page) in _TAKES_NO_GET and form_page not in ("", address):
        del happened.refusals[refusals:], happened.faults[faults:]
        happened.pages.pop(page, None)
        happened.remarks.append("that page only answers a form, so the form's own page was opened")
        await page.goto(form_page, wait_until="commit")
