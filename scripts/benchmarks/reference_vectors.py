"""The kernels and the naive equations against outputs of Magron's own program, on a small input."""

from pathlib import Path

import numpy as np

from scripts.benchmarks.common import table
from sepcore.filters import Filtered, FilterInput, apply_filter
from sepcore.filters.frequencies import peak_frequencies
from sepcore.reference import anisotropic, em_variants, sinusoids
from sepcore.settings import Settings
from sepcore.stft import Transform

FLOAT32_TOLERANCE, FLOAT64_TOLERANCE = 1e-3, 1e-9


def main(corpora: Path) -> None:
    with np.load(corpora / ".." / "maths" / "reference_vectors.npz") as file:
        # The file has bins before frames.
        given = {name: array.mT if array.ndim > 1 else array.item() for name, array in file.items()}
    x, v, n_fft = given.pop("X"), given.pop("v"), int(given.pop("n_fft"))
    transform = Transform(n_fft, int(given.pop("hop")))
    kappa, tau, kappa_aw, kappa_upd = (given.pop(name) for name in ("kappa", "tau", "kappa_aw", "kappa_upd"))
    channel = FilterInput(
        np.ascontiguousarray(x, np.complex64), np.ascontiguousarray(v, np.float32), transform
    )

    def ours(name: str, **settings: float) -> Filtered:
        return apply_filter(channel, Settings(filter=name, published=True, **settings))

    found = {
        name: (
            peak_frequencies(heights, threshold=0.01) / n_fft,
            sinusoids.frequencies(heights, 0.01) / n_fft,
        )
        for name, heights in (("nu", v), ("nu_aw", np.sqrt(v)))
    }
    found["S_aw"] = (
        ours("anisotropic-wiener", kappa=kappa_aw).spectra,
        anisotropic.anisotropic_wiener(
            x, v, sinusoids.phase_turns(v, transform, "magnitude"), kappa_aw, published=True
        ),
    )
    u = sinusoids.phase_turns(v, transform, "power")
    for spectra_name, phase_name, concentration, iterations, free in (
        (None, "mu0", kappa, 0, False),
        ("S_bag_1", "mu_bag_1", kappa, 1, False),
        ("S_bag_10", "mu_bag_10", kappa, 10, False),
        ("S_bag_upd_10", None, kappa_upd, 10, True),
    ):
        fast = ours("anisotropic", kappa=concentration, tau=tau, iterations=iterations, update_powers=free)
        step = em_variants.free_power_step if free else None
        slow = em_variants.run_em(x, v, u, concentration, tau, iterations, margin=1, power_step=step)
        found[spectra_name], found[phase_name] = (fast.spectra, slow[0]), (fast.details.phasors, slow[1])

    errors = {}
    for name, array in given.items():
        expected = np.exp(1j * array) if name.startswith("mu") else array
        errors[name] = [abs(each - expected).max() / abs(expected).max() for each in found[name]]
    table(
        ["Array", "Largest relative error, kernels", "Naive float64"],
        [[name, f"{fast:.1e}", f"{slow:.1e}"] for name, (fast, slow) in errors.items()],
    )
    if not np.all(np.array(list(errors.values())) < (FLOAT32_TOLERANCE, FLOAT64_TOLERANCE)):
        raise SystemExit("Some arrays differ from the reference.")
