"""Demucs (Rouard, Massa & Défossez 2023), through its authors' package, which is the `demucs` extra."""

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

# This is not an option, since options come in links and API calls, and a visitor must not name a path.
FOLDER_VARIABLE = "SEPCORE_DEMUCS_WEIGHTS"
TERMS_OF_USE = "Demucs's author gives its weights for research only."

_NAME, _REPOSITORY = "htdemucs", "adefossez/HTDemucs"
_ONE_AT_A_TIME = threading.Lock()  # a run takes every core, and gigabytes


def _missing_dependency() -> str | None:
    if find_spec("demucs") is None:
        return (
            "The model 'demucs' is not installed. In sepcore's folder, run: pip install \".[demucs]\" "
            f"(it does not run on an Intel Mac). {TERMS_OF_USE}"
        )
    try:
        _model_file()
    except SepcoreError as error:
        return str(error)
    return None


def _download() -> None:
    if os.environ.get(FOLDER_VARIABLE) or find_spec("demucs") is None or _missing_dependency() is None:
        return
    from demucs.pretrained import get_model

    try:
        get_model(f"hf://{_NAME}")
    except Exception as error:  # the hub's client, the YAML parser and safetensors share no error type
        raise SepcoreError(
            f"Demucs's weights could not be downloaded from {_REPOSITORY} on Hugging Face. Check the "
            f"connection, or put that repository's files in a folder and set {FOLDER_VARIABLE} to it."
        ) from error


def _model_file() -> Path:
    """Find the YAML file that lists the weights beside it, or a lone file of weights. It never downloads."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        return _model_file_in(Path(folder).expanduser())
    from huggingface_hub import try_to_load_from_cache

    listing = try_to_load_from_cache(_REPOSITORY, f"{_NAME}.yaml")
    if isinstance(listing, str) and any(Path(listing).parent.glob("*.safetensors")):
        return Path(listing)
    raise SepcoreError(
        "Demucs's weights are not on this machine yet. Its owner can download them by running "
        f"`sepcore separate SONG --model demucs` once, or set {FOLDER_VARIABLE} to a folder that holds them."
    )


def _model_file_in(folder: Path) -> Path:
    weights = [*folder.glob("*.safetensors"), *folder.glob("*.th")]
    if not weights:
        raise SepcoreError(f"{FOLDER_VARIABLE} must name a folder that holds .safetensors or .th files.")
    found = list(folder.glob(f"{_NAME}.yaml")) or list(folder.glob("*.yaml")) or weights
    if len(found) > 1:
        raise SepcoreError(f"The folder that {FOLDER_VARIABLE} names holds several models; keep one there.")
    return found[0]


def _read_network(file: Path) -> Any:
    """Read a model from disk alone.

    `get_model` reads only .th files from a folder. It gets .safetensors files by asking the hub, which
    downloads any newer ones, and a server must not.
    """
    import yaml
    from demucs.apply import BagOfModels
    from demucs.hf import load_safetensors_model
    from demucs.pretrained import get_model

    folder = file.parent
    if not any(folder.glob("*.safetensors")):
        # A .th file's name is the model's, and then perhaps a checksum.
        return get_model(file.stem.rsplit("-", 1)[0] if file.suffix == ".th" else file.stem, folder)
    if file.suffix == ".safetensors":
        return load_safetensors_model(file)
    bag = yaml.safe_load(file.read_bytes())
    members = [load_safetensors_model(folder / f"{name}.safetensors") for name in bag["models"]]
    return BagOfModels(members, bag.get("weights"), bag.get("segment"))


@lru_cache(maxsize=1)
def _load(file: Path) -> Any:
    try:
        network = _read_network(file)
    except Exception as error:  # a damaged file can fail in any way
        remedy = (
            f"Replace them in the folder that {FOLDER_VARIABLE} names."
            if os.environ.get(FOLDER_VARIABLE)
            else f"Delete {_REPOSITORY} from Hugging Face's cache, and download them again."
        )
        raise SepcoreError(f"Demucs's weights are damaged or incomplete. {remedy}") from error
    if not set(FOUR_STEMS) <= set(network.sources):
        raise SepcoreError(f"{file.name!r} gives {', '.join(network.sources)}, not a song's four stems.")
    return network.eval()


def demucs_stems(mixture: np.ndarray, rate: int) -> np.ndarray:
    """Separate (channels, samples) into (FOUR_STEMS, channels, samples). Further stems go into "other"."""
    import torch
    from demucs.apply import apply_model

    channels, samples = mixture.shape
    stems = np.zeros((len(FOUR_STEMS), channels, samples), np.float32)
    if not (level := mixture.std()) > 0:
        return stems
    with _ONE_AT_A_TIME, torch.inference_mode():
        network = _load(_model_file())
        # The network takes pairs of channels at unit variance; a channel with no partner is doubled.
        for first in range(0, channels, network.audio_channels):
            group = slice(first, first + network.audio_channels)
            audio = _resampled(mixture[group] / level, rate, network.samplerate)
            pair = torch.from_numpy(audio).expand(1, network.audio_channels, -1)
            # Its random shifts would make each run differ.
            for name, part in zip(network.sources, apply_model(network, pair, shifts=0)[0], strict=True):
                separated = part.numpy() if len(audio) > 1 else part.numpy().mean(axis=0, keepdims=True)
                stem = FOUR_STEMS.index(name if name in FOUR_STEMS else "other")
                stems[stem, group] += level * _resampled(separated, network.samplerate, rate)[:, :samples]
    return stems


def _resampled(audio: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """Resample (channels, samples) to slightly more than its length, so that a round trip loses nothing."""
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
    summary=f"A large network for the stems of a song, which needs the demucs extra. {TERMS_OF_USE}",
    needs="sources",
    for_songs=True,
    stem_names=TWO_STEMS,
    gives_phase=True,
    external=True,
    estimate=_estimate,
    transform=chosen_transform,
    options=TRANSFORM_OPTIONS,
    check_sources=check_song_sources,
    missing_dependency=_missing_dependency,
    download=_download,
    terms_of_use=TERMS_OF_USE,
)
