""" "Inside the model" explains one frame and one bin of the spectrogram, and shows the codebooks."""

from dataclasses import asdict
from typing import Any

import numpy as np

from sepcore import reference
from sepcore.errors import SepcoreError
from sepcore.filters.anisotropic.inspect import explain_bin
from sepcore.filters.anisotropic.prior import confidence_of
from sepcore.models.vq import VqFit
from sepcore.models.vq.inspect import explain_frame
from sepcore.sources.source import Codebook
from sepcore.stft import MODEL_FFT, MODEL_RATE, model_transform, power
from sepcore.ui.lab import pictures, scoring
from sepcore.ui.lab.display import playable
from sepcore.ui.lab.painting import grid_of
from sepcore.ui.lab.run import Run

_SHOWN_HZ = 4000  # where the harmonics can be told apart
_TONE_SECONDS = 0.8
_TONE_PEAK = 0.3
_GRIFFIN_LIM_ITERATIONS = 12


def _db(magnitude: np.ndarray, peak: float) -> list[Any]:
    return pictures.decibels(magnitude**2, peak**2).astype(float).round(1).tolist()


def _pair(value: complex) -> list[float]:
    return [value.real, value.imag]


def explain(run: Run, point: tuple[float, float] | None) -> dict[str, Any]:
    """Explain the frame and the bin at (x, y), or by default those where phase matters most."""
    analysis, filtered = run.analysis, run.rendering.filtered
    grid = grid_of(analysis)
    channel = int(power(analysis.spectrum).sum(axis=(1, 2)).argmax())
    spectrum, powers = analysis.spectrum[channel], analysis.channels[channel].powers
    bins = int(np.searchsorted(grid.bin_hz, _SHOWN_HZ, "right"))
    expected = analysis.channels[channel].expected
    if point is None and expected is not None:
        frame, bin = _largest_phase_shift(expected[..., :bins], spectrum[:, :bins])
    elif point is None:
        frame, bin = _largest_overlap(powers[..., :bins], spectrum[:, :bins])
    else:
        frame, bin = grid.frame_at(point[0]), int(grid.bin_at(point[1]))
    bins = max(bins, min(len(grid.bin_hz), bin + bins // 8))

    magnitude = np.abs(spectrum[frame, :bins])
    peak = float(np.abs(spectrum).max())
    masks = np.abs(filtered[channel].spectra[:, frame, :bins]) / (magnitude + np.float32(1e-30))
    explanation: dict[str, Any] = {
        "point": {"x": float(grid.frame_x[frame].clip(0, 1)), "y": float(grid.y_of(grid.bin_hz[bin]))},
        "seconds": run.mixture.start + max(0.0, float(grid.frame_x[frame])) * run.mixture.seconds,
        "hz": float(grid.bin_hz[bin]),
        "binHz": float(grid.bin_hz[1]),
        "spectrum": _db(magnitude, peak),
        "sources": _db(np.sqrt(powers[:, frame, :bins]), peak),
        "masks": masks.clip(0, 2).astype(float).round(3).tolist(),
        "plane": _complex_plane(run, channel, frame, bin),
    }
    if expected is not None:
        confidences = confidence_of(expected[:, frame, :bins], powers[:, frame, :bins])
        explanation["confidences"] = confidences.astype(float).round(3).tolist()
    fit = analysis.estimate.details
    if not isinstance(fit, VqFit):
        return explanation
    codewords = _codewords(fit, frame, bins)
    # Codewords end at 8 kHz; the mixture and the masks go on.
    codewords["spectrum"] += explanation["spectrum"][len(codewords["spectrum"]) :]
    return explanation | codewords


def _largest_overlap(powers: np.ndarray, mixture: np.ndarray) -> tuple[int, int]:
    """Find the frame where a second source is loudest, and its bin whose phases disagree most."""
    if len(powers) == 1:
        frame = int(powers[0].sum(axis=1).argmax())
        return frame, int(powers[0, frame].argmax())
    magnitudes = np.sort(np.sqrt(powers), axis=0)
    frame = int(magnitudes[-2].sum(axis=1).argmax())
    total, each = np.abs(mixture[frame]), magnitudes[:, frame]
    return frame, int((np.minimum(each[-2], total) * np.minimum(each[-2], each.sum(axis=0) - total)).argmax())


def _largest_phase_shift(expected: np.ndarray, mixture: np.ndarray) -> tuple[int, int]:
    """Find the frame and the bin where the model's value lies farthest from any mask's."""
    across = np.abs((expected * np.sign(mixture).conj()).imag).max(axis=0)
    return divmod(int(across.argmax()), across.shape[1])


def _codewords(fit: VqFit, frame: int, bins: int) -> dict[str, Any]:
    explanation, peak = explain_frame(fit, frame), float(fit.band.max())
    candidates = [
        {
            "indices": each.indices,
            "sources": _db(each.codewords[:, :bins], peak),
            "combination": _db(each.combination[:bins], peak),
            "cost": each.excess_cost,
            "weight": each.weight,
        }
        for each in explanation.candidates
    ]
    rule = "sum" if fit.domain == "linear" else "maximum"
    return {"spectrum": _db(explanation.spectrum[:bins], peak), "candidates": candidates, "rule": rule}


def _complex_plane(run: Run, channel: int, frame: int, bin: int) -> dict[str, Any]:
    found = explain_bin(run.analysis.channels[channel], run.rendering.filtered[channel], frame, bin)
    sources = [
        {name: _pair(getattr(source, name)) for name in ("mean", "wiener", "estimate")}
        | {name: getattr(source, name) for name in ("angle", "along", "across", "magnitude")}
        for source in found.sources
    ]
    for drawn, source in zip(sources, found.sources, strict=True):
        if source.expected is not None:
            turn = np.angle(source.expected * np.conj(found.mixture), deg=True)
            drawn |= {
                "expected": _pair(source.expected),
                "confidence": source.confidence,
                "turn": float(turn),
            }
    if not scoring.why_no_scores(run):
        values = run.analysis.spectrum_of(scoring.truths(run)[:, channel])[:, frame, bin]
        for drawn, value in zip(sources, values, strict=True):
            drawn["truth"] = _pair(complex(value))
    about = {"kappa": float(found.kappa), "followsPrior": found.follows_prior}
    return {"mixture": _pair(found.mixture), "sources": sources} | about


def code(run: Run) -> list[dict[str, str]]:
    """Return the code of the methods on screen, as their papers or plug-ins write them."""
    listings, model = reference.source_of(run.request), run.job.model
    if model.needs != "references" and all(listing.title != model.title for listing in listings):
        note = f"{model.title} has no short form in plain NumPy. All of its code is in sepcore.models."
        listings.insert(0, reference.Listing(model.title, "", note))
    return list(map(asdict, listings))


def codeword(run: Run, source: int, index: int | None) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return a codebook's picture, and the spectrum and sound of one codeword, by default a typical one."""
    fit = run.unpainted.estimate.details
    if not isinstance(fit, VqFit) or source >= len(run.job.sources):
        raise SepcoreError("This model has no such codebook.")
    codebook: Codebook = run.job.sources[source].codebook(fit.domain, run.job.settings.size)
    magnitudes = codebook.magnitudes
    # From dark to bright, so that neighbours look and sound alike.
    order = np.argsort(magnitudes**2 @ np.arange(magnitudes.shape[1]) / ((magnitudes**2).sum(axis=1) + 1e-30))
    if index is None or index >= codebook.size:
        index = int((codebook.priors * (magnitudes**2).sum(axis=1)).argmax())
    grid = pictures.Grid(model_transform(MODEL_RATE), MODEL_RATE, MODEL_FFT)
    pooled = grid.pool(magnitudes[None, order])
    message = {
        "index": index,
        "order": order.tolist(),
        "prior": float(codebook.priors[index]),
        "binHz": float(grid.bin_hz[1]),
        "spectrum": _db(magnitudes[index], float(magnitudes.max())),
        "frequencies": grid.frequency_marks(),
        "gain": _TONE_PEAK,
    }
    files = {"picture": pictures.level_bitmap(pooled, float(pooled.max())), "sound": _tone(magnitudes[index])}
    return message, files


def _tone(magnitude: np.ndarray) -> bytes:
    """Return a steady sound with this spectrum. Its phase is found by Griffin and Lim's method (1984)."""
    transform, samples = model_transform(MODEL_RATE), round(_TONE_SECONDS * MODEL_RATE)
    sound = np.random.default_rng(0).standard_normal(samples, np.float32)
    for _ in range(_GRIFFIN_LIM_ITERATIONS):
        sound = transform.inverse(magnitude * np.sign(transform.forward(sound)), samples)
    fade = np.minimum(1, 12 * np.sin(np.linspace(0, np.pi, samples, dtype=np.float32)))
    return playable((sound * fade)[None], MODEL_RATE)[0]
