"""The lab, through its routes: controls, stages, uploads, voices, inspection, sweeps and export."""

import io
import json
import random
import shlex
import zipfile
from urllib.parse import parse_qsl

import numpy as np
import pytest
import soundfile

import sepcore
from scripts.serving import Visitor
from sepcore import cli, stages
from sepcore.filters import FILTERS
from sepcore.models import MODELS, best_model
from sepcore.sources.examples import EXAMPLES
from sepcore.ui import replay
from sepcore.ui.server.packets import unpack
from sepcore.ui.state.contents import CONTENTS
from sepcore.ui.state.setups import RANGES
from tests.ui.helpers import RATE, lab_client, mean_scores, speech, two_talkers

STROKE = {"source": 1, "radius": [0.1, 0.2], "points": [[0.3, 0.2], [0.4, 0.2]]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with lab_client(tmp_path_factory.mktemp("lab")) as client:
        yield client


@pytest.fixture
def visitor(client):
    return Visitor(client)


def visible(answer):
    return {name for name, control in answer["form"].items() if control["visible"]}


def upload(visitor, audio, rate=RATE, **changes):
    return visitor.change(origin="upload", upload=visitor.upload(audio, rate), **changes)


def train(visitor, voice, name):
    clip = visitor.upload(speech(voice, 12), RATE)
    trained = visitor.job("train", name=name, clips=[clip["id"]])[-1]["result"]
    visitor.voices.append({key: trained[key] for key in ("id", "name", "kept")})
    return trained


def test_opens_on_the_papers_method_with_the_packages_scores(visitor):
    answer = visitor.change()
    made, rate = sepcore.load_example("woman-man")
    stems = sepcore.separate(made.mixture, rate, ["allison", "nsh"], model="linear-vq").stems
    shown = [row["values"]["sdr"] for row in answer["result"]["scores"]["rows"]]
    assert shown == pytest.approx([scores.sdr for scores in sepcore.evaluate(made.references, stems)])
    assert mean_scores(answer, "floor")["sdr"] + 5 < min(shown) < mean_scores(answer, "ceiling")["sdr"]
    assert [name for _, name in answer["form"]["method"]["choices"]] == ["max-vq", "linear-vq", "anisotropic"]
    assert not answer["result"]["ceiling"]
    assert answer["link"] == ""
    assert (
        visitor.change(level_db=99)["result"]["key"]
        == visitor.change()["result"]["key"]
        == answer["result"]["key"]
    )


def test_a_change_reruns_only_the_stages_after_it(visitor, monkeypatch):
    visitor.change(origin="mix", ratio_db=1, method="anisotropic", powers="linear-vq")
    calls = []
    for name in ("analyse", "render"):
        real = getattr(stages, name)
        monkeypatch.setattr(stages, name, lambda *a, n=name, real=real, **k: calls.append(n) or real(*a, **k))

    def stages_run(**changes):
        calls.clear()
        visitor.change(**changes)
        return set(calls)

    assert stages_run(kappa=3) == stages_run(filter="binary") == stages_run(strokes=[STROKE]) == {"render"}
    assert stages_run(show="error") == stages_run(kappa=4) == set()
    assert stages_run(size=50) == {"analyse", "render"}


def test_only_controls_with_an_effect_show(visitor):
    assert {"mask", "size"} <= visible(visitor.change()) and "kappa" not in visible(visitor.change())
    answer = visitor.change(method="anisotropic")
    assert {"kappa", "tau", "powers"} <= visible(answer) and not {"mask", "size"} & visible(answer)
    assert answer["result"]["ceiling"]
    assert "tau" not in visible(visitor.change(filter="anisotropic-wiener"))


def test_kappa_is_automatic_until_it_is_moved(visitor):
    def kappa(**changes):
        form = visitor.change(**changes)["form"]
        return form["kappa"]["value"], form["auto_phase"]["value"]

    lowered, automatic = kappa(method="anisotropic", power_error_db=10)
    assert lowered < 5 and automatic
    assert kappa(kappa=7) == (7, False)
    assert kappa(auto_phase=True) == (lowered, True)
    assert kappa(auto_phase=False) == (5, False)


def test_every_registered_model_and_filter_is_on_offer_and_runs(visitor):
    truth = two_talkers(1)
    stems = [visitor.upload(each, RATE, f"{number}.wav") for number, each in enumerate(truth)]
    upload(visitor, truth.sum(axis=0), references=stems, estimates=stems)
    ran = set()
    for content in ("stems", "woman-man"):
        for _, model in visitor.change(content=content)["form"]["model"]["choices"]:
            result = visitor.change(model=model)["result"]
            assert result["title"].startswith(MODELS[model].title)
            assert result["ceiling"] == (MODELS[model].needs == "references")
            ran.add(model)
    assert ran == set(MODELS)
    assert len({visitor.change(model="oracle", filter=name)["result"]["key"] for name in FILTERS}) == len(
        FILTERS
    )


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_plays_at_true_relative_levels(visitor, example):
    result = visitor.change(example=example)["result"]
    [mixture] = visitor.sounds(result, "mixture")
    for role in ("estimate", "truth"):
        assert np.abs(visitor.sounds(result, role).sum(axis=0) - mixture).max() < 1e-3
        assert np.abs(visitor.sounds(result, role)).max() < 1


def test_a_model_that_cannot_work_is_stood_in_for_and_comes_back(visitor):
    visitor.change(method="max-vq", size=50)
    assert visitor.change(example="guitar")["result"]["ceiling"]
    assert visitor.change(example="two-men")["result"]["title"].startswith("Max-VQ · K = 50")


def test_a_walk_over_the_controls_never_fails_and_its_link_restores_it(visitor, client):
    chance = random.Random(0)
    answer = visitor.change(origin="mix", size=50, iterations=5)
    for _ in range(20):
        name = chance.choice(
            sorted(visible(answer) - {"origin", "size", "snr_db", "mask", "decoding", "filter", "third"})
        )
        control = answer["form"][name]
        if "choices" in control:
            value = chance.choice(control["choices"])[1]
        else:
            value = (
                chance.randint(*map(int, RANGES[name][:2])) // 4 if name in RANGES else not control["value"]
            )
        answer = visitor.change(**{name: value})
        assert answer["notice"] is None
        other = Visitor(client)
        other.setup = dict(parse_qsl(answer["link"]))
        assert other.change()["result"]["key"] == answer["result"]["key"]


def test_an_upload_waits_to_be_told_what_is_in_it(visitor):
    answer = upload(visitor, two_talkers(2).sum(axis=0))
    assert answer["notice"]["kind"] == "prompt" and answer["result"]["names"] == []
    for name, content in CONTENTS.items():
        if content.sources:
            answer = visitor.change(content=name)
            best = best_model([sepcore.load_source(source) for source in content.sources])
            assert answer["result"]["title"].startswith(best.title)
            assert answer["form"]["content"]["info"] == content.expect
    assert "true source" in answer["result"]["noScores"]
    # With no voices of their own, a visitor still gets nobody else's.
    assert visitor.change(content="known")["result"]["names"] == ["Speech 1", "Speech 2"]
    assert visitor.change(upload=visitor.upload(speech("june", 1), RATE))["result"]["names"] == []
    assert visitor.setup["upload"]["id"] not in answer["link"]


def test_true_sources_are_matched_in_any_order_and_at_any_rate(visitor):
    truth = two_talkers(3)
    known = {"content": "known", "first": "allison", "second": "nsh"}
    upload(visitor, truth.sum(axis=0), **known)
    given = [visitor.upload(sepcore.audio.resample(each, RATE, 44_100), 44_100) for each in truth[::-1]]
    assert mean_scores(visitor.change(references=given))["sdr"] > 5
    assert "2 stems but 1 true" in visitor.change(references=given[:1])["result"]["noScores"]
    answer = visitor.change(references=[visitor.upload(speech("june", 6), RATE, "long.wav")] * 2)
    assert answer["result"] is None and "'long.wav' lasts 6.0 s" in answer["notice"]["text"]


@pytest.mark.parametrize(
    ("shape", "rate", "level"),
    [((1, 16_000), 16_000, 0), ((1, 1), 8000, 0.1), ((1, 2000), 192_000, 0.1), ((6, 9000), 44_100, 1e-7)],
)
def test_odd_audio_gives_a_finite_answer_everywhere(visitor, shape, rate, level):
    audio = level * np.random.default_rng(0).standard_normal(shape)
    references = [visitor.upload(audio * share, rate) for share in (0.25, 0.75)]
    upload(visitor, audio, rate, references=references, content="woman-man")
    for changes in ({"method": "linear-vq", "show": "mask"}, {"method": "anisotropic", "monotone": True}):
        answer = visitor.change(**changes)
        assert answer["notice"] is None
        json.dumps([answer, visitor.ask("inside").raise_for_status().json()], allow_nan=False)


def test_the_excerpt_moves_and_the_whole_file_adds_up(visitor):
    audio = np.stack([mixture := two_talkers(14).sum(axis=0), -mixture])
    answer = upload(visitor, audio, content="woman-man", size=50, start=99)
    assert (answer["result"]["start"], answer["result"]["seconds"]) == (4, 10)
    [heard] = visitor.sounds(answer["result"], "mixture")
    assert np.corrcoef(heard[:, 0], mixture[4 * RATE :])[0, 1] > 0.9999
    *reports, last = visitor.job("whole")
    assert reports[-1]["progress"] == 1
    assert [file["name"] for file in last["result"]["files"]] == ["take-1-female.wav", "take-2-male.wav"]
    stems = [soundfile.read(io.BytesIO(visitor.download(file)))[0].T for file in last["result"]["files"]]
    assert np.abs(sum(stems) - audio).max() < 1e-5


def test_trained_voices_are_scored_on_audio_kept_aside_and_can_be_loaded_again(visitor, client):
    first, second = train(visitor, "allison", "Ada"), train(visitor, "nsh", "Bo")
    assert "s of sound" in first["advice"][0] and first["seconds"] < 10
    answer = visitor.change(origin="mix", first=first["id"], second=second["id"])
    assert answer["result"]["names"] == ["Ada", "Bo"] and mean_scores(answer)["gain"] > 3
    assert first["id"] not in answer["link"]
    loaded = Visitor(client).send(visitor.download(first["downloads"][0]), "Ada.npz", "voice").json()
    assert (loaded["id"], loaded["name"]) == (first["id"], "Ada")


@pytest.mark.parametrize(
    ("audio", "cause"), [(np.zeros(10 * RATE), "silent"), (speech("june", 2), "too little")]
)
def test_training_says_what_is_wrong(visitor, audio, cause):
    assert cause in visitor.job("train", name="x", clips=[visitor.upload(audio, RATE)["id"]])[-1]["error"]


def test_painting_gives_that_region_alone_to_the_source(visitor):
    before = visitor.sounds(visitor.change()["result"], "estimate")
    stroke = {"source": 1, "radius": [0.1, 1], "points": [[0.5, 0.5]]}
    painted = visitor.change(strokes=[stroke])["result"]
    after, samples = visitor.sounds(painted, "estimate"), before.shape[1]
    middle, start = np.s_[int(0.46 * samples) : int(0.54 * samples)], np.s_[: int(0.35 * samples)]
    assert after[0, middle].std() < 0.01 * before[0, middle].std()
    assert np.abs(after[:, start] - before[:, start]).max() < 1e-3
    assert visitor.change(mask="binary")["setup"]["strokes"] == [stroke]
    assert visitor.change(example="two-men")["setup"]["strokes"] == []


@pytest.mark.parametrize(("method", "combine"), [("linear-vq", np.sum), ("max-vq", np.max)])
def test_a_frame_shows_its_codewords_and_how_they_combine(visitor, method, combine):
    visitor.change(method=method, size=50, decoding="best-pair")
    story = visitor.ask("inside", point=[0.41, 0.3]).json()
    chosen, *others = story["candidates"]
    assert story["point"] == pytest.approx({"x": 0.41, "y": 0.3}, abs=0.01)
    assert chosen["weight"] == 1 and others
    magnitudes = 10 ** (np.array(chosen["sources"]) / 20)
    assert 20 * np.log10(combine(magnitudes, axis=0)) == pytest.approx(chosen["combination"], abs=0.2)
    assert np.sum(story["masks"], axis=0) == pytest.approx(1, abs=0.01)


def test_the_complex_plane_adds_up_and_follows_kappa(visitor):
    planes = []
    for kappa in (1, 10):
        visitor.change(method="anisotropic", kappa=kappa)
        planes.append(plane := visitor.ask("inside").json()["plane"])
        for kind in ("wiener", "estimate", "truth"):
            total = np.sum([source[kind] for source in plane["sources"]], axis=0)
            assert total == pytest.approx(plane["mixture"], abs=1e-3)
    assert planes[1]["sources"][0]["across"] < 0.6 * planes[0]["sources"][0]["across"]


def test_a_codeword_sounds_like_its_spectrum(visitor):
    word, files = unpack(visitor.ask("codeword", source=1, index=7).content)
    sound = soundfile.read(io.BytesIO(files["sound"]))[0]
    heard = np.abs(sepcore.stft.model_transform(RATE).forward(sound)).mean(axis=0)
    assert np.corrcoef(heard, 10 ** (np.array(word["spectrum"]) / 20))[0, 1] > 0.95
    assert sorted(word["order"]) == list(range(500))


@pytest.mark.parametrize("kind", ["noise", "phase"])
def test_loading_a_point_of_a_sweep_gives_its_score(visitor, kind):
    visitor.change(size=50)
    reports = visitor.job(f"sweep/{kind}")
    [start] = [report for report in reports if "plan" in report]
    scores = [report["sdr"] for report in reports if "sdr" in report]
    assert len(scores) == len(start["plan"]["points"]) and np.ptp(scores) > 1
    visitor.setup = start["setup"] | start["plan"]["points"][-2]["changes"]
    assert mean_scores(visitor.change())["sdr"] == pytest.approx(scores[-2])


def _own_voices(visitor):
    ids = [train(visitor, voice, name)["id"] for voice, name in (("june", "-a'$b$ 絆"), ("nsh", "=1+1"))]
    visitor.change(origin="mix", first=ids[0], second=ids[1], decoding="posterior-mean")


def _other_tool(visitor):
    truth = two_talkers(2)
    estimates = [visitor.upload(each, RATE, "same.wav") for each in truth + 0.1 * truth[::-1]]
    upload(visitor, truth.sum(axis=0), content="stems", estimates=estimates, consistent=True)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda visitor: visitor.change(origin="mix", snr_db=20, published=True, size=100, mask="binary"),
        lambda visitor: visitor.change(method="anisotropic", kappa=3.3, monotone=True, power_error_db=2),
        lambda visitor: visitor.change(size=50, strokes=[STROKE]),
        _own_voices,
        _other_tool,
    ],
    ids=["published", "anisotropic", "painted", "own voices", "another tool"],
)
def test_the_exported_command_reproduces_the_stems(visitor, prepare, tmp_path, monkeypatch):
    prepare(visitor)
    zipfile.ZipFile(io.BytesIO(visitor.download(visitor.job("export")[-1]["result"]))).extractall(tmp_path)
    record = json.loads((tmp_path / "settings.json").read_text("utf-8"))
    assert record["version"] == 1 and record["command"] in (tmp_path / "README.txt").read_text("utf-8")
    assert len(list(tmp_path.glob("figures/*.png"))) == 2
    assert (tmp_path / "scores.json").exists() == bool(record["inputs"]["reference"])
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(record["command"])
    if program == "sepcore":
        assert cli.run(arguments) == 0
    else:
        assert arguments == ["-m", replay.__name__, "."]
        replay.replay(tmp_path)
    stems = sorted(tmp_path.glob("stems/*.wav"))
    assert len(stems) == 2
    for stem in stems:
        again = soundfile.read(tmp_path / "reproduced" / "mixture" / stem.name)[0]
        assert np.abs(again - soundfile.read(stem)[0]).max() < 1e-6
