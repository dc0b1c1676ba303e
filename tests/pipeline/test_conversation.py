import itertools
import json

import numpy as np
import pytest

from sepcore import SepcoreError, cli, evaluate, load_example, read_turns, separate, train, write_audio
from sepcore.audio import resample
from sepcore.diarisation.hmm import forward_backward
from sepcore.diarisation.segmentation import STAND_IN_NOTE
from sepcore.diarisation.turns import activity
from sepcore.models.neural import exemplars, sexes
from sepcore.sources.examples import utterances
from sepcore.stft import model_transform, power

RATE = 16_000


def staged(*voices, turns=8, overlap=0.4):
    """References (voices, samples) of people who take turns, and each turn's (start, end, voice)."""
    references, spans, start = np.zeros((len(voices), 6 * RATE * turns), np.float32), [], 0
    for number in range(turns):
        who = number % len(voices)
        clip = utterances(voices[who])[number // len(voices)]
        references[who, start : start + len(clip)] = 0.05 * clip / clip.std()
        spans.append((start / RATE, (start + len(clip)) / RATE, voices[who]))
        start += len(clip) - round(overlap * RATE)
    return references[:, : start + RATE], spans


def doubts(found):
    return [note for note in found.notes if note != STAND_IN_NOTE]


def sdrs(references, stems):
    return np.array([each.sdr for each in evaluate(references, stems)])


@pytest.fixture(scope="module")
def women():
    return staged("allison", "june", turns=10)


@pytest.fixture(scope="module")
def result(women):
    return separate(women[0].sum(axis=0), RATE, people="auto")


def test_two_women_are_counted_and_keep_their_stems_across_blocks(women, result):
    assert result.stems.shape[1] > 30 * RATE
    assert result.names == result.people == ("person1", "person2")
    assert sdrs(women[0], result.stems).min() > 10
    np.testing.assert_allclose(result.stems.sum(axis=0), women[0].sum(axis=0), atol=1e-6)


def test_the_turns_are_the_true_ones(women, result):
    for number, (start, end, _) in enumerate(women[1]):
        shares = activity(result.turns, result.people, np.arange(start + 0.5, end - 0.5, 0.01)).mean(axis=0)
        assert shares[number % 2] > 0.85 and shares[1 - number % 2] < 0.3


def test_speech_twice_is_the_same_request(women, result):
    np.testing.assert_allclose(
        separate(women[0].sum(axis=0), RATE, ["speech"] * 2).stems, result.stems, atol=1e-6
    )


def test_three_people_are_numbered_as_they_first_speak():
    references, _ = staged("nsh", "allison", "carlo", turns=6)
    assert sdrs(references, separate(references.sum(axis=0), RATE, people=3).stems).min() > 7


@pytest.mark.parametrize(
    "sources", [("speech", "noise", "speech"), ("speech", "speech", "noise")], ids="+".join
)
def test_a_background_gets_the_stem_where_it_was_named(sources):
    talk, _ = staged("allison", "nsh", turns=4)
    noise = 0.5 * np.resize(load_example("speech-noise")[0].references[1, 0], talk.shape[1])
    references = np.insert(talk, sources.index("noise"), noise, axis=0)
    found = separate(references.sum(axis=0), RATE, sources)
    assert found.names == sources
    assert sdrs(references, found.stems).min() > 4


def test_quiet_stereo_at_another_rate_gives_the_same_turns():
    references, _ = staged("carlo", "nsh", turns=4)
    stereo = 1e-3 * np.outer([1, -0.5], resample(references.sum(axis=0)[None], RATE, 44_100))
    times = np.arange(0, 12, 0.05)
    first, second = (
        np.array(
            [
                any(turn.start <= time < turn.end and turn.person == "person1" for turn in each.turns)
                for time in times
            ]
        )
        for each in (separate(references.sum(axis=0), RATE, people=2), separate(stereo, 44_100, people=2))
    )
    assert 0.3 < first.mean() < 0.7
    assert (first == second).mean() > 0.95


@pytest.mark.parametrize("sources", [("female", "male"), ("male", "female")], ids="+".join)
def test_a_woman_and_a_man_are_followed_by_their_turns_in_the_order_named(sources):
    references, _ = staged("nsh", "june", turns=6)
    found = separate(references.sum(axis=0), RATE, sources)
    assert found.people == found.names == sources
    assert found.turns[0].person == "male"
    assert sdrs(references, found.stems[:: 1 if sources[0] == "male" else -1]).min() > 12


def test_two_voices_of_unclear_sex_still_go_by_their_turns_with_a_note(monkeypatch):
    monkeypatch.setattr(sexes, "_CLEAR_CONTRAST", 2)
    references, _ = staged("june", "nsh", turns=6)
    found = separate(references.sum(axis=0), RATE, ["female", "male"])
    assert "may be swapped" in found.notes[0]
    np.testing.assert_allclose(found.stems, separate(references.sum(axis=0), RATE, people=2).stems, atol=1e-6)


def trained(*voices):
    return [train(utterances(voice)[5:], RATE, name=f"my {voice}") for voice in voices]


@pytest.mark.parametrize("order", [1, -1])
def test_a_trained_woman_and_man_keep_their_turns_in_the_order_named(order):
    references, _ = staged("june", "nsh")
    found = separate(references.sum(axis=0), RATE, trained("june", "nsh")[::order])
    assert found.names == ("my june", "my nsh")[::order]
    assert min(sdrs(references, found.stems[::order])) > 15


def test_a_long_monologue_of_a_trained_voice_stays_in_its_stem():
    alone = staged("june", turns=5, overlap=-0.3)[0][0]
    assert separate(alone, RATE, trained("allison", "june")).stems[0].var() < 1e-3 * alone.var()


def test_one_person_alone_is_not_taken_for_a_woman_and_a_man_without_a_note():
    alone = staged("nsh", turns=5, overlap=-0.3)[0][0]
    found = separate(alone, RATE, ["female", "male"])
    assert "could not both be found" in found.notes[0]
    assert not found.turns


def test_a_short_clip_that_partly_overlaps_is_left_to_the_network():
    woman, man = (
        0.05 * clip / clip.std() for clip in (utterances("allison")[0], utterances("nsh")[2][: 2 * RATE])
    )
    references = np.stack([woman, np.pad(man, (0, len(woman) - len(man)))])
    found = separate(references.sum(axis=0), RATE, people=2)
    assert "could not be found" in found.notes[0]
    assert max(sdrs(references, order).min() for order in (found.stems, found.stems[::-1])) > 8


def test_one_marked_span_names_a_person_everywhere():
    references, spans = staged("allison", "june", turns=4)
    found = separate(references.sum(axis=0), RATE, turns=[(spans[3][0] + 1, spans[3][0] + 2, "June")])
    assert found.names == ("person1", "June")
    assert sdrs(references, found.stems).min() > 8


def test_a_turn_of_nobody_is_no_person_and_has_no_turn():
    references, _ = staged("allison", "nsh", turns=4)
    found = separate(references.sum(axis=0), RATE, people=2, turns=[(0.5, 2.5, "Nobody")])
    assert found.people == ("person1", "person2")
    speaks = activity(found.turns, found.people, np.array([1, 2, 5])).any(axis=1)
    assert speaks.tolist() == [False, False, True]


def test_fixed_turns_are_obeyed_even_when_wrong():
    references, _ = staged("allison", turns=2)
    found = separate(references[0], RATE, turns=[(0, 2, "Ada"), (2, 9, "Grace")])
    assert found.names == ("Ada", "Grace")
    assert found.stems[1, : round(1.8 * RATE)].std() < 1e-4 > found.stems[0, round(2.2 * RATE) :].std()


@pytest.mark.parametrize("model", ["linear-vq", "max-vq"])
def test_the_papers_models_learn_the_strangers_from_their_turns(model):
    references, _ = staged("carlo", "nsh", turns=6)
    found = separate(references.sum(axis=0), RATE, people=2, model=model)
    assert not doubts(found)
    assert sdrs(references, found.stems).min() > 8
    assert found.codewords.max() < 100  # the general codebook has more


def test_one_speaker_is_one_stem_and_a_doubt_if_two_are_asked_for():
    alone = staged("nsh", turns=5, overlap=-0.3)[0][0]
    np.testing.assert_allclose(separate(alone, RATE, people="auto").stems, [alone], atol=1e-6)
    assert "fewer people" in doubts(separate(alone, RATE, people=2))[0]


@pytest.mark.parametrize("samples", [1, 300, RATE // 2, 3 * RATE])
@pytest.mark.parametrize(("count", "model"), [(1, None), (2, None), (3, None), (2, "linear-vq")])
def test_brief_recordings_give_stems_that_add_up(samples, count, model):
    clip = utterances("june")[0][:samples]
    found = separate(clip, RATE, people=count, model=model)
    assert found.stems.shape == (count, samples)
    np.testing.assert_allclose(found.stems.sum(axis=0), clip, atol=1e-5)


@pytest.mark.parametrize("model", [None, "linear-vq"])
def test_more_people_than_a_moment_can_tell_apart_are_refused(model):
    with pytest.raises(SepcoreError, match="too little speech to tell 4 people apart"):
        separate(utterances("june")[0][:RATE], RATE, people=4, model=model)


def test_the_command_says_whose_turns_a_stem_holds_and_no_more(tmp_path, capsys):
    write_audio(
        tmp_path / "talk.wav", staged("allison", "nsh", "june", "carlo", turns=4)[0].sum(axis=0), RATE
    )
    assert (
        cli.run(["separate", str(tmp_path / "talk.wav"), "--out", str(tmp_path), *["--source", "speech"] * 4])
        == 0
    )
    printed = capsys.readouterr()
    assert "4-speech.wav (person4)" in printed.out
    assert "estimate" not in printed.out and "codebook" not in printed.err


@pytest.mark.parametrize("sound", ["silence", "guitar"])
def test_no_speech_is_said(sound):
    audio, rate = (
        (np.zeros(3 * RATE), RATE)
        if sound == "silence"
        else (load_example(sound)[0].mixture, load_example(sound)[1])
    )
    with pytest.raises(SepcoreError, match="No speech"):
        separate(audio, rate, people="auto")
    assert "No speech" in separate(audio, rate, people=2).notes[0]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"people": 7}, "from 1 to 6"),
        ({"people": 2.0}, "from 1 to 6"),
        ({"people": True}, "from 1 to 6"),
        ({"people": 2, "sources": ["female"]}, "only source to name"),
        ({"people": 2, "model": "repet"}, "does not find people"),
        ({"people": 5, "model": "max-vq"}, "at most 4"),
        ({"people": 1, "turns": [(0, 1, "a"), (1, 2, "b")]}, "name 2 people"),
        ({"turns": [(500, 900, "a")]}, "lasts 1.0 s"),
        ({"turns": "nowhere.txt"}, "no file of turns"),
    ],
)
def test_refusals(request_, cause):
    with pytest.raises(SepcoreError, match=cause):
        separate(np.zeros(RATE), RATE, **request_)


