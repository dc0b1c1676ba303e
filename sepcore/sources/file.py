"""Saving and reading a trained source: one versioned .npz file without pickles. See docs/formats.md."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError

import numpy as np

from sepcore.audio import atomic_write
from sepcore.audio.names import check_path
from sepcore.errors import SepcoreError, check_type
from sepcore.options.vq import MAX_CODEBOOK_SIZE
from sepcore.sources.source import DOMAINS, Codebook, Domain, Source
from sepcore.stft import MODEL_BINS

FORMAT = "sepcore-source"
VERSION = 1
MAX_ATOMS = 1000
MAX_BYTES = 64_000_000  # packed and unpacked
_PARSING_ERRORS = (
    KeyError,
    ValueError,
    TypeError,
    EOFError,
    MemoryError,
    RuntimeError,
    OSError,
    OverflowError,
)


def save_source(source: Source, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a trained source to a file, whole or not at all. An existing file needs `overwrite`.

    Examples:
        >>> sepcore.save_source(sepcore.load_source("june"), "mine.npz")
        >>> sepcore.read_source("mine.npz").sizes[0]
        50
    """
    check_type("source", source, Source)
    check_type("overwrite", overwrite, bool | np.bool_, "True or False")
    path = check_path(path)
    check_writable(path, overwrite=overwrite)
    arrays = {
        "format": np.array(FORMAT),
        "version": np.array(VERSION),
        "name": np.array(source.name),
        "seconds": np.array(source.seconds),
        "sizes": np.array(source.sizes),
        "dictionary": source.dictionary,
    }
    for (domain, size), codebook in source.codebooks.items():
        arrays[f"{domain}_{size}_codewords"] = codebook.codewords.astype(np.float16)
        for field in ("priors", "variances", "transitions"):
            arrays[f"{domain}_{size}_{field}"] = getattr(codebook, field)
    if sum(array.nbytes for array in arrays.values()) > 0.99 * MAX_BYTES:
        raise SepcoreError(f"The source would pass the limit of {MAX_BYTES // 10**6} MB; train fewer sizes.")
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse a folder, and an existing file unless `overwrite` is set."""
    if path.is_dir():
        raise SepcoreError(f"{str(path)!r} is a folder; name the file to write.")
    if path.exists() and not overwrite:
        raise SepcoreError(f"{str(path)!r} exists already. Choose another name, or ask to overwrite it.")


def read_source(path: str | os.PathLike[str]) -> Source:
    """Read a trained source from a file that `save_source` or `sepcore train` wrote."""
    path = check_path(path)
    label = repr(path.name)
    if not path.is_file():
        raise SepcoreError(f"There is no trained source file {label}.")
    too_large = f"{label} is too large for a trained source: the limit is {MAX_BYTES // 10**6} MB."
    if path.stat().st_size > MAX_BYTES:
        raise SepcoreError(too_large)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise SepcoreError(too_large)
        with np.load(path, allow_pickle=False) as arrays:
            if "format" not in arrays or str(arrays["format"]) != FORMAT:
                raise SepcoreError(f"{label} is not a trained source; `sepcore train` makes one.")
            if (version := int(arrays["version"])) > VERSION:
                raise SepcoreError(
                    f"{label} comes from a newer sepcore (format {version}; this one reads up to {VERSION}). "
                    "Upgrade sepcore to open it."
                )
            return _from_arrays(arrays)
    except SepcoreError:
        raise
    except PermissionError as error:
        raise SepcoreError(f"{label} cannot be read: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, TokenError, *_PARSING_ERRORS) as error:
        raise SepcoreError(f"{label} is damaged, or is not a trained source.") from error


def _from_arrays(arrays: Mapping[str, np.ndarray]) -> Source:
    """Build a source from a file's arrays, and raise ValueError if one has a wrong shape or range."""

    def checked(key: str, shape: tuple[int, ...], low: float, high: float) -> np.ndarray:
        array = np.asarray(arrays[key], np.float32)
        if array.shape != shape or not (low <= array.min() and array.max() <= high):
            raise ValueError(f"{key} has the wrong shape or range")
        return array

    def codebook(domain: Domain, size: int) -> Codebook:
        prefix = f"{domain}_{size}"
        low, high = (0, 1e5) if domain == "linear" else (-12, 12)
        return Codebook(
            domain,
            checked(f"{prefix}_codewords", (size, MODEL_BINS), low, high),
            checked(f"{prefix}_priors", (size,), 1e-12, 1),
            checked(f"{prefix}_variances", (MODEL_BINS,), 1e-9, 1e10),
            checked(f"{prefix}_transitions", (size, size), 0, 1e9),
        )

    sizes = {int(size) for size in checked("sizes", (len(arrays["sizes"]),), 2, MAX_CODEBOOK_SIZE)}
    atoms = min(len(arrays["dictionary"]), MAX_ATOMS)
    return Source(
        name=str(arrays["name"])[:200],
        codebooks={(domain, size): codebook(domain, size) for size in sizes for domain in DOMAINS},
        dictionary=checked("dictionary", (atoms, MODEL_BINS), 0, 1e12),
        seconds=float(checked("seconds", (), 0, 1e9)),
    )
