"""Learning a codebook by k-means (Peharz & Pernkopf 2012, §2)."""

from collections.abc import Iterable

import numpy as np

from sepcore._numerics.parallel import in_parallel
from sepcore._numerics.spool import open_spool, rows_of
from sepcore.sources.source import Codebook, Domain, to_domain

_MAX_CLUSTERED_FRAMES = 50_000  # about as many as the paper's 490 utterances give
_SEEDING_FRAMES_PER_CODEWORD = 10
_LLOYD_ITERATIONS = 25
_BATCH_FRAMES = 2048
_BLOCK_FRAMES = 192


def learn_codebook(magnitudes: Iterable[np.ndarray], domain: Domain, size: int, *, seed: int = 0) -> Codebook:
    """Learn `size` codewords from runs of consecutive magnitude frames, each (frames, bins), 16 ms apart.

    The runs are read several times, and only one is in memory at a time.
    """
    frames = sum(map(len, magnitudes))
    # Rounded as the file stores them, so that saving a source changes no result.
    codewords = _k_means(magnitudes, frames, domain, size, seed).astype(np.float16).astype(np.float32)

    squared_error, counts = np.zeros(codewords.shape[1]), np.zeros(size)
    transitions = np.zeros((size, size), np.float32)
    for run in magnitudes:
        labels = []
        for start in range(0, len(run), _BATCH_FRAMES):
            batch = to_domain(run[start : start + _BATCH_FRAMES], domain)
            labels.append(_nearest(batch, codewords))
            squared_error += ((batch - codewords[labels[-1]]) ** 2).sum(axis=0)
        chosen = np.concatenate(labels)
        np.add.at(transitions, (chosen[:-1], chosen[1:]), 1)
        counts += np.bincount(chosen, minlength=size)
    counts = np.maximum(counts, 1)
    # A perfectly steady tone leaves no error at all, and the likelihood divides by it.
    variances = np.maximum(squared_error / frames, 1e-8)
    priors = counts / counts.sum()
    return Codebook(domain, codewords, priors.astype(np.float32), variances.astype(np.float32), transitions)


def _nearest(frames: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Find the index of the centre that is nearest to each frame.

    A product's rounding depends on its shape, so the blocks are the same on any number of cores.
    """
    half_norms, labels = 0.5 * np.einsum("kf,kf->k", centres, centres), np.empty(len(frames), np.intp)

    def label(start: int, stop: int) -> None:
        for first in range(start, stop, _BLOCK_FRAMES):
            block = slice(first, first + _BLOCK_FRAMES)
            labels[block] = (half_norms - frames[block] @ centres.T).argmin(axis=1)

    in_parallel(label, len(frames), grain=_BLOCK_FRAMES)
    return labels


def _k_means(
    magnitudes: Iterable[np.ndarray], frames: int, domain: Domain, size: int, seed: int
) -> np.ndarray:
    """Cluster a random sample of the frames, from a k-means++ start."""
    from sklearn.cluster import kmeans_plusplus

    sample = np.random.default_rng(seed).permutation(frames)[:_MAX_CLUSTERED_FRAMES]
    first = sample[: _SEEDING_FRAMES_PER_CODEWORD * size]
    seeding = to_domain(np.concatenate([*rows_of(magnitudes, first)])[first.argsort().argsort()], domain)
    start, _ = kmeans_plusplus(seeding.astype(np.float64), size, random_state=seed, n_local_trials=2)
    with open_spool() as batches:
        pending = seeding[:0]
        for rows in rows_of(magnitudes, sample):
            pending = np.concatenate([pending, to_domain(rows, domain)])
            while len(pending) > _BATCH_FRAMES:
                batches.append(pending[:_BATCH_FRAMES])
                pending = pending[_BATCH_FRAMES:]
        batches.append(pending)
        return np.minimum(lloyd(batches, start.astype(np.float32)), np.finfo(np.float16).max)


def lloyd(batches: Iterable[np.ndarray], centres: np.ndarray) -> np.ndarray:
    """Run Lloyd's iteration: move each centre to the mean of the frames nearest it, until none moves.

    scikit-learn's `KMeans` would break two promises. It needs all the frames in memory, so memory would grow
    with the recording, and its sums depend on the number of threads, so a seed would not fix the codewords.
    """
    from scipy.sparse import csr_array

    for _ in range(_LLOYD_ITERATIONS):
        sums, counts = np.zeros(centres.shape), np.zeros((len(centres), 1))
        for batch in batches:
            labels, count = _nearest(batch, centres), len(batch)
            members = csr_array(
                (np.ones(count, np.float32), (labels, np.arange(count))), (len(centres), count)
            )
            sums += members @ batch
            counts[:, 0] += np.bincount(labels, minlength=len(centres))
        # A steady sound has fewer distinct frames than codewords; repeated codewords do no harm.
        moved = np.where(counts > 0, sums / np.maximum(counts, 1), centres).astype(np.float32)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres
