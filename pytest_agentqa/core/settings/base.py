"""How a setting is declared."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar, dataclass_transform

T = TypeVar("T")


def setting(default: T, about: str, *, flag: str | None = None, bare: str | None = None, **limits: float) -> T:
    """`bare`: the value of the flag when it is given with none."""
    metadata = {"description": about, "flag": flag, "bare": bare, **limits}
    return field(default_factory=lambda: default, metadata=metadata)


@dataclass_transform(frozen_default=True)
def group(fields: type[T]) -> type[T]:
    """A part of Settings. It gets no methods of its own, since every pytest run would pay to make them."""
    return dataclass(fields, frozen=True, init=False, repr=False, eq=False)


class Table:
    """The base of dataclasses that users fill in: an unknown key is an error."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}
