"""What exported tests call. Each module gets a copy of those that it uses, so nothing here imports the plugin."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from playwright.sync_api import Dialog, Error, FrameLocator, Locator, Page, Playwright, Request, Route, expect

Scope = Page | Locator | FrameLocator
SELECTOR = ""


@pytest.fixture(scope="session", autouse=True)
def selector_engine(playwright: Playwright) -> None:
    with suppress(Error):  # Another exported module has registered it.
        playwright.selectors.register("qa", SELECTOR)


def query(scope: Scope, how: str, what: Any = None) -> Locator:
    if isinstance(what, re.Pattern):
        what = {"pattern": what.pattern, "flags": "i" if what.flags & re.IGNORECASE else ""}
    return scope.locator("qa=" + json.dumps([how, what]))


def escaped(word: str) -> str:
    """Playwright takes a bare slash for the end of a pattern."""
    return re.escape(word).replace("/", r"\/")


def words(text: str, any_case: bool = False, gap: str = r"\s+") -> re.Pattern[str]:
    """Whole words and numbers, so that "1 item" is not found in "11 items", nor "Paid" in "Not Paid"."""
    before = r"(?<![A-Za-z0-9])(?<!\d[.,])" if text[0].isdigit() else "(?<![A-Za-z])" if text[0].isalpha() else ""
    after = r"(?!\d|[.,]\d)" if text[-1].isdigit() else "(?![A-Za-z])" if text[-1].isalpha() else ""
    spelled = gap.join(map(escaped, text.replace(" | ", " ").split()))
    if any_case:
        return re.compile(before + spelled + after, re.IGNORECASE)
    return re.compile(r"(?<!\b[Nn]ot )" + before + spelled + after)


def part(text: str) -> re.Pattern[str]:
    """Part of a name."""
    return words(text, any_case=True, gap=r"\s*")


def whole(name: str | re.Pattern[str]) -> re.Pattern[str]:
    """All of a name, whatever its spacing, and without an icon font's glyph or a label's colon or star."""
    if not isinstance(name, str):
        return name
    spelled = r"\s*".join(map(escaped, (name.rstrip(":* ") or name).split()))
    return re.compile(rf"^[\s\ue000-\uf8ff]*{spelled}[\s\ue000-\uf8ff:*]*$", re.IGNORECASE)


def role(scope: Scope, kind: Any, name: str | re.Pattern[str] | None = None) -> Locator:
    """Playwright's own, and what it gives no role or leaves out: an editable block, a checkbox behind its label."""
    others = {
        "button": "summary, input[type=file]",
        "textbox": "input[type=search], [role=searchbox], [contenteditable]:not([contenteditable=false], [role])",
        "checkbox": "input[type=checkbox]:not([role], [aria-hidden=true])",
        "radio": "input[type=radio]:not([role], [aria-hidden=true])",
        "link": "area[href]",
        "dialog": "[role=alertdialog]",
        "table": "[role=grid]",
        "cell": "th, [role=gridcell], [role=columnheader], [role=rowheader]",
        "form": "form",
    }
    found = scope.get_by_role(kind, name=None if name is None else whole(name))
    if kind not in others:
        return found
    more = scope.locator(others[kind])
    return found.or_(query(more if name is None else query(more, "named", whole(name)), "shown"))


def holding(scope: Locator, name: str | re.Pattern[str]) -> Locator:
    """A row, dialog or the like, by its label or any text in it."""
    return query(scope, "holding", whole(name))


def card(scope: Scope, title: str | re.Pattern[str]) -> Locator:
    return query(scope, "card", whole(title))


def cards(scope: Scope) -> Locator:
    return query(scope, "cards")


def text(scope: Scope, said: str | re.Pattern[str]) -> Locator:
    return query(scope, "text", whole(said))


def icon(control: Locator, name: str) -> Locator:
    return query(control, "icon", name)


def beside(control: Locator, label: str | re.Pattern[str]) -> Locator:
    return query(control, "beside", whole(label))


