import zipfile
from pathlib import Path

import numpy as np
import pytest

from sepcore import SepcoreError, load_source, read_source, save_source, separate
from sepcore.sources.bundled import SOURCES
from sepcore.sources.file import MAX_BYTES, VERSION

# Written by the first release. It must keep opening; never regenerate it.
VERSION_1 = Path(__file__).parents[1] / "data" / "source-v1.npz"


def rewritten(path, **changes):
    with np.load(VERSION_1) as arrays:
        np.savez(path, **{key: value for key, value in {**arrays, **changes}.items() if value is not None})
    return path


def test_a_version_1_file_opens_whole_and_separates():
    source = read_source(VERSION_1)
    assert (source.name, source.sizes, source.bundled) == ("hiss é", [3], False)
    with np.load(VERSION_1, allow_pickle=False) as arrays:
        assert source.seconds == pytest.approx(arrays["seconds"])
        np.testing.assert_array_equal(source.dictionary, arrays["dictionary"])
        for (domain, size), book in source.codebooks.items():
            for field in ("codewords", "priors", "variances", "transitions"):
                np.testing.assert_array_equal(getattr(book, field), arrays[f"{domain}_{size}_{field}"])
    hiss = np.random.default_rng(1).standard_normal(16000)
    stems = separate(hiss, 16000, [VERSION_1, "nsh"], model="linear-vq").stems
    assert stems[0].var() > 10 * stems[1].var()


def test_saving_changes_nothing(tmp_path):
    source = load_source("music")
    save_source(source, tmp_path / "copy.npz")
    copy = read_source(tmp_path / "copy.npz")
    assert not copy.bundled
    for key, book in source.codebooks.items():
        for field, value in vars(book).items():
            np.testing.assert_array_equal(getattr(copy.codebooks[key], field), value)


def test_nothing_is_overwritten_unasked_or_left_half_written(tmp_path, monkeypatch):
    path = tmp_path / "voice.npz"
    path.write_bytes(b"precious")
    with pytest.raises(SepcoreError, match="exists already"):
        save_source(read_source(VERSION_1), path)

    def interrupted(file, **_):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez_compressed", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save_source(read_source(VERSION_1), path, overwrite=True)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("voice.npz", b"precious")]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": VERSION + 1}, "newer sepcore"),
        ({"format": None}, "not a trained source"),
        ({"log_3_priors": None}, "damaged"),
        ({"sizes": np.array([], int)}, "damaged"),
        ({"linear_3_codewords": np.full((3, 513), np.nan)}, "damaged"),
        ({"linear_3_codewords": np.ones((3, 512))}, "damaged"),
        ({"linear_3_variances": np.zeros(513)}, "damaged"),
        ({"dictionary": np.array([print], object)}, "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(SepcoreError, match=cause):
        read_source(rewritten(tmp_path / "bad.npz", **changes))


@pytest.mark.parametrize("seed", range(40))
def test_random_damage_is_refused_or_harmless(tmp_path, seed):
    rng = np.random.default_rng(seed)
    data = bytearray(VERSION_1.read_bytes())
    if seed % 4 == 0:
        del data[rng.integers(len(data)) :]
    else:
        # The archive's directory is at the end.
        data[rng.integers(len(data) - 900 if seed % 2 else 0, len(data))] ^= int(rng.integers(1, 256))
    (tmp_path / "bad.npz").write_bytes(data)
    try:
        source = read_source(tmp_path / "bad.npz")
    except SepcoreError as error:
        assert "'bad.npz'" in str(error)
    else:
        np.testing.assert_array_equal(source.dictionary, read_source(VERSION_1).dictionary)


def test_a_small_file_that_unpacks_too_large_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "large.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("dictionary.npy", bytes(MAX_BYTES + 1))
    with pytest.raises(SepcoreError, match="limit is 64 MB"):
        read_source(tmp_path / "large.npz")


@pytest.mark.parametrize("name", [name for name in SOURCES if SOURCES[name].kind != "song"])
def test_bundled_sources_have_their_sizes(name):
    expected = [50, 100, 200, 300, 400, 500] if SOURCES[name].kind == "voice" else [50, 500]
    assert load_source(name).sizes == expected
