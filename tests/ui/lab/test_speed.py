"""What makes the page quick must not change what it shows."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from scripts.serving import Visitor
from sepcore.pipeline import Job
from sepcore.stft import Transform
from sepcore.ui.lab import pictures


def test_one_visitors_slow_model_holds_up_no_other(client, monkeypatch):
    both_inside, analyse = threading.Barrier(2, timeout=60), Job.analyse

    def meet(*arguments, **named):
        both_inside.wait()
        return analyse(*arguments, **named)

    monkeypatch.setattr(Job, "analyse", meet)
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(
            lambda ratio: Visitor(client).change(origin="mix", ratio_db=ratio, model="oracle"), (7.5, 8.5)
        )
        assert [each["notice"] for each in answers] == [None, None]


def test_a_picture_shows_the_peak_of_all_channels_power_with_low_frequencies_below():
    grid = pictures.Grid(Transform(4096, 1024), 44_100, 4000)
    spectrum = np.random.default_rng(0).standard_normal((2, 7, 2049, 2)) @ [1, 1j]
    spectrum[..., :5] *= 100
    pooled, (low, high) = grid.pool(spectrum), grid.bin_at(np.array([200, 201]) / pictures.ROWS)
    assert pooled[:, 200] == pytest.approx((abs(spectrum[..., low:high]) ** 2).sum(axis=0).max(axis=1))
    image = Image.open(io.BytesIO(pictures.level_bitmap(pooled, pooled.max())))
    light = np.asarray(image.convert("L"))
    assert light.shape == (pictures.ROWS, 7)
    assert light[-1].min() > light[0].max()
