"""The run's spending caps and rate limits. Every model call waits for them, and then books what it used."""

import asyncio
import os
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock
from pydantic import BaseModel, Field

from pytest_agentqa.core.errors import HarnessError
from pytest_agentqa.core.result import Usage
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.files import write_whole
from pytest_agentqa.llm.fallbacks import estimate_tokens
from pytest_agentqa.llm.transport import Request

POLL_SECONDS = 0.02
TALLY_FILE = ".model-tally.json"
SHORTEST_USEFUL_REPLY = 64


class Reservation(BaseModel):
    """The most that a call under way can cost."""

    pid: int
    usd: float
    tokens: int


class Tally(BaseModel):
    """What the run has spent and lately sent, in one file that all its processes share."""

    usd: float = 0
    tokens: int = 0
    holds: dict[str, Reservation] = Field(default_factory=dict)
    sent: dict[str, tuple[float, int]] = Field(default_factory=dict)
    """The time and tokens of each recent call, oldest first."""


@contextmanager
def shared_tally(folder: Path) -> Iterator[Tally]:
    """Never await inside. It blocks for a moment on purpose, so that cancellation can't leave a hold behind."""
    path = folder / TALLY_FILE
    try:
        with FileLock(path.with_suffix(".lock")).acquire(timeout=30, poll_interval=0.002):
            before = path.read_text() if path.exists() else "{}"
            tally = Tally.model_validate_json(before)
            yield tally
            if (after := tally.model_dump_json()) != before:
                write_whole(path, after)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged or stays locked"
        raise HarnessError(
            f"The run's caps and limits can't be kept in {path}: {reason}. Choose another folder with --agent-qa-out."
        ) from None


class Budget:
    """The run's caps. Each call reserves the most that it can cost, so that many at once can't overrun them."""

    def __init__(self, settings: Settings) -> None:
        self._usd = settings.budget_usd
        self._tokens = settings.budget_tokens
        self.is_set = self._usd is not None or self._tokens is not None

    def require_price(self, model: str, prices: tuple[float, float] | None) -> None:
        if prices is None and self._usd is not None and self._tokens is None:
            raise HarnessError(
                f"The price of {model} is unknown, so budget_usd (--agent-qa-budget) can't cap it. "
                "Set budget_tokens as well, or remove the dollar cap."
            )

    def hold(self, tally: Tally, call: str, prompt: int, reply: int, prices: tuple[float, float]) -> int | None:
        """How many tokens the reply may have, or None to wait until the calls under way are paid for."""
        tally.holds = {key: hold for key, hold in tally.holds.items() if _alive(hold.pid)}
        usd = tally.usd + sum(hold.usd for hold in tally.holds.values()) + prompt * prices[0]
        tokens = tally.tokens + sum(hold.tokens for hold in tally.holds.values()) + prompt
        by_tokens = reply if self._tokens is None else self._tokens - tokens
        by_usd = reply
        if self._usd is not None and prices[1]:
            by_usd = int((self._usd - usd) / prices[1])
        elif self._usd is not None and usd > self._usd:
            by_usd = 0
        allowed = min(reply, by_tokens, by_usd)
        if allowed < reply and tally.holds:
            return None
        if allowed < min(reply, SHORTEST_USEFUL_REPLY):
            raise HarnessError(self._spent(tally, in_dollars=by_usd <= by_tokens))
        cost = prompt * prices[0] + allowed * prices[1]
        tally.holds[call] = Reservation(pid=os.getpid(), usd=cost, tokens=prompt + allowed)
        return allowed

    def _spent(self, tally: Tally, in_dollars: bool) -> str:
        if in_dollars:
            used, setting = f"${tally.usd:.4f} of ${self._usd:g}", "budget_usd (--agent-qa-budget)"
        else:
            used, setting = f"{tally.tokens:,} of {self._tokens:,} tokens", "budget_tokens"
        return f"The run's budget is spent: {used} used, and the next model call would not fit. Raise {setting}."


