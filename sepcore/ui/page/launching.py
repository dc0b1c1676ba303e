"""`launch` serves the page."""

import atexit
import gc
import os
import secrets
import signal
import ssl
import sys
import threading
import time
import warnings
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import sepcore
from sepcore.errors import SepcoreError
from sepcore.ui.page import notebook
from sepcore.ui.runtime.folders import server_folder
from sepcore.ui.runtime.quotas import HOSTED, LOCAL, Quotas
from sepcore.ui.server.origins import is_loopback
from sepcore.ui.server.prefixes import prefix_of

_EXPIRY_SECONDS = 20
_PRIVATE_NETWORKS = "127.0.0.1,::1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"

_in_notebook = ExitStack()  # a kernel has one lab at a time
atexit.register(_in_notebook.close)


@dataclass(frozen=True)
class RunningLab:
    """A lab that serves in the background.

    Attributes:
        address: On the computer that runs it.
        public_address: The share link, if one was asked for.
    """

    address: str
    public_address: str | None
    _resources: ExitStack = field(repr=False)

    def stop(self) -> None:
        """Stop serving, close any public link, and delete the visitors' files."""
        self._resources.close()

    def _ipython_display_(self) -> None:
        """Show nothing, since the cell has the page already."""


def is_private(host: str) -> bool:
    """Return whether only this computer can reach the server. SEPCORE_HOSTED says that others can."""
    return is_loopback(host) and os.environ.get("SEPCORE_HOSTED", "0") in ("", "0")


def launch(
    host: str | None = None,
    port: int | None = None,
    *,
    share: bool = False,
    root_path: str | None = None,
    certificate: Path | None = None,
    key: Path | None = None,
    open_browser: bool = False,
    terms: Quotas | None = None,
) -> RunningLab | None:
    """Serve the page until interrupted.

    In a notebook it shows the page in the cell instead, in place of any earlier lab, and returns at once.

    Args:
        host: By default localhost, unless GRADIO_SERVER_NAME names another, as it does in a Space.
        port: By default the first free one from 7860.
        share: Also make a public link through Gradio's servers.
        root_path: The prefix under which a proxy shows it, stripped or not. By default GRADIO_ROOT_PATH.
        certificate: With `key`, PEM files with which to serve https.
        terms: By default `LOCAL` if only this computer can reach the server, and otherwise `HOSTED`.
    """
    host = host or os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
    root_path = os.environ.get("GRADIO_ROOT_PATH", "") if root_path is None else root_path
    if (certificate is None) != (key is None):
        raise SepcoreError("Serving https needs both a certificate and its key.")
    if share and certificate:
        raise SepcoreError("A share link has https already. Leave out the certificate and the key.")
    private, prefix = is_private(host) and not (share or root_path), prefix_of(root_path)
    options: dict[str, Any] = {
        "server_name": f"[{host.strip('[]')}]" if ":" in host else host,  # as IPv6 stands in a URL
        "server_port": port,
        "root_path": root_path.rstrip("/") if "://" in root_path else prefix,
        "private": private,
        "secret_prefix": False,
    } | (_https(certificate, key) if certificate and key else {})
    if notebook.is_running():
        return _launch_in_cell(options, terms, share)
    _exit_on_signals()
    print("Starting sepcore. The very first start takes longer, as it compiles its kernels.", flush=True)
    lab = _start(options, terms or (LOCAL if private else HOSTED), share, owns_process=True)
    try:
        print(f"sepcore is at {lab.address} (Ctrl+C stops it)", flush=True)
        if share:
            print(
                f"Anyone can open it at {lab.public_address} for as long as it runs, up to a week.",
                flush=True,
            )
        if open_browser:  # only now, or it would inherit the lack of a proxy
            threading.Thread(target=webbrowser.open, args=[lab.address], daemon=True).start()
        while True:
            time.sleep(3600)  # on Windows, Ctrl+C ends no other kind of wait
    except KeyboardInterrupt:
        print("Stopping.")
    finally:
        lab.stop()
    return None


