"""What a trial has seen and when, so that a check can tell an action's effect from what was always so."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from pytest_agentqa.checks.relations.captured import Captured
from pytest_agentqa.core.receipt import Check

T = TypeVar("T")
_KEYS_REMEMBERED = 60


@dataclass
class Moment:
    """Where one step stands among the trial's actions, its own included."""

    actions: int = 0
    before_action: Mapping[Hashable, Any] | None = None
    """The last that was seen under each key before the latest action."""
    before_write: Mapping[Hashable, Any] | None = None
    """The same, before the latest action that sent a write."""


@dataclass(frozen=True)
class Sighting(Generic[T]):
    key: Hashable
    """Equal for two looks at the same thing, such as one page or one request."""
    seen: T
    moment: Moment
    first_look: bool
    """It was read before any action."""

    def earlier(self, stand_in: Hashable = None, *, own_data: bool = False) -> list[T]:
        """The same thing before the latest action and the latest write.

        `stand_in`: the key to use where it had not been seen. That says nothing about an earlier write,
        unless the check is for `own_data`, which only this run can have made.
        """
        found = []
        for before, may_stand_in in ((self.moment.before_action, True), (self.moment.before_write, own_data)):
            if before and self.key in before:
                found.append(before[self.key])
            elif before and may_stand_in and stand_in in before:
                found.append(before[stand_in])
        return found


class Timeline:
    """Toolsets note what they see. The toolbox keeps the clock, since it sees the actions of them all."""

    def __init__(self) -> None:
        self.captures: dict[str, Captured] = {}
        """By name, in the order in which they were taken."""
        self._now = Moment()
        self._latest: dict[Hashable, Any] = {}
        self._at_start_of_step: dict[Hashable, Any] = {}
        self._watched: dict[Hashable, Callable[[], Any]] = {}

    @property
    def actions(self) -> int:
        return self._now.actions

    def note(self, key: Hashable, seen: T, *, reads: bool = True) -> Sighting[T]:
        """`reads`: it is a look at how things stand. With no key, it is never compared."""
        if key is not None:
            self._latest.pop(key, None)
            self._latest[key] = seen
            if len(self._latest) > _KEYS_REMEMBERED:
                del self._latest[next(iter(self._latest))]
        return Sighting(key, seen, self._now, first_look=reads and not self.actions)

    def keep(self, name: str, captured: Captured) -> None:
        self.captures.pop(name, None)
        self.captures[name] = captured

    def note_before(self, key: Hashable, seen: Any) -> None:
        """How things stood just before the step under way acted."""
        self.note(key, seen)
        self._at_start_of_step[key] = seen

    def note_stand_in(self, key: Hashable, seen: Any) -> None:
        """What the step under way acts on. It stands in for what is first seen after this action, and no other."""
        self._at_start_of_step[key] = seen

    def watch(self, key: Hashable, read: Callable[[], Any]) -> None:
        """For what costs nothing to read: it is noted before every step from now on."""
        self._watched[key] = read
        self.note_before(key, read())

    def check(self, key: Hashable, seen: T, holds: Callable[[T], object]) -> Check:
        """It is a change only if it did not hold of what was seen under this key before the latest action."""
        sighting, held = self.note(key, seen), bool(holds(seen))
        held_before = held and all(map(holds, sighting.earlier()))
        return Check(held=held, held_before=held_before, first_look=sighting.first_look)

    def begin_step(self) -> None:
        self._now = replace(self._now)
        for key, read in self._watched.items():
            self.note(key, read())
        self._at_start_of_step = dict(self._latest)

    def end_action(self, *, wrote: bool) -> None:
        self._now.actions += 1
        self._now.before_action = dict(self._at_start_of_step)
        if wrote:
            self._now.before_write = self._now.before_action
