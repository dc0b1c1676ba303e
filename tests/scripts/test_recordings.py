import numpy as np
import pytest

from scripts.recordings import RATE, near_copies, split_utterances


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("please enter your password now", "again please enter your password", True),
        ("please enter your password", "please enter your number", False),
        ("thank you", "we thank you for calling", True),
        ("one", "press one to leave", False),
    ],
)
def test_near_copies(first, second, expected):
    assert (
        near_copies(first.split(), second.split()) == near_copies(second.split(), first.split()) == expected
    )


def test_held_out_utterances_and_their_twins_leave_training():
    words = {
        f"{number}{twin}": [f"{number}-{word}" for word in range(5)] for number in range(30) for twin in "ab"
    }
    splits = split_utterances(dict.fromkeys(words, np.ones(int(3.5 * RATE), np.float32)), words)
    phrases = {split: {name[:-1] for name, _ in clips} for split, clips in splits.items()}
    assert [len(phrases[split]) for split in ("test", "validation", "train")] == [10, 10, 10]
    assert len(set.union(*phrases.values())) == 30
