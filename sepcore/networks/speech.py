"""The networks for speech: masks, overlap detection and speaker embeddings.

Each reads a power spectrogram (frames, bins ≤ BINS) of 64 ms Hann frames every 16 ms, at any level.
"""

from collections.abc import Sequence

import numpy as np

from sepcore.networks.sessions import load
from sepcore.paths import PRETRAINED

FOLDER = PRETRAINED / "neural"

VOICES = ("allison", "june", "ivr", "carlo", "nsh")
ROLES = ("none", *VOICES, "female", "male", "speech", "background")
"""What a network can be asked to put in each of its outputs. The weights depend on this order."""
SLOTS = 3  # outputs
BINS = 512  # up to 8 kHz
FRAMES_A_STEP = 4  # a step has one embedding

_DENOISING_EXPONENT = 1.3  # the masks of least squared error leave a haze of noise around the speech


def predict_masks(power: np.ndarray, roles: Sequence[str], *, sharpen: bool = True) -> np.ndarray:
    """Return a mask for each role, (roles, frames, bins). The masks add up to 1.

    `sharpen` applies to one voice over a background.
    """
    masks = _run(power, roles)[0]
    if sharpen and len(roles) == 2 and "background" in roles:
        masks = masks.clip(0) ** _DENOISING_EXPONENT  # rounding can leave a mask just below 0
        masks /= masks.sum(axis=0)
    return masks


def predict_after_samples(samples: Sequence[np.ndarray], power: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """Return two voices' masks. A sample of each is heard first, and sets their order.

    `hints` (frames, 2) marks where each is thought to speak alone.
    """
    sample_hints = np.repeat(np.eye(2), list(map(len, samples)), axis=0)
    heard = np.concatenate([*samples, power])
    masks = _run(heard, ("speech", "speech"), np.concatenate([sample_hints, hints]))[0]
    return masks[:, len(sample_hints) :]


def denoise(power: np.ndarray) -> np.ndarray:
    """Return the power of the speech, without the noise or music behind it."""
    return power * predict_masks(power, ("speech", "background"))[0] ** 2


def predict_two_strangers(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two voices' masks, in either order, and the probability in each frame that both speak."""
    masks, overlap = _run(power, ("speech", "speech"))
    return masks, overlap[0, : len(power)]


def predict_embeddings(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a speaker embedding and the probability of speech, for each step."""
    embeddings, speech = load(FOLDER / "embedding.onnx").run(None, {"power": _padded(power[::2], BINS)})
    return embeddings[0], speech[0]


def unit_length(embeddings: np.ndarray) -> np.ndarray:
    """Scale each embedding to a length of 1, so that their products are cosines."""
    return embeddings / (np.linalg.norm(embeddings, axis=-1, keepdims=True) + 1e-9)


def _run(power: np.ndarray, roles: Sequence[str], hints: np.ndarray | None = None) -> list[np.ndarray]:
    # The network learnt its voices in the order of ROLES, with any background in the last slot.
    order = np.argsort([ROLES.index(role) for role in roles], kind="stable")
    slots = np.where(np.array(roles) == "background", SLOTS - 1, np.argsort(order))
    inputs = {"power": _padded(power, BINS), "roles": np.zeros((1, SLOTS), np.int64)}
    inputs["roles"][0, slots] = [ROLES.index(role) for role in roles]
    frames, bins = power.shape
    name = "voices" if set(roles) <= set(VOICES) else "speech"
    if name == "speech":
        inputs["hints"] = _padded(np.zeros((frames, 2)) if hints is None else hints, 2)
    masks, *rest = load(FOLDER / f"{name}.onnx").run(None, inputs)
    return [masks[0, slots, :frames, :bins], *rest]


def _padded(values: np.ndarray, width: int) -> np.ndarray:
    """Return (1, an even number of frames, width), scaled to at most 1."""
    frames, given = values.shape
    padded = np.zeros((1, frames + frames % 2, width), np.float32)
    padded[0, :frames, :given] = values / (values.max() or 1)
    return padded
