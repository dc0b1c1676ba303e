"""The equations of the anisotropic Gaussian model (Magron & Virtanen, ICASSP 2018), 16 bins at a time.

    x  mixture      a = √v  a source's amplitude      z  its favoured phasor      u  z's turn in one hop
    prior mean m = λ·a·z      variance γ = g·v, with g = 1 − λ²      relation c = ρ·v·z²

Arrays are laid out as in `Strips`; a complex number is a pair of vectors. Every kernel works on the
strips from `start` to `stop`, and no other thread touches those.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from sepcore._numerics.compiled import inlined, kernel
from sepcore._numerics.intrinsics import (
    inverse_sqrt,
    load,
    log,
    maximum,
    minimum,
    reduce_sum,
    splat,
    sqrt,
    store,
)
from sepcore._numerics.simd import LANES

Vector = Any
Complex = tuple[Vector, Vector]

_WAVE = 8  # iterations in flight in `fit_phases`


@inlined
def _place(array: ndarray, s: int, t: int, j: int) -> int:
    """A flat index. With it the compiler knows the inner strides, and spends no registers on them."""
    return ((s * array.shape[1] + t) * array.shape[2] + j) * LANES


@inlined
def _amplitude(a: ndarray, s: int, t: int, j: int) -> Vector:
    return load(a, (0, 0, 0, _place(a, s, t, j)))


@inlined
def _get(array: ndarray, s: int, t: int, j: int) -> Complex:
    at = 2 * _place(array, s, t, j)
    return load(array, (0, 0, 0, 0, at)), load(array, (0, 0, 0, 0, at + LANES))


@inlined
def _put(array: ndarray, s: int, t: int, j: int, w: Complex) -> None:
    at = 2 * _place(array, s, t, j)
    store(array, (0, 0, 0, 0, at), w[0])
    store(array, (0, 0, 0, 0, at + LANES), w[1])


@inlined
def _times(v: Complex, w: Complex) -> Complex:
    return v[0] * w[0] - v[1] * w[1], v[0] * w[1] + v[1] * w[0]


@inlined
def _times_conjugate(v: Complex, w: Complex) -> Complex:
    return v[0] * w[0] + v[1] * w[1], v[1] * w[0] - v[0] * w[1]


@inlined
def _dot(v: Complex, w: Complex) -> Vector:
    """Re(v·w*)."""
    return v[0] * w[0] + v[1] * w[1]


@inlined
def _unit(w: Complex) -> Complex:
    """w/|w|. The nudge gives 0 a direction, and stops either part from decaying into slow subnormals."""
    w = w[0] + 1e-12, w[1] + 1e-12
    gain = inverse_sqrt(w[0] * w[0] + (w[1] * w[1] + 1e-36))
    return w[0] * gain, w[1] * gain


@inlined
def _e_step(x: ndarray, a: ndarray, z: ndarray, s: int, t: int, lam: float, rho: float) -> tuple:
    """What the sources share in frame t: y = Γ⁻¹e, e = x − Σm, γ = Σγ, c = Σc and d = γ² − |c|²."""
    re = im = re_re = im_im = re_im = splat(0.0)
    for j in range(a.shape[2]):
        amplitude, phasor = _amplitude(a, s, t, j), _get(z, s, t, j)
        p, q = amplitude * phasor[0], amplitude * phasor[1]
        re, im, re_re, im_im, re_im = re + p, im + q, re_re + p * p, im_im + q * q, re_im + p * q
    mixture = _get(x, s, t, 0)
    e = mixture[0] - lam * re, mixture[1] - lam * im
    gamma = (1 - lam * lam) * (re_re + im_im)
    c = rho * (re_re - im_im), 2 * rho * re_im
    d = gamma * gamma - _dot(c, c)
    inverse, turned = 1.0 / d, _times_conjugate(c, e)
    return ((gamma * e[0] - turned[0]) * inverse, (gamma * e[1] - turned[1]) * inverse), e, gamma, c, d


@inlined
def _mean(a: Vector, z: Complex, y: Complex, lam: float, rho: float, gain: float, own: float) -> Complex:
    """The posterior mean m′ = m + γ·y + c·y*, times gain/a. As |z| = 1, z²·y* = 2·Re(y·z*)·z − y.

    `own` is the share of m that is counted.
    """
    of_z, of_y = gain * lam * own + gain * 2 * rho * a * _dot(y, z), gain * (1 - lam * lam - rho) * a
    return of_z * z[0] + of_y * y[0], of_z * z[1] + of_y * y[1]


@inlined
def _second_moments(a: Vector, z: Complex, shared: tuple, lam: float, rho: float) -> tuple:
    """With angles counted from z: n = m′/a, r = (c′ + m′²)/v, and the power step's p/v and q/a."""
    y, _, gamma, c, d = shared
    g = 1 - lam * lam
    n = _times_conjugate(_mean(a, z, y, lam, rho, 1.0, 1.0), z)
    c, weight = _times_conjugate(c, _times(z, z)), a * a / d
    variance = g - weight * ((g * g + rho * rho) * gamma - 2 * g * rho * c[0])
    square = _times(n, n)
    r = (
        square[0] + rho - weight * (2 * g * rho * gamma - (g * g + rho * rho) * c[0]),
        square[1] + weight * (g * g - rho * rho) * c[1],
    )
    p = (g * (variance + _dot(n, n)) - rho * r[0]) * (1 / (g * g - rho * rho))
    return n, r, maximum(p, 0.0), -2 * lam / (g + rho) * n[0]


