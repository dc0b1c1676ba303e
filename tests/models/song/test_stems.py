import itertools

import numpy as np
import pytest

from sepcore.errors import SepcoreError
from sepcore.models.song.stems import FOUR_STEMS, TWO_STEMS, check_song_sources, group_stems
from sepcore.pipeline import plan
from sepcore.settings import Settings
from sepcore.sources.bundled import SOURCES, load_source


def test_exactly_the_two_whole_sets_are_accepted_in_any_order():
    names = [name for name, info in SOURCES.items() if info.kind == "song"]
    for count in range(1, 6):
        for chosen in itertools.product(names, repeat=count):
            whole = sorted(chosen) in (sorted(TWO_STEMS), sorted(FOUR_STEMS))
            assert (check_song_sources(list(map(load_source, chosen))) is None) == whole


@pytest.mark.parametrize(
    ("sources", "model", "reason"),
    [
        (["vocals"], None, "With only vocals, part of the song would have no stem"),
        (["vocals", "drums"], None, "With only vocals and drums"),
        (["drums", "backing"], None, "The backing already holds 'drums'"),
        (["vocals", "vocals"], None, "'vocals' is named twice"),
        (["vocals", "music"], None, "'music' is not a stem of a song"),
        (["speech", "noise"], "song", "'speech' is not a stem of a song"),
        (["speech", "noise"], "demucs", "'speech' is not a stem of a song"),
        (["vocals", "backing"], "linear-vq", "'linear-vq' does not know a song's 'vocals'"),
        (["speech", "drums"], "neural", "'neural' does not know a song's 'drums'"),
    ],
)
def test_a_senseless_request_is_refused_with_its_reason(sources, model, reason):
    with pytest.raises(SepcoreError, match=reason):
        plan(Settings(model=model), sources)


def test_the_names_may_label_true_sources():
    request = plan(Settings(model="oracle"), ["drums", "bass"], references=["a", "b"])
    assert request.names == ("drums", "bass")


def test_the_backing_is_the_sum_of_three_and_stems_come_as_named():
    four = np.array([1, 10, 100, 1000])
    assert group_stems(four, list(map(load_source, ["backing", "vocals"]))).tolist() == [1110, 1]
    assert group_stems(four, list(map(load_source, sorted(FOUR_STEMS)))).tolist() == [100, 10, 1000, 1]
