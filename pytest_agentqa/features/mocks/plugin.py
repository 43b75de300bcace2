"""Answers the page's mocked requests, and keeps a mocked write from proving that something was saved."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import dropwhile
from urllib.parse import urlsplit

import pytest
from playwright.async_api import Error, Request, Route

from pytest_agentqa.checks.breakage import error_in_body
from pytest_agentqa.core.data import Json
from pytest_agentqa.core.guards import origin_of
from pytest_agentqa.core.placeholders import fill
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.text import plural
from pytest_agentqa.core.toolset import Toolset, TrialContext
from pytest_agentqa.engine.redaction import map_strings
from pytest_agentqa.engine.trial import Trial
from pytest_agentqa.engine.verdict import checks_of, counts
from pytest_agentqa.features.mocks.keys import Mock, MockKeys
from pytest_agentqa.plugin.runtime import runtime_of
from pytest_agentqa.tools.browser.driver import Driver
from pytest_agentqa.tools.browser.network.requests import name_of
from pytest_agentqa.tools.browser.network.traffic import Traffic
from pytest_agentqa.tools.browser.network.writes import is_write
from pytest_agentqa.tools.browser.toolset import Browser

_READS_AFRESH = ("open", "reload", "persona.switch", "http.request")


class Mocks(Toolset):
    """It has no steps: only a trial's author can set a mock."""

    name = "mocks"

    def __init__(self, bench: TrialContext) -> None:
        super().__init__(bench)
        self.mocks = bench.case.scenario.get(MockKeys).mocks
        self.answered = [0] * len(self.mocks)
        self.accepted_writes: dict[int, str] = {}
        """Writes to the app that a mock said yes to, by the position of their step's receipt."""

    async def install(self, receipts: Sequence[Receipt], driver: Driver) -> None:
        await driver.session.context.route("**/*", partial(self._answer, receipts, driver.session.traffic))

    async def _answer(self, receipts: Sequence[Receipt], traffic: Traffic, route: Route) -> None:
        request, guards = route.request, self.bench.guards
        left = (at for at, mock in enumerate(self.mocks) if self.answered[at] != mock.times)
        at = next((at for at in left if self._matches(self.mocks[at], request)), None)
        with suppress(Error):  # The page may have gone meanwhile.
            if at is None:
                await route.fallback()
                return
            mock, name = self.mocks[at], name_of(request, guards.app_url)
            self.answered[at] += 1
            traffic.on_mocked(request, f"mocked, so it never reached a server: {name} got {mock.answer}")
            if mock.fail:
                await route.abort("failed")
                return
            if is_write(request, guards) and mock.status < 400 and not error_in_body(mock.json_body):
                self.accepted_writes[len(receipts)] = name
            await route.fulfill(status=mock.status, **self._content_of(mock))

    def _matches(self, mock: Mock, request: Request) -> bool:
        """A path is the app's own. The query counts only if the mock has one."""
        wanted, parts = self._filled(mock.address), urlsplit(request.url)
        if wanted.startswith("/") and not self.bench.guards.belongs_to_app(request.url):
            return False
        address = parts.path if wanted.startswith("/") else origin_of(request.url) + parts.path
        address += f"?{parts.query}" if "?" in wanted else ""
        pattern = ".*".join(map(re.escape, wanted.split("*")))
        return mock.method in ("", request.method) and bool(re.fullmatch(pattern, address))

    def _content_of(self, mock: Mock) -> Json:
        headers = {name.lower(): self._filled(value) for name, value in mock.headers.items()}
        if mock.json_body is None:
            kind, body = "text/html; charset=utf-8", self._filled(mock.body or "")
        else:
            kind, body = "application/json", json.dumps(map_strings(mock.json_body, self._filled))
        return {"headers": {"content-type": kind} | headers, "body": body}

    def _filled(self, text: str) -> str:
        return fill(text, self.bench.variables)


def pytest_agentqa_before_trial(item: pytest.Item, trial: Trial) -> None:
    set_mocks(item, trial)


def set_mocks(item: pytest.Item, trial: Trial) -> None:
    if "mocks" not in (trial.case.scenario.model_extra or {}):
        return
    mocks, browser = trial.bench.toolset(Mocks), trial.bench.toolset(Browser)
    install = partial(mocks.install, trial.ledger.receipts)
    browser.on_start.append(install)
    if browser.running:
        runtime_of(item.config).wait(partial(install, browser.running))
    listed = "; ".join(f"{mock.request} gets {mock.answer}" for mock in mocks.mocks)
    trial.bench.remarks.append(f"The author has mocked these requests of the page: {listed}.")


@pytest.hookimpl(trylast=True)
def pytest_agentqa_after_trial(trial: Trial) -> None:
    verify_mocks(trial)


def verify_mocks(trial: Trial) -> None:
    mocks = trial.bench.toolsets.get(Mocks.name)
    if not isinstance(mocks, Mocks):
        return
    used = list(zip(mocks.mocks, mocks.answered, strict=True))
    trial.details["mocks"] = [{"request": mock.request, "answer": mock.answer, "times": times} for mock, times in used]
    trial.notes += [f"Mocked: {mock.request} got {mock.answer} ({plural(times, 'time')})" for mock, times in used]
    if not trial.passes:
        return
    for mock, times in used:
        if not (times or mock.optional):
            trial.inputs.record_incomplete(
                f'The page never made the mocked request "{mock.request}", so nothing is known of how it takes that '
                "answer. Correct the mock, or give it optional = true."
            )
    for criterion in trial.case.criteria:
        if not criterion.advisory and (write := _mocked_write_behind(criterion.id, trial, mocks)):
            trial.inputs.record_incomplete(
                f"Criterion {criterion.id} rests on {write}, which a mock accepted, so nothing was saved. "
                "Mock only a refusal, or what the app itself would call. If the request only reads, list it in "
                '"read_only_requests".'
            )


def _mocked_write_behind(criterion: str, trial: Trial, mocks: Mocks) -> str:
    """A change that follows one counts only if a real write came too, and the result was then read afresh."""
    receipts, judgment = trial.ledger.receipts, trial.inputs.judgments[criterion]
    proofs = [receipt for receipt in checks_of(criterion, receipts) if counts(receipt, receipts)]
    changes = [proof for proof in proofs if judgment.effect or not (proof.check and proof.check.held_before)]
    last = receipts.index(changes[-1]) if changes else -1
    for at, write in mocks.accepted_writes.items():
        since = list(dropwhile(lambda receipt: not _wrote(receipt), receipts[at : last + 1]))
        if at <= last and not any(receipt.step.name in _READS_AFRESH for receipt in since[1:]):
            return write
    return ""


def _wrote(receipt: Receipt) -> bool:
    return any(not (write.refused or write.broke) for write in receipt.writes)
