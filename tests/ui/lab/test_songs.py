from dataclasses import replace

import numpy as np
import pytest

from sepcore.models import MODELS
from tests.ui.helpers import two_talkers, upload


def offered(answer):
    return [name for _, name in answer["controls"]["model"]["choices"]]


def test_a_song_is_answered_by_the_network_with_the_classical_methods_beside_it(visitor):
    answer = upload(visitor, two_talkers(1), kind="song")
    assert answer["result"]["title"].startswith("Song") and answer["differences"] == []
    assert answer["result"]["names"] == ["Vocals", "Backing"]
    assert {"repet", "hpss"} <= set(offered(answer))
    # A remix's levels hold across the two.
    assert visitor.change(model="repet")["result"]["ids"] == answer["result"]["ids"]
    assert visitor.change(model="song", stems=4)["result"]["names"] == ["Vocals", "Drums", "Bass", "Other"]
    assert not {"song", "repet", "hpss"} & set(offered(visitor.change(kind="speech-noise")))


@pytest.mark.parametrize("stems", [2, 4])
def test_the_song_example_opens_on_the_network_with_every_stem_above_its_floor(visitor, stems):
    result = visitor.change(example="four-stems", stems=stems)["result"]
    assert result["title"].startswith("Song") and not result["ceiling"]
    assert np.min([row["values"]["gain"] for row in result["scores"]["rows"]]) > 1


def test_a_song_that_was_mixed_from_other_parts_is_not_scored_on_them(visitor):
    result = visitor.change(example="guitar")["result"]
    assert result["title"].startswith("Song") and "guitar and backing" in result["noScores"]
    assert visitor.change(model="oracle", filter="anisotropic", iterations=5)["result"]["scores"]


def test_a_version_1_link_to_a_song_still_opens_on_the_true_powers(visitor):
    assert visitor.change(link="v=1&example=guitar")["result"]["ceiling"]


def test_a_visitor_never_starts_a_download(visitor, monkeypatch):
    downloads = []
    lacking = replace(
        MODELS["demucs"], missing_dependency=lambda: "No weights.", download=lambda: downloads.append(1)
    )
    monkeypatch.setitem(MODELS, "demucs", lacking)
    answer = upload(visitor, two_talkers(1), kind="song", model="demucs")
    assert answer["differences"] == ["Song network stands in for Demucs, which is not installed here."]
    assert "demucs" not in offered(answer)
    assert visitor.job("remix")[-1]["result"] and visitor.job("stems")[-1]["result"]
    assert downloads == []
    monkeypatch.setitem(MODELS, "demucs", replace(lacking, missing_dependency=lambda: None))
    assert "demucs" in offered(visitor.change(model=None))


@pytest.mark.parametrize("summary", ["A model.", "A model. For research only."])
def test_a_models_terms_of_use_are_shown_once(visitor, monkeypatch, summary):
    monkeypatch.setitem(
        MODELS, "hpss", replace(MODELS["hpss"], summary=summary, terms_of_use="For research only.")
    )
    answer = upload(visitor, two_talkers(1), kind="song", model="hpss")
    shown = [answer["controls"]["model"]["info"], *answer["result"]["notes"]]
    assert " ".join(shown).count("For research only.") == 1
