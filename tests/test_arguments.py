"""A wrong type or shape given to a public function is a SepcoreError that names the argument."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import sepcore
from sepcore import audio

SOUND = np.random.default_rng(0).uniform(-0.3, 0.3, 2000)
NEVER_RIGHT = [object(), [[[1, 2], [3]]], [None, None], np.array(1j), np.zeros((2, 2, 2, 2), complex)]
SOMETIMES_RIGHT = [
    None,
    "text",
    b"bytes",
    3.5,
    -1,
    np.nan,
    {"a": 1},
    [],
    ["a", "b"],
    np.array(1.0),
    np.ones(9),
]
# How a refusal puts an argument's name in words, where it is not the name itself.
WORDS = {
    "array": "audio",
    "clips": "clips|audio",
    "estimates": "estimate",
    "references": "reference",
    "signals": "signal",
    "sizes": "size",
    "snr_db": "signal-to-noise",
}


def small_source():
    source = sepcore.load_source("nsh")
    return replace(source, codebooks={key: book for key, book in source.codebooks.items() if key[1] == 50})


CALLS = {
    sepcore.read_audio: lambda: {"path": "a.wav", "track": 1, "limits": audio.LOCAL_LIMITS},
    sepcore.write_audio: lambda: {
        "path": "b.wav",
        "audio": SOUND,
        "rate": 8000,
        "format": None,
        "details": None,
    },
    sepcore.separate: lambda: (
        {"mixture": SOUND, "rate": 8000, "sources": ["allison", "nsh"], "model": "nmf"}
        | dict.fromkeys(["references", "estimates", "progress", "filter", "kappa"])
    ),
    sepcore.train: lambda: {
        "clips": SOUND,
        "rate": 8000,
        "name": "a",
        "sizes": None,
        "seed": 0,
        "progress": None,
    },
    sepcore.save_source: lambda: {"source": small_source(), "path": "b.npz", "overwrite": True},
    sepcore.read_source: lambda: {"path": "a.npz"},
    sepcore.load_source: lambda: {"name": "nsh"},
    sepcore.load_example: lambda: {"name": "woman-man"},
    sepcore.mix: lambda: {"signals": [SOUND, SOUND], "ratio_db": 0, "snr_db": 0, "level_db": 0, "seed": 0},
    audio.check_audio: lambda: {"array": SOUND, "rate": 8000},
    audio.resample: lambda: {"audio": SOUND, "rate": 8000, "new_rate": 16_000},
    audio.downmix: lambda: {"audio": np.stack([SOUND] * 3), "speakers": ()},
    audio.find_audio: lambda: {"paths": ["a.wav"]},
    audio.safe_name: lambda: {"text": "a"},
    audio.Limits: lambda: {"seconds": 1, "bytes": 1},
}


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_a_wrong_argument_is_refused_by_name(tmp_path, monkeypatch, function):
    monkeypatch.chdir(tmp_path)
    sepcore.write_audio("a.wav", SOUND, 8000)
    right = CALLS[function]()
    for name in right:
        for value in NEVER_RIGHT:
            with pytest.raises(sepcore.SepcoreError, match=f"(?i){WORDS.get(name, name)}"):
                function(**right | {name: value})
        for value in SOMETIMES_RIGHT:
            with suppress(sepcore.SepcoreError):
                function(**right | {name: value})
