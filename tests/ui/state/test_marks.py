import random

import numpy as np

from sepcore.diarisation.turns import activity
from sepcore.ui.state.marks import Marking, fixed_turns
from sepcore.ui.state.state import State
from tests.ui.state.test_gestures import after, file

MARKS = [{"turns": [[1, 2, "Ada"]]}]
NAMES = {"speaker2": {"name": "Ben"}}


def test_each_moment_belongs_to_the_last_marking_that_covers_it():
    chance, people, times = random.Random(0), list("ABC"), np.arange(0.25, 20, 0.5)
    markings, expected = (), np.zeros((len(times), 3), bool)
    for _ in range(100):
        turns = [
            (*sorted(chance.sample(range(21), 2)), chance.choice(people)) for _ in range(chance.randrange(3))
        ]
        markings += (Marking(turns=turns, afresh=chance.random() < 0.1),)
        own = activity(turns, people, times)
        expected = np.where(own.any(axis=1, keepdims=True) | markings[-1].afresh, own, expected)
        np.testing.assert_array_equal(activity(fixed_turns(markings), people, times), expected)


def test_marks_and_names_outlast_a_link_and_go_with_their_file():
    state = after(State(), example="conversation", marks=MARKS, names=NAMES)
    opened = after(state, link="v=2&example=conversation&people=2").setup
    assert (opened.marks, opened.names, opened.people) == (state.setup.marks, state.setup.names, 2)

    state = after(state, origin="upload", file=file("a"), kind="people", marks=MARKS, names=NAMES)
    assert after(state, kind="song", file=file("a")).setup.marks
    replaced = after(state, file=file("b")).setup
    assert (replaced.marks, replaced.names) == ((), {})
