import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import sepcore
from sepcore import SepcoreError, Settings, evaluate, load_example, pipeline, separate
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.paths import ASSETS, PRETRAINED
from sepcore.pipeline.stages import analysis_key
from sepcore.sources.examples import utterances

VOICES = ["allison", "nsh"]


@pytest.fixture(scope="module")
def example():
    return load_example("woman-man")[0]


@pytest.fixture
def short_blocks(monkeypatch):
    monkeypatch.setattr(pipeline.blocks, "_BLOCK_SECONDS", 6)


def long_voices(seconds):
    return np.stack([np.resize(np.concatenate(utterances(name)), seconds * 16000) for name in VOICES])


@pytest.mark.parametrize("shape", [(8000,), (1, 8000), (2, 8000)])
def test_results_follow_the_mixtures_shape(shape):
    mixture = np.random.default_rng(0).standard_normal(shape)
    before = mixture.copy()
    result = separate(mixture, 16000, VOICES, model="linear-vq", size=50)
    assert result.stems.shape == (2, *shape)
    assert result.powers.shape == result.masks.shape == (2, *shape[:-1], 35, 513)
    assert result.names == ("allison", "nsh")
    np.testing.assert_allclose(result.masks, result.powers / result.powers.sum(axis=0), atol=1e-5)
    np.testing.assert_array_equal(mixture, before)


def test_only_the_oracle_reads_the_references(example):
    def stems(model, references):
        return separate(example.mixture, 16000, VOICES, model=model, references=references).stems

    swapped = example.references[::-1]
    np.testing.assert_array_equal(stems("linear-vq", example.references), stems("linear-vq", swapped))
    np.testing.assert_allclose(stems("oracle", example.references), stems("oracle", swapped)[::-1], atol=1e-6)


def test_blocks_leave_no_seam(monkeypatch):
    references = long_voices(20)
    whole = separate(references.sum(axis=0), 16000, model="oracle", references=references, published=True)
    monkeypatch.setattr(pipeline.blocks, "_BLOCK_SECONDS", 6)
    shares = []
    blocks = separate(
        references.sum(axis=0),
        16000,
        model="oracle",
        references=references,
        published=True,
        progress=shares.append,
    )
    np.testing.assert_allclose(blocks.stems, whole.stems, atol=1e-6)
    assert len(shares) == 5
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert blocks.masks.shape == whole.masks.shape


def test_blocks_follow_a_level_that_changes(short_blocks):
    references = long_voices(24)
    references[:, 12 * 16000 :] /= 100
    stems = separate(references.sum(axis=0), 16000, VOICES, model="linear-vq").stems
    quiet = np.s_[:, 18 * 16000 :]
    assert all(scores.gain > 4 for scores in evaluate(references[quiet], stems[quiet]))


def test_memory_does_not_grow_with_length(short_blocks):
    request = pipeline.plan(Settings(model="linear-vq", size=50), VOICES)

    def peak(seconds):
        mixture = long_voices(seconds).sum(axis=0, keepdims=True)
        tracemalloc.start()
        assert (
            sum(block.shape[-1] for block in pipeline.prepare(request, mixture, 16000).blocks(mixture))
            == mixture.size
        )
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(62) < 1.2 * peak(14)


def test_a_filters_settings_do_not_repeat_the_model():
    def key(**settings):
        return analysis_key(MODELS["max-vq"], 16000, Settings(**settings))

    assert {key(filter=name, kappa=3, tau=1) for name in FILTERS} == {key()}
    assert len({key(), key(size=50), key(published=True), key(published=True, filter="anisotropic")}) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "at least two sources"),
        ({"sources": ["allison"], "model": "max-vq"}, "at least two sources"),
        ({"sources": ["allison", "nobody"]}, "'nobody' is neither"),
        ({"sources": ["nsh"] * 5, "model": "linear-vq"}, "at most 4"),
        ({"sources": VOICES, "model": "oracle"}, "needs at least two references"),
        ({"sources": VOICES, "model": "hpss"}, "takes no sources"),
        ({"sources": VOICES, "model": "magic"}, "Unknown model"),
        ({"sources": VOICES, "filter": "magic"}, "Unknown filter"),
        ({"sources": VOICES, "size": 77}, "sizes are 50, 100"),
        ({"sources": VOICES, "kappa": float("nan")}, "kappa must be"),
        ({"sources": VOICES, "kappa": 101}, "from 0 to 100"),
        ({"sources": VOICES, "published": True, "decoding": "hmm"}, "best pair"),
        ({"sources": VOICES, "references": np.ones((1, 9000))}, "2 stems but 1 references"),
        ({"estimates": np.ones((2, 90000))}, "lasts"),
    ],
)
def test_an_impossible_request_is_refused_with_the_cause(arguments, cause):
    with pytest.raises(SepcoreError, match=cause):
        separate(np.ones(9000), 16000, **arguments)


def test_the_public_api_loads_neither_gradio_nor_matplotlib():
    script = "import sys; from sepcore import *; print({'gradio', 'matplotlib', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
    assert all(callable(getattr(sepcore, name)) for name in {*sepcore.__all__} - {"plot", "reference"})


def test_bundled_files_stay_under_60_mb():
    assert sum(file.stat().st_size for folder in (PRETRAINED, ASSETS) for file in folder.rglob("*")) < 60e6
