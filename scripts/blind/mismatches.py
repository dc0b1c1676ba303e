"""Trials that differ from all that the estimator was fitted on. Each should get no number, or a right one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scripts.blind import trials
from scripts.blind.material import Material
from scripts.blind.trials import Random, Trial
from sepcore.models.song.stems import TWO_STEMS

_ABSENT = 1e-3  # the gain of an absent source; a silent one would have no SDR


def _song(material: Material, random: Random) -> Trial:
    trial = trials.whole_song(material, int(random.integers(len(material.songs))))
    in_two = replace(trial, references=trials.two_stems(trial.references), sources=TWO_STEMS)
    return in_two if random.random() < 0.6 else trial


def _speech(material: Material, random: Random) -> Trial:
    return (trials.background if random.random() < 0.6 else trials.voices)(material, random)


def _stereo(trial: Trial, random: Random) -> Trial:
    """Pan each source, and widen it with a late copy, as a stereo reverb does."""
    middles, width = trial.references, 10 ** random.uniform(-1.3, 0)
    late = [np.roll(each, round(random.uniform(0.005, 0.05) * trial.rate)) for each in middles]
    pans, widths = (width * random.normal(0, 0.5, (2, len(middles), 1))).clip(-1, 1)
    sides = pans * middles + widths * late
    return replace(trial, references=np.stack([middles + sides, middles - sides], axis=1, dtype=np.float32))


def _clipped(trial: Trial, random: Random) -> Trial:
    """Clip from 0.03 to 30 % of the samples."""
    share = 10 ** random.uniform(-3.5, -0.5)
    return replace(trial, clip_at=float(np.quantile(np.abs(trial.mixture), 1 - share)))


def _without(trial: Trial, absent: Callable[[int, object], bool]) -> Trial:
    gains = [[_ABSENT if absent(place, source) else 1] for place, source in enumerate(trial.sources)]
    return replace(trial, references=trial.references * np.float32(gains))


def _no_speech(material: Material, random: Random) -> Trial:
    """Ask for speech where there is only noise, faint room tone or music."""
    trial = trials.background(material, random)
    if (choice := random.random()) < 0.25:
        tone = np.fft.rfft(random.standard_normal(trial.references.shape[1]))
        trial.references[-1] = np.fft.irfft(tone / np.sqrt(np.arange(len(tone)) + 100), len(trial.mixture))
    trial = _without(trial, lambda _, source: source == "speech")
    return replace(trial, sources=("speech",) * len(trial.sources)) if choice > 0.7 else trial


MISMATCHES: dict[str, Callable[[Material, Random], Trial]] = {
    "A stereo song": lambda material, random: _stereo(_song(material, random), random),
    "Stereo speech": lambda material, random: _stereo(_speech(material, random), random),
    "A clipped song": lambda material, random: _clipped(_song(material, random), random),
    "Clipped speech": lambda material, random: _clipped(_speech(material, random), random),
    "Room tone, noise or music, given as speech": _no_speech,
    "Speech with no background, or no second voice": lambda material, random: _without(
        trial := _speech(material, random), lambda place, _: place == len(trial.sources) - 1
    ),
    "A song with no singer": lambda material, random: _without(
        _song(material, random), lambda place, _: place == 0
    ),
}
