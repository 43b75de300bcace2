"""The app's pages, forms and write requests, and which of them each trial exercises."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pydantic import BaseModel, Field

from pytest_agentqa.core.data import Data, Json
from pytest_agentqa.core.placeholders import UNIQUE_VALUE
from pytest_agentqa.core.receipt import Receipt, general_path
from pytest_agentqa.core.text import clip, some_of
from pytest_agentqa.features.coverage.inventory import address_of
from pytest_agentqa.tools.browser.page.tree import FIELDS, Node, Snapshot

_FORMS = ("form", "dialog", "alertdialog")
_ENTERING = ("fill", "type", "select", "set_checked", "upload")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)+)"')
_OWN_SEGMENT = re.compile(rf"[^/]*(?:{UNIQUE_VALUE.pattern})[^/]*", re.IGNORECASE)


def page_of(url: str) -> str:
    """The same for addresses that differ only in an id, a trial's own name or a query."""
    return general_path(_OWN_SEGMENT.sub("*", address_of(url))).rstrip("/") or "/"


class Form(Data):
    pages: tuple[str, ...]
    fields: tuple[str, ...]

    def __str__(self) -> str:
        return f"{some_of(self.pages, 2)}: {some_of(self.fields, 8)}"


class Surface(BaseModel):
    pages: set[str] = Field(default_factory=set)
    forms: list[Form] = Field(default_factory=list)
    writes: set[str] = Field(default_factory=set)

    def add_receipts(self, receipts: Iterable[Receipt]) -> None:
        for receipt in receipts:
            self.pages.update(_page_reached(receipt))
            self.writes.update(_writes_of(receipt))

    def add_forms(self, snapshot: Snapshot, clean: Callable[[str], str]) -> None:
        """A form that shows more fields as it is filled in, or is on several pages, is still one form."""
        page = page_of(clean(snapshot.url))
        for names in _fields_by_form(snapshot):
            fields = tuple(dict.fromkeys(clip(clean(name), 60) for name in names))
            for at, known in enumerate(self.forms):
                overlaps = set(fields) <= set(known.fields) or set(known.fields) <= set(fields)
                if fields == known.fields or (overlaps and page in known.pages):
                    pages = tuple(dict.fromkeys([*known.pages, page]))
                    self.forms[at] = Form(pages=pages, fields=max(known.fields, fields, key=len))
                    break
            else:
                self.forms.append(Form(pages=(page,), fields=fields))

    def exercised_by(self, trials: Mapping[str, Sequence[Receipt]]) -> list[Json]:
        """A row for each page, form and write, with the trials that exercise it."""
        rows: dict[tuple[str, str], dict[str, None]] = {("page", page): {} for page in sorted(self.pages)}
        rows |= {("form", str(form)): {} for form in self.forms}
        rows |= {("write", write): {} for write in sorted(self.writes)}
        for trial, receipts in trials.items():
            for receipt in receipts:
                used = [("page", page) for page in _page_reached(receipt)]
                used += [("form", str(form)) for form in self.forms if _is_entered(form, receipt)]
                used += [("write", write) for write in _writes_of(receipt)]
                for key in used:
                    rows.setdefault(key, {})[trial] = None
        return [{"kind": kind, "name": name, "trials": list(users)} for (kind, name), users in rows.items()]


def _page_reached(receipt: Receipt) -> list[str]:
    url = receipt.url or ""
    return [page_of(url)] if url.startswith(("/", "http")) and receipt.ok and not receipt.ending else []


def _writes_of(receipt: Receipt) -> list[str]:
    return [f"{write.method} {page_of(write.path)}" for write in receipt.writes]


def _fields_by_form(snapshot: Snapshot) -> Iterator[list[str]]:
    """Fields that are in no form or dialog count as one. Those named after a row's data are left out."""
    forms: dict[Node | None, list[str]] = {}
    for node in snapshot.nodes:
        if node.role in FIELDS and node.name and not node.within("aside") and not UNIQUE_VALUE.search(node.name):
            form = next((outer for outer in node.ancestors() if outer.role in _FORMS), None)
            forms.setdefault(form, []).append(node.name)
    yield from forms.values()


def _is_entered(form: Form, receipt: Receipt) -> bool:
    if not (receipt.step.name in _ENTERING and receipt.ok and receipt.url and page_of(receipt.url) in form.pages):
        return False
    return any(is_aimed_at(receipt, field) for field in form.fields)


def is_aimed_at(receipt: Receipt, name: str) -> bool:
    """Whether its step's target names this control. As in any target, a part of the name will do."""
    targets = (str(arguments.get("target", "")) for arguments in (receipt.durable, receipt.step.args))
    return any(words.casefold() in name.casefold() for target in targets for words in _QUOTED.findall(target)[-1:])
