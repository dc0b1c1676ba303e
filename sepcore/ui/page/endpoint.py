"""The public endpoint is declared here, as Gradio lists it."""

from functools import partial

import gradio as gr
from gradio.context import LocalContext

from sepcore.errors import SepcoreError
from sepcore.ui.server.api import Api
from sepcore.ui.server.calls import separate_upload


def add_endpoint(blocks: gr.Blocks, api: Api) -> None:
    async def separate(
        audio: gr.FileData,
        sources: list[str] | None = None,
        model: str | None = None,
        filter: str | None = None,
        kappa: float | None = None,
        tau: float | None = None,
        format: str = "wav",
        track: int | None = None,
        people: int | str | None = None,
        turns: gr.FileData | None = None,
    ) -> list[gr.FileData]:
        """Split a recording into stems that add up to it: one file for each source.

        Give `audio` as handle_file("a local file"), and `sources` as bundled names, such as
        ["female", "male"], ["speech", "noise"] or ["vocals", "backing"]. For a conversation, give `people`
        (a number, or "auto") or a file of `turns`; two files of turns then follow the stems.
        """
        values = {"sources": sources, "model": model, "filter": filter, "kappa": kappa, "tau": tau}
        values |= {"format": format, "track": track, "people": people}
        files = [audio] if turns is None else [audio, turns]
        paths = [file.get("path") if isinstance(file, dict) else None for file in files]
        # Gradio marks the event of a caller who has gone, but does not stop its function.
        event = blocks._queue.event_ids_to_events[LocalContext.event_id.get() or ""]
        try:
            work = partial(separate_upload, api.quotas, values)
            made, notes = await api.call(work, *paths, is_awaited=lambda: event.alive)
        except SepcoreError as error:
            raise gr.Error(str(error), print_exception=False) from error
        for note in notes:
            gr.Info(note)
        return [gr.FileData(path=str(path), orig_name=path.name) for path in made]

    # Calls wait in a queue of ours, since one caller could fill Gradio's.
    gr.api(separate, api_name="separate", concurrency_limit=None)
