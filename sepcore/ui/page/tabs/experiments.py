"""The Experiments tab has sweeps on the current mixture, and the figures of the two studies."""

from html import escape

import gradio as gr

from sepcore.ui.page.tabs.parts import markup, panel
from sepcore.ui.server.routes import FIGURES

_SWEEPS = {
    "size": ("Codebook size", "Do more codewords keep on helping?"),
    "noise": ("Noise", "How fast does each model fall apart?"),
    "phase": ("κ × τ", "Where does the phase model do best?"),
    "slider": ("Any slider", "What does one setting of the method on screen do, from end to end?"),
}
_STUDIES = {
    "vq": "Peharz and Pernkopf's experiments on max-VQ and linear-VQ, rerun by `sepcore study vq`.",
    "phase": "Magron and Virtanen's experiments on phase, rerun by `sepcore study phase`. "
    "They use true powers, so they show ceilings.",
}


def build() -> None:
    panel("subject")
    with gr.Row(elem_classes="cards", elem_id="sweeps"):
        for kind, (title, question) in _SWEEPS.items():
            with gr.Column(elem_classes="card"):
                gr.Markdown(f"## {title}\n{question}")
                panel("sweep", kind=kind, label=title)
    for study, summary in _STUDIES.items():
        if figures := sorted(FIGURES.glob(f"{study}-*.png")):
            with gr.Column(elem_classes="card"):
                gr.Markdown(f"## The {'VQ' if study == 'vq' else study} study\n{summary}")
                markup(f'<div class="figures">{"".join(_figure(figure.name) for figure in figures)}</div>')


def _figure(name: str) -> str:
    address = f"lab/figures/{escape(name)}"
    study, _, topic = name.removesuffix(".png").partition("-")
    text = escape(f"Figure from the {study} study: {topic.replace('-', ' ')}")
    return f'<a href="{address}" target="_blank"><img src="{address}" alt="{text}" loading="lazy"></a>'
