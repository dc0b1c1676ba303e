"""`launch` serves the page."""

import gc
import os
import signal
import ssl
import sys
import tempfile
import threading
import time
import warnings
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sepcore
from sepcore.errors import SepcoreError
from sepcore.ui.runtime.quotas import HOSTED, LOCAL, Quotas
from sepcore.ui.server.origins import is_loopback

_EXPIRY_SECONDS = 20
_PRIVATE_NETWORKS = "127.0.0.1,::1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"


def is_private(host: str) -> bool:
    """Return whether only this computer can reach the server. SEPCORE_HOSTED says that others can."""
    return is_loopback(host) and os.environ.get("SEPCORE_HOSTED", "0") in ("", "0")


def launch(
    host: str | None = None,
    port: int | None = None,
    *,
    certificate: Path | None = None,
    key: Path | None = None,
    open_browser: bool = False,
    terms: Quotas | None = None,
) -> None:
    """Serve the page until interrupted.

    Args:
        host: By default localhost, unless GRADIO_SERVER_NAME names another, as it does in a Space.
        port: By default the first free one from 7860.
        certificate: With `key`, PEM files with which to serve https.
        terms: By default `LOCAL` if only this computer can reach the server, and otherwise `HOSTED`.
    """
    host = host or os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
    if (certificate is None) != (key is None):
        raise SepcoreError("Serving https needs both a certificate and its key.")
    if ":" in host:
        host = f"[{host.strip('[]')}]"  # as an IPv6 address stands in a URL
    options: dict[str, Any] = {"server_name": host, "server_port": port, "private": is_private(host)}
    if certificate and key:
        options |= _https(certificate, key)
    if threading.current_thread() is threading.main_thread():
        # So that visitors' files are deleted also when a host stops the server, or its terminal closes.
        for name in {"SIGTERM", "SIGHUP", "SIGBREAK"} & set(dir(signal)):
            if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
                signal.signal(getattr(signal, name), lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="sepcore-", ignore_cleanup_errors=True) as folder:
        _serve(Path(folder), terms or (LOCAL if is_private(host) else HOSTED), options, open_browser)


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


def _set_environment(folder: Path) -> None:
    os.environ["GRADIO_TEMP_DIR"] = str((folder / "api").resolve())
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    if "SPACE_ID" in os.environ:
        # Only the host's proxies reach a Space. Unless they are trusted, all visitors count as one network.
        os.environ.setdefault("FORWARDED_ALLOW_IPS", _PRIVATE_NETWORKS)
    # Gradio's audio components want ffmpeg, but the page uses none of them.
    warnings.filterwarnings("ignore", "Couldn't find ffmpeg", RuntimeWarning)


def _serve(folder: Path, quotas: Quotas, options: dict[str, Any], open_browser: bool) -> None:
    print("Starting sepcore. The very first start takes longer, as it compiles its kernels.", flush=True)
    _set_environment(folder)
    with _collection_paused():
        # These are slow to import, and Gradio reads the environment as it loads.
        from sepcore.ui.page import starting

        starting.pool_memory()
        sepcore.load_plugins()
        with _without_proxy():
            from sepcore.ui.page.page import Page

            page = Page(folder, quotas)
            address = page.open(**options)
    threading.Thread(target=starting.warm_up, args=[page.lab, not options["private"]], daemon=True).start()
    print(f"sepcore is at {address} (Ctrl+C stops it)", flush=True)
    if open_browser:  # only now, or it would inherit the lack of a proxy
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    try:
        while True:
            time.sleep(min(_EXPIRY_SECONDS, quotas.lifetime))  # on Windows, Ctrl+C ends no other kind of wait
            page.expire()
    except KeyboardInterrupt:
        print("Stopping.")
    finally:
        page.close()
