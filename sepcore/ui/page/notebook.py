"""In a notebook, the page shows in the cell's output."""

import json
import secrets
import sys
from html import escape
from pathlib import Path

PRIVACY = (
    "Audio goes to the computer that runs this notebook. Working copies are deleted after 12 hours unused, "
    "or when the lab stops."
)

_FRAME = (
    '<div id="{id}"><iframe title="sepcore" {source} width="100%" height="900" style="border: 0" '
    'allow="autoplay; microphone; clipboard-write"></iframe></div>'
)


def is_running() -> bool:
    """Return whether this is a notebook's kernel. IPython in a terminal is not."""
    return "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def show_address(address: str) -> None:
    _display(_FRAME.format(id=secrets.token_hex(8), source=f'src="{escape(address)}"'))


def show_port(port: int, prefix: str, address: str) -> None:
    """Show a server on the kernel's computer. Only the browser can find the way there."""
    name = secrets.token_hex(8)
    script = Path(__file__).with_name("notebook.js").read_text("utf-8")
    arguments = json.dumps([name, port, prefix, address]).replace("<", "\\u003c")
    _display(
        _FRAME.format(id=name, source="") + f"<script>{{\n{script}\nshowLab(...{arguments});\n}}</script>"
    )


def _display(html: str) -> None:
    from IPython.display import display

    display({"text/html": html, "text/plain": "The lab shows here in a trusted notebook."}, raw=True)
