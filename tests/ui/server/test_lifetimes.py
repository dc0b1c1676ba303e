"""What a server leaves behind, and how its long jobs share it."""

import asyncio
import subprocess
import sys
import tempfile
import threading

from sepcore.ui.runtime.folders import server_folder
from sepcore.ui.runtime.queues import Queue

_KILLED = """
import os
from sepcore.ui.runtime.folders import server_folder
with server_folder() as folder:
    (folder / "audio").touch()
    os._exit(0)
"""


def test_a_start_removes_a_killed_servers_files_and_leaves_a_running_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with server_folder() as running:
        subprocess.run([sys.executable, "-c", _KILLED], check=True)
        assert len(list(tmp_path.glob("*/audio"))) == 1
        with server_folder() as later:
            assert set(tmp_path.iterdir()) == {running, later}
    assert list(tmp_path.iterdir()) == []


def test_a_short_job_ends_while_a_long_one_goes_on_and_they_never_work_at_once():
    queue, blocks, working = (
        Queue("test", threads=2, capacity=4, per_visitor=2, by_turns=True),
        [],
        threading.Lock(),
    )

    def job(name, is_done):
        def work(report):
            while not is_done():
                assert working.acquire(blocking=False)
                blocks.append(name)
                threading.Event().wait(0.002)
                working.release()
                report()
            return {"done": name}

        return work

    async def both():
        long = queue.stream("a", job("long", lambda: blocks.count("short") == 3 or len(blocks) > 2000))
        await anext(long)
        short = queue.stream("b", job("short", lambda: blocks.count("short") == 3))
        return [[line async for line in lines][-1] for lines in (short, long)]

    assert all('"done"' in line for line in asyncio.run(both()))
    assert blocks[blocks.index("short") :][:5] == ["short", "long", "short", "long", "short"]
