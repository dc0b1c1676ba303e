"""The equations of the anisotropic Gaussian model (Magron & Virtanen 2018), 16 bins at a time.

    x  the mixture          a = √v  a source's magnitude
    z  its favoured phasor  u       the phasor by which a steady sinusoid advances in one hop
    prior mean m = λ·a·z      variance γ = g·v, with g = 1 − λ²      relation term c = ρ·v·z²
    m′, γ′ and c′ are the same for the posterior

Arrays are laid out as in `BinGroups`, and indexed by group k, frame t and source j. A complex number is a
pair of vectors. Every kernel works on the groups from `start` to `stop`, and no other thread touches those.
`sepcore.reference` has the same equations in plain NumPy.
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

_PIPELINE_DEPTH = 8  # the iterations that `fit_phases` runs at once


@inlined
def _index(array: ndarray, k: int, t: int, j: int) -> int:
    """Compute a flat index, with which the compiler spends no registers on the inner strides."""
    return ((k * array.shape[1] + t) * array.shape[2] + j) * LANES


@inlined
def _magnitude(a: ndarray, k: int, t: int, j: int) -> Vector:
    return load(a, (0, 0, 0, _index(a, k, t, j)))


@inlined
def _load_complex(array: ndarray, k: int, t: int, j: int) -> Complex:
    at = 2 * _index(array, k, t, j)
    return load(array, (0, 0, 0, 0, at)), load(array, (0, 0, 0, 0, at + LANES))


@inlined
def _store_complex(array: ndarray, k: int, t: int, j: int, w: Complex) -> None:
    at = 2 * _index(array, k, t, j)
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
    """Compute Re(v·w*)."""
    return v[0] * w[0] + v[1] * w[1]


@inlined
def _unit(w: Complex) -> Complex:
    """Compute w/|w|. A tiny offset gives 0 a direction, and keeps both parts clear of slow subnormals."""
    w = w[0] + 1e-12, w[1] + 1e-12
    gain = inverse_sqrt(w[0] * w[0] + (w[1] * w[1] + 1e-36))
    return w[0] * gain, w[1] * gain


@inlined
def _e_step(x: ndarray, a: ndarray, z: ndarray, k: int, t: int, lam: float, rho: float) -> tuple:
    """Compute the E-step's terms for the mixture: y = Γ⁻¹e, e = x − Σm, γ = Σγ, c = Σc, d = γ² − |c|²."""
    re = im = re_re = im_im = re_im = splat(0.0)
    for j in range(a.shape[2]):
        magnitude, phasor = _magnitude(a, k, t, j), _load_complex(z, k, t, j)
        p, q = magnitude * phasor[0], magnitude * phasor[1]
        re, im, re_re, im_im, re_im = re + p, im + q, re_re + p * p, im_im + q * q, re_im + p * q
    mixture = _load_complex(x, k, t, 0)
    e = mixture[0] - lam * re, mixture[1] - lam * im
    gamma = (1 - lam * lam) * (re_re + im_im)
    c = rho * (re_re - im_im), 2 * rho * re_im
    d = gamma * gamma - _dot(c, c)
    inverse, c_e = 1.0 / d, _times_conjugate(c, e)
    return ((gamma * e[0] - c_e[0]) * inverse, (gamma * e[1] - c_e[1]) * inverse), e, gamma, c, d


@inlined
def _posterior_mean(
    a: Vector, z: Complex, y: Complex, lam: float, rho: float, gain: float, m_weight: float
) -> Complex:
    """Compute the posterior mean m′ = m + γ·y + c·y*, times gain/a. As |z| = 1, z²·y* = 2·Re(y·z*)·z − y.

    `m_weight` multiplies m, and is 1 unless the step is over-relaxed.
    """
    z_factor = gain * lam * m_weight + gain * 2 * rho * a * _dot(y, z)
    y_factor = gain * (1 - lam * lam - rho) * a
    return z_factor * z[0] + y_factor * y[0], z_factor * z[1] + y_factor * y[1]