def showing(control: Locator, title: str | re.Pattern[str]) -> Locator:
    return query(control, "showing", whole(title))


def usable(control: Locator) -> Locator:
    """Without what is hidden, or behind an open dialog."""
    return query(control, "usable")


def shown(found: Locator, saying: str | None = None, **state: Any) -> Locator:
    """Those that a person could see, and that have these words, this `value` or are `enabled`."""
    found = query(found, "shown")
    found = query(found, "state", state) if state else found
    return query(found, "saying", words(saying)) if saying else found


def mentioning(found: Locator, unwanted: str) -> Locator:
    return query(shown(found), "mentioning", words(unwanted, any_case=True))


def drawn(page: Page) -> None:
    """Until the page has drawn what it has been given."""
    with suppress(Error):  # It is on its way to another address.
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def attempts(page: Page) -> Iterator[AbstractContextManager[None]]:
    """Runs a block again until its asserts hold, as Playwright's `toPass` does in JavaScript."""
    deadline, passed = time.monotonic() + 5, []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
            passed.append(True)
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            drawn(page)

    while not passed:
        yield attempt()


def spot(target: Locator, across: float, down: float) -> Any:
    box = target.bounding_box()
    assert box, "It is not on the screen."
    return {"x": box["width"] * across, "y": box["height"] * down}


def fill(field: Locator, value: str) -> None:
    if field.get_attribute("aria-valuenow") is None or field.evaluate("field => 'value' in field"):
        field.fill(value)
        return
    # A slider that is drawn by the page takes only keys.
    key = "ArrowUp" if float(value) > float(field.get_attribute("aria-valuenow") or 0) else "ArrowDown"
    for _ in range(1000):
        if float(field.get_attribute("aria-valuenow") or 0) == float(value):
            return
        field.press(key)
    raise AssertionError(f"The slider does not stop at {value}.")


def with_any_count(option: str) -> re.Pattern[str]:
    return re.compile(whole(option).pattern.removesuffix("$") + r"(\(\d+\+?\)\s*)?$", re.IGNORECASE)


def choose(field: Locator, *options: str) -> None:
    if field.evaluate("field => field.localName === 'select'"):
        listed = (field.locator("option", has_text=with_any_count(option)).first for option in options)
        field.select_option(element=[option.element_handle() for option in listed])
        return
    page = field.page
    offered = usable(page.locator("[role=option], [role^=menuitem]"))
    takes_typing = field.evaluate("field => field.localName === 'input' && !field.readOnly")
    for option in options:
        # An open list may hide the rest of the page, its own field included.
        choice = showing(offered, with_any_count(option))
        if not choice.count():
            field.click()
        if takes_typing and not choice.count():
            page.keyboard.insert_text(option)
        choice.click()
        if len(options) > 1:
            drawn(page)
        elif choice.evaluate_all("found => found.some(each => each.closest('[data-state=closed]'))"):
            choice.wait_for(state="hidden")  # While it fades, the rest of the page has no roles.


def set_checked(box: Locator, on: bool) -> None:
    """With a click on its label, if the box itself is hidden. It may leave the page once it is checked."""
    if box.evaluate("box => box.checked ?? (box.ariaChecked ?? box.ariaPressed) === 'true'") != on:
        query(box, "handle").click()


def upload(target: Locator, files: str | list[str]) -> None:
    field = target.locator("xpath=descendant-or-self::input[@type='file']")
    target.wait_for(state="attached")
    if field.count():
        field.first.set_input_files(files)
        return
    with target.page.expect_file_chooser() as chooser:
        target.click()
    chooser.value.set_files(files)


def drag(source: Locator, target: Locator, across: float = 0.5, down: float = 0.5) -> None:
    """In several moves, since libraries start a drag only after a few pixels."""
    mouse = source.page.mouse
    source.hover()
    start = source.bounding_box()
    assert start, "It is not on the screen."
    # A drag that begins in a field would only select its text.
    inset = 6 if source.locator("input:hover, textarea:hover").count() else start["width"] / 2
    x, y = start["x"] + inset, start["y"] + start["height"] / 2
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 8, y + 8, steps=2)
    target.scroll_into_view_if_needed()
    end = target.bounding_box()
    assert end, "Its goal is not on the screen."
    for _ in range(2):
        mouse.move(end["x"] + end["width"] * across, end["y"] + end["height"] * down, steps=5)
        drawn(source.page)
    mouse.up()


