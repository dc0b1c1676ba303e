"""A live session takes the newest samples of a scene, and gives back sound, pictures and scores.

It is the one thing that a server remembers between requests. Any request can start it anew.
"""

from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from sepcore.audio import read_audio
from sepcore.errors import SepcoreError
from sepcore.metrics import evaluate
from sepcore.paths import ASSETS
from sepcore.pipeline import Stream
from sepcore.sources.examples import LISTENING_DB, VOICE_CREDITS, utterances
from sepcore.stft import MODEL_RATE, model_transform
from sepcore.ui.lab import captions, pictures, scoring
from sepcore.ui.lab.display import playable
from sepcore.ui.lab.results import LIVE_SCORED_SECONDS, why_no_live_scores
from sepcore.ui.lab.run import Run
from sepcore.ui.state.scenes import SCENES

_FULL_SCALE = 32768
_MOST_SECONDS = 1  # in one request
_SCORED_EVERY_SECONDS = 0.5
_SPLICE_SECONDS = 0.004
_QUIETEST_PEAK = 0.02  # of a tone that gets the brightest colour, so that a silent room stays dark
_PEAK_FALL = 0.997  # in each frame, which is 0.8 dB a second
_NOISE_CROSSFADE = MODEL_RATE // 4

Packet = tuple[dict[str, Any], dict[str, bytes]]


@cache
def played_sound(name: str) -> Packet:
    """Return a sound that a scene plays in a loop, with the gain that brings it to the examples' level."""
    if name in VOICE_CREDITS:
        audio = np.concatenate(utterances(name))
    elif name == "noise":
        audio, end = np.split(read_audio(ASSETS / "speech-noise/noise.flac")[0][0], [-_NOISE_CROSSFADE])
        angle = np.linspace(0, np.pi / 2, len(end))
        audio[: len(end)] = audio[: len(end)] * np.sin(angle) + end * np.cos(angle)
    else:
        raise SepcoreError("There is no such sound.")
    wav, peak = playable(audio[None], MODEL_RATE)
    return {"gain": float(peak / audio.std() * 10 ** (LISTENING_DB / 20))}, {"sound": wav}


class _Spectrograms:
    """This draws the next columns of the mixture and of each stem, on the same axis at any rate."""

    def __init__(self, rate: int, tracks: int) -> None:
        self._grid = pictures.Grid(model_transform(rate), rate, 1, top_hz=MODEL_RATE / 2)
        self._rest = np.zeros((tracks, self._grid.transform.padding), np.float32)
        self._peak = 0.0

    def extend(self, stems: np.ndarray, view: str) -> dict[str, bytes]:
        transform = self._grid.transform
        audio = np.concatenate([self._rest, [stems.sum(axis=0), *stems]], axis=1)
        frames = (audio.shape[1] - transform.padding) // transform.hop
        self._rest = audio[:, frames * transform.hop :]
        if not frames:
            return {}
        spectra = transform.forward(audio)[:, transform.cut_frames :][:, :frames]
        mixture, *pooled = (self._grid.pool([spectrum]) for spectrum in spectra)
        quietest = (_QUIETEST_PEAK * transform.n_fft / 4) ** 2
        self._peak = max(float(mixture.max()), self._peak * _PEAK_FALL**frames, quietest)
        bitmaps = [pictures.level_bitmap(mixture, self._peak)] + [
            pictures.share_bitmap(each, mixture)
            if view == "mask"
            else pictures.level_bitmap(each, self._peak)
            for each in pooled
        ]
        return {f"{track}.bmp": bitmap for track, bitmap in enumerate(bitmaps)}


class Session:
    """A session separates one visitor's audio. Positions are samples on the browser's audio clock.

    Attributes:
        state: The browser's state that it follows.
    """

    def __init__(self) -> None:
        self.state: object = None
        self._stream: Stream
        self._sources: object = None
        self._keys: list[str] = []

    def follow(self, state: object, run: Run, rate: int) -> None:
        """Go on with this run's method. Only other sources interrupt the stems."""
        if not run.setup.is_live:
            raise SepcoreError("That recording is not live.")
        settings = run.request.settings
        keys = {"model": settings.model, "filter": settings.filter} | settings.given()
        if (sources := (rate, run.setup.scene, run.sources_key, run.request.names)) == self._sources:
            self._stream.change(**dict.fromkeys(self._keys) | keys)
        else:
            self._stream = Stream(rate, run.request.sources, **keys)
            self._spectrograms = _Spectrograms(rate, 1 + len(self._stream.names))
            self._waiting = np.zeros((SCENES[run.setup.scene].parts, 0), np.float32)  # for their stems
            self._gains, self._end = np.zeros(len(self._stream.names)), 0
        self.state, self._sources, self._keys, self._view = state, sources, list(keys), run.setup.show
        self._titles = None if why_no_live_scores(run) else captions.stem_titles(run)
        self._scored: deque[np.ndarray] = deque()  # pieces of the true sources above the stems
        self._unscored = 0

    def feed(self, at: int, samples: bytes, gains: Sequence[float]) -> Packet:
        """Take the scene's parts, as interleaved int16. With a gain for each stem, their sum is sent back."""
        rate, count = self._stream.rate, len(self._waiting)
        if len(samples) % (2 * count) or len(samples) > 2 * count * _MOST_SECONDS * rate:
            raise SepcoreError("Those samples do not fit the scene.")
        parts = np.frombuffer(samples, "<i2").reshape(-1, count).T / np.float32(_FULL_SCALE)
        if at != self._end and parts.size and self._waiting.size:  # the browser has skipped ahead
            decay = np.exp(-np.arange(parts.shape[1]) / (_SPLICE_SECONDS * rate))
            parts += (self._waiting[:, -1:] - parts[:, :1]) * decay
        self._end = at + parts.shape[1]
        stems = self._stream.feed(parts.sum(axis=0))
        done, self._waiting = np.split(
            np.concatenate([self._waiting, parts], axis=1), stems.shape[1:], axis=1
        )
        stop = self._end - self._waiting.shape[1]
        message = {
            "at": stop - stems.shape[1],
            "next": stop + round(self._stream.delay * rate),  # no more stems come before this much is fed
            "scores": self._scores(done, stems),
        }
        return message, self._spectrograms.extend(stems, self._view) | self._sound(stems, gains)

    def _sound(self, stems: np.ndarray, gains: Sequence[float]) -> dict[str, bytes]:
        if len(gains) != len(stems) or not stems.size:
            return {}
        sound = np.vecdot(np.linspace(self._gains, gains, stems.shape[1]), stems.T)
        self._gains = np.array(gains)
        return {
            "sound": np.rint(sound * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype("<i2").tobytes()
        }

    def _scores(self, truths: np.ndarray, stems: np.ndarray) -> dict[str, Any] | None:
        if not self._titles:
            return None
        rate = self._stream.rate
        self._scored.append(np.stack([truths, stems]))
        while sum(piece.shape[-1] for piece in self._scored) > LIVE_SCORED_SECONDS * rate:
            self._scored.popleft()
        self._unscored += stems.shape[1]
        if self._unscored < _SCORED_EVERY_SECONDS * rate:
            return None
        self._unscored = 0
        rows = scoring.as_values(evaluate(*np.concatenate(self._scored, axis=-1), align=False))
        return {
            "columns": ["sdr", "sir", "sar", "gain"],
            "rows": [
                {"name": name, "values": values, "inMean": True}
                for name, values in zip(self._titles, rows, strict=True)
            ],
            "summary": [{"kind": "mean", "name": "Mean", "values": scoring.mean_of(rows)}],
        }
