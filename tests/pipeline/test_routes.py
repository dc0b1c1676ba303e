"""Every route gives the same stems: Python, the command, the API, and the page's whole file and remix."""

import numpy as np
import pytest

import sepcore
from scripts.serving import Visitor
from sepcore import cli
from sepcore.pipeline import blocks
from sepcore.ui import LOCAL
from sepcore.ui.server.calls import separate_upload
from tests.pipeline.test_conversation import staged
from tests.ui.helpers import RATE, lab_client, made, read, speech, upload


def in_turns():
    return staged("nsh", "june", turns=5)[0].sum(axis=0)[: 14 * RATE]


def in_two_channels():
    return np.float32([[1, 0.1], [0.1, 1]]) @ staged("allison", "nsh", turns=4)[0]


def at_once():
    return speech("allison", 14) + speech("june", 14)


def in_noise():
    return speech("carlo", 14) + np.random.default_rng(0).normal(0, 0.02, 14 * RATE).astype(np.float32)


def stereo_song():
    example, rate = sepcore.load_example("four-stems")
    stems = sepcore.audio.resample(example.references[:, 0], rate, RATE)
    return np.tile(np.float32([[1, 1, 1, 0.3], [1, 0.6, 1, 1]]) @ stems, 3)[:, : 13 * RATE]


# The recording, the request in Python's words, and the gestures that make it on the page.
KINDS = {
    "counted people": (in_turns, {"people": "auto"}, {"kind": "people"}),
    "people in their own channels": (in_two_channels, {"people": 2}, {"kind": "people", "people": 2}),
    "people in noise": (
        in_turns,
        {"people": 2, "sources": ["noise"]},
        {"kind": "people", "people": 2, "background": "noise"},
    ),
    "people by codebooks": (
        in_turns,
        {"people": 2, "model": "linear-vq"},
        {"kind": "people", "people": 2, "model": "linear-vq"},
    ),
    "people at once": (
        at_once,
        {"sources": ["speech"] * 2},
        {"kind": "known", "first": "speech", "second": "speech"},
    ),
    "two women at once": (
        at_once,
        {"sources": ["female"] * 2},
        {"kind": "known", "first": "female", "second": "female"},
    ),
    "woman and man": (in_turns, {"sources": ["female", "male"]}, {"kind": "woman-man"}),
    "speech in noise": (in_noise, {"sources": ["speech", "noise"]}, {"kind": "speech-noise"}),
    "song": (stereo_song, {"sources": ["vocals", "backing"]}, {"kind": "song"}),
    "as published": (
        lambda: 20 * in_turns(),  # the paper's sources have unit variance
        {"sources": ["speech"] * 2, "model": "linear-vq", "size": 50, "published": True},
        {
            "kind": "known",
            "first": "speech",
            "second": "speech",
            "model": "linear-vq",
            "size": 50,
            "published": True,
        },
    ),
}


def flags(request):
    words = [word for source in request.get("sources", []) for word in ("--source", source)]
    for name, value in request.items():
        if name != "sources":
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words


@pytest.fixture
def visitor(tmp_path):
    with lab_client(tmp_path / "lab") as client:
        yield Visitor(client)


@pytest.mark.parametrize("kind", KINDS)
def test_every_route_gives_the_same_stems(kind, visitor, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_SECONDS", 9)  # so that a short recording has a seam
    make, request, gestures = KINDS[kind]
    mixture = np.atleast_2d(make())
    expected = sepcore.separate(mixture, RATE, **request).stems
    assert min(stem.std() for stem in expected[:2]) > 0.02 * mixture.std()
    assert not np.allclose(expected[0], expected[1], atol=1e-3)

    def check(files):
        np.testing.assert_allclose([read(content) for content in files], expected, atol=2e-6)

    sepcore.write_audio(path := tmp_path / "take.wav", mixture, RATE)
    assert cli.run(["separate", str(path), "--out", str(tmp_path), *flags(request)]) == 0
    check(file.read_bytes() for file in sorted(tmp_path.glob("take/*.wav")))

    if "published" not in request:  # which the API does not offer
        files, _ = separate_upload(LOCAL, request, tmp_path / "api", path)
        check(file.read_bytes() for file in files[: len(expected)])

    shown = upload(visitor, mixture, **gestures, start=3)["result"]
    check(map(visitor.download, visitor.job("stems")[-1]["result"]["files"]))
    visitor.change(remix={shown["ids"][0]: {"solo": True}})
    [remix] = made(visitor, "remix")["audio"]
    np.testing.assert_allclose(remix, expected[0], atol=2e-6)

    # An excerpt has other edges than the blocks, but the same job, and so the same voice in each stem.
    played, excerpt = (np.atleast_2d(each.T) for each in visitor.sounds(shown)[:2])
    excerpt *= mixture[:, round(shown["start"] * RATE) :][:, : played.shape[1]].std() / played.std()
    span = expected[..., round(shown["start"] * RATE) :][..., : excerpt.shape[1]]
    errors = np.square(span - excerpt).sum(axis=(1, 2))
    assert errors[0] < 0.25 * errors[1]
