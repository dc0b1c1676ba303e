"""The Separate tab: controls on one side, the player and its tools on the other."""

import gradio as gr

from sepcore.filters import FILTERS
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.lab.results import DECODING_TITLES
from sepcore.ui.page.tabs.parts import Controls, panel
from sepcore.ui.state.contents import CONTENTS
from sepcore.ui.state.setups import NOISE_LEVELS


def build(controls: Controls) -> None:
    with gr.Row(elem_id="bench"):
        with gr.Column(elem_id="controls", elem_classes="card"):
            _mixture(controls)
            _method(controls)
            with gr.Accordion("More", open=False, elem_id="more"):
                _more(controls)
        with gr.Column(elem_id="stage"):
            panel("lesson")
            panel("player")
            panel("whole-file")
        with gr.Column(elem_id="tools", elem_classes="card"):
            _tools(controls)


def _mixture(controls: Controls) -> None:
    origins = [("Example", "example"), ("Mix", "mix"), ("Upload", "upload"), ("Record", "record")]
    controls.pills("origin", "Mixture", choices=origins)
    examples = [(example.title, name) for name, example in EXAMPLES.items()]
    controls.menu("example", "Example", choices=examples, show_label=False)
    panel("mixture-input", field="upload")
    panel("mixture-input", field="recording")
    contents = [(content.title, name) for name, content in CONTENTS.items()]
    controls.pills("content", "What is in it?", choices=contents, elem_classes="listed")
    panel("stems-input", field="estimates", label="Add the other tool's stems")
    controls.menu("first", "First source")
    controls.menu("second", "Second source")
    controls.menu("third", "Third source")
    controls.slider("take", "Utterance", precision=0)
    controls.slider("ratio_db", "First source louder by (dB)")
    noise = [(f"{snr} dB" if snr else "None", snr) for snr in NOISE_LEVELS]
    controls.pills("snr_db", "Added noise (signal-to-noise ratio)", choices=noise)
    controls.slider("start", "Excerpt starts at (s)")


def _method(controls: Controls) -> None:
    controls.pills("method", "Model")
    controls.menu("powers", "Powers from")
    controls.pills("mask", "Mask", choices=[(FILTERS[name].title, name) for name in ("binary", "continuous")])
    controls.pills("size", "Codebook size")
    controls.slider("kappa", "κ (kappa)", info="How firmly each source keeps to its favoured phase.")
    controls.slider("tau", "τ (tau)", info="How closely that phase follows a steady tone.")


def _more(controls: Controls) -> None:
    controls.menu("model", "Any model")
    controls.menu("filter", "Any filter", choices=[(each.title, name) for name, each in FILTERS.items()])
    controls.menu("decoding", "Decoding", choices=[(title, name) for name, title in DECODING_TITLES.items()])
    controls.switch("published", "Exactly as published, with none of our additions")
    controls.switch("consistent", "Follow with consistent Wiener")
    controls.switch("auto_phase", "Choose κ automatically")
    controls.switch("update_powers", "Let EM update the powers")
    controls.switch("monotone", "Monotone phase step, with its objective curve")
    panel("objective")
    controls.slider("iterations", "EM iterations", precision=0)
    controls.slider("level_db", "Input level (dB)")
    panel("stems-input", field="references", label="Add the true sources, for scores")


def _tools(controls: Controls) -> None:
    with gr.Tabs(overflow_behavior="wrap"):
        with gr.Tab("Scores"):
            panel("scores")
        with gr.Tab("Inside the model"):
            panel("inside")
            controls.slider(
                "power_error_db",
                "Corrupt the powers (dB of random error)",
                info="Under Anisotropic, with true powers, hear the gain from phase fade as this rises.",
            )
            panel("codebook")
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
| T | Switch between the estimate and the true source |
| P | Switch between the current and the pinned result |
| L | Loop on or off |
| Arrows, on the time axis | Move in time and frequency; with Shift, in large steps |
"""
