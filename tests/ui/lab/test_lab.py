"""The lab, through its routes: controls, stages and what is in effect."""

import json

import numpy as np
import pytest

import sepcore
from scripts.serving import wav_bytes
from sepcore.filters import FILTERS
from sepcore.models import MODELS, best_model
from sepcore.pipeline import Job, stages
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.server.packets import unpack
from sepcore.ui.state.kinds import KINDS
from tests.ui.helpers import (
    RATE,
    STROKE,
    mean_scores,
    speech,
    two_talkers,
    upload,
    upload_each,
)


def test_opens_on_the_papers_method_with_the_packages_scores(visitor):
    answer = visitor.change()
    made, rate = sepcore.load_example("woman-man")
    stems = sepcore.separate(made.mixture, rate, ["allison", "nsh"], model="linear-vq").stems
    shown = [row["values"]["sdr"] for row in answer["result"]["scores"]["rows"]]
    assert shown == pytest.approx([scores.sdr for scores in sepcore.evaluate(made.references, stems)])
    assert mean_scores(answer, "floor")["sdr"] + 5 < min(shown) < mean_scores(answer, "ceiling")["sdr"]
    in_view = {
        name: [each for _, each in answer["controls"][name]["choices"]] for name in ("model", "filter")
    }
    assert in_view == {
        "model": ["max-vq", "linear-vq", "neural", "oracle"],
        "filter": ["binary", "continuous", "anisotropic"],
    }
    assert not answer["result"]["ceiling"]
    assert answer["link"] == ""
    assert (
        visitor.change(level_db=99)["result"]["key"]
        == visitor.change()["result"]["key"]
        == answer["result"]["key"]
    )


def test_a_change_reruns_only_the_stages_after_it(visitor, monkeypatch):
    opened = visitor.change(origin="mix", ratio_db=1, filter="anisotropic", model="linear-vq")
    stroke = STROKE | {"canvas": opened["result"]["canvas"]}
    calls = []
    for owner, name in ((Job, "analyse"), (stages, "render")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, n=name, real=real, **k: calls.append(n) or real(*a, **k))

    def stages_run(**changes):
        calls.clear()
        visitor.change(**changes)
        return set(calls)

    assert stages_run(kappa=3) == stages_run(filter="binary") == stages_run(painting=[stroke]) == {"render"}
    assert stages_run(show="error") == stages_run(kappa=4) == set()
    assert stages_run(size=50) == {"analyse", "render"}


def test_only_controls_with_an_effect_show(visitor):
    assert {"kappa", "size"} & visitor.change()["controls"].keys() == {"size"}
    answer = visitor.change(model="oracle", filter="anisotropic")
    assert {"kappa", "tau", "size"} & answer["controls"].keys() == {"kappa", "tau"}
    assert answer["result"]["ceiling"]
    assert "tau" not in visitor.change(filter="anisotropic-wiener")["controls"]


def test_kappa_is_automatic_until_it_is_moved(visitor):
    def kappa(**changes):
        form = visitor.change(**changes)["controls"]
        return form["kappa"]["value"], form["auto_phase"]["value"]

    lowered, automatic = kappa(model="oracle", filter="anisotropic", power_error_db=10)
    assert lowered < 5 and automatic
    assert kappa(kappa=7) == (7, False)
    assert kappa(auto_phase=True) == (lowered, True)
    assert kappa(auto_phase=False) == (5, False)


def test_every_registered_model_and_filter_is_on_offer_and_runs(visitor):
    truth = two_talkers(1)
    stems = [visitor.upload(each, RATE, f"{number}.wav") for number, each in enumerate(truth)]
    upload(visitor, truth.sum(axis=0), references=stems, estimates=stems)
    ran = set()
    for kind in KINDS:
        controls = visitor.change(kind=kind)["controls"]
        for _, model in controls.get("any-model", controls["model"])["choices"]:
            if model in ran:
                continue
            result = visitor.change(model=model)["result"]
            assert result["title"].startswith(MODELS[model].title)
            assert result["ceiling"] == (MODELS[model].needs == "references")
            ran.add(model)
    assert ran == {name for name, model in MODELS.items() if not model.missing_dependency()}
    assert len({visitor.change(model="oracle", filter=name)["result"]["key"] for name in FILTERS}) == len(
        FILTERS
    )


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_plays_at_true_relative_levels(visitor, example):
    visitor.change(example=example, model="oracle" if example == "guitar" else None)
    for view in ("estimate", "truth"):
        mixture, *stems = visitor.sounds(visitor.change(show=view)["result"])
        assert np.abs(sum(stems) - mixture).max() < 1e-3
        assert np.abs(stems).max() < 1


def test_each_view_plays_what_it_shows(visitor):
    stems, shares, truths, errors = (
        visitor.sounds(visitor.change(show=view)["result"])[1:]
        for view in ("estimate", "mask", "truth", "error")
    )
    np.testing.assert_array_equal(shares, stems)
    np.testing.assert_allclose(errors, stems - truths, atol=1e-4)
    assert errors.std() > 0.001


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_control_in_view_has_a_line_and_no_filter_or_ceiling_reorders_the_rows(visitor, example):
    opened = visitor.change(example=example)
    answer = visitor.change(model="oracle", filter="anisotropic")
    assert answer["result"]["ids"] == opened["result"]["ids"] or example == "guitar"
    controls = [*opened["controls"].values(), *answer["controls"].values()]
    assert {each["name"] for each in controls if each["place"] != "more" and not each.get("info")} == {
        "origin"
    }


