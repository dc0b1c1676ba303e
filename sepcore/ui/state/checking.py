"""These helpers validate what a browser sends, and word the errors plainly."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from sepcore.errors import SepcoreError

FileId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Name = Annotated[str, Field(min_length=1, max_length=255)]
Fraction = Annotated[float, Field(ge=0, le=1)]

_TAKES = {"int": "a whole number", "float": "a number", "finite": "a number", "bool": "on or off"}


class Checked(BaseModel):
    """This is the base of all validated records. A field's `title` is its control's label."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    @classmethod
    def label(cls, name: str) -> str:
        field = cls.model_fields.get(name)
        return (field and field.title) or name[:60]


Record = TypeVar("Record", bound=Checked)


def one_of(names: Collection[Any]) -> AfterValidator:
    def check(value: Any) -> Any:
        if value not in names:
            raise ValueError(f"takes one of {', '.join(map(str, names))}")
        return value

    return AfterValidator(check)


def _plain_error(label: str, fault: ErrorDetails) -> SepcoreError:
    given = fault["input"]
    instead = f", not “{str(given)[:40]}”" if isinstance(given, str | int | float) else ""
    if isinstance(own := fault.get("ctx", {}).get("error"), SepcoreError):
        return own
    if fault["type"] == "value_error":
        return SepcoreError(f"“{label}” {fault['ctx']['error']}{instead}.")
    if fault["type"] == "too_long":
        return SepcoreError(f"“{label}” takes at most {fault['ctx']['max_length']}.")
    if takes := _TAKES.get(fault["type"].partition("_")[0]):
        return SepcoreError(f"“{label}” takes {takes}{instead}.")
    return SepcoreError(f"“{label}” cannot take that value.")


def check(kind: type[Record], values: Mapping[str, Any] | bytes) -> Record:
    """Validate values or JSON as a `kind`, or raise a one-line error."""
    try:
        return kind.model_validate_json(values) if isinstance(values, bytes) else kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise _plain_error(
            kind.label(str(fault["loc"][0])) if fault["loc"] else "The request", fault
        ) from error


def updated(record: Record, /, **values: Any) -> Record:
    return check(type(record), dict(record) | values)
