"""The page joins the tabs, the routes and the public endpoint, and tells its scripts about the server."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.routing import Mount

from sepcore.audio import FORMATS
from sepcore.errors import SepcoreError
from sepcore.metrics import MEASURES
from sepcore.ui.lab import pictures
from sepcore.ui.lab.lab import Lab
from sepcore.ui.page.endpoint import add_endpoint
from sepcore.ui.page.tabs import experiments, learn, separate, voices
from sepcore.ui.page.tabs.parts import markup, panel
from sepcore.ui.page.theme import THEME
from sepcore.ui.runtime.quotas import Quotas
from sepcore.ui.server.api import Api
from sepcore.ui.server.guard import Guard
from sepcore.ui.server.origins import OriginCheck
from sepcore.ui.server.prefixes import Prefix, prefix_of
from sepcore.ui.server.routes import STATIC, Routes
from sepcore.ui.state import holdings
from sepcore.ui.state.lessons import LESSONS

_API_QUEUE = 64  # calls only pass through, to the endpoint's own queue
_API_POLL_SECONDS = 0.1
# It stands in the page itself, since it runs when none of the page's scripts can be had.
_SAY_WHY_NOT = """async () => {
  const answer = await fetch("./lab/static/main.js", { cache: "no-store" }).catch(() => null);
  const why = answer?.ok ? "Reload it, or update the browser." : answer
    ? `${answer.url} gives status ${answer.status}. A proxy must pass on every path under this page's.`
    : "The server cannot be reached. Check that it is still running.";
  const notice = { role: "alert", style: "padding: 1em", textContent: `The lab could not load. ${why}` };
  document.body.prepend(Object.assign(document.createElement("p"), notice));
}"""


class Page:
    def __init__(self, folder: Path, quotas: Quotas) -> None:
        self.quotas = quotas
        self.lab = Lab(folder / "page", quotas)
        self.api = Api(folder / "api", quotas)
        self.routes = Routes(self.lab)
        with gr.Blocks(
            title="sepcore: a source separation lab", analytics_enabled=False, fill_width=True
        ) as blocks:
            # Gradio's `css` would rewrite the selectors. In the body, this also comes after Gradio's own.
            css = "".join(path.read_text("utf-8") for path in sorted(STATIC.glob("css/*.css")))
            markup(f"<style>{css}</style><sep-header></sep-header>")
            with gr.Tabs(elem_id="tabs", overflow_behavior="wrap"):
                with gr.Tab("Separate", elem_id="separate"):
                    separate.build()
                with gr.Tab("Your voices", elem_id="voices"):
                    voices.build()
                with gr.Tab("Experiments", elem_id="experiments"):
                    experiments.build()
                with gr.Tab("Learn", elem_id="learn"):
                    learn.build()
            panel("dock")
            add_endpoint(blocks, self.api)
        self.blocks = blocks.queue(max_size=_API_QUEUE)
        # Gradio polls its queue a thousand times a second, which takes 7 % of a core on an idle server.
        queue = self.blocks._queue
        queue.sleep_when_free = queue.progress_update_sleep_when_free = _API_POLL_SECONDS

    def open(self, *, private: bool, secret_prefix: bool, **options: Any) -> str:
        """Start serving in the background, and return the address. See `OriginCheck` for the two flags."""
        prefix = Middleware(Prefix, prefix_of(options["root_path"]), self.routes.has_route)
        try:
            return self._launch([prefix, Middleware(OriginCheck, private, secret_prefix)], options)
        except OSError as error:
            where = f"{options['server_name']}, port {options['server_port'] or 7860}"
            raise SepcoreError(
                f"Cannot listen on {where}: it is in use, or is not this computer's."
            ) from error

    def _launch(self, middleware: list[Middleware], options: dict[str, Any]) -> str:
        _, address, _ = self.blocks.launch(
            **options,
            theme=THEME,
            head=_head(self.quotas),
            favicon_path=STATIC / "icon.svg",
            footer_links=["api", "gradio"],
            app_kwargs={
                "routes": [Mount("/lab", self.routes.app)],
                "middleware": [*middleware, Middleware(Guard, self.quotas, self.api)],
                "openapi_url": None,
            },
            max_file_size=self.quotas.limits.bytes,
            state_session_capacity=100,
            share=False,
            inline=False,
            ssr_mode=False,
            run_history=False,
            enable_monitoring=False,
            mcp_server=False,
            pwa=False,
            quiet=True,
            prevent_thread_lock=True,
        )
        return address

    def expire(self) -> None:
        self.lab.expire()
        self.routes.live.seats.expire()
        self.api.store.expire()

    def close(self) -> None:
        self.blocks.close(verbose=False)


def _head(quotas: Quotas) -> str:
    limits = quotas.limits
    facts = {
        "limits": asdict(limits) | {"duration": limits.duration, "size": limits.size},
        "privacy": quotas.privacy,
        "measures": {name: measure._asdict() for name, measure in MEASURES.items()},
        "lessons": [asdict(lesson) for lesson in LESSONS],
        "mapColours": pictures.SHARE_COLOURS,
        "formats": [asdict(format) for format in FORMATS.values()],
        "maxVoices": holdings.MAX_VOICES,
        "maxStrokes": holdings.MAX_STROKES,
    }
    text = json.dumps(facts).replace("<", "\\u003c")
    # All at once, or the browser would learn of each module only from the one that imports it.
    modules = (path.relative_to(STATIC).as_posix() for path in sorted(STATIC.glob("*/*.js")))
    links = "".join(f'<link rel="modulepreload" href="./lab/static/{module}">' for module in modules)
    start = f'import("./lab/static/main.js").catch({_SAY_WHY_NOT})'
    return f"<script>window.sepcorePage = {text}; {start};</script>{links}"
