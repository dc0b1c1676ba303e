"""The Separate tab has the controls on one side, and the player and its tools on the other."""

import gradio as gr

from sepcore.ui.page.tabs.parts import panel


def build() -> None:
    with gr.Row(elem_id="workspace"):
        with gr.Column(elem_id="controls", elem_classes="card"):
            panel("control-panel")
        with gr.Column(elem_id="stage"):
            panel("lesson")
            panel("preparation")
            panel("player")
            panel("conversation")
        with gr.Column(elem_id="tools", elem_classes="card"):
            _tools()


def _tools() -> None:
    with gr.Tabs(overflow_behavior="wrap"):
        with gr.Tab("Scores"):
            panel("scores")
        with gr.Tab("Remix"):
            panel("remix")
        with gr.Tab("Inside the model"):
            panel("inside")
            panel("controls", place="inside")
            panel("codebook")
            panel("code")
        with gr.Tab("Paint"):
            panel("paint")
        with gr.Tab("Compare"):
            panel("compare")
        with gr.Tab("Download"):
            panel("export")
        with gr.Tab("Keys"):
            gr.Markdown(_KEYS)


_KEYS = """
| Key | Action |
|---|---|
| Space | Play or pause |
| 0, 1, 2… | Hear the mixture, or a source |
| R | Hear the remix |
| T | Switch between the stems and the true sources |
| P | Switch between the current and the pinned result |
| L | Loop on or off |
| Arrows, on the time axis | Move in time and frequency; with Shift, in large steps |
| Arrows, on the overview | Move through the whole recording |
"""
