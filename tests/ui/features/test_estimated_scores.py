from dataclasses import asdict

import pytest

import sepcore
from sepcore.blind.estimator import EstimatedSdr, SdrEstimator
from sepcore.ui.features import estimated_scores
from tests.ui.helpers import made as made_by
from tests.ui.helpers import upload, upload_each


def estimates(visitor):
    [stems] = visitor.ask("estimate").json()["stems"].values()
    return stems


def test_the_page_gives_the_librarys_estimates_and_only_when_asked(visitor, monkeypatch):
    made, rate = sepcore.load_example("speech-noise")
    with monkeypatch.context() as patch:
        patch.delattr(SdrEstimator, "estimate")
        result = upload(visitor, made.mixture, rate, kind="speech-noise")["result"]
    assert result["names"] == ["Speech", "Noise"] and result["scores"] is None
    stems = made_by(visitor)["audio"]
    wanted = sepcore.estimate_sdr(made.mixture, stems, rate, ["speech", "noise"], default=True)
    assert all(each.error for each in wanted)
    assert estimates(visitor) == [pytest.approx(asdict(each), abs=0.1) for each in wanted]


def test_a_kind_on_which_it_missed_gets_a_reason_and_no_number(visitor):
    made, rate = sepcore.load_example("speech-noise")
    stems = upload_each(visitor, speech=made.references[0], noise=made.references[1])
    upload(visitor, made.mixture, rate, kind="stems", estimates=stems)
    assert [(each["sdr"], "another tool" in each["reason"]) for each in estimates(visitor)] == [
        (None, True)
    ] * 2


@pytest.mark.parametrize(("gain", "better"), [(2.9, None), (-2.9, None), (3.1, "current"), (-3.1, "pinned")])
def test_only_a_difference_beyond_the_margin_is_ranked(visitor, monkeypatch, gain, better):
    def estimate_stems(run):
        return [EstimatedSdr(8 + gain * (run.setup.filter == "binary"), 1.5, 3)] * 2

    monkeypatch.setattr(estimated_scores, "estimate_stems", estimate_stems)
    visitor.change(hide_truth=True, pin=True, filter="binary")
    found = visitor.ask("estimate", compare=True).json()["better"]
    assert [found.get(stem) for stem in ("allison", "nsh")] == [better] * 2


def test_a_sweep_ranks_no_estimates(visitor):
    visitor.change(hide_truth=True)
    assert "too rough to rank" in visitor.job("sweep/phase")[-1]["error"]
