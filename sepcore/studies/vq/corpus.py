"""Finding the speakers of a corpus, and their training and test utterances."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sepcore.audio import find_audio, read_audio, resample
from sepcore.errors import SepcoreError
from sepcore.stft import MODEL_RATE, Transform, power

TEST_UTTERANCES = 10
TRAINING_UTTERANCES = 490
_PAPER_SPEAKERS = ("s1", "s2", "s18", "s20")
_HIGH_VOICE_HZ = 165


@dataclass(frozen=True)
class Speaker:
    name: str
    train: list[Path]
    test: list[Path]


def find_speakers(corpus: Path, wanted: Sequence[str], seed: int) -> list[Speaker]:
    """Take each folder with audio as a speaker. Without `train/` and `test/` in it, the split is random."""
    folders = {folder.name: files for folder in sorted(corpus.iterdir()) if (files := _audio_in(folder))}
    if len(folders) == 1:
        # GRID's archive unpacks into one folder that holds the speakers.
        inner = corpus / next(iter(folders))
        if not (inner / "train").is_dir() and any(map(_audio_in, inner.iterdir())):
            return find_speakers(inner, wanted, seed)
    if missing := [name for name in wanted if name not in folders]:
        raise SepcoreError(f"The corpus has no folder of audio called {missing[0]!r}.")
    if not wanted and set(_PAPER_SPEAKERS) <= set(folders):
        wanted = _PAPER_SPEAKERS
    names = list(dict.fromkeys(wanted or folders))
    if len(names) < 2:
        raise SepcoreError(f"The study needs a folder for each of two or more speakers, not {len(names)}.")
    return [_split(corpus / name, folders[name], seed) for name in names]


def _audio_in(folder: Path) -> list[Path]:
    try:
        return find_audio([folder]) if folder.is_dir() and not folder.name.startswith((".", "_")) else []
    except SepcoreError:  # GRID keeps folders of transcripts beside the audio
        return []


def _split(folder: Path, files: list[Path], seed: int) -> Speaker:
    train, test = _audio_in(folder / "train"), _audio_in(folder / "test")
    if not (train and test):
        if len(files) < 2 * TEST_UTTERANCES:
            raise SepcoreError(
                f"{folder.name!r} has {len(files)} utterances; a speaker needs {2 * TEST_UTTERANCES}, "
                "or folders called train and test."
            )
        shuffled = [files[index] for index in np.random.default_rng(seed).permutation(len(files))]
        test, train = shuffled[:TEST_UTTERANCES], shuffled[TEST_UTTERANCES:]
    return Speaker(folder.name, train[:TRAINING_UTTERANCES], test[:TEST_UTTERANCES])


def utterance_pairs(firsts: Sequence[str], seconds: Sequence[str]) -> list[tuple[int, int]]:
    """Return the numbers of the utterances to mix, given their names, in an order that uses all early.

    Files of one name are kept apart if they can be: in a parallel corpus they hold the same sentence.
    """
    pairs = [(n, (n + shift) % len(seconds)) for shift in range(len(seconds)) for n in range(len(firsts))]
    return [(first, second) for first, second in pairs if firsts[first] != seconds[second]] or pairs


def read_utterance(path: Path) -> np.ndarray:
    """Return (samples,) at 16 kHz, from the loudest channel."""
    audio, rate = read_audio(path)
    return resample(audio[audio.var(axis=1).argmax()], rate, MODEL_RATE)


def register(utterances: Sequence[np.ndarray]) -> str:
    """Return "high" or "low", by the median pitch. It stands in for sex, which folders do not give."""
    powers = power(Transform(1024, 256).forward(np.concatenate(utterances)))
    energy = powers.sum(axis=1)
    autocorrelation = np.fft.irfft(np.sqrt(powers[energy > np.quantile(energy, 0.7)]))
    shortest, longest = MODEL_RATE // 400, MODEL_RATE // 70
    period = np.median(shortest + autocorrelation[:, shortest:longest].argmax(axis=1))
    return "high" if MODEL_RATE / period > _HIGH_VOICE_HZ else "low"
