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
_MIXTURE = -1
_PLAYBACK_PEAK = 0.6  # of the mixture, which leaves room for a stem that peaks higher
_MAX_GAIN = 10


def playable(audio: np.ndarray, rate: int) -> tuple[bytes, float]:
    """Return (1 or 2, samples) as a 16-bit WAV at full scale, and the gain that restores its level."""
    if rate > _PLAYBACK_RATE and audio.shape[1] > rate // 1000:
        audio, rate = resample(audio, rate, _PLAYBACK_RATE), _PLAYBACK_RATE
    peak = max(float(np.abs(audio).max()), 1e-20)
    file = io.BytesIO()
    soundfile.write(file, np.rint(audio.T * np.float32(32767 / peak)).astype(np.int16), rate, format="WAV")
    return file.getvalue(), peak


def playback_gain(run: Run, peak: float) -> float:
    turned_down = 0 if run.setup.own_audio else run.setup.level_db
    return min(_MAX_GAIN * 10 ** (-turned_down / 20), _PLAYBACK_PEAK / max(peak, 1e-20))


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
        """Return the one gain of all tracks of a mixture, which keeps their relative levels."""
        return playback_gain(self.run, self.sound("mixture", self.run.mixture_key, self.mixture.audio)[1])

    def downmixed(self, audio: np.ndarray) -> np.ndarray:
        return downmix(audio, self.mixture.details.speakers)

    def sound(self, role: str, key: object, audio: np.ndarray) -> tuple[str, float]:
        """Add a sound to `files`, and return its name and its peak."""
        sound = f"{digest((role, key))}.wav"
        self.files[sound], peak = self.run.cached(
            sound, lambda: playable(self.downmixed(audio), self.mixture.rate)
        )
        return sound, peak

    def track(self, role: str, source: int, name: str, key: object, audio: np.ndarray) -> dict[str, Any]:
        sound, peak = self.sound(role, key, audio)
        return {"role": role, "source": source, "name": name, "sound": sound, "gain": peak * self.gain}

    def picture(self, key: object, make: Callable[[], bytes]) -> str:
        name = f"{digest((key, self.grid, self.keeps_offset))}.bmp"
        self.files[name] = self.run.cached(name, make)
        return name

    def pooled(self, view: str, source: int) -> np.ndarray:
        """Return the power that a view shows for one stem, (frames, ROWS)."""
        if view in ("estimate", "mask"):
            return self.grid.pool([each.spectra[source] for each in self.run.rendering.filtered])
        truth = scoring.truths(self.run)[source]
        return self.grid.pool(
            self.spectrum(truth if view == "truth" else self.run.rendering.stems[source] - truth)
        )

    def of_stem(self, view: str, source: int) -> bytes:
        if view == "mask":
            return pictures.share_bitmap(self.pooled(view, source), self.pooled_mixture)
        return pictures.level_bitmap(self.pooled(view, source), self.peak)

    def mixture_alone(self) -> dict[str, Any]:
        """Return the result as it is before anything is separated."""
        run, mixture = self.run, self.mixture
        track = self.track("mixture", _MIXTURE, "Mixture", run.mixture_key, mixture.audio)
        track["picture"] = self.picture(
            run.mixture_key, lambda: pictures.level_bitmap(self.pooled_mixture, self.peak)
        )
        return {
            "key": run.mixture_key,
            "mixture": inputs.sound_key(run.setup),
            "file": run.setup.file and run.setup.file.id,
            "subject": inputs.subject(run.setup),
            "title": "Not separated yet",
            "start": mixture.start,
            "seconds": mixture.seconds,
            "total": mixture.total,
            "span": self.grid.span,
            "frequencies": self.grid.frequency_marks(),
            "legends": [pictures.LEVEL_LEGEND],
            "view": "estimate",
            "tracks": [track],
            "noScores": "Nothing is separated yet.",
        } | {name: [] for name in ("names", "files", "views", "notes", "sliders")}
