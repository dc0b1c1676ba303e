"""The Learn tab lists the lessons."""

import gradio as gr

from sepcore.ui.page.tabs.parts import panel
from sepcore.ui.state.lessons import LESSONS


def build() -> None:
    with gr.Row(elem_classes="cards", elem_id="lessons"):
        for number, lesson in enumerate(LESSONS):
            with gr.Column(elem_classes="card"):
                gr.Markdown(
                    f"## {number + 1}. {lesson.title}\n{lesson.text}\n\n$${lesson.equation}$$\n\n"
                    f"**{lesson.question}**"
                )
                panel("lesson-start", number=number)
