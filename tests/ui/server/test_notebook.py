"""`launch` in a notebook's kernel, with a stand-in for Gradio's tunnel."""

import nbformat
from nbclient import NotebookClient

CELLS = [
    """
import tempfile, httpx, pytest, sepcore.ui
from gradio import networking, tunneling
from sepcore.ui.page import starting
from unittest.mock import Mock

starting.warm_up = Mock()  # it takes seconds, and other tests have it
tunnels = []

def setup_tunnel(local_host, local_port, **_):
    tunnels.append(Mock(port=local_port))
    tunneling.CURRENT_TUNNELS.append(tunnels[-1])
    return "http://mock.share.test"

networking.setup_tunnel = setup_tunnel
get = lambda address, **headers: httpx.get(address, headers=headers, trust_env=False)
first = sepcore.ui.launch()
assert "runs this notebook" in get(first.address, host="hub.test").text and not tunnels
""",
    """
shared = sepcore.ui.launch(share=True)
assert shared.public_address == "https://mock.share.test/" and f":{tunnels[0].port}/" in shared.address
page = get(shared.address, host="mock.share.test").text
assert "30 minutes" in page and "gradio.s3" not in page
assert 'gradio_config.root = new URL(".", location)' in page
shared.stop()
tunnels[0].kill.assert_called_once()
networking.setup_tunnel = Mock(side_effect=RuntimeError("Offline."))
with pytest.raises(sepcore.SepcoreError, match="No public link.*Offline"):
    sepcore.ui.launch(share=True)
for lab in (first, shared):
    with pytest.raises(httpx.ConnectError):
        get(lab.address)
""",
]


def test_it_shows_in_the_cell_is_public_only_if_asked_and_stops(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_SHARE", "true")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook, timeout=240).execute()
    private, public = (
        [output["data"]["text/html"] for output in cell.outputs if "data" in output]
        for cell in notebook.cells
    )
    assert len(private) == len(public) == 1
    assert "showLab(" in private[0] and 'src="https://mock.share.test/"' in public[0]
    assert not list(tmp_path.glob("sepcore-server-*"))
