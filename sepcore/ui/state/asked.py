"""A visitor's choice of method applies to every mixture, even one on which it cannot run."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.ui.state import options
from sepcore.ui.state.checking import Checked, one_of

MASKS = ("binary", "continuous")


class Method(Checked):
    """A method is a model, a filter and their options. None leaves a choice to the lab.

    Attributes:
        options: By the keys that the models and filters declare them under; absent for the default.
        show: What each stem's row shows and plays. Not "view", which Gradio reads from the address.
    """

    model: Annotated[str, one_of(MODELS)] | None = Field(default=None, title="Model")
    filter: Annotated[str, one_of(FILTERS)] | None = Field(default=None, title="Filter")
    options: dict[str, Any] = Field(default={}, title="Settings")
    show: Literal["estimate", "mask", "truth", "error"] = Field(default="estimate", title="Show")

    @field_validator("options")
    @classmethod
    def _declared(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: options.parse(key, values[key]) for key in sorted(values) if values[key] is not None}
