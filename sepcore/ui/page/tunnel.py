"""A share link is Gradio's tunnel to a public address."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from gradio import networking, tunneling

from sepcore.errors import SepcoreError


@contextmanager
def public_address(address: str) -> Iterator[str]:
    """Open a tunnel to the server at `address`.

    Gradio's own `share` would also load the page's scripts from another site, and would not report a failure.
    """
    local, earlier = urlsplit(address), list(tunneling.CURRENT_TUNNELS)
    try:
        try:
            public = networking.setup_tunnel(
                local_host=str(local.hostname),
                local_port=local.port or 80,
                share_token=secrets.token_urlsafe(32),
                share_server_address=None,
                share_server_tls_certificate=None,
            )
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise SepcoreError(f"No public link could be made. Check the connection. {cause}") from error
        yield f"https://{urlsplit(public).netloc}/"
    finally:
        for tunnel in tunneling.CURRENT_TUNNELS:
            if tunnel not in earlier:
                tunnel.kill()