def scroll(region: Locator, across: int, down: int, until: Locator | None = None) -> None:
    for _ in range(300):
        if until and until.count():
            until.first.scroll_into_view_if_needed()
            return
        query(region, "scroller").evaluate(
            "(box, [x, y]) => box.scrollBy(x * 0.9 * box.clientWidth, y * 0.9 * box.clientHeight)", [across, down]
        )
        drawn(region.page)
        if not until:
            return
    raise AssertionError("Scrolling did not bring it.")


def address(path: str) -> re.Pattern[str]:
    start = "^https?://[^/]+" if path.startswith("/") else ""
    return re.compile(start + re.escape(path.rstrip("/")).replace(r"\*", "[^/?#]*") + "/?([?#].*)?$")


def reload(page: Page) -> None:
    """A form is not sent again. Its address is opened afresh, or the form's own page if that address takes no GET."""
    shown = page.url.partition("#")[0]
    stopped: list[Request] = []

    def stop_a_form(route: Route) -> None:
        if route.request.method != "GET" and (route.request.is_navigation_request() or route.request.service_worker):
            stopped.append(route.request)
            route.fulfill(content_type="text/html", body="<!doctype html>")
        else:
            route.fallback()

    with page.context.route(lambda url: url == shown, stop_a_form):
        page.reload()
    if stopped:
        takes_no_get = page.request.get(shown).status in (400, 404, 405, 501)
        page.goto(stopped[0].headers.get("referer", shown) if takes_no_get else shown)


class Watch:
    """What the page does beside drawing itself: errors, requests and native dialogs."""

    def __init__(self, page: Page) -> None:
        self.errors: list[str] = []
        self.requests: list[Request] = []
        self.dialogs: list[str] = []
        self._answer: tuple[bool, str | None] | None = None
        self._under_way: set[Request] = set()
        self._since = 0
        self._page, context = page, page.context
        context.on("weberror", lambda error: self.errors.append(str(error.error)))
        context.on("response", lambda answer: self.errors.append(answer.url) if answer.status >= 500 else None)
        context.on("request", self._on_request)
        context.on("requestfinished", lambda request: self._under_way.discard(request))
        context.on("requestfailed", lambda request: self._under_way.discard(request))
        context.on("dialog", self._on_dialog)

    def begin(self) -> None:
        """The checks that follow are about the next action."""
        self.dialogs.clear()
        self._since = len(self.requests)

    def answer(self, accept: bool, typed: str | None = None) -> None:
        self._answer = accept, typed

    def settle(self, *, just_loaded: bool = False) -> None:
        """Everything is absent from a page that is still loading. `just_loaded`: it may not have asked for its data."""
        deadline = time.monotonic() + 5
        page = self._page.context.pages[-1]
        if just_loaded:
            with suppress(Error):  # A page that polls is never idle.
                page.wait_for_load_state("networkidle", timeout=5000)
        while True:
            was_busy = bool(self._under_way)
            drawn(page)
            if not (was_busy or self._under_way) or time.monotonic() > deadline:
                return

    def said(self, message: str = "") -> bool:
        return any(not message or words(message).search(dialog) for dialog in self.dialogs)

    def sent(self, wanted: str, *, in_all: bool = False) -> int:
        self.settle()
        method, _, place = wanted.partition(" ")
        path, _, parameters = place.partition("?")
        return sum(
            request.method == method.upper()
            and (path == "*" or bool(address(path).search(request.url)))
            and set(parse_qsl(parameters)) <= set(parse_qsl(urlsplit(request.url).query))
            for request in self.requests[0 if in_all else self._since :]
        )

    def _on_request(self, request: Request) -> None:
        self.requests.append(request)
        if request.resource_type in ("document", "script", "fetch", "xhr"):
            self._under_way.add(request)

    def _on_dialog(self, dialog: Dialog) -> None:
        self.dialogs.append(dialog.message)
        (accept, typed), self._answer = self._answer or (dialog.type in ("alert", "beforeunload"), None), None
        if accept:
            dialog.accept(typed)
        else:
            dialog.dismiss()