@inlined
def _second_moments(a: Vector, z: Complex, mixture_terms: tuple, lam: float, rho: float) -> tuple:
    """Compute n = m′/a and r = (c′ + m′²)/v, with angles from z, and the power step's p/v and q/a."""
    y, _, gamma, c, d = mixture_terms
    g = 1 - lam * lam
    n = _times_conjugate(_posterior_mean(a, z, y, lam, rho, 1.0, 1.0), z)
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
def _neighbours(z: ndarray, u: ndarray, k: int, t: int, j: int) -> Complex:
    """Compute the Markov chain prior's term in the phase step: z[t−1]·u[t] + z[t+1]·u[t+1]*."""
    before, u_before = _load_complex(z, k, max(t - 1, 0), j), _load_complex(u, k, t, j)
    after, u_after = _load_complex(z, k, min(t + 1, z.shape[1] - 1), j), _load_complex(u, k, t + 1, j)
    forward = _times(before, u_before)
    real = forward[0] + after[0] * u_after[0] + after[1] * u_after[1]
    return real, forward[1] + after[1] * u_after[0] - after[0] * u_after[1]


@kernel
def initialise_phases(x: ndarray, z: ndarray, start: int, stop: int) -> None:
    """Give every source the mixture's phase."""
    for k in range(start, stop):
        for t in range(z.shape[1]):
            phasor = _unit(_load_complex(x, k, t, 0))
            for j in range(z.shape[2]):
                _store_complex(z, k, t, j, phasor)


