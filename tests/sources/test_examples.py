import numpy as np
import pytest

from sepcore.errors import SepcoreError
from sepcore.paths import ASSETS
from sepcore.sources.bundled import SOURCES
from sepcore.sources.examples import EXAMPLES, LISTENING_DB, VOICE_CREDITS, load_example, utterances
from sepcore.sources.mixing import mix

LONG, SHORT = 5 + 3 * np.random.default_rng(0).standard_normal(4000), np.sin(np.arange(3000)) / 50


def level_db(signal):
    return 20 * np.log10(signal.std())


def test_the_papers_protocol():
    before = LONG.copy()
    mixed = mix([LONG, SHORT])
    assert (mixed.references.shape, mixed.mixture.dtype, mixed.noise) == ((2, 1, 4000), np.float32, None)
    for part in (mixed.references[0, 0], mixed.references[1, 0, :3000]):
        assert (part.mean(), part.std()) == pytest.approx((0, 1), abs=1e-6)
    assert not mixed.references[1, 0, 3000:].any()
    np.testing.assert_array_equal(LONG, before)


def test_ratio_level_and_noise():
    mixed = mix([LONG, LONG[::-1]], ratio_db=9, snr_db=10, level_db=-40)
    clean = mixed.references.sum(axis=0)
    assert list(map(level_db, mixed.references)) == pytest.approx([-35.5, -44.5], abs=1e-4)
    assert level_db(clean) - level_db(mixed.noise) == pytest.approx(10, abs=1e-4)
    np.testing.assert_array_equal(mixed.mixture, clean + mixed.noise)


def test_noise_is_seeded():
    first, same, other = (mix([LONG], snr_db=0, seed=seed).noise for seed in (1, 1, 2))
    assert (first == same).all() and (first != other).any()


@pytest.mark.parametrize(
    ("signals", "options", "cause"),
    [
        ([], {}, "nothing"),
        ([LONG, np.full(9, 0.1)], {}, "Signal 2 is silent"),
        ([LONG[None]], {}, "shape"),
        ([LONG * np.nan], {}, "NaN"),
        ([LONG], {"snr_db": np.nan}, "signal-to-noise"),
    ],
)
def test_what_cannot_be_mixed_is_refused(signals, options, cause):
    with pytest.raises(SepcoreError, match=cause):
        mix(signals, **options)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_adds_up_and_plays_without_clipping(name):
    example, (mixed, _) = EXAMPLES[name], load_example(name)
    assert len(mixed.references) == len(example.stem_names)
    assert set(example.sources) <= set(SOURCES)
    np.testing.assert_array_equal(mixed.references.sum(axis=0), mixed.mixture)
    assert np.abs(mixed.mixture).max() < 1
    for part in mixed.references if example.balanced else [mixed.mixture]:
        assert level_db(part) == pytest.approx(LISTENING_DB, abs=0.3)


def test_the_opening_example_and_the_assembled_one():
    assert next(iter(EXAMPLES.values())).sources == ("allison", "nsh")
    assert load_example("woman-man")[0].mixture.shape == (1, 56_000)
    assert load_example("four-stems")[0].references.shape == (4, 1, 441_000)
    assert "assembled" in EXAMPLES["four-stems"].title


@pytest.mark.parametrize("voice", VOICE_CREDITS)
def test_each_voice_has_ten_utterances(voice):
    clips = utterances(voice)
    assert len({clip.tobytes() for clip in clips}) == 10
    assert all(clip.ndim == 1 and 3 <= len(clip) / 16_000 <= 4 for clip in clips)


@pytest.mark.parametrize("load", [load_example, utterances])
def test_only_bundled_names_load(load):
    with pytest.raises(SepcoreError, match="choose from"):
        load("../guitar")


def test_every_asset_has_its_credit():
    credits = (ASSETS / "CREDITS.md").read_text("utf-8")
    files = [path for path in ASSETS.rglob("*") if path.suffix in (".flac", ".txt")]
    assert len(files) > 50
    assert [path for path in files if path.relative_to(ASSETS).as_posix() not in credits] == []


def test_the_conversation_is_mostly_turns_with_some_overlap():
    talk, rate = load_example("conversation")
    speaking = (talk.references[:, 0] != 0).sum(axis=0)
    assert 30 < len(speaking) / rate < 40
    assert 0.05 < (speaking > 1).mean() < 0.15
    assert "assembled" in EXAMPLES["conversation"].title
