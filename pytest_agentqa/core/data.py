"""The base of our data types, and the wording of errors in what users write."""

import dataclasses
import difflib
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, WrapValidator

Json = dict[str, Any]


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def or_else(advice: str) -> WrapValidator:
    """For a value of several possible types: one sentence, in place of a complaint from each type."""

    def validate(value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(validate)


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest valid spelling, or else all of them."""
    known = sorted(known)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(known)}." if known else "There are none."


def explain(error: ValidationError, shape: type) -> str:
    """Say which key is wrong and how. Values are left out, since one may be a secret."""
    sentences = []
    for problem in error.errors():
        path = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ").replace("valid tuple", "list")
        if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            keys = _keys_under(shape, problem["loc"][:-1])
            sentences.append(f'unknown key "{path}". {nearest(str(problem["loc"][-1]), keys)}')
        elif problem["type"] == "missing":
            sentences.append(f'"{path}" is required.')
        else:
            sentences.append(f'"{path}": {message}.' if path else f"{message}.")
    return " ".join(sentences)


def _keys_under(shape: type, path: Iterable[str | int]) -> Iterable[str]:
    for part in path:
        shape = next(_tables_in(_fields_of(shape).get(str(part))), shape)
    return _fields_of(shape)


def _fields_of(shape: Any) -> Json:
    if issubclass(shape, BaseModel):
        return {field.alias or name: field.annotation for name, field in shape.model_fields.items()}
    return {field.name: field.type for field in dataclasses.fields(shape)}


def _tables_in(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, type) and (issubclass(annotation, BaseModel) or dataclasses.is_dataclass(annotation)):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _tables_in(argument)