def texts(found: Locator) -> list[str]:
    script = f"all => all.map(({SELECTOR}).read)"
    return [str(each) for each in shown(found).evaluate_all(script)]


def capture(found: Locator, pattern: str = ".+", before: str = "") -> str:
    deadline = time.monotonic() + 5
    while not (match := re.search(pattern, " ".join(" ".join([before, *texts(found)]).split()))):
        assert time.monotonic() < deadline, f"{pattern} is not in {texts(found)}"
        drawn(found.page)
    return match[match.lastindex or 0]


def capture_every(found: Locator, pattern: str | None = None) -> list[str]:
    """Each block is a line. If the pattern finds nothing so, it is tried on them as one."""
    if not pattern:
        return [" ".join(each.split()) for each in texts(found)]
    matches: list[re.Match[str]] = []
    for each in texts(found):
        matches += list(re.finditer(pattern, each)) or re.finditer(pattern, each.replace("\n", " "))
    return [" ".join(match[match.lastindex or 0].split()) for match in matches]


def column(header: Locator) -> Locator:
    return query(header, "column")


class Text(str):
    """It sorts without regard to case."""

    def __lt__(self, other: str) -> bool:
        return self.casefold() < other.casefold()

    def __gt__(self, other: str) -> bool:
        return self.casefold() > other.casefold()

    def __le__(self, other: str) -> bool:
        return not self > other

    def __ge__(self, other: str) -> bool:
        return not self < other


class Amount(Decimal):
    """A number, with the text that it stands in. "Room 1" is not "Desk 1"."""

    text: str
    unit: str

    def __new__(cls, digits: str, text: str, unit: str) -> Self:
        amount = super().__new__(cls, digits)
        amount.text, amount.unit = text, unit
        return amount

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return self.text == other
        is_another_thing = isinstance(other, Amount) and self.unit and other.unit and self.unit != other.unit
        return not is_another_thing and Decimal(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.text if self.unit else Decimal(self))

    def __len__(self) -> int:
        return len(self.text)

    def __getattr__(self, name: str) -> Any:
        return getattr(str, name).__get__(self.text)

    def __str__(self) -> str:
        return self.text

    def __contains__(self, piece: str) -> bool:
        return piece in self.text


def value(said: str) -> Any:
    """A date or an amount, as English pages write them, or else text."""
    for form in ("%Y-%m-%d", "%b %d, %Y", "%B %d, %Y", "%d %b %Y", "%d %B %Y", "%m/%d/%Y"):
        with suppress(ValueError):
            return datetime.strptime(said, form)
    numbers = re.findall(r"\d+(?:[.,]\d+)*", said)
    if len(numbers) != 1:
        return Amount("0", said, "") if said.casefold() == "free" else Text(said)
    is_european = re.search(r",\d\d?$", numbers[0])
    digits = numbers[0].replace(".", "").replace(",", ".") if is_european else numbers[0].replace(",", "")
    sign = "-" if re.search(r"(?<!\w)[-−][^\w\s]?\d|^\([^\w\s]\d", said) else ""
    unit = " ".join(word.removesuffix("s") for word in re.findall(r"[^\W\d]+", said))
    return Amount(sign + digits, said, unit) if digits.count(".") < 2 else Text(said)


def values(texts: list[str]) -> list[Any]:
    read = list(map(value, texts))
    kinds = {(type(each), getattr(each, "unit", "") or None) for each in read}
    is_one_kind = len({kind for kind, _ in kinds}) == 1 and len({unit for _, unit in kinds if unit}) <= 1
    # Numbers sorted as text are the bug that such a check is to find.
    assert is_one_kind or not all(re.match(r"\W*\d", each) for each in texts), f"{texts} are not of one kind."
    return read if is_one_kind else list(map(Text, texts))


