"""Training a source from recordings of it alone."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sepcore._numerics.factorisation import cluster_spectra
from sepcore._numerics.spool import Spool, open_spool, rows_of
from sepcore.audio import check_audio, open_recording, resample
from sepcore.audio.arrays import check_rate_and_channels
from sepcore.errors import SepcoreError, check_callback, check_type, each_of
from sepcore.options import check_range
from sepcore.options.vq import MAX_CODEBOOK_SIZE
from sepcore.sources.kmeans import learn_codebook
from sepcore.sources.source import DOMAINS, Source
from sepcore.stft import MODEL_RATE, model_transform, power

PAPER_SIZES = (50, 100, 200, 300, 400, 500)  # the codebook sizes of Peharz & Pernkopf 2012
DICTIONARY_ATOMS = 128
MIN_SECONDS = 5.0
ADVISED_SECONDS = 30.0
MAX_SECONDS = 2 * 3600.0

_TRANSFORM = model_transform(MODEL_RATE)
_FRAME_SECONDS = _TRANSFORM.hop / MODEL_RATE
_FRAMES_PER_CODEWORD = 8
_SILENT_RMS = 3e-5  # one step of 16-bit audio
_PAUSE_DB = -35  # below the loud frames
_KEPT_PAUSE_FRAMES = 12  # on each side of a sound, so that the codebook still learns to fall silent
_CLIPPED_FRACTION = 1e-3  # of the samples
_PIECE_SECONDS = 120
_DICTIONARY_FRAMES = 8000
_STFT_FRAMES = 512  # at a time


def train(
    clips: Iterable[np.ndarray],
    rate: int,
    *,
    name: str,
    sizes: Sequence[int] | None = None,
    seed: int = 0,
    trim_pauses: bool = True,
    progress: Callable[[float], None] | None = None,
) -> Source:
    """Learn a source from clips, each (samples,) or (channels, samples) at `rate` Hz; best 30 s or more.

    Args:
        sizes: Codebook sizes; by default the largest of the paper's that the data supports. A small
            codebook for level fitting is always added.
        trim_pauses: Shorten long pauses, which the paper does not do.
        progress: Called with the fraction of the work that is done.

    Examples:
        >>> from sepcore.sources.examples import utterances
        >>> sepcore.train(utterances("june")[:3], 16000, name="June", sizes=[8]).sizes
        [8]
    """
    check_type("name", name, str, "a string")
    check_rate_and_channels(rate, 1, "The training audio")
    check_type("seed", seed, Integral, "a whole number")
    check_range("seed", seed, 0, 2**32 - 1)
    check_callback("progress", progress)
    sizes = [] if sizes is None else list(each_of("sizes", sizes))
    for size in sizes:
        check_type("Each of sizes", size, Integral, "a whole number")
        check_range("The codebook size", size, 2, MAX_CODEBOOK_SIZE)
    # BLAS rounds differently on several threads, and k-means would turn that into other codewords.
    with open_spool() as runs, threadpool_limits(1, "blas"):
        frames = 0
        for clip in [clips] if isinstance(clips, np.ndarray) else each_of("clips", clips):
            if len(run := _active_frames(clip, rate, trim_pauses=trim_pauses)):
                runs.append(run)
                frames += len(run)
            if frames * _FRAME_SECONDS > MAX_SECONDS:
                raise SepcoreError(
                    f"Training takes at most {MAX_SECONDS / 60:g} minutes of sound; give it less."
                )
        return _learn(runs, frames, name, list(map(int, sizes)), seed, progress)


def _learn(
    runs: Spool, frames: int, name: str, sizes: list[int], seed: int, progress: Callable[[float], None] | None
) -> Source:
    """Learn the codebooks and the NMF dictionary from `runs` of magnitudes, which have `frames` in all."""
    seconds = frames * _FRAME_SECONDS
    if not frames:
        raise SepcoreError("The training audio is silent. Check the microphone or the file.")
    if seconds < MIN_SECONDS:
        raise SepcoreError(
            f"There is too little to train on: {seconds:.1f} s of sound. "
            f"Give at least {MIN_SECONDS:g} s, and {ADVISED_SECONDS:g} s or more for good results."
        )
    sizes = sizes or [max(size for size in (25, *PAPER_SIZES) if size * _FRAMES_PER_CODEWORD <= frames)]
    if max(sizes) > frames // 2:
        raise SepcoreError(
            f"{seconds:.0f} s of sound is too little for {max(sizes)} codewords; "
            f"choose at most {frames // 2}, or leave the size to be fitted."
        )

    wanted = [(domain, size) for size in sorted({min(*sizes, PAPER_SIZES[0]), *sizes}) for domain in DOMAINS]
    codebooks = {}
    for domain, size in wanted:
        codebooks[domain, size] = learn_codebook(runs, domain, size, seed=seed)
        if progress:
            progress(sum(size for _, size in codebooks) / sum(size for _, size in wanted))
    sample = np.random.default_rng(seed).permutation(frames)[:_DICTIONARY_FRAMES]
    dictionary = cluster_spectra(np.concatenate([*rows_of(runs, sample)]) ** 2, DICTIONARY_ATOMS, seed=seed)
    return Source(name, codebooks, dictionary.astype(np.float32), seconds)


def read_pieces(
    files: Iterable[Path], *, track: int | None = None, say: Callable[[str], None] = warnings.warn
) -> Iterator[tuple[np.ndarray, int]]:
    """Read each file as (channels, samples) with its rate, and a long one in pieces. `say` gets any notes."""
    for file in files:
        with open_recording(file, track=track) as recording:
            for note in recording.details.notes:
                say(note)
            pieces = -(-recording.shape[1] // (_PIECE_SECONDS * recording.rate))
            length = -(-recording.shape[1] // pieces)
            for start in range(0, recording.shape[1], length):
                yield recording[:, start : start + length], recording.rate


def read_clips(files: Iterable[Path]) -> Iterator[np.ndarray]:
    """Read files as `read_pieces` does, and resample them to 16 kHz."""
    return (resample(clip, rate, MODEL_RATE) for clip, rate in read_pieces(files))


def advice_for(seconds: float, *, clipped: bool) -> list[str]:
    """Say what would improve training audio with this much sound; nothing if it is fine."""
    notes = []
    # Pauses are trimmed, so a recording of the advised length holds a little less sound.
    if seconds < 0.75 * ADVISED_SECONDS:
        notes.append(
            f"There is only {seconds:.0f} s of sound; {ADVISED_SECONDS:g} s or more separates better."
        )
    if clipped:
        notes.append("The recording is clipped. Lower the input level, or move back from the microphone.")
    return notes


def is_clipped(clip: np.ndarray) -> bool:
    """Tell whether the waveform often stays flat at its peak."""
    peak = 0.9995 * max(float(clip.max(initial=0)), -float(clip.min(initial=0)))
    at_peak = (clip > peak) | (clip < -peak)
    return bool((at_peak[..., 1:] & at_peak[..., :-1]).sum() > _CLIPPED_FRACTION * clip.size)


def hold_out(audio: np.ndarray, rate: int, *, seconds: float = 3.5) -> tuple[np.ndarray, np.ndarray]:
    """Split a recording into a part for training and a stretch with few pauses, kept aside for testing."""
    length = min(round(seconds * rate), audio.shape[-1] // 4)
    step = max(1, rate // 50)
    steps = np.atleast_2d(audio)[:, : audio.shape[-1] // step * step]
    if length < step:
        return audio, audio[..., :0]
    energy = steps.reshape(len(steps), -1, step).var(axis=2).sum(axis=0)
    active = np.convolve(energy > 0.01 * np.quantile(energy, 0.95), np.ones(length // step), "valid")
    start = int(active.argmax()) * step
    return np.delete(audio, np.s_[start : start + length], axis=-1), audio[..., start : start + length]


def _active_frames(clip: np.ndarray, rate: int, *, trim_pauses: bool = True) -> np.ndarray:
    """Compute magnitudes (frames, bins) without the long pauses, scaled to a signal of unit variance."""
    audio = check_audio(clip, rate, "The training audio")
    audio = resample(audio - audio.mean(axis=1, keepdims=True), rate, MODEL_RATE)
    powers = _mean_powers(audio)[2:-2]  # these frames are mostly padding
    # By Parseval, the mean square of the samples under each window.
    level = 2 * powers.sum(axis=1) / (_TRANSFORM.n_fft * (_TRANSFORM.analysis_window**2).sum())
    audible = level[level > _SILENT_RMS**2]
    if not len(audible):
        return powers[:0]
    active = level > np.quantile(audible, 0.95) * 10 ** (_PAUSE_DB / 10)
    context = _KEPT_PAUSE_FRAMES
    kept = np.convolve(active, np.ones(2 * context + 1))[context:-context] > 0
    kept |= not trim_pauses
    powers = powers[kept]
    powers /= np.float32(level[kept].mean())
    return np.sqrt(powers, out=powers)


def _mean_powers(audio: np.ndarray) -> np.ndarray:
    """Average the channels' power spectrograms, as (frames, bins), without holding the whole complex STFT."""
    hop, context = _TRANSFORM.hop, _TRANSFORM.padding // _TRANSFORM.hop
    powers = np.empty((_TRANSFORM.frames(audio.shape[1]), _TRANSFORM.bins), np.float32)
    for start in range(0, len(powers), _STFT_FRAMES):
        first, stop = max(0, start - context), start + _STFT_FRAMES
        spectra = _TRANSFORM.forward(audio[:, first * hop : stop * hop])[:, start - first : stop - first]
        powers[start:stop] = power(spectra).mean(axis=0)
    return powers