def _alive(pid: int) -> bool:
    """A killed worker's hold must not keep the others waiting."""
    try:
        return pid == os.getpid() or psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class Limit(NamedTuple):
    amount: float
    seconds: float
    of_tokens: bool

    def frees_at(self, newest_first: Iterable[tuple[float, int]], tokens: int) -> float:
        """When the call fits. One larger than the limit fits an empty window."""
        total = tokens if self.of_tokens else 1
        for sent_at, sent_tokens in newest_first:
            total += sent_tokens if self.of_tokens else 1
            if total > self.amount:
                return sent_at + self.seconds
        return 0


class RateLimits:
    """Sliding windows: a bucket would let twice the limit through at the start."""

    def __init__(self, settings: Settings) -> None:
        requests = ((settings.requests_per_second, 1), (settings.requests_per_minute, 60))
        tokens = ((settings.tokens_per_second, 1), (settings.tokens_per_minute, 60))
        self._limits = [_whole_requests(amount, seconds) for amount, seconds in requests if amount]
        self._limits += [Limit(amount, seconds, of_tokens=True) for amount, seconds in tokens if amount]
        self.is_set = bool(self._limits)

    def book(self, tally: Tally, call: str, tokens: int, now: float) -> float:
        """When the call may be sent. Turns are given in order, so that small calls can't starve a large one."""
        horizon = now - max(limit.seconds for limit in self._limits)
        tally.sent = {key: sent for key, sent in tally.sent.items() if sent[0] > horizon}
        newest_first = list(reversed(tally.sent.values()))
        last_turn = newest_first[0][0] if newest_first else now
        turn = max(now, last_turn, *(limit.frees_at(newest_first, tokens) for limit in self._limits))
        tally.sent[call] = (turn, tokens)
        return turn


def _whole_requests(amount: float, seconds: float) -> Limit:
    """Half a request a second is one in two seconds."""
    whole = max(1, int(amount))
    return Limit(whole, seconds * whole / amount, of_tokens=False)


class Stopwatch:
    seconds = 0.0

    def __enter__(self) -> None:
        self._started = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.monotonic() - self._started


@dataclass
class AdmittedCall:
    max_tokens: int
    used: Usage | None = None
    """For the caller to fill in."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])


class Meter:
    """Admits a model call once it fits the caps and limits, and books what it used."""

    def __init__(self, settings: Settings, state_folder: Callable[[], Path]) -> None:
        self._budget = Budget(settings)
        self._rates = RateLimits(settings)
        self._folder = state_folder
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def admit(
        self, model: str, request: Request, prices: tuple[float, float] | None, waiting: Stopwatch
    ) -> AsyncIterator[AdmittedCall]:
        call = AdmittedCall(request.max_tokens)
        if not (self._budget.is_set or self._rates.is_set):
            yield call
            return
        self._budget.require_price(model, prices)
        prompt = estimate_tokens(request)
        try:
            with waiting:
                async with self._queue:
                    await self._wait_for_budget(call, prompt, prices or (0, 0))
                    await self._wait_for_turn(call, prompt)
            yield call
        finally:
            self._settle(call)

    async def _wait_for_budget(self, call: AdmittedCall, prompt: int, prices: tuple[float, float]) -> None:
        while self._budget.is_set:
            with shared_tally(self._folder()) as tally:
                allowed = self._budget.hold(tally, call.id, prompt, call.max_tokens, prices)
            if allowed is not None:
                call.max_tokens = allowed
                return
            await asyncio.sleep(POLL_SECONDS)

    async def _wait_for_turn(self, call: AdmittedCall, prompt: int) -> None:
        if self._rates.is_set:
            with shared_tally(self._folder()) as tally:
                turn = self._rates.book(tally, call.id, prompt, time.time())
            await asyncio.sleep(turn - time.time())

    def _settle(self, call: AdmittedCall) -> None:
        with shared_tally(self._folder()) as tally:
            tally.holds.pop(call.id, None)
            if call.used is not None:
                tally.usd += call.used.cost_usd
                tally.tokens += call.used.tokens
                if call.id in tally.sent:
                    tally.sent[call.id] = (tally.sent[call.id][0], call.used.tokens)
