"""What the tabs are built from."""

from html import escape
from typing import Any

import gradio as gr

from sepcore.ui.lab.form import Form
from sepcore.ui.state.setups import RANGES


def panel(name: str, **attributes: object) -> None:
    """A custom element, <sep-NAME>, that a module in static/ defines."""
    written = "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items())
    markup(f"<sep-{name}{written}></sep-{name}>")


def markup(html: str) -> None:
    gr.HTML(html, js_on_load=None, apply_default_css=False, elem_classes="panel")


class Controls:
    """Makes Gradio's controls in the state that the opening `form` gives them, and lists them by name."""

    def __init__(self, form: Form) -> None:
        self._form = form
        self.by_name: dict[str, Any] = {}

    def _add(self, kind: type, name: str, label: str, properties: dict[str, Any]) -> None:
        properties = {"interactive": True} | properties | self._form[name]
        self.by_name[name] = kind(label=label, elem_id=name, **properties)

    def pills(self, name: str, label: str, **properties: Any) -> None:
        self._add(gr.Radio, name, label, {"elem_classes": "segmented"} | properties)

    def menu(self, name: str, label: str, **properties: Any) -> None:
        self._add(gr.Dropdown, name, label, {"filterable": False} | properties)

    def slider(self, name: str, label: str, **properties: Any) -> None:
        limits = dict(zip(("minimum", "maximum", "step"), RANGES[name], strict=True))
        self._add(gr.Slider, name, label, limits | {"buttons": []} | properties)

    def switch(self, name: str, label: str, **properties: Any) -> None:
        self._add(gr.Checkbox, name, label, properties)
