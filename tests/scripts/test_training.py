"""A few steps of every recipe on a tiny bank, from the shipped weights to a new ONNX file."""

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

torch = pytest.importorskip("torch")

from scripts.training import __main__ as training  # noqa: E402
from scripts.training import loop, playback  # noqa: E402
from scripts.training.bank import Bank, Sound, add_to_bank  # noqa: E402
from scripts.training.songs import bank as song_bank  # noqa: E402
from scripts.training.songs import recipe as song_recipe  # noqa: E402
from scripts.training.songs import singer  # noqa: E402
from scripts.training.songs.effects import CLIP  # noqa: E402
from scripts.training.speech import bank as speech_bank  # noqa: E402
from scripts.training.speech import conditions, embedding, masks, mixer, noises, phase, tasks  # noqa: E402
from scripts.training.speech.corpus import as_sound  # noqa: E402
from sepcore.networks import sessions  # noqa: E402
from sepcore.networks.speech import VOICES  # noqa: E402
from sepcore.sources.examples import utterances  # noqa: E402

pytestmark = pytest.mark.xdist_group("training")


@pytest.fixture(scope="module")
def banks(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("banks"), np.random.default_rng(0)
    speech, songs = folder / "speech/train", folder / "songs/train"
    for shelf, role in (("read_speech", "female"), ("read_speech", "male"), ("common_voice", "adult")):
        clips = [(role + voice, clip) for voice in VOICES[:4] for clip in utterances(voice)[:2]]
        add_to_bank(
            speech, shelf, [as_sound(name, role, clip)._replace(features=[0]) for name, clip in clips]
        )
    others = [as_sound(voice, voice, utterances(voice)[0]) for voice in VOICES]
    others += [as_sound(role, role, utterances("nsh")[1]) for role in ("singing", "whisper", "burst")]
    others += [
        as_sound(f"{role}{n}", role, random.standard_normal(32_000))
        for role in ("noise", "music")
        for n in range(2)
    ]
    add_to_bank(
        speech,
        "others",
        [*others, Sound("office", "room", 20 * 0.99 ** np.arange(500) * random.uniform(-1, 1, 500))],
    )
    shelves = {"band": ("drums", "bass", "other"), "album_backing": ("drums",), "singers": ("vocals",)}
    for shelf, roles in (
        shelves | dict.fromkeys(("rock", "instrumentals", "soundtracks"), ("backing", "other"))
    ).items():
        tracks = [np.resize(utterances(VOICES[n])[len(shelf) % 10], CLIP) for n in range(len(roles))]
        add_to_bank(songs, shelf, map(song_bank.as_sound, [shelf] * len(roles), roles, tracks))
    for train in (speech, songs):
        train.with_name("validation").symlink_to(train)
    return folder


@pytest.fixture
def small_steps(monkeypatch):
    sizes = {
        embedding: {"ROWS": 4, "TRIALS": 30},
        masks: {"CASTS": 50, "VALIDATION_MIXTURES": 2},
        masks.SpeechRecipe: {"lessons": [(own, (2, 128)) for own, _ in masks.SpeechRecipe.lessons[1:4]]},
        masks.VoicesRecipe: {"lessons": [(own, (2, 64)) for own, _ in masks.VoicesRecipe.lessons]},
        phase: {"POOL": 2, "VALIDATION_EXAMPLES": 2, "CASTS": 20, "SONG_SECONDS": 2},
        song_recipe: {"SHAPES": [(2, 24)], "VALIDATION_BATCHES": 1},
        loop: {"REPORTS": 1, "_tune_process": lambda: None},
    }
    for module, values in sizes.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
    # Each step takes one second by this clock.
    monkeypatch.setattr(loop, "process_time", iter(range(10**6)).__next__)


@pytest.mark.parametrize("name", training.RECIPES)
def test_a_run_adds_to_the_shipped_weights_and_to_its_checkpoint(name, banks, small_steps, tmp_path, capsys):
    checkpoint, exported = str(tmp_path / "run.pt"), tmp_path / "new.onnx"
    recipe = training.recipe_named(name)
    for seconds in (1.5, 3.5):
        options = ["--minutes", str(seconds / 60), "--rate", str(recipe.peak_rate)]
        training.main(["train", name, str(banks), checkpoint, *options])
    training.main(["export", name, checkpoint, "--out", str(exported)])
    assert [line.split("step ")[1][0] for line in capsys.readouterr().out.splitlines()] == list("0224")

    probe = dict(zip(recipe.inputs, map(np.asarray, recipe.example_inputs(32)), strict=True))
    before, after = (sessions.load(path) for path in (recipe.path, exported))
    change = np.std(after.run(None, probe)[0] - before.run(None, probe)[0]) / np.std(
        before.run(None, probe)[0]
    )
    assert 1e-4 < change < 0.3
    assert after.get_modelmeta().custom_metadata_map == before.get_modelmeta().custom_metadata_map


def test_the_rate_sets_how_far_a_step_moves_the_weights(banks, small_steps, tmp_path):
    moved = []
    for rate in (0, 1e-4, 1e-3):
        recipe = training.recipe_named("voices")
        loop.train(recipe, banks, tmp_path / f"{rate}.pt", 1.5 / 60, rate, recipe.path)
        moved.append(torch.nn.utils.parameters_to_vector(recipe.parameters()).detach())
    assert (moved[2] - moved[0]).norm() / (moved[1] - moved[0]).norm() == pytest.approx(10, rel=0.2)


def test_a_step_follows_the_mean_gradient_of_its_own_batches(banks, small_steps, tmp_path):
    recipe = training.recipe_named("voices")
    weight = recipe.network.norm.weight
    recipe.loss = lambda number: weight[number]
    loop.train(recipe, banks, tmp_path / "run.pt", 1.5 / 60, 1e-4, recipe.path, batches=4)
    assert weight.grad[:10].tolist() == [0] * 4 + [0.25] * 4 + [0] * 2


@pytest.mark.parametrize(
    ("name", "options", "rate", "batches"),
    [
        ("songs", [], 2e-4, 6),
        ("songs", ["--rate", "0.001"], 1e-3, 6),
        ("songs", ["--afresh"], 8e-4, 1),
        ("songs", ["--gpu"], 8e-4, 1),
        ("phase", [], phase.PhaseRecipe.peak_rate, 1),
    ],
)
def test_a_core_is_gentle_with_weights_from_a_gpu(name, options, rate, batches, monkeypatch):
    runs = []
    monkeypatch.setattr(loop, "train", lambda *given, **named: runs.append((given[4], named["batches"])))
    training.main(["train", name, "banks", "run.pt", "--minutes", "1", *options])
    assert runs == [(rate, batches)]


def test_a_loss_that_is_not_a_number_ends_the_run_before_it_is_saved(banks, small_steps, tmp_path):
    recipe = training.recipe_named("voices")
    recipe.loss = lambda number: recipe.network.norm.weight.sum() * torch.nan
    with pytest.raises(SystemExit, match="Step 1 gave a loss of nan"):
        loop.train(recipe, banks, tmp_path / "run.pt", 0.5 / 60, 1e-4, recipe.path)
    assert not (tmp_path / "run.pt").exists()


def test_a_recipe_that_draws_on_the_processor_refuses_a_gpu(banks, tmp_path):
    with pytest.raises(SystemExit, match="leave out --gpu"):
        training.main(["train", "phase", str(banks), str(tmp_path / "run.pt"), "--minutes", "1", "--gpu"])


@pytest.mark.parametrize("absent_share", [0, 1])
def test_a_voice_is_faint_or_missing_only_when_that_is_asked_for(banks, absent_share):
    torch.manual_seed(0)
    bank = Bank(banks / "speech/train")
    pairs = mixer.Mixer(bank, tasks.draw_casts(bank, {(tasks.FEMALE, tasks.MALE): 1}, 50, seed=0), 40, 128)
    first, second = pairs.augmented(absent_share=absent_share).energy[:, :2].T
    lead_db = 10 * torch.log10(first / second)
    for side in (lead_db, -lead_db):
        assert (side > 25).float().mean() == pytest.approx(0.4 * absent_share, abs=0.2 * absent_share)


def test_the_start_of_a_stream_is_a_few_frames_and_their_mirror_images(banks, monkeypatch):
    monkeypatch.setattr(mixer, "STREAM_START_SHARE", 1)
    torch.manual_seed(0)
    bank = Bank(banks / "speech/train")
    batch = mixer.Mixer(
        bank, tasks.draw_casts(bank, tasks.OVER_A_BACKGROUND, 50, seed=0), 20, 128
    ).augmented()
    for power in batch.power.numpy():
        heard = len(np.unique(power, axis=0))
        assert 10 <= heard < 80
        np.testing.assert_array_equal(power, np.pad(power[-heard:], ((128 - heard, 0), (0, 0)), "reflect"))
    assert 0 < (batch.energy[:, 0] == 0).sum() < 20


@pytest.mark.parametrize("share", [0, 1])
def test_a_brightened_noise_loses_its_lows(banks, monkeypatch, share):
    monkeypatch.setattr(mixer, "BRIGHT_NOISE_SHARE", share)
    torch.manual_seed(0)
    bank = Bank(banks / "speech/train")
    backgrounds = mixer.Mixer(bank, tasks.draw_casts(bank, tasks.OVER_A_BACKGROUND, 50, seed=0), 20, 128)
    spectra = backgrounds.augmented().overlap[:, 2].sum(dim=1)
    lows = spectra[:, backgrounds.hertz < 1000].sum(dim=1) / spectra.sum(dim=1)
    assert (lows.median() < 0.01) == bool(share)


def test_clatter_repeats_the_events_of_one_folder_and_only_for_training(tmp_path):
    for hertz in (200, 3000):
        (folder := tmp_path / f"more/events/{hertz}").mkdir(parents=True)
        beep = np.hanning(800) * np.sin(2 * np.pi * hertz * np.arange(800) / 16_000)
        soundfile.write(folder / "beep.ogg", beep / 2, 16_000)
    sounds = list(noises.clatter(tmp_path, "train"))
    assert len(sounds) == 2 * noises.CLATTERS
    for sound in sounds:
        peak = np.abs(np.fft.rfft(sound.audio)).argmax() / 8
        assert 0.4 < peak / int(sound.group.split("/")[-1]) < 2.5
        assert np.abs(sound.audio[16_000:]).max() > 1
    assert not list(noises.clatter(tmp_path, "validation"))


def test_a_harmony_stays_in_the_scale():
    tune = np.repeat([60.0, 62, 64, 65, 67], 100)
    third = singer._in_harmony(singer.Voice(tune, None, None), 2, np.random.default_rng(0)).pitch
    assert third.reshape(5, -1).mean(axis=1).round().tolist() == [64, 65, 67, 69, 71]


@pytest.mark.parametrize("loops", [True, False])
def test_playing_a_clip_faster_raises_its_pitch_and_never_reaches_its_neighbours(loops, tmp_path):
    tone, loud = np.sin(np.pi / 20 * np.arange(403)), np.full(50, 9)
    add_to_bank(tmp_path, "tones", [Sound("", "noise", audio) for audio in (loud, tone, loud)])
    bank, positions, speeds = Bank(tmp_path), np.array([7, -30.5]), np.array([1.1, 0.8])
    played = playback.play(bank, [bank.clips[1].place] * 2, positions, speeds, 900, loops=loops)
    places = positions[:, None] + speeds[:, None] * np.arange(900)
    sounds = loops | ((places >= 0) & (places < 400))
    np.testing.assert_allclose(played, np.sin(np.pi / 20 * (places + 1)) * sounds, atol=2e-3)


def test_a_room_is_a_plain_convolution():
    audio, response = torch.randn(2, 9000, generator=torch.Generator().manual_seed(0)).split(
        [808, 8192], dim=1
    )
    expected = [np.convolve(*pair) for pair in zip(audio, response, strict=True)]
    np.testing.assert_allclose(conditions.convolve(audio, response)[:, :-1], expected, atol=1e-3)


@pytest.mark.parametrize("codec", speech_bank.CODECS, ids=str)
def test_every_codec_changes_the_speech_and_keeps_its_length(codec, banks, monkeypatch):
    monkeypatch.setattr(speech_bank, "CODECS", [codec])
    monkeypatch.setattr(speech_bank, "CODED_SHARE", 1)
    bank = Bank(banks / "speech/train")
    coded, clean = next(speech_bank.coded(bank, np.random.default_rng(0))).audio, bank.audio(bank.clips[0])
    assert abs(len(coded) - len(clean)) < 3000
    assert 0.6 < correlate(coded, clean).max() / np.linalg.norm(coded) / np.linalg.norm(clean) < 0.9999
