"""One visitor, or one network, cannot shut out or evict the others."""

import random
from collections import Counter
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace

import numpy as np
import pytest
from starlette.testclient import TestClient

from scripts.serving import Visitor
from sepcore.ui import HOSTED
from sepcore.ui.runtime.sharing import NETWORK, Busy, Places, SharedDisk, network_of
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
    places = Places(40, 3)
    leaves = [on("one", places.take, f"visitor {number}") for number in range(30)]
    with pytest.raises(Busy):
        on("one", places.take, "yet another")
    on("two", places.take, "someone")
    leaves[0]()
    on("one", places.take, "yet another")


@pytest.mark.parametrize("seed", range(20))
def test_nobody_within_an_equal_share_loses_a_file(seed):
    draw, budget, losses = random.Random(seed), 60 * MB, 0
    disk, files = SharedDisk(budget, 60), {}
    for key in range(150):
        network, visitor = draw.choices("abc", (8, 2, 1))[0], draw.choices("xyz", (8, 2, 1))[0]
        files[key] = network, visitor, draw.randint(1, 8) * MB
        with suppress(Busy):
            on(network, disk.put, key, "file", files[key][2], visitor)
        networks, visitors = Counter(), Counter()
        for network, visitor, size in files.values():
            networks[network] += size
            visitors[network, visitor] += size
        for lost in [key for key in files if disk.get(key) is None]:
            network, visitor, _ = files.pop(lost)
            neighbours = sum(holder[0] == network for holder in visitors)
            assert networks[network] > budget / len(networks)
            assert visitors[network, visitor] > budget / len(networks) / neighbours
            losses += 1
        assert sum(size for *_, size in files.values()) <= budget
    assert losses > 50


def test_whoever_holds_the_most_loses_their_least_recently_used_file():
    disk = SharedDisk(4 * MB, 60)
    for key, visitor in zip("abcd", "xyyy", strict=True):
        disk.put(key, key, MB, visitor)
    disk.get("b")
    disk.put("e", "e", MB, "z")
    assert [key for key in "abcde" if disk.get(key)] == list("abde")


def test_a_file_that_would_cost_smaller_holders_theirs_is_refused_at_no_loss():
    disk = SharedDisk(4 * MB, 60)
    for visitor in "abcd":
        disk.put(visitor, visitor, MB, visitor)
    with pytest.raises(Busy, match="no room"):
        disk.put("large", "large", 2 * MB, "a")
    assert all(map(disk.get, "abcd"))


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
