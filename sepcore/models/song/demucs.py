"""Demucs (Rouard, Massa & Défossez 2023), through its makers' package: the `demucs` extra."""

import os
import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from sepcore.errors import SepcoreError
from sepcore.models.base import TRANSFORM_OPTIONS, Estimate, Model, ModelInput, chosen_transform
from sepcore.models.given import stems_as_prior
from sepcore.models.song.stems import FOUR_STEMS, TWO_STEMS, check_song_sources, group_stems

# Not an option, since options come in links and API calls, and a visitor must not name a path.
FOLDER_VARIABLE = "SEPCORE_DEMUCS_WEIGHTS"
_NAME, _REPOSITORY = "htdemucs", "adefossez/HTDemucs"
_WEIGHTS = (".safetensors", ".th")
_ONE_AT_A_TIME = threading.Lock()  # a run takes every core, and gigabytes


def _lacking() -> str | None:
    if find_spec("demucs") is None:
        return "The model 'demucs' is not installed. In sepcore's folder, run: pip install \".[demucs]\""
    try:
        _description()
    except SepcoreError as error:
        return str(error)
    return None


def _download() -> None:
    if os.environ.get(FOLDER_VARIABLE) or find_spec("demucs") is None or _lacking() is None:
        return
    from demucs.hf import get_hf_model

    try:
        get_hf_model(_NAME)
    except OSError as error:
        raise SepcoreError(
            f"Demucs's weights could not be downloaded from {_REPOSITORY} on Hugging Face. Check the "
            f"connection, or put that repository's files in a folder and set {FOLDER_VARIABLE} to it."
        ) from error


def _description() -> Path:
    """The YAML file that lists the weights beside it, or a lone file of weights. It never downloads."""
    if named := os.environ.get(FOLDER_VARIABLE):
        return _description_in(Path(named).expanduser())
    from huggingface_hub import try_to_load_from_cache

    listing = try_to_load_from_cache(_REPOSITORY, f"{_NAME}.yaml")
    if isinstance(listing, str) and any(Path(listing).parent.glob("*.safetensors")):
        return Path(listing)
    raise SepcoreError(
        "Demucs's weights are not on this machine yet. Its owner can download them by running "
        f"`sepcore separate SONG --model demucs` once, or set {FOLDER_VARIABLE} to a folder that holds them."
    )


def _description_in(folder: Path) -> Path:
    weights = [path for suffix in _WEIGHTS for path in folder.glob(f"*{suffix}")]
    if not weights:
        raise SepcoreError(f"{FOLDER_VARIABLE} must name a folder that holds .safetensors or .th files.")
    found = list(folder.glob(f"{_NAME}.yaml")) or list(folder.glob("*.yaml")) or weights
    if len(found) > 1:
        raise SepcoreError(f"The folder that {FOLDER_VARIABLE} names holds several models; keep one there.")
    return found[0]


def _load_weights(path: Path) -> Any:
    from demucs.hf import load_safetensors_model
    from demucs.states import load_model

    return load_model(path) if path.suffix == ".th" else load_safetensors_model(path)


@lru_cache(maxsize=1)
def _load(description: Path) -> Any:
    import yaml
    from demucs.apply import BagOfModels

    try:
        if description.suffix in _WEIGHTS:
            network = _load_weights(description)
        else:
            bag = yaml.safe_load(description.read_bytes())
            files = {
                path.stem.partition("-")[0]: path  # a .th file's name ends in its checksum
                for suffix in reversed(_WEIGHTS)
                for path in description.parent.glob(f"*{suffix}")
            }
            members = [_load_weights(files[name]) for name in bag["models"]]
            network = BagOfModels(members, bag.get("weights"), bag.get("segment"))
    except Exception as error:  # a damaged file can fail in any way
        raise SepcoreError(
            f"Demucs could not load {description.name!r}: its weights are damaged or incomplete."
        ) from error
    if not set(FOUR_STEMS) <= set(network.sources):
        raise SepcoreError(
            f"{description.name!r} gives {', '.join(network.sources)}, not a song's four stems."
        )
    return network.eval()


def demucs_stems(mixture: np.ndarray, rate: int) -> np.ndarray:
    """(channels, samples) to (FOUR_STEMS, channels, samples). Further instruments go into "other"."""
    import torch
    from demucs.apply import apply_model

    channels, samples = mixture.shape
    stems = np.zeros((len(FOUR_STEMS), channels, samples), np.float32)
    if not (level := mixture.std()) > 0:
        return stems
    with _ONE_AT_A_TIME, torch.inference_mode():
        network = _load(_description())
        # It hears pairs of channels at unit level; a channel with no partner is doubled.
        for first in range(0, channels, network.audio_channels):
            group = slice(first, first + network.audio_channels)
            heard = _resampled(mixture[group] / level, rate, network.samplerate)
            pair = torch.from_numpy(heard).expand(1, network.audio_channels, -1)
            # Its random shifts would make each run differ.
            for name, part in zip(network.sources, apply_model(network, pair, shifts=0)[0], strict=True):
                own = part.numpy() if len(heard) > 1 else part.numpy().mean(axis=0, keepdims=True)
                stem = FOUR_STEMS.index(name if name in FOUR_STEMS else "other")
                stems[stem, group] += level * _resampled(own, network.samplerate, rate)[:, :samples]
    return stems


def _resampled(audio: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """A little longer than exact, so that a round trip loses no sample."""
    padded = np.pad(audio, ((0, 0), (0, 1 + rate // new_rate)))
    return np.ascontiguousarray(soxr.resample(padded.T, rate, new_rate).T)


def _estimate(block: ModelInput) -> Estimate:
    transform = block.transform
    mixture = transform.inverse(block.spectrum, block.spectrum.shape[1] * transform.hop - transform.padding)
    stems = group_stems(demucs_stems(mixture, block.rate), block.sources)
    return stems_as_prior(block.spectrum, transform.forward(stems))


DEMUCS = Model(
    name="demucs",
    title="Demucs",
    summary="A large public network for the same stems of a song. It needs the demucs extra and a download.",
    needs="sources",
    for_songs=True,
    stem_names=TWO_STEMS,
    gives_phase=True,
    estimate=_estimate,
    transform=chosen_transform,
    options=TRANSFORM_OPTIONS,
    objection=check_song_sources,
    lacking=_lacking,
    download=_download,
)
