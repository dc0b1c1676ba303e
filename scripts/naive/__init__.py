"""The papers' equations in plain float64 NumPy: what tests and benchmarks compare the kernels with."""