def test_a_model_that_cannot_work_is_stood_in_for_and_comes_back(visitor):
    visitor.change(model="max-vq", size=50)
    answer = visitor.change(example="guitar")
    assert answer["differences"] == ["Song network stands in for Max-VQ, which is not for songs."]
    assert visitor.change(example="two-men")["result"]["title"].startswith("Max-VQ · 50 codewords")
    answer = upload(visitor, two_talkers(1).sum(axis=0), kind="woman-man")
    assert answer["differences"] == ["You chose Max-VQ; Neural usually does better on such audio."]


def test_an_upload_waits_to_be_told_what_is_in_it(visitor):
    answer = upload(visitor, two_talkers(2).sum(axis=0))
    assert answer["notice"]["kind"] == "prompt" and answer["result"]["names"] == []
    for name, kind in KINDS.items():
        if kind.sources:
            answer = visitor.change(kind=name)
            best = best_model([sepcore.load_source(source) for source in kind.sources])
            assert answer["result"]["title"].startswith(best.title)
    assert "true source" in answer["result"]["noScores"]
    # With no voices of their own, a visitor still gets nobody else's.
    assert visitor.change(kind="known")["result"]["names"] == ["Person 1", "Person 2"]
    assert visitor.change(kind="song", file=visitor.upload(speech("june", 1), RATE))["result"]["names"] == []


@pytest.mark.parametrize(
    ("shape", "rate", "level"),
    [((1, 16_000), 16_000, 0), ((1, 1), 8000, 0.1), ((1, 2000), 192_000, 0.1), ((6, 9000), 44_100, 1e-7)],
)
def test_odd_audio_gives_a_finite_answer_everywhere(visitor, shape, rate, level):
    audio = level * np.random.default_rng(0).standard_normal(shape)
    references = [visitor.upload(audio * share, rate) for share in (0.25, 0.75)]
    upload(visitor, audio, rate, references=references, kind="woman-man")
    for changes in (
        {"model": "linear-vq", "show": "mask"},
        {"model": "oracle", "filter": "anisotropic", "monotone": True},
    ):
        answer = visitor.change(**changes)
        assert answer["notice"] is None
        json.dumps([answer, visitor.ask("inside").raise_for_status().json()], allow_nan=False)


def test_each_example_opens_above_its_floor(visitor):
    for example in EXAMPLES.keys() - {"guitar"}:  # which has no scores: see test_songs.py
        answer = visitor.change(example=example)
        assert mean_scores(answer)["sdr"] > mean_scores(answer, "floor")["sdr"] + 1, example
        assert answer["differences"] == []


def test_a_result_below_its_floor_says_so(visitor):
    assert "do harm" not in " ".join(visitor.change()["result"]["notes"])
    answer = visitor.change(
        example="speech-noise", model="max-vq", size=50, published=True, level_db=-40, filter="binary"
    )
    assert mean_scores(answer)["gain"] < 0
    assert "do harm" in " ".join(answer["result"]["notes"])


@pytest.mark.parametrize("model", ["linear-vq", "nmf", "oracle"])
@pytest.mark.parametrize("name", ["continuous", "consistent", "anisotropic-wiener"])
def test_the_published_switch_shows_wherever_it_acts(visitor, model, name):
    audio = two_talkers(1) + 0.01
    upload(
        visitor, audio.sum(axis=0), kind="woman-man", references=upload_each(visitor, a=audio[0], b=audio[1])
    )
    plain = visitor.change(model=model, filter=name, size=50)["result"]["tracks"]
    answer = visitor.change(published=True)
    assert ("published" in answer["controls"]) == (answer["result"]["tracks"] != plain)


def test_the_window_and_overlap_reach_the_stft(visitor):
    assert "window_ms" not in visitor.change()["controls"]
    usual = visitor.change(model="oracle")
    short = visitor.change(window_ms=4, overlap=0.5)
    assert [short["controls"][name]["value"] for name in ("window_ms", "overlap")] == [4, 0.5]
    assert "Window (ms) = 4" in short["result"]["title"]
    assert mean_scores(short)["sdr"] < mean_scores(usual)["sdr"] - 3


def test_a_file_that_is_gone_for_good_is_named_and_all_is_back_with_it(visitor):
    content = wav_bytes(two_talkers(1).sum(axis=0), RATE)
    file = visitor.send(content, "take.wav").json() | {"name": "take.wav"}
    key = visitor.change(origin="upload", file=file, kind="song")["result"]["key"]
    visitor.post("forget", ids=[file["id"]])
    answer, _ = unpack(visitor.ask("show", lost=[file["id"]]).content)
    assert "“take.wav” is no longer" in answer["notice"]["text"] and "upload-file" in answer["controls"]
    visitor.send(content, "take.wav")
    assert visitor.change(file=file)["result"]["key"] == key


def test_a_method_that_fails_leaves_the_controls_to_choose_another(visitor, monkeypatch):
    monkeypatch.setattr(stages, "render", lambda *_: 1 / 0)
    answer = visitor.change(origin="mix", ratio_db=7, size=50)
    assert answer["result"] is None and answer["notice"]["kind"] == "error" and "model" in answer["controls"]


def test_a_models_own_phases_are_the_default_and_the_masks_stay_within_reach(visitor):
    truth = two_talkers(1)
    given = upload_each(visitor, a=truth[0] + 0.1 * truth[1], b=truth[1] + 0.1 * truth[0])
    own = upload(visitor, truth.sum(axis=0), kind="stems", estimates=given, published=True)
    assert "Anisotropic" in own["result"]["title"] and "published" not in own["result"]["title"]
    assert {"filter", "kappa"} <= own["controls"].keys() and not {"auto_phase", "published"} & own[
        "controls"
    ].keys()
    assert visitor.change(filter="continuous")["result"]["title"].endswith("Continuous mask")
    assert visitor.change(filter=None)["result"] == own["result"]