@kernel
def fit_phases(
    x: ndarray, a: ndarray, u: ndarray, z: ndarray,
    lam: float, rho: float, tau: float, iterations: int, margin: int, over_relaxation: float,
    start: int, stop: int,
) -> None:  # fmt: skip
    """Run EM with fixed powers: z ← unit(β), β = 2λ·m′/((g + ρ)·a) + τ·neighbours, swept forwards in time.

    `margin` frames at each end keep their phase. The m in m′ only holds z where it is, so leaving out the
    fraction `over_relaxation` of it takes longer steps.

    Frame t needs frame t − 1 of its own iteration and frame t + 1 of the one before, so iterations can be
    pipelined two frames apart. That gives the result of one sweep after another, yet stays in the L1 cache.
    """
    gain = 2 * lam / (1 - lam * lam + rho)
    end, m_weight = z.shape[1] - margin, 1 - over_relaxation
    ys = np.empty((1, 1, _PIPELINE_DEPTH, 2, LANES), np.float32)
    for k in range(start, stop):
        for done in range(0, iterations, _PIPELINE_DEPTH):
            depth = min(_PIPELINE_DEPTH, iterations - done)
            for front in range(margin, end + 2 * depth - 2):
                running = range(max(0, (front - end) // 2 + 1), min(depth, (front - margin) // 2 + 1))
                for i in running:
                    _store_complex(ys, 0, 0, i, _e_step(x, a, z, k, front - 2 * i, lam, rho)[0])
                for i in running:
                    t, y = front - 2 * i, _load_complex(ys, 0, 0, i)
                    for j in range(z.shape[2]):
                        magnitude, phasor = _magnitude(a, k, t, j), _load_complex(z, k, t, j)
                        m = _posterior_mean(magnitude, phasor, y, lam, rho, gain, m_weight)
                        chain = _neighbours(z, u, k, t, j)
                        _store_complex(z, k, t, j, _unit((m[0] + tau * chain[0], m[1] + tau * chain[1])))


@kernel
def smooth_phases(
    anchors: ndarray, u: ndarray, z: ndarray, kappa: float, tau: float, sweeps: int, start: int, stop: int
) -> None:
    """Start from the phases of `anchors`, and sweep z ← unit(κ·anchor + τ·neighbours) forwards in time."""
    for k in range(start, stop):
        for t in range(z.shape[1]):
            for j in range(z.shape[2]):
                _store_complex(z, k, t, j, _unit(_load_complex(anchors, k, t, j)))
        for _ in range(sweeps):
            for t in range(z.shape[1]):
                for j in range(z.shape[2]):
                    anchor, chain = _load_complex(anchors, k, t, j), _neighbours(z, u, k, t, j)
                    beta = kappa * anchor[0] + tau * chain[0], kappa * anchor[1] + tau * chain[1]
                    _store_complex(z, k, t, j, _unit(beta))


@kernel
def fit_phases_and_powers(
    x: ndarray, a: ndarray, u: ndarray, z: ndarray, given: ndarray, valid: ndarray, objective: ndarray,
    lam: float, rho: float, tau: float, iterations: int, margin: int,
    update_powers: bool, prior_weight: float, monotone: bool, start: int, stop: int,
) -> None:  # fmt: skip
    """Run EM with any of its options. Unless `update_powers`, the power step sets a to the `given` a₀.

    The update minimises ln v + p/v + q/√v + prior_weight·(ln v + v₀/v), where v₀ = a₀².

    The objective is Σ(−½·ln d − Re(e·y*)) + τ·Σ Re(z[t]·z[t−1]*·u[t]*), less that penalty on v. Its sum over
    the `valid` lanes after i iterations goes to objective[group, i], for as many i as that array holds.
    """
    g = 1 - lam * lam
    frames = z.shape[1]
    for k in range(start, stop):
        for i in range(objective.shape[1]):
            for t in range(frames):
                y, e, _, _, d = mixture_terms = _e_step(x, a, z, k, t, lam, rho)
                log_posterior = -0.5 * log(d) - _dot(e, y)
                for j in range(z.shape[2]):
                    magnitude, phasor = _magnitude(a, k, t, j), _load_complex(z, k, t, j)
                    after = _load_complex(z, k, min(t + 1, frames - 1), j)
                    predicted = _times(phasor, _load_complex(u, k, t + 1, j))
                    log_posterior += tau * _dot(after, predicted)
                    updated, v_ratio = _magnitude(given, k, t, j), splat(0.0)
                    if prior_weight > 0:
                        v_ratio = updated * updated / (magnitude * magnitude)
                        log_posterior -= prior_weight * (v_ratio - log(v_ratio) - 1.0)
                    if i == iterations:
                        continue
                    n, r, p, q = _second_moments(magnitude, phasor, mixture_terms, lam, rho)
                    if update_powers:
                        root = sqrt(q * q + 16 * (1 + prior_weight) * (p + prior_weight * v_ratio))
                        updated = 0.25 / (1 + prior_weight) * magnitude * (q + root)
                        updated = minimum(maximum(updated, 1e-7), 1e6)
                    store(a, (k, t, j, 0), updated)
                    if not margin <= t < frames - margin:
                        continue
                    ratio = magnitude / updated
                    beta = 2 * lam / (g + rho) * ratio * n[0], 2 * lam / (g + rho) * ratio * n[1]
                    if monotone:  # add 2α·z* + 2|α|·z, with α = ρ·(c′ + m′²)/((g² − ρ²)·v)
                        weight = 2 / (g * g - rho * rho) * ratio * ratio
                        bound = abs(rho) * sqrt(_dot(r, r))
                        beta = beta[0] + weight * (rho * r[0] + bound), beta[1] + weight * rho * r[1]
                    beta, chain = _times(beta, phasor), _neighbours(z, u, k, t, j)
                    beta = beta[0] + tau * chain[0], beta[1] + tau * chain[1]
                    # |β|² can pass float32's range where the powers are far too low.
                    shrink = 1.0 / maximum(
                        maximum(beta[0], 0.0 - beta[0]) + maximum(beta[1], 0.0 - beta[1]), 1.0
                    )
                    _store_complex(z, k, t, j, _unit((shrink * beta[0], shrink * beta[1])))
                objective[k, i] += reduce_sum(log_posterior * load(valid, (k, 0, 0)))


@kernel
def power_statistics(
    x: ndarray, a: ndarray, z: ndarray, p: ndarray, q: ndarray, lam: float, rho: float, start: int, stop: int
) -> None:
    """Write p/v and q/√v of the power step's cost, ln v + p/v + q/√v."""
    for k in range(start, stop):
        for t in range(z.shape[1]):
            mixture_terms = _e_step(x, a, z, k, t, lam, rho)
            for j in range(z.shape[2]):
                magnitude, phasor = _magnitude(a, k, t, j), _load_complex(z, k, t, j)
                _, _, p_j, q_j = _second_moments(magnitude, phasor, mixture_terms, lam, rho)
                store(p, (k, t, j, 0), p_j)
                store(q, (k, t, j, 0), q_j)


@kernel
def unwrap_phases(
    x: ndarray, a: ndarray, u: ndarray, z: ndarray,
    lam: float, rho: float, step: float, start: int, stop: int,
) -> None:  # fmt: skip
    """Unwrap in one causal pass: z[t] = unit(m′[t−1])·u[t] (Magron, Badeau & David 2017).

    Frame 0 keeps the mixture's phase. With a `step` below 1, each z moves only that part of the way.
    """
    for k in range(start, stop):
        for t in range(z.shape[1] - 1):
            y = _e_step(x, a, z, k, t, lam, rho)[0]
            for j in range(z.shape[2]):
                phasor = _load_complex(z, k, t, j)
                if t > 0:
                    phasor = _unit(_posterior_mean(_magnitude(a, k, t, j), phasor, y, lam, rho, 1.0, 1.0))
                new, old = _times(phasor, _load_complex(u, k, t + 1, j)), _load_complex(z, k, t + 1, j)
                if step < 1:
                    new = _unit((old[0] + step * (new[0] - old[0]), old[1] + step * (new[1] - old[1])))
                _store_complex(z, k, t + 1, j, new)


@kernel
def posterior_means(
    x: ndarray, a: ndarray, z: ndarray, levels: ndarray, out: ndarray,
    scale: float, lam: float, rho: float, start: int, stop: int,
) -> None:  # fmt: skip
    """Write m′, in the channel's own scale, to `out`: (sources, frames, bins, 2).

    A large κ magnifies rounding, so the residual x − Σm′ is shared out by the Wiener mask.
    """
    sources = z.shape[2]
    means = np.empty((1, 1, sources, 2, LANES), np.float32)
    for k in range(start, stop):
        for t in range(z.shape[1]):
            y, _, gamma, _, _ = _e_step(x, a, z, k, t, lam, rho)
            residual = _load_complex(x, k, t, 0)
            for j in range(sources):
                magnitude = _magnitude(a, k, t, j)
                m = _posterior_mean(magnitude, _load_complex(z, k, t, j), y, lam, rho, 1.0, 1.0)
                m = magnitude * m[0], magnitude * m[1]
                residual = residual[0] - m[0], residual[1] - m[1]
                _store_complex(means, 0, 0, j, m)
            level, per_power = load(levels, (k, t, 0)) * scale, (1 - lam * lam) / gamma
            for j in range(sources):
                magnitude, m = _magnitude(a, k, t, j), _load_complex(means, 0, 0, j)
                mask = magnitude * magnitude * per_power
                m = level * (m[0] + mask * residual[0]), level * (m[1] + mask * residual[1])
                _store_complex(means, 0, 0, j, m)
                for lane in range(min(LANES, out.shape[2] - k * LANES)):
                    out[j, t, k * LANES + lane, 0] = means[0, 0, j, 0, lane]
                    out[j, t, k * LANES + lane, 1] = means[0, 0, j, 1, lane]