def _launch_in_cell(options: dict[str, Any], terms: Quotas | None, share: bool) -> RunningLab:
    _in_notebook.close()
    root_path, usual = options["root_path"], HOSTED
    if options["private"]:
        options = options | {"root_path": f"/{secrets.token_hex(16)}", "secret_prefix": True}
        usual = replace(LOCAL, privacy=notebook.PRIVACY)
    lab = _start(options, terms or usual, share, owns_process=False)
    _in_notebook.callback(lab.stop)
    if lab.public_address:
        print(f"Anyone can open the lab at {lab.public_address} for as long as it runs, up to a week.")
    if lab.public_address or root_path:
        notebook.show_address(lab.public_address or f"{root_path}/")
    else:
        notebook.show_port(urlsplit(lab.address).port or 80, options["root_path"], lab.address)
    return lab


def _exit_on_signals() -> None:
    """Let visitors' files be deleted also when a host stops the server, or its terminal closes."""
    if threading.current_thread() is threading.main_thread():
        for name in {"SIGTERM", "SIGHUP", "SIGBREAK"} & set(dir(signal)):
            if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
                signal.signal(getattr(signal, name), lambda *_: sys.exit())


def _https(certificate: Path, key: Path) -> dict[str, Any]:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise SepcoreError(
            f"{str(certificate)!r} and {str(key)!r} are not a PEM certificate and its key."
        ) from error
    # Gradio checks its own address at the start, and would reject a self-signed certificate.
    return {"ssl_certfile": str(certificate), "ssl_keyfile": str(key), "ssl_verify": False}


@contextmanager
def _without_proxy() -> Iterator[None]:
    """Bypass any proxy, which can break the requests that Gradio makes to itself as it starts."""
    name = "no_proxy"  # this spelling wins over the other
    before = {name: os.environ[name]} if name in os.environ else {}
    os.environ[name] = "*"
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update(before)


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Pause garbage collection while Gradio loads, which saves about a second."""
    gc.disable()
    try:
        yield
        gc.freeze()  # or each full collection would stall every visitor for a quarter of a second
    finally:
        gc.enable()


def _set_environment(folder: Path, share: bool) -> None:
    os.environ["GRADIO_TEMP_DIR"] = str((folder / "api").resolve())
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    if share or "SPACE_ID" in os.environ:
        # Visitors come through the host's proxies. Unless those are trusted, all count as one network.
        os.environ.setdefault("FORWARDED_ALLOW_IPS", _PRIVATE_NETWORKS)
    # Gradio's audio components want ffmpeg, but the page uses none of them.
    warnings.filterwarnings("ignore", "Couldn't find ffmpeg", RuntimeWarning)


def _start(options: dict[str, Any], quotas: Quotas, share: bool, *, owns_process: bool) -> RunningLab:
    """Serve in the background. Only a server that `owns_process` tunes its memory and threads."""
    with ExitStack() as resources:
        folder = resources.enter_context(server_folder())
        _set_environment(folder, share)
        with _collection_paused() if owns_process else nullcontext():
            # These are slow to import, and Gradio reads the environment as it loads.
            from sepcore.ui.page import starting

            if owns_process:
                starting.pool_memory()
            sepcore.load_plugins()
            with _without_proxy():
                from sepcore.ui.page import tunnel
                from sepcore.ui.page.page import Page

                page = Page(folder, quotas)
                resources.callback(page.close)
                root = page.open(**options)
        stopped = threading.Event()
        resources.callback(stopped.set)

        def expire() -> None:
            while not stopped.wait(min(_EXPIRY_SECONDS, quotas.lifetime)):
                page.expire()

        warming = {"examples": not options["private"], "owns_process": owns_process}
        threading.Thread(target=starting.warm_up, args=[page.lab], kwargs=warming, daemon=True).start()
        threading.Thread(target=expire, daemon=True).start()
        public = resources.enter_context(tunnel.public_address(root)) if share else None
        address = f"{root.rstrip('/')}{prefix_of(options['root_path'])}/"
        return RunningLab(address, public, resources.pop_all())
