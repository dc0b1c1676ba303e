"""The commands `sepcore app` and `sepcore space` serve the page, or pack it for a host."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from sepcore.cli.flags import PluginOption
from sepcore.cli.output import printable


def app(
    host: Annotated[str | None, Option(help="Address to listen on; by default this computer only.")] = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default the first free one from 7860.")
    ] = None,
    share: Annotated[
        bool, Option("--share", help="Also make a public link, which anyone who has it can open.")
    ] = False,
    root_path: Annotated[
        str | None, Option(metavar="/PREFIX", help="The path under which a reverse proxy shows the lab.")
    ] = None,
    certificate: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Serve https, which other devices' microphones need."),
    ] = None,
    key: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="The certificate's private key.")
    ] = None,
    plugins: PluginOption = None,
) -> None:
    """Open the lab in a browser."""
    from sepcore.plugins import load_plugins
    from sepcore.ui import launch

    load_plugins(*plugins or ())
    launch(
        host,
        port,
        share=share,
        root_path=root_path,
        certificate=certificate,
        key=key,
        open_browser=sys.stdout.isatty(),
    )


def space(out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Write a folder ready to upload as a Hugging Face Space."""
    from sepcore.ui.server.space import write_space

    write_space(out)
    print(printable(out))
