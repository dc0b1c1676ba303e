"""The one error type, and the checks that turn a wrong argument into it."""

from collections.abc import Iterable, Mapping
from types import UnionType
from typing import TypeVar

Item = TypeVar("Item")


class SepcoreError(ValueError):
    """A refusal. Its message is one line, written for the user, and names the cause."""


def check_type(name: str, value: object, kind: type | UnionType, wanted: str = "") -> None:
    """Refuse an argument that is not of this kind, which `wanted` puts in words."""
    if not isinstance(value, kind):
        wanted = wanted or f"a {getattr(kind, '__name__', kind)}"
        raise SepcoreError(
            f"{name} must be {wanted}, not {'None' if value is None else type(value).__name__}."
        )


def check_callback(name: str, value: object) -> None:
    if value is not None and not callable(value):
        raise SepcoreError(f"{name} must be a function, not {type(value).__name__}.")


def each_of(name: str, values: Iterable[Item]) -> Iterable[Item]:
    """`values`, if it is a list or the like. A string and a single number are not."""
    if (
        isinstance(values, str | bytes | Mapping)
        or not isinstance(values, Iterable)
        or not getattr(values, "ndim", 1)
    ):
        raise SepcoreError(
            f"{name} must be a list, not {'None' if values is None else type(values).__name__}."
        )
    return values