def test_the_command_writes_turns_that_it_takes_back_with_names(tmp_path, capsys):
    write_audio(tmp_path / "talk.wav", staged("allison", "nsh", turns=4)[0].sum(axis=0), RATE)
    command = ["separate", str(tmp_path / "talk.wav"), "--out", str(tmp_path), "--json"]
    assert cli.run([*command, "--people", "auto"]) == 0
    (said,) = json.loads(capsys.readouterr().out)
    folder = tmp_path / "talk"
    assert sorted(path.name for path in folder.iterdir()) == [
        "1-person1.wav",
        "2-person2.wav",
        "turns.rttm",
        "turns.txt",
    ]
    labels = folder / "turns.txt"
    assert [turn._asdict() for turn in read_turns(labels)] == said["turns"]

    labels.write_text(edited := labels.read_text().replace("person2", "../Nick"))
    assert cli.run([*command, "--turns", str(labels)]) == 0
    (again,) = json.loads(capsys.readouterr().out)
    assert again["people"] == ["person1", "../Nick"]
    assert [turn["start"] for turn in again["turns"]] == [turn["start"] for turn in said["turns"]]
    assert len(list(folder.glob("2-*Nick.wav"))) == 1
    assert labels.read_text() == edited


@pytest.mark.parametrize("seed", range(3))
def test_smoothing_is_the_sum_over_all_paths(seed):
    random = np.random.default_rng(seed)
    scores, switching = random.normal(size=(6, 3)), random.uniform(0.05, 0.6, 6)
    expected = np.zeros(scores.shape)
    for path in map(np.array, itertools.product(range(3), repeat=6)):
        moves = switching[1:] / 3 + (1 - switching[1:]) * (path[1:] == path[:-1])
        expected[np.arange(6), path] += np.exp(scores[np.arange(6), path].sum()) * moves.prod()
    np.testing.assert_allclose(
        forward_backward(scores, switching), expected / expected.sum(axis=1, keepdims=True), rtol=1e-5
    )


def test_codebooks_win_back_an_overlap_that_the_network_could_only_halve():
    transform = model_transform(RATE, window="hann")
    voices = [
        [power(transform.forward(clip / clip.std())) for clip in utterances(name)]
        for name in ("allison", "nsh")
    ]
    truth = np.stack([own[0][:180] for own in voices])
    shares = np.full(truth.shape, 0.5, np.float32)
    gates = np.stack([np.ones(180), np.arange(180) >= 20])
    exemplars.refine_overlaps(
        shares, truth.sum(axis=0), gates, [exemplars.codebook(own[1:]) for own in voices]
    )
    assert (shares[:, :20] == 0.5).all()
    np.testing.assert_allclose(shares.sum(axis=0), 1, atol=1e-6)
    assert (shares * truth)[:, 20:].sum() > 0.56 * truth[:, 20:].sum()
