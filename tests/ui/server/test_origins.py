import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from sepcore.ui.server.origins import OriginCheck


def served(private, host, path="/lab/show", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"host": host}
    status = TestClient(OriginCheck(Response(), private)).post(path, headers=headers).status_code
    return {200: True, 403: False}[status]


@pytest.mark.parametrize("host", ["127.0.0.1:7860", "localhost:9000", "LOCALHOST", "[::1]:7860", "[::1]"])
def test_a_private_server_answers_at_any_loopback_name_and_port(host):
    assert served(True, host) and served(True, host, origin=f"http://{host.lower()}")


@pytest.mark.parametrize("host", ["other.test:7860", "localhost.other.test", "127.0.0.1.other.test", ""])
def test_a_name_that_a_site_points_at_this_computer_is_refused(host):
    assert not served(True, host, origin=f"http://{host}", sec_fetch_site="same-origin")
    assert not served(True, host, "/", x_forwarded_host="localhost")


@pytest.mark.parametrize("origin", ["https://other.test", "http://localhost:8888", "null"])
@pytest.mark.parametrize("path", ["/lab/show", "/gradio_api/upload"])
def test_a_private_server_answers_no_other_origin(origin, path):
    assert not served(True, "localhost:7860", path, origin=origin)
    assert not served(True, "localhost:7860", path, origin=origin, x_forwarded_host="other.test")


def test_a_hosted_page_works_behind_a_proxy_and_only_its_api_is_open_to_other_sites():
    own, other = "https://lab.test", "https://other.test"
    assert served(False, "lab.test", origin=own)
    assert served(False, "127.0.0.1:7860", origin=own, x_forwarded_host="lab.test, inner.test")
    assert served(False, "127.0.0.1:7860", origin=own, sec_fetch_site="same-origin")
    assert not served(False, "lab.test", origin=other, sec_fetch_site="cross-site")
    assert served(False, "lab.test", "/gradio_api/upload", origin=other, sec_fetch_site="cross-site")
