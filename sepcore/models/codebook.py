"""Learning a codebook by k-means (Peharz & Pernkopf, §2)."""

import warnings
from collections.abc import Sequence

import numpy as np

from sepcore.sources.source import Codebook, Domain, to_domain

_MAX_CLUSTERED_FRAMES = 50_000  # about as many as the paper's 490 utterances give
_SEEDING_FRAMES_A_CODEWORD = 10
_LLOYD_ITERATIONS = 25


def learn_codebook(magnitudes: Sequence[np.ndarray], domain: Domain, size: int, *, seed: int = 0) -> Codebook:
    """Quantise runs of consecutive magnitude frames, each (frames, bins), 16 ms apart."""
    frames = to_domain(np.concatenate(magnitudes), domain)
    # Rounded as the file stores them, so that saving a source changes no result.
    codewords = _centres(frames, size, seed).astype(np.float16).astype(np.float32)

    half_norms = 0.5 * (codewords**2).sum(axis=1)
    labels = []
    squared_error = np.zeros(frames.shape[1])
    for part in np.array_split(frames, -(-len(frames) // 4096)):
        labels.append((half_norms - part @ codewords.T).argmin(axis=1))
        squared_error += ((part - codewords[labels[-1]]) ** 2).sum(axis=0)
    chosen = np.concatenate(labels)

    transitions = np.zeros((size, size), np.float32)
    for run in np.split(chosen, np.cumsum([len(run) for run in magnitudes])[:-1]):
        np.add.at(transitions, (run[:-1], run[1:]), 1)
    counts = np.maximum(np.bincount(chosen, minlength=size), 1)
    # A perfectly steady tone leaves no error at all, and the likelihood divides by it.
    variances = np.maximum(squared_error / len(frames), 1e-8)
    priors = counts / counts.sum()
    return Codebook(domain, codewords, priors.astype(np.float32), variances.astype(np.float32), transitions)


def _centres(frames: np.ndarray, size: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans, kmeans_plusplus
    from sklearn.exceptions import ConvergenceWarning

    sample = frames[np.random.default_rng(seed).permutation(len(frames))[:_MAX_CLUSTERED_FRAMES]]
    seeding = sample[: _SEEDING_FRAMES_A_CODEWORD * size].astype(np.float64)
    start, _ = kmeans_plusplus(seeding, size, random_state=seed, n_local_trials=2)
    kmeans = KMeans(size, init=start, n_init=1, max_iter=_LLOYD_ITERATIONS, copy_x=False)
    with warnings.catch_warnings():
        # A steady sound has fewer distinct frames than codewords; repeated codewords do no harm.
        warnings.simplefilter("ignore", ConvergenceWarning)
        centres = kmeans.fit(sample).cluster_centers_
    return np.clip(centres, frames.min(), np.finfo(np.float16).max)
