"""The "Your voices" tab trains a visitor's own sources, and lists them."""

import gradio as gr

from sepcore.ui.page.tabs.parts import markup, panel

_PASSAGE = (
    "Just before six, the ferry left the quiet harbour and turned north. A thin mist lay on the water, and "
    "the gulls were shouting for their breakfast. “Would you like some cheese?” asked the boy beside me. He "
    "had a huge yellow bag, full of oranges, fresh bread and plum jam. We talked about music, about his "
    "mother's garage, and about why the moon looks larger near the horizon. What a pleasure that voyage "
    "was! By the time we reached the island the sun was high, the wind had dropped, and I could not think of "
    "one good reason to go home."
)


def build() -> None:
    with gr.Row(elem_classes="cards"):
        with gr.Column(elem_classes="card"):
            gr.Markdown(
                "## Teach it a sound\n"
                "Record 30 seconds or more of one source alone. Any sound will do: a voice, a guitar, a fan. "
                "Use the microphone and the room that the mixture will have. For a voice, read this aloud:"
            )
            markup(f'<blockquote class="passage">{_PASSAGE}</blockquote>')
            panel("trainer")
        with gr.Column(elem_classes="card"):
            gr.Markdown("## Your voices")
            panel("voices")
