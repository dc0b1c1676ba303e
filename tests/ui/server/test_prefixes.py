import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.testclient import TestClient

from sepcore import SepcoreError
from sepcore.ui.server.origins import OriginCheck
from sepcore.ui.server.prefixes import Prefix, prefix_of


def under(prefix, routes, *middleware):
    pages = [
        Route(path, HTMLResponse(f'<p>{path}</p> const root = "http://guess";'))
        for path in ("/", "/static/a.js")
    ]
    app = Starlette(
        routes=[Mount("/lab", routes.app), *pages],
        middleware=[Middleware(Prefix, prefix, routes.has_route), *middleware],
    )
    return TestClient(app, follow_redirects=False)


@pytest.mark.parametrize("prefix", ["/sepcore", "/lab", "/user/a%40b/proxy/7860"])
@pytest.mark.parametrize("stripped", [False, True])
def test_every_path_is_served_whether_or_not_the_prefix_is_stripped(client, prefix, stripped):
    proxied, start = under(prefix, client.routes), "" if stripped else prefix
    page = proxied.get(f"{start}/").text
    assert page.startswith("<p>/</p>") and "guess" not in page
    assert proxied.get(f"{start}/static/a.js").text.startswith("<p>/static/a.js")
    assert "customElements" in proxied.get(f"{start}/lab/static/panels/live.js").text
    assert "which visitor" in proxied.post(f"{start}/lab/live/stop").json()["error"]
    assert proxied.get(f"{prefix}?v=2").headers["location"].endswith(f"{prefix[-4:]}/?v=2")


def test_a_root_path_is_read_as_people_write_it():
    written = ["sepcore", "/sepcore/", "https://school.test/sepcore", "", "/"]
    assert list(map(prefix_of, written)) == ["/sepcore"] * 3 + [""] * 2
    with pytest.raises(SepcoreError, match="such as /sepcore"):
        prefix_of("C:\\Program Files\\sepcore")


def test_a_notebooks_server_answers_another_host_only_at_its_secret_path(client):
    proxied = under("/secret", client.routes, Middleware(OriginCheck, True, True))
    assert [proxied.get(path).status_code for path in ("/secret/", "/", "/lab/static/icon.svg")] == [
        200,
        403,
        403,
    ]
    assert "secret" not in proxied.get("/").text
    assert proxied.get("/", headers={"host": "localhost"}).is_success