@inlined
def _neighbours(z: ndarray, u: ndarray, s: int, t: int, j: int) -> Complex:
    """The Markov chain's pull on z: z[t−1]·u[t] + z[t+1]·u[t+1]*."""
    before, into = _get(z, s, max(t - 1, 0), j), _get(u, s, t, j)
    after, out = _get(z, s, min(t + 1, z.shape[1] - 1), j), _get(u, s, t + 1, j)
    pull = _times(before, into)
    return pull[0] + after[0] * out[0] + after[1] * out[1], pull[1] + after[1] * out[0] - after[0] * out[1]


@kernel
def start_phases(x: ndarray, z: ndarray, start: int, stop: int) -> None:
    """Give every source the mixture's phase."""
    for s in range(start, stop):
        for t in range(z.shape[1]):
            phasor = _unit(_get(x, s, t, 0))
            for j in range(z.shape[2]):
                _put(z, s, t, j, phasor)


@kernel
def fit_phases(
    x: ndarray, a: ndarray, u: ndarray, z: ndarray,
    lam: float, rho: float, tau: float, iterations: int, margin: int, inertia: float,
    start: int, stop: int,
) -> None:  # fmt: skip
    """EM with fixed powers: z ← unit(β), β = 2λ·m′/((g + ρ)·a) + τ·neighbours, swept upwards in time.

    `margin` frames at each end keep their phase. The m in m′ only holds z where it is, so an `inertia` below
    1, which counts less of it, takes longer steps.

    Frame t needs frame t − 1 of its own iteration and frame t + 1 of the one before, so iterations can
    follow each other two frames apart. Such a wave gives the result of one sweep after another, yet stays
    in the L1 cache and never waits for its last step.
    """
    gain = 2 * lam / (1 - lam * lam + rho)
    end = z.shape[1] - margin
    ys = np.empty((1, 1, _WAVE, 2, LANES), np.float32)
    for s in range(start, stop):
        for done in range(0, iterations, _WAVE):
            depth = min(_WAVE, iterations - done)
            for front in range(margin, end + 2 * depth - 2):
                wave = range(max(0, (front - end) // 2 + 1), min(depth, (front - margin) // 2 + 1))
                for i in wave:
                    _put(ys, 0, 0, i, _e_step(x, a, z, s, front - 2 * i, lam, rho)[0])
                for i in wave:
                    t, y = front - 2 * i, _get(ys, 0, 0, i)
                    for j in range(z.shape[2]):
                        m = _mean(_amplitude(a, s, t, j), _get(z, s, t, j), y, lam, rho, gain, inertia)
                        pull = _neighbours(z, u, s, t, j)
                        _put(z, s, t, j, _unit((m[0] + tau * pull[0], m[1] + tau * pull[1])))


@kernel
def steady_phases(
    anchors: ndarray, u: ndarray, z: ndarray, kappa: float, tau: float, sweeps: int, start: int, stop: int
) -> None:
    """From the phases of `anchors`, sweep z ← unit(κ·anchor + τ·neighbours) upwards in time."""
    for s in range(start, stop):
        for t in range(z.shape[1]):
            for j in range(z.shape[2]):
                _put(z, s, t, j, _unit(_get(anchors, s, t, j)))
        for _ in range(sweeps):
            for t in range(z.shape[1]):
                for j in range(z.shape[2]):
                    anchor, pull = _get(anchors, s, t, j), _neighbours(z, u, s, t, j)
                    beta = kappa * anchor[0] + tau * pull[0], kappa * anchor[1] + tau * pull[1]
                    _put(z, s, t, j, _unit(beta))


@kernel
def fit_all(
    x: ndarray, a: ndarray, u: ndarray, z: ndarray, given: ndarray, counted: ndarray, objective: ndarray,
    lam: float, rho: float, tau: float, iterations: int, margin: int,
    free_powers: bool, trust: float, monotone: bool, start: int, stop: int,
) -> None:  # fmt: skip
    """EM with every option. The power step takes the amplitudes `given`, unless it is free.

    A free step minimises ln v + p/v + q/√v + trust·(ln v + v₀/v), where v₀ is the given power.

    The objective C = Σ(−½·ln d − Re(e·y*)) + τ·Σ Re(z[t]·z[t−1]*·u[t]*), less that pull to v₀, is summed
    over the `counted` lanes into objective[strip, i] after i iterations, as far as there is room.
    """
    g = 1 - lam * lam
    frames = z.shape[1]
    for s in range(start, stop):
        for i in range(objective.shape[1]):
            for t in range(frames):
                shared = _e_step(x, a, z, s, t, lam, rho)
                score = -0.5 * log(shared[4]) - _dot(shared[1], shared[0])
                for j in range(z.shape[2]):
                    amplitude, phasor = _amplitude(a, s, t, j), _get(z, s, t, j)
                    after = _get(z, s, min(t + 1, frames - 1), j)
                    score = score + tau * _dot(after, _times(phasor, _get(u, s, t + 1, j)))
                    updated, anchor = _amplitude(given, s, t, j), splat(0.0)
                    if trust > 0:
                        anchor = updated * updated / (amplitude * amplitude)
                        score = score - trust * (anchor - log(anchor) - 1.0)
                    if i == iterations:
                        continue
                    n, r, p, q = _second_moments(amplitude, phasor, shared, lam, rho)
                    if free_powers:
                        root = sqrt(q * q + 16 * (1 + trust) * (p + trust * anchor))
                        updated = minimum(maximum(0.25 / (1 + trust) * amplitude * (q + root), 1e-7), 1e6)
                    store(a, (s, t, j, 0), updated)
                    if not margin <= t < frames - margin:
                        continue
                    ratio = amplitude / updated
                    beta = 2 * lam / (g + rho) * ratio * n[0], 2 * lam / (g + rho) * ratio * n[1]
                    if monotone:  # add 2α·z* + 2|α|·z, with α = ρ·(c′ + m′²)/((g² − ρ²)·v)
                        weight = 2 / (g * g - rho * rho) * ratio * ratio
                        size = abs(rho) * sqrt(_dot(r, r))
                        beta = beta[0] + weight * (rho * r[0] + size), beta[1] + weight * rho * r[1]
                    beta, pull = _times(beta, phasor), _neighbours(z, u, s, t, j)
                    beta = beta[0] + tau * pull[0], beta[1] + tau * pull[1]
                    # |β|² can pass float32's range where the powers are far too low.
                    shrink = 1.0 / maximum(
                        maximum(beta[0], 0.0 - beta[0]) + maximum(beta[1], 0.0 - beta[1]), 1.0
                    )
                    _put(z, s, t, j, _unit((shrink * beta[0], shrink * beta[1])))
                objective[s, i] += reduce_sum(score * load(counted, (s, 0, 0)))


@kernel
def power_statistics(
    x: ndarray, a: ndarray, z: ndarray, p: ndarray, q: ndarray, lam: float, rho: float, start: int, stop: int
) -> None:
    """Write p/v and q/√v of the power step's cost, ln v + p/v + q/√v."""
    for s in range(start, stop):
        for t in range(z.shape[1]):
            shared = _e_step(x, a, z, s, t, lam, rho)
            for j in range(z.shape[2]):
                found = _second_moments(_amplitude(a, s, t, j), _get(z, s, t, j), shared, lam, rho)
                store(p, (s, t, j, 0), found[2])
                store(q, (s, t, j, 0), found[3])


@kernel
def unwrap_phases(
    x: ndarray, a: ndarray, u: ndarray, z: ndarray,
    lam: float, rho: float, share: float, start: int, stop: int,
) -> None:  # fmt: skip
    """One causal pass: z[t] = unit(m′[t−1])·u[t] (Magron, Badeau & David 2017). Frame 0 has x's phase.

    With a `share` below 1, each z moves only that part of the way.
    """
    for s in range(start, stop):
        for t in range(z.shape[1] - 1):
            y = _e_step(x, a, z, s, t, lam, rho)[0]
            for j in range(z.shape[2]):
                phasor = _get(z, s, t, j)
                if t > 0:
                    phasor = _unit(_mean(_amplitude(a, s, t, j), phasor, y, lam, rho, 1.0, 1.0))
                new, old = _times(phasor, _get(u, s, t + 1, j)), _get(z, s, t + 1, j)
                if share < 1:
                    new = _unit((old[0] + share * (new[0] - old[0]), old[1] + share * (new[1] - old[1])))
                _put(z, s, t + 1, j, new)


@kernel
def posterior_means(
    x: ndarray, a: ndarray, z: ndarray, levels: ndarray, out: ndarray,
    scale: float, lam: float, rho: float, start: int, stop: int,
) -> None:  # fmt: skip
    """Write m′, in the channel's own scale, to `out`: (sources, frames, bins, 2).

    A large κ magnifies rounding, so what the sum lacks of x is shared out by power.
    """
    sources = z.shape[2]
    means = np.empty((1, 1, sources, 2, LANES), np.float32)
    for s in range(start, stop):
        for t in range(z.shape[1]):
            y, _, gamma, _, _ = _e_step(x, a, z, s, t, lam, rho)
            lack = _get(x, s, t, 0)
            for j in range(sources):
                amplitude = _amplitude(a, s, t, j)
                m = _mean(amplitude, _get(z, s, t, j), y, lam, rho, 1.0, 1.0)
                m = amplitude * m[0], amplitude * m[1]
                lack = lack[0] - m[0], lack[1] - m[1]
                _put(means, 0, 0, j, m)
            level, per_power = load(levels, (s, t, 0)) * scale, (1 - lam * lam) / gamma
            for j in range(sources):
                amplitude, m = _amplitude(a, s, t, j), _get(means, 0, 0, j)
                share = amplitude * amplitude * per_power
                _put(means, 0, 0, j, (level * (m[0] + share * lack[0]), level * (m[1] + share * lack[1])))
                for lane in range(min(LANES, out.shape[2] - s * LANES)):
                    out[j, t, s * LANES + lane, 0] = means[0, 0, j, 0, lane]
                    out[j, t, s * LANES + lane, 1] = means[0, 0, j, 1, lane]
