"""These make the sounds and pictures that the player shows."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import soundfile

from sepcore.audio import downmix, resample
from sepcore.lazy import cached_property
from sepcore.pipeline.stages import without_offset
from sepcore.stft import Transform
from sepcore.ui.lab import pictures, scoring
from sepcore.ui.lab.run import Run
from sepcore.ui.state import inputs
from sepcore.ui.state.state import digest

_PLAYBACK_RATE = 48_000
_PLAYBACK_PEAK = 0.6  # of the mixture, which leaves room for a stem that peaks higher
_MAX_GAIN = 10
_NOISE_PEAK = 4  # standard deviations
_MARGIN_SECONDS = 0.5  # at an excerpt's edges, where the model lacks context


def playable(audio: np.ndarray, rate: int) -> tuple[bytes, float]:
    """Return (1 or 2, samples) as a 16-bit WAV at full scale, and the gain that restores its level."""
    if rate > _PLAYBACK_RATE and audio.shape[1] > rate // 1000:
        audio, rate = resample(audio, rate, _PLAYBACK_RATE), _PLAYBACK_RATE
    peak = max(float(np.abs(audio).max()), 1e-20)
    file = io.BytesIO()
    soundfile.write(file, np.rint(audio.T * np.float32(32767 / peak)).astype(np.int16), rate, format="WAV")
    return file.getvalue(), peak


class Display:
    """A display makes and caches the sounds and pictures of one run."""

    def __init__(self, run: Run, transform: Transform, *, keeps_offset: bool = False) -> None:
        self.run, self.mixture, self.keeps_offset = run, run.mixture, keeps_offset
        self.grid = pictures.Grid(transform, run.mixture.rate, run.mixture.audio.shape[1])
        self.files: dict[str, bytes] = {}

    @classmethod
    def of_result(cls, run: Run) -> "Display":
        return cls(run, run.analysis.transform, keeps_offset=run.analysis.keeps_offset)

    def spectrum(self, audio: np.ndarray) -> np.ndarray:
        return self.grid.transform.forward(audio if self.keeps_offset else without_offset(audio))

    @cached_property
    def pooled_mixture(self) -> np.ndarray:
        key = "pooled", self.run.mixture_key, self.grid, self.keeps_offset
        return self.run.cached(key, lambda: self.grid.pool(self.spectrum(self.mixture.audio)))

    @cached_property
    def peak(self) -> float:
        return float(self.pooled_mixture.max())

    @cached_property
    def gain(self) -> float:
        """Return the one gain of all tracks of a recording, which keeps their relative levels."""
        setup, overview = self.run.setup, self.run.overview
        peak = overview.peak + _NOISE_PEAK * overview.noise_level(setup)
        turned_down = 0 if setup.own_audio else setup.level_db
        return min(_MAX_GAIN * 10 ** (-turned_down / 20), _PLAYBACK_PEAK / max(peak, 1e-20))

    def sound(self, key: object, make: Callable[[], np.ndarray]) -> dict[str, Any]:
        """Add a sound to `files`, and return its name and the gain to play it at."""
        name, layout = f"{digest(key)}.wav", self.mixture.details.speakers
        self.files[name], peak = self.run.cached(
            name, lambda: playable(downmix(make(), layout), self.mixture.rate)
        )
        return {"sound": name, "gain": peak * self.gain}

    def audio(self, view: str, source: int) -> np.ndarray:
        """Return what a view plays for one stem."""
        stem = self.run.rendering.stems[source]
        if view in ("estimate", "mask"):
            return stem
        truth = scoring.truths(self.run)[source]
        return truth if view == "truth" else stem - truth

    def track(self, view: str, source: int) -> dict[str, Any]:
        key: tuple[object, ...] = self.run.key, view, source
        if view in ("truth", "error"):
            key += (self.run.match.groups,)
        heard = (self.run.key, "estimate", source) if view == "mask" else key
        picture = self.picture(key, lambda: self.of_stem(view, source))
        return self.sound(heard, lambda: self.audio(view, source)) | {"picture": picture}

    def picture(self, key: object, make: Callable[[], bytes]) -> str:
        name = f"{digest((key, self.grid, self.keeps_offset))}.bmp"
        self.files[name] = self.run.cached(name, make)
        return name

    def pooled(self, view: str, source: int) -> np.ndarray:
        """Return the power that a view shows for one stem, (frames, ROWS)."""
        if view in ("estimate", "mask"):
            return self.grid.pool([each.spectra[source] for each in self.run.rendering.filtered])
        return self.grid.pool(self.spectrum(self.audio(view, source)))

    def of_stem(self, view: str, source: int) -> bytes:
        if view == "mask":
            return pictures.share_bitmap(self.pooled(view, source), self.pooled_mixture)
        return pictures.level_bitmap(self.pooled(view, source), self.peak)

    def mixture_alone(self) -> dict[str, Any]:
        """Return the result as it is before anything is separated."""
        run, mixture = self.run, self.mixture
        picture = self.picture(run.mixture_key, lambda: pictures.level_bitmap(self.pooled_mixture, self.peak))
        track = self.sound(run.mixture_key, lambda: mixture.audio) | {"picture": picture}
        envelope = run.overview.envelope
        track["loudest"] = run.overview.peak * self.gain
        return {
            "key": run.mixture_key,
            "wholeKey": inputs.sound_key(run.setup),
            "mixture": inputs.sound_key(run.setup),
            "title": "Not separated yet",
            "start": mixture.start,
            "seconds": mixture.seconds,
            "total": mixture.total,
            "margin": min(_MARGIN_SECONDS, mixture.seconds / 8),
            "envelope": np.rint(99 * envelope / max(envelope.max(), 1e-20)).astype(int).tolist(),
            "span": self.grid.span,
            "frequencies": self.grid.frequency_marks(),
            "legends": [pictures.LEVEL_LEGEND],
            "view": "estimate",
            "tracks": [track],
            "noScores": "Nothing is separated yet.",
        } | {name: [] for name in ("names", "ids", "views", "notes", "sliders")}