def rounded(number: Any, places: int = 0) -> Decimal:
    return Decimal(number).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def day(offset: int, form: str) -> str:
    """Beside strftime's own, %o is the day as in "1st"."""
    when = date.today() + timedelta(days=offset)
    ending = "th" if 10 < when.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(when.day % 10, "th")
    for directive, written in {"%o": f"{when.day}{ending}", "%-d": when.day, "%-m": when.month}.items():
        form = form.replace(directive, str(written))
    return when.strftime(form)


class Logins:
    """One persona at a time. Each logs in once, and finds its session as it left it."""

    def __init__(self, page: Page, base_url: str) -> None:
        self._context, self._base_url = page.context, base_url
        self._kept: dict[object, tuple[Any, dict[str, str]]] = {}
        self._current: object = None
        self._headers: dict[str, str] = {}

    def become(self, log_in: Callable[..., None] | None) -> Page:
        self._kept[self._current] = self._context.storage_state(indexed_db=True), self._headers
        earlier, page = list(self._context.pages), self._context.new_page()
        for tab in earlier:
            tab.close()
        state, self._headers = self._kept.get(log_in, ({"cookies": [], "origins": []}, {}))
        self._context.set_storage_state(state)
        self._current = log_in
        if log_in and log_in not in self._kept:
            log_in(self, page)
        return page

    def leave(self) -> Page:
        """As a new visitor, with nothing that an earlier one had."""
        page = self.become(None)
        self._context.set_storage_state({"cookies": [], "origins": []})
        self._headers = {}
        return page

    def send(self, headers: dict[str, str]) -> None:
        """With each request to the app, and to no other host."""
        self._headers = self._headers | headers
        app = urlsplit(self._base_url)[:2]
        self._context.route(lambda url: urlsplit(url)[:2] == app, self._add_headers)

    def _add_headers(self, route: Route) -> None:
        """Playwright would carry them along a redirect, so the page is made to ask for the next address itself."""
        answer = route.fetch(headers=route.request.headers | self._headers, max_redirects=0)
        if "location" in answer.headers and answer.status in (301, 302, 303) and route.request.is_navigation_request():
            onward = json.dumps(urljoin(answer.url, answer.headers["location"])).replace("<", r"\u003c")
            route.fulfill(content_type="text/html", body=f"<script>location.replace({onward})</script>")
        else:
            route.fulfill(response=answer)

    def request(self, line: str, body: Any, headers: dict[str, str], token: str | None) -> None:
        method, _, path = line.strip().rpartition(" ")
        answer = self._context.request.fetch(
            urljoin(self._base_url, path),
            method=method.strip().upper() or "POST",
            data=body or None,
            headers=self._headers | headers,
            max_redirects=0,
        )
        assert answer.status < 400, f"The login got {answer.status}."
        if token:
            found = answer.json()
            for key in token.split("."):
                found = found[key]
            self.send({"Authorization": f"Bearer {found}"})

    def load(self, file: str) -> None:
        state = json.loads(Path(file).read_text(encoding="utf-8"))
        self._context.set_storage_state({"cookies": state.get("cookies", []), "origins": state.get("origins", [])})


def enter_login(page: Page, username: str | None, password: str | None) -> None:
    secret = page.locator("input[type=password]:visible")
    named = "input:is([type=text], [type=email], [type=tel], :not([type])):visible"
    if username:
        page.locator(named).first.wait_for()
        form = page.locator("form").filter(has=secret)
        (form if form.count() else page).locator(named).first.fill(username)
        if password and not secret.count():  # It asks for one thing at a time.
            page.keyboard.press("Enter")
    if password:
        secret.first.fill(password)


def expect_logged_in(page: Page) -> None:
    expect(page.locator("input[type=password]:visible"), "The form still asks for a password.").to_have_count(0)
