"""The exercises' checks. Each tries a function on small cases; none holds a solution."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from sepcore.stft import Transform

Function = Callable[..., Any]


class Wrong(Exception):
    pass


def check(function: Function) -> bool:
    """Say whether an exercise's function is right, and if not, what is wrong. Its own errors come through."""
    name = function.__name__
    try:
        globals()[f"_{name}"](function)
    except NotImplementedError:
        print(f"○ {name} is not written yet.")
    except Wrong as fault:
        print(f"✗ {name}: {fault}")
    else:
        print(f"✓ {name} is right.")
        return True
    return False


def _expect(case: str, found: Any, expected: Any) -> None:
    if found is None:
        raise Wrong("it returned nothing. Is there a return?")
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape:
        raise Wrong(f"for {case}, the shape should be {expected.shape}, not {found.shape}.")
    if not np.allclose(found, expected, rtol=1e-3, atol=1e-4):
        values = f": expected {expected.ravel()}, got {found.ravel()}" if found.size <= 12 else ""
        raise Wrong(f"wrong for {case}{values}.")


def _one_bin(*powers: float) -> np.ndarray:
    return np.array(powers, float)[:, None, None]


def _binary_mask(f: Function) -> None:
    _expect("one bin with powers 3 and 1", f(_one_bin(3, 1)), _one_bin(1, 0))
    _expect("one bin with powers 1, 2 and 5", f(_one_bin(1, 2, 5)), _one_bin(0, 0, 1))
    _expect("two bins", f(np.array([[[9.0, 1]], [[4, 2]]])), [[[1, 0]], [[0, 1]]])
    _expect("a tie, whose sorted masks are compared", np.sort(f(_one_bin(2, 2)), axis=0), _one_bin(0, 1))


def _sdr(f: Function) -> None:
    source = np.array([1.0, -1, 0, 0])
    _expect("an error with a hundredth of the energy", f(source, np.array([1, -1, 0.1, -0.1])), 20)
    _expect("the same estimate, three times as loud", f(source, np.array([3, -3, 0.3, -0.3])), 20)


def _soft_mask(f: Function) -> None:
    _expect("powers 3 and 1", f(_one_bin(3, 1), 1), _one_bin(0.75, 0.25))
    _expect("powers 3, 1 and 0 with exponent 2", f(_one_bin(3, 1, 0), 2), _one_bin(0.9, 0.1, 0))
    _expect("two bins", f(np.array([[[3.0, 1]], [[1, 4]]]), 1), [[[0.75, 0.2]], [[0.25, 0.8]]])
    _expect("a silent bin", f(_one_bin(0, 0), 1), _one_bin(0.5, 0.5))


def _nearest(f: Function) -> None:
    codewords = np.array([[0.0, 3], [2, 2], [9, 9]])
    frames = np.array([[0.0, 0], [0, 4], [8, 7], [3, 3]])
    _expect("frames (0, 0), (0, 4), (8, 7) and (3, 3)", f(frames, codewords), [1, 0, 2, 1])


def _recentre(f: Function) -> None:
    frames, codewords = np.array([[0.0, 0], [2, 4], [7, 7]]), np.array([[1.0, 1], [5, 5], [9, 9]])
    found = f(frames, np.array([0, 0, 2]), codewords)
    _expect("labels 0, 0 and 2, which leave codeword 1 unused", found, [[1, 2], [5, 5], [7, 7]])
    _expect("the old codebook, which should stay as it was", codewords, [[1, 1], [5, 5], [9, 9]])


def _best_pair(f: Function) -> None:
    def book(codewords: list, variances: tuple = (1, 1), priors: tuple = (0.5, 0.5)) -> SimpleNamespace:
        arrays = {"codewords": codewords, "variances": variances, "priors": priors}
        return SimpleNamespace(**{name: np.array(values, float) for name, values in arrays.items()})

    frame, nothing = np.array([4.0, 4]), [[0, 0], [50, 50]]
    _expect("a pair that adds up exactly", f(frame, book([[1, 0], [3, 3]]), book([[9, 9], [3, 4]])), (0, 1))
    for first, second in (((100, 1), (1, 1)), ((1, 1), (100, 1))):
        found = f(frame, book([[4, 2], [0, 4]], first), book(nothing, second))
        _expect("a bin of large variance, whose error should count less", found, (1, 0))
    # The second codeword fits better by 1 in the cost; these priors are worth 1.4 and 0.4.
    for priors, expected in (((0.8, 0.2), 0), ((0.6, 0.4), 1)):
        close = book([[4, 2], [4, 4]], priors=priors)
        _expect(f"a first codebook with priors {priors}", f(frame, close, book(nothing)), (expected, 0))
        _expect(f"a second codebook with priors {priors}", f(frame, book(nothing), close), (0, expected))


def _magnitude_of_sum(f: Function) -> None:
    _expect("magnitudes 3 and 4 at angles 0, π/2 and π", f(3, 4, np.pi * np.array([0, 0.5, 1])), [7, 5, 1])


def _turn(f: Function) -> None:
    _expect("a quarter of a cycle a hop", f(100, 20, 8000), 1j)
    _expect("two and a half cycles a hop", f(1000, 40, 16000), -1)


def _phase_step(f: Function) -> None:
    _expect("τ = 0, where only β counts", f(3j, 1 + 0j, 1 + 0j, 1 + 0j, 0), 1j)
    _expect("β = 0, where only the neighbours count", f(0j, 1 + 0j, 1j, 1j, 1), (1 + 1j) / 2**0.5)
    _expect("β = 3 against a pull of 4i", f(3 + 0j, 1 + 0j, -1 + 0j, 1j, 2), 0.6 + 0.8j)


def _subtraction(f: Function) -> None:
    spectrum = np.array([[1, 2j], [1j, 2], [4, 0]])
    _expect(
        "powers 1, 1, 16 and 4, 4, 0 at strength 2",
        f(spectrum, 8000, strength=2),
        [[[0, 0], [0, 0], [14, 0]], [[2, 8]] * 3],
    )
    _expect(
        "the same at strength 0.5",
        f(spectrum, 8000, strength=0.5),
        [[[0.5, 2], [0.5, 2], [15.5, 0]], [[0.5, 2]] * 3],
    )


def _advantage(f: Function) -> None:
    _expect("differences of 1 and 3", f([11, 4], [10, 1]), (2, 1))
    _expect("differences that are all −1", f([0, 5, 9], [1, 6, 10]), (-1, 0))


def _misi(f: Function) -> None:
    transform = Transform(64, 16)
    truth = transform.forward(np.random.default_rng(0).standard_normal((2, 800)))
    mixture, powers = truth.sum(axis=0), abs(truth) ** 2
    start, later = (f(mixture.copy(), powers.copy(), transform, rounds=rounds) for rounds in (0, 20))
    _expect("0 rounds, which leave the Wiener estimate", start, powers / powers.sum(axis=0) * mixture)
    _expect("the sum of the sources, which should be the mixture", np.sum(later, axis=0), mixture)
    if not np.linalg.norm(later - truth) < 0.5 * np.linalg.norm(start - truth):
        raise Wrong("on true powers, 20 rounds should at least halve the error of the Wiener estimate.")
