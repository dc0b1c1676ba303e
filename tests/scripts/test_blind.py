import numpy as np
import pytest

from scripts.blind.fitting import fit, measure, rank_correlation
from scripts.blind.gathering import Stem, stored
from sepcore.blind.calibration import Accuracy, Calibration, load_calibration


def stem(trial, sdr, estimate=None, **features):
    return Stem(str(trial), "", "default", sdr, features, estimate)


def test_the_fit_learns_a_curve_despite_outliers_and_survives_its_file(tmp_path):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 300))
    true = 8 * a + 5 * b + 3 * a * b
    seen = true + 15 * (np.arange(300) % 20 == 0)
    stems = [stem(n, seen[n], a=a[n], b=b[n], constant=1) for n in range(300)]
    accuracy = {"voices": Accuracy(2, 4)}
    regression = fit(stems[:250], ["a", "b", "constant"], 0.07)
    Calibration({"song": regression}, accuracy).save(tmp_path / "a.npz")
    loaded = load_calibration(tmp_path / "a.npz")
    found = np.array(loaded.regressions["song"].predict([each.features for each in stems[250:]]), float)
    assert np.nanmean(np.abs(found - true[250:])) < 0.3 and np.isnan(found).sum() < 5
    assert loaded.regressions["song"].predict([{"a": 5, "b": 0, "constant": 1}]) == [None]
    assert loaded.accuracy == accuracy


def test_an_error_that_a_recordings_stems_share_does_not_widen_the_margin():
    stems = [stem(n, sdr, sdr + 2 * n + extra) for n in (0, 1) for sdr, extra in ((0, 0), (10, 1))]
    assert measure(stems) == Accuracy(error=1.5, margin=1)
    assert rank_correlation(stems) == pytest.approx(0.894, abs=1e-3)


def test_a_stored_trial_is_not_run_again(tmp_path):
    stored(tmp_path / "trial", lambda: [stem(0, 7, a=1)])
    [again] = stored(tmp_path / "trial", lambda: pytest.fail("it ran again"))
    assert (again.sdr, again.features) == (7, {"a": 1})
