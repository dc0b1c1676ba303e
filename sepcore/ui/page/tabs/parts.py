"""The tabs are built from these parts."""

from html import escape

import gradio as gr


def panel(name: str, **attributes: object) -> None:
    """Add a custom element, <sep-NAME>, that a module in static/ defines."""
    written = "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items())
    markup(f"<sep-{name}{written}></sep-{name}>")


def markup(html: str) -> None:
    gr.HTML(html, js_on_load=None, apply_default_css=False, elem_classes="panel")
