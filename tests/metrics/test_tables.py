import csv

import numpy as np
import pytest

from sepcore.metrics.tables import bootstrap, write_csv


def test_names_stay_text_and_numbers_stay_numbers(tmp_path):
    changed = ["=1+1", " @SUM(A1)", "-2+3", "\t=1", "007", "1-2", "3e5", "TRUE"]
    kept = ["1-vocals.wav", "a;=1", 'say "a,b"\n=1', "絆 é"]
    write_csv(tmp_path / "a.csv", [{"name": name, "sdr": -1.5, "sir": None} for name in changed + kept])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert rows[1:] == [[name, -1.5, ""] for name in [f"'{name}" for name in changed] + kept]


@pytest.mark.parametrize("name", ["plain", "絆"])
def test_every_table_has_a_byte_order_mark(tmp_path, name):
    write_csv(tmp_path / "a.csv", [{"name": name}])
    assert (tmp_path / "a.csv").read_bytes() == f'\ufeff"name"\r\n"{name}"\r\n'.encode()


def test_bootstrap_matches_the_standard_error_and_respects_groups():
    values = np.random.default_rng(0).standard_normal(100)
    _, low, high = bootstrap(values, np.mean)
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)
    repeated = bootstrap(np.repeat(values, 4), np.mean, groups=list(np.repeat(range(100), 4)))
    assert repeated[1:] == pytest.approx((low, high))
