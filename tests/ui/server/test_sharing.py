"""One visitor, or one network, cannot shut out or evict the others."""

import random
from collections import Counter
from contextvars import copy_context
from dataclasses import dataclass, replace

import numpy as np
import pytest
from starlette.testclient import TestClient

from scripts.serving import Visitor
from sepcore.ui import HOSTED
from sepcore.ui.runtime.sharing import NETWORK, Busy, ConcurrencyLimit, choose_evictions, network_of
from sepcore.ui.runtime.store import Store
from tests.ui.helpers import RATE, lab_client

MB = 1_000_000


def on(network, act, *arguments):
    context = copy_context()
    context.run(NETWORK.set, network)
    return context.run(act, *arguments)


def test_an_ipv6_subscriber_is_one_network():
    assert network_of("2001:db8::1") == network_of("2001:db8::beef:2") != network_of("2001:db8:0:1::1")
    assert network_of("::ffff:192.0.2.7") == network_of("192.0.2.7") != network_of("192.0.2.8")


def test_a_network_cannot_take_every_place_however_many_secrets_it_makes():
    limit = ConcurrencyLimit(40, 3)
    releases = [on("one", limit.acquire, f"visitor {number}") for number in range(30)]
    with pytest.raises(Busy):
        on("one", limit.acquire, "yet another")
    on("two", limit.acquire, "someone")
    releases[0]()
    on("one", limit.acquire, "yet another")


@dataclass(eq=False)
class Usage:
    network: str
    visitor: str
    size: int


@pytest.mark.parametrize("seed", range(20))
def test_nobody_within_an_equal_share_loses_a_file(seed):
    draw, budget, losses, files = random.Random(seed), 60 * MB, 0, []
    for _ in range(150):
        network, visitor = draw.choices("abc", (8, 2, 1))[0], draw.choices("xyz", (8, 2, 1))[0]
        files.insert(0, Usage(network, visitor, draw.randint(1, 8) * MB))
        networks, visitors = Counter(), Counter()
        for file in files:
            networks[file.network] += file.size
            visitors[file.network, file.visitor] += file.size
        for lost in choose_evictions(files, budget):
            files.remove(lost)
            neighbours = sum(network == lost.network for network, _ in visitors)
            assert networks[lost.network] > budget / len(networks)
            assert visitors[lost.network, lost.visitor] > budget / len(networks) / neighbours
            losses += 1
        assert sum(file.size for file in files) <= budget
    assert losses > 50


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path, replace(HOSTED, disk=4 * MB))


def put(store, visitor, names):
    """Store a file of 1 MB for each letter."""
    with store.scratch() as folder:
        for name in names:
            (folder / name).write_bytes(bytes(MB))
        return store.move_in(visitor, [folder / name for name in names])


def on_disk(store):
    return "".join(sorted(path.name for path in store.folder.glob("*/*")))


def test_whoever_holds_the_most_loses_their_least_recently_used_file(store):
    _, [second], *_ = (put(store, visitor, name) for name, visitor in zip("abcd", "xyyy", strict=True))
    store.get("y", second.id)
    put(store, "z", "e")
    assert on_disk(store) == "abde"


def test_files_that_would_cost_smaller_holders_theirs_are_all_refused_at_no_loss(store):
    for visitor in "abcd":
        put(store, visitor, visitor)
    with pytest.raises(Busy, match="no room"):
        put(store, "a", "xy")
    assert on_disk(store) == "abcd"


@pytest.mark.parametrize("new_secrets", [False, True], ids=["one visitor", "one network"])
def test_uploading_until_the_disk_is_full_leaves_the_others_files(tmp_path, new_secrets):
    noise = np.random.default_rng(0).uniform(-1, 1, (13, 4 * RATE))
    with lab_client(tmp_path, replace(HOSTED, disk=MB)) as client:
        modest = Visitor(client)
        file_id = modest.upload(noise[0], RATE)["id"]
        elsewhere = TestClient(client.app, client=("192.0.2.7", 1)) if new_secrets else client
        greedy = Visitor(elsewhere)
        for audio in noise[1:]:
            (Visitor(elsewhere) if new_secrets else greedy).upload(audio, RATE)
        assert client.routes.lab.store.get(modest.headers["X-Visitor"], file_id).path.exists()
        assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) <= MB
