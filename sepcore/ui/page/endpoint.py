"""The public endpoint, as Gradio lists it."""

import gradio as gr

from sepcore.errors import SepcoreError
from sepcore.ui.server.api import ApiFolder, separate_upload


def add_endpoint(folder: ApiFolder) -> None:
    def separate(
        audio: gr.FileData,
        sources: list[str] | None = None,
        model: str | None = None,
        filter: str | None = None,
        kappa: float | None = None,
        tau: float | None = None,
    ) -> list[gr.FileData]:
        """Split a recording into stems that add up to it: one WAV file for each source.

        Give `audio` as handle_file("a local file"), and `sources` as bundled names, such as
        ["female", "male"], ["speech", "noise"] or ["vocals", "backing"].
        """
        path = audio.get("path") if isinstance(audio, dict) else None
        try:
            stems = separate_upload(
                folder, path=path, sources=sources or [], model=model, filter=filter, kappa=kappa, tau=tau
            )
        except SepcoreError as error:
            raise gr.Error(str(error), print_exception=False) from error
        return [gr.FileData(path=str(stem), orig_name=stem.name) for stem in stems]

    gr.api(separate, api_name="separate", concurrency_limit=1)
