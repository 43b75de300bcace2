"""What a trial has seen and when, so that a check can tell an action's effect from what was always so."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from pytest_agentqa.checks.relations.captured import Captured
from pytest_agentqa.core.receipt import Check

T = TypeVar("T")
_KEYS_REMEMBERED = 60


class _Seen(NamedTuple):
    step: int
    what: Any


@dataclass
class Moment:
    """Where one step stands among the trial's actions, its own included."""

    actions: int = 0
    before_action: Mapping[Hashable, _Seen] | None = None
    """The last that was seen under each key before the latest action."""
    before_write: Mapping[Hashable, _Seen] | None = None
    """The same, before the latest action that sent a write."""
    before_menu: Mapping[Hashable, _Seen] | None = None
    """The same, before the action ahead of it, if the latest only opened or dismissed a menu."""
    before_edits: Mapping[Hashable, _Seen] | None = None
    """Once the page is loaded afresh after a write: each thing before the actions that led up to that write."""
    last_change: int = 0
    """The step of the latest write, or of the latest action if none wrote."""


@dataclass(frozen=True)
class Sighting(Generic[T]):
    key: Hashable
    """Equal for two looks at the same thing, such as one page or one request."""
    seen: T
    moment: Moment
    first_look: bool
    """It was read before any action."""

    def earlier(self, stand_in: Hashable = None, *, own_data: bool = False, since: int = 0) -> list[T]:
        """The same thing before the latest action and the latest write.

        `stand_in`: the key to use where it had not been seen. That says nothing about an earlier write,
        unless the check is for `own_data`, which only this run can have made. What was seen before the step `since`
        is left out.
        """
        found = []
        moment = self.moment
        for before, may_stand_in in (
            (moment.before_action, True),
            (moment.before_write, own_data),
            (moment.before_menu, False),
            (moment.before_edits, False),
        ):
            keys = (self.key, stand_in) if may_stand_in else (self.key,)
            found += [before[key].what for key in keys if before and key in before and before[key].step >= since][:1]
        return found


class Timeline:
    """Toolsets note what they see. The toolbox keeps the clock, since it sees the actions of them all."""

    def __init__(self) -> None:
        self.captures: dict[str, Captured] = {}
        """By name, in the order in which they were taken."""
        self._now = Moment()
        self._step = 0
        self._only_a_menu = False
        self._unedited: dict[Hashable, _Seen] = {}
        self._unedited_at_write: dict[Hashable, _Seen] | None = None
        self._last_write = 0
        self._own_data: list[_Seen] = []
        self._latest: dict[Hashable, _Seen] = {}
        self._at_start_of_step: dict[Hashable, _Seen] = {}
        self._watched: dict[Hashable, Callable[[], Any]] = {}

    @property
    def actions(self) -> int:
        return self._now.actions

    def note(self, key: Hashable, seen: T, *, reads: bool = True) -> Sighting[T]:
        """`reads`: it is a look at how things stand. With no key, it is never compared."""
        if key is not None:
            self._latest.pop(key, None)
            self._latest[key] = _Seen(self._step, seen)
            if len(self._latest) > _KEYS_REMEMBERED:
                del self._latest[next(iter(self._latest))]
        return Sighting(key, seen, self._now, first_look=reads and not self.actions)

    def keep(self, name: str, captured: Captured) -> None:
        self.captures.pop(name, None)
        self.captures[name] = captured

    def note_before(self, key: Hashable, seen: Any) -> None:
        """How things stood just before the step under way acted."""
        self.note(key, seen)
        self._latest[key] = self._at_start_of_step[key] = _Seen(self._step - 1, seen)

    def note_stand_in(self, key: Hashable, seen: Any) -> None:
        """What the step under way acts on. It stands in for what is first seen after this action, and no other."""
        self._at_start_of_step[key] = _Seen(self._step - 1, seen)

    def note_only_a_menu(self) -> None:
        """The step under way only opened or dismissed a menu, so a check may still show the last action's effect."""
        self._only_a_menu = True

    def note_own_data(self, shown: str) -> None:
        """Text from the app that holds this run's {{unique}}."""
        self._own_data.append(_Seen(self._step, shown.casefold()))

    def first_shown(self, own_words: str) -> int:
        """The step in which the app first showed this data of the run's own. 0 if it never did."""
        return next((seen.step for seen in self._own_data if own_words.casefold() in seen.what), 0)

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
        self._now, self._step, self._only_a_menu = replace(self._now), self._step + 1, False
        for key, read in self._watched.items():
            self.note(key, read())
        self._at_start_of_step = dict(self._latest)

    def end_action(self, *, wrote: bool) -> None:
        now = self._now
        now.actions += 1
        now.before_menu = (now.before_menu or now.before_action) if self._only_a_menu and not wrote else None
        now.before_action = dict(self._at_start_of_step)
        if wrote or now.before_write is None:
            now.last_change = self._step
        since_last_write = {key: seen for key, seen in now.before_action.items() if seen.step >= self._last_write}
        self._unedited = since_last_write | self._unedited
        now.before_edits = None
        if wrote:
            now.before_write = now.before_action
            self._unedited_at_write, self._unedited, self._last_write = self._unedited, {}, self._step

    def end_reload(self) -> None:
        """An edit may show before it is saved. That it still shows now is the effect of saving it."""
        if self._now.before_action is self._now.before_write:
            self._now.before_edits = self._unedited_at_write
