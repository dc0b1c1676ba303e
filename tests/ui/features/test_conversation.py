"""People talking, through the page's routes."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import sepcore
from sepcore.cli import app
from sepcore.diarisation.segmentation import STAND_IN_NOTE
from sepcore.diarisation.turn_files import parse_turns
from sepcore.pipeline import job
from sepcore.sources.examples import utterances
from sepcore.ui.features import figures
from sepcore.ui.lab import run
from sepcore.ui.replay import replay
from sepcore.ui.server.packets import unpack
from tests.ui.helpers import RATE, made, read, train, unpack_export, upload

TURN = 3  # seconds


def interview(turns=6):
    """(2, samples): a woman and a man take turns of 3 s."""
    truth = np.zeros((2, turns * TURN * RATE), np.float32)
    voices = [utterances("allison"), utterances("nsh")]
    for turn in range(turns):
        clip = voices[turn % 2][turn // 2 % 10][: TURN * RATE]
        truth[turn % 2, turn * TURN * RATE :][: len(clip)] = 0.05 * clip / clip.std()
    return truth


def mark(*turns, afresh=False):
    return {"turns": turns, "afresh": afresh}


def doubts(diarisation):
    return [note for note in diarisation["notes"] if note != STAND_IN_NOTE]


def who_speaks(answer, seconds):
    people = zip(answer["result"]["names"], answer["result"]["diarisation"]["people"], strict=False)
    return [name for name, person in people if any(a <= seconds <= b for a, b in person["turns"])]


@pytest.fixture
def opened(visitor):
    return upload(visitor, interview().sum(axis=0), kind="people", people=2, filter="continuous")


def test_each_person_keeps_their_stem_wherever_the_excerpt_lies(visitor, opened):
    assert [who_speaks(opened, 1.5 + TURN * turn) for turn in range(6)] == [["Person 1"], ["Person 2"]] * 3
    for start in (0, 3, 8):  # the second opens on the man
        stems = visitor.sounds(visitor.change(start=start)["result"])[1:]
        truth = interview()[:, start * RATE :][:, : 10 * RATE]
        assert min(np.corrcoef(*pair)[0, 1] for pair in zip(stems, truth, strict=True)) > 0.9


def test_people_are_counted_and_a_background_gets_the_last_stem(visitor, opened):
    result = visitor.change(people=0, background="noise")["result"]
    assert result["names"] == ["Person 1", "Person 2", "Noise"]
    assert result["diarisation"]["counted"]


def test_one_person_alone_is_the_mixture(visitor, opened):
    answer = visitor.change(people=1, model="max-vq")
    assert "one person" in answer["differences"][0]
    np.testing.assert_allclose(*visitor.sounds(answer["result"]), atol=1e-4)
    assert visitor.ask("inside").status_code == 200


def test_speech_named_twice_is_the_same_conversation(visitor, opened):
    counted = visitor.sounds(opened["result"])[1:]
    named = visitor.change(kind="known", first="speech", second="speech")["result"]
    assert named["diarisation"] == opened["result"]["diarisation"]
    np.testing.assert_array_equal(visitor.sounds(named)[1:], counted)


def test_a_long_recording_is_read_once_by_a_job_with_progress(visitor, monkeypatch):
    passes, extract = [], job.extract_features
    monkeypatch.setattr(run, "_PREPARED_AT_ONCE", 12)
    monkeypatch.setattr(
        job, "extract_features", lambda *given, **more: passes.append(1) or extract(*given, **more)
    )
    answer = upload(visitor, interview().sum(axis=0), kind="people", filter="continuous")
    assert answer["unprepared"]
    assert (answer["result"]["names"], passes) == ([], [])
    progress = [report["progress"] for report in visitor.job("prepare") if "progress" in report]
    assert progress == sorted(progress)
    assert 0 < progress[0] < progress[-1] == 1
    answer = visitor.change(people=2, start=4, marks=[mark([0, 2, "Ada"])])
    assert (answer["unprepared"], answer["result"]["names"], passes) == (None, ["Ada", "Person 2"], [1])
    assert (visitor.change(kind="woman-man")["result"]["names"], passes) == (["Woman", "Man"], [1])


@pytest.mark.parametrize("kind", ["people", "woman-man"])
def test_gestures_are_answered_while_a_long_recording_is_read(visitor, monkeypatch, kind):
    answers, extract = [], job.extract_features

    def extract_after_a_gesture(*given, **more):
        answers.append(pool.submit(visitor.change, start=2).result(timeout=60))
        return extract(*given, **more)

    monkeypatch.setattr(run, "_PREPARED_AT_ONCE", 12)
    monkeypatch.setattr(job, "extract_features", extract_after_a_gesture)
    upload(visitor, interview().sum(axis=0), kind=kind, filter="continuous")
    with ThreadPoolExecutor(1) as pool:
        assert "result" in visitor.job("prepare")[-1]
    assert answers[0]["unprepared"] and answers[0]["result"]["start"] == 2
    assert len(visitor.change()["result"]["names"]) == 2


def test_a_mark_holds_the_rest_follows_and_undoing_restores_all(visitor, opened):
    answer = visitor.change(marks=[mark([3.5, 5.5, "Nick"])])
    assert [who_speaks(answer, time) for time in (1.5, 10.5, 16.5)] == [["Person 1"], ["Nick"], ["Nick"]]
    # Against the sound, and cut into by a later mark.
    marks = [mark([3.5, 5.5, "person1"], [6, 9, "person1"]), mark([7.5, 9, "person2"], [0, 2, "person2"])]
    result = visitor.change(marks=marks)["result"]
    assert [person["label"] for person in result["diarisation"]["people"]] == ["person2", "person1"]
    assert result["diarisation"]["people"][1]["marks"] == [[3.5, 5.5], [6, 7.5]]
    first, second = visitor.sounds(result)[1:][:, round(6.2 * RATE) : round(7.3 * RATE)]
    assert first.std() < 0.01 * second.std()
    assert visitor.change(marks=[*marks, mark(afresh=True)])["result"] == opened["result"]
    assert visitor.change(marks=[])["result"] == opened["result"]


def test_marks_may_name_more_people_than_were_asked_for_but_not_seven(visitor, opened):
    turns = [[number, number + 1, name] for number, name in enumerate("ABCDEFG")]
    answer = visitor.change(marks=[mark(*turns[:3])])
    assert answer["result"]["names"] == ["A", "B", "C"]
    assert answer["differences"] == ["Your marks name 3 people, so there are 3, not 2."]
    answer = visitor.change(marks=[mark(*turns, afresh=True)])
    assert "at most 6" in answer["notice"]["text"]
    assert answer["result"]["names"] == ["A", "B", "C"]


def test_a_person_keeps_their_name_level_and_paint_when_a_mark_puts_them_first(visitor, opened):
    her, him = opened["result"]["ids"]
    result = visitor.change(names={him: {"name": "Nick"}}, remix={him: {"muted": True}})["result"]
    assert (result["names"], result["key"]) == (["Person 1", "Nick"], opened["result"]["key"])
    stroke = {"stem": him, "radius": [0.5, 1], "points": [[7.5, 0.5]]}  # in a turn of hers
    answer = visitor.change(painting=[stroke], marks=[mark([0, 0.5, "person1"], [3.5, 5.5, "person1"])])
    assert (answer["result"]["names"], answer["result"]["ids"]) == (["Nick", "Person 1"], [him, her])
    [[remix]] = made(visitor, "remix")["audio"]
    hers, painted, his = (remix[round(at * RATE) :][: RATE // 2].std() for at in (13, 7.25, 10))
    assert max(painted, his) < hers / 20


def test_a_typed_name_outlasts_the_marks_and_yields_to_a_new_file_of_turns(visitor, opened):
    loaded = [mark([0, 2, "Ada"], afresh=True)]
    her = visitor.change(marks=loaded)["result"]["ids"][0]
    visitor.change(names={her: {"name": "Adele", "instead_of": "Ada"}})
    for marks, name in ((loaded, "Adele"), ([], "Adele"), ([mark([0, 2, "Zoë"], afresh=True)], "Zoë")):
        assert visitor.change(marks=marks)["result"]["names"] == [name, "Person 2"]


def test_people_are_met_once_whatever_their_number(visitor, opened):
    ids = {count: visitor.change(people=count)["result"]["ids"] for count in (2, 5, 1)}
    known = visitor.state["has"]
    assert {count: visitor.change(people=count)["result"]["ids"] for count in (2, 5, 1)} == ids
    assert visitor.state["has"] == known and ids[2] == opened["result"]["ids"]


def test_a_span_that_is_nobodys_has_no_turn(visitor, opened):
    answer = visitor.change(marks=[mark([4, 6, "nobody"])])
    assert [who_speaks(answer, time) for time in (3.5, 5, 10.5)] == [["Person 2"], [], ["Person 2"]]
    assert answer["result"]["diarisation"]["silences"] == [[4, 6]]
    np.testing.assert_allclose(sum((sounds := visitor.sounds(answer["result"]))[1:]), sounds[0], atol=1e-3)


def test_doubts_are_passed_on_in_the_names_on_screen(visitor):
    one_voice = interview(10)[0].reshape(-1, TURN * RATE)[::2].ravel()
    marks = [mark([0, 3, "Ada"], [6, 9, "person1"])]
    [note] = doubts(upload(visitor, one_voice, kind="people", people=2, marks=marks)["result"]["diarisation"])
    assert note.startswith("Ada and Person 2 sound too alike")


@pytest.mark.parametrize("format", ["rttm", "labels"])
def test_turns_are_downloaded_with_their_names_and_load_again(visitor, opened, format):
    visitor.change(names={opened["result"]["ids"][0]: {"name": "Zoë"}}, people=0)
    file = visitor.ask("turns", format=format).json()
    assert {turn.person for turn in parse_turns(file["text"].encode(), "")} == {"Zoë", "person2"}
    marking = visitor.send(file["text"].replace("Zoë", "Ada").encode("utf-16"), file["name"], "turns").json()
    result = visitor.change(marks=[mark([0, 9, "Earlier"]), marking])["result"]
    assert result["names"] == ["Ada", "Person 2"]
    assert all(person["marks"] == person["turns"] for person in result["diarisation"]["people"])


def test_a_file_that_holds_no_turns_is_refused_by_its_line(visitor):
    refusal = visitor.send(b"0\t1\tAda\n5\t2\tBen\n", "mine.txt", "turns").json()["error"]
    assert refusal.startswith("Line 2 of 'mine.txt'")


def test_all_excerpts_share_one_gain_and_a_short_one_leaves_the_state_alone(visitor, opened):
    whole = interview().sum(axis=0)
    whole *= 0.6 / np.abs(whole).max()
    for start in (0, 8):
        mixture = visitor.sounds(visitor.change(start=start)["result"])[0]
        np.testing.assert_allclose(mixture, whole[start * RATE :][: 10 * RATE], atol=1e-4)
    short, _ = unpack(visitor.ask("show", seconds=2.5).content)
    assert (short["result"]["start"], short["result"]["seconds"], short["state"]) == (8, 2.5, visitor.state)
    assert all(short["result"][key] == opened["result"][key] for key in ("wholeKey", "basis", "ids"))


def test_vq_shows_the_codewords_that_the_recording_trained(visitor, opened):
    result = visitor.change(model="linear-vq")["result"]
    assert (result["codebooks"], doubts(result["diarisation"])) == (True, [])
    for source in range(2):
        message, _ = unpack(visitor.ask("codeword", source=source).content)
        assert len(message["order"]) < sepcore.load_source("speech").sizes[-1]
    assert len(visitor.ask("inside").json()["candidates"][0]["indices"]) == 2


def test_what_the_whole_recording_does_not_get_is_said(visitor, opened):
    assert "without the added noise" in " ".join(visitor.change(snr_db=10)["result"]["notes"])


def test_trained_voices_keep_their_turns_on_the_page(visitor, opened):
    his, hers = train(visitor, "nsh", "Nick"), train(visitor, "allison", "Ada")
    result = visitor.change(kind="known", first=his["id"], second=hers["id"], start=7)["result"]
    assert result["names"] == ["Nick", "Ada"]
    truth = interview()[::-1, 7 * RATE :][:, : 10 * RATE]
    assert (
        min(np.corrcoef(*pair)[0, 1] for pair in zip(visitor.sounds(result)[1:], truth, strict=True)) > 0.99
    )


def test_a_person_is_kept_as_a_voice_that_can_be_mixed(visitor, opened):
    voice = visitor.job("keep", source=1, name="Nick")[-1]["result"]
    visitor.voices.append({key: voice[key] for key in ("id", "name", "kept")})
    result = visitor.change(origin="mix", second=voice["id"], model="linear-vq")["result"]
    assert result["names"] == ["Allison", "Nick"]
    assert result["scores"]["rows"][1]["values"]["gain"] > 1

    upload(visitor, interview(2).sum(axis=0), kind="people", people=2, model="neural")
    assert "but a voice needs 6.7 s" in visitor.job("keep", source=1, name="Nick")[-1]["error"]


@pytest.mark.parametrize(
    "gestures",
    [
        {"filter": None, "people": 0, "background": "noise"},
        {
            "model": "linear-vq",
            "painting": [{"stem": "speaker1", "radius": [1, 0.2], "points": [[7.5, 0.2]]}],
        },
        {"kind": "woman-man"},
        {"kind": "known", "first": "male", "second": "male"},
    ],
)
def test_an_export_reproduces_the_excerpt_and_the_whole_file(
    visitor, opened, gestures, tmp_path, monkeypatch
):
    monkeypatch.setattr(figures, "save_figure", lambda *_: None)
    visitor.change(start=7, marks=[mark([3.5, 5.5, "Nick O'Neil"], [12, 13, "Nick O'Neil"])], **gestures)
    monkeypatch.chdir(folder := tmp_path)
    record = unpack_export(visitor, folder)
    assert (record["version"], record["command"]) == (3, "python -m sepcore.ui.replay .")
    replay(folder)
    for stem in (stems := list(folder.glob("stems/*"))):
        again = folder / "reproduced" / "mixture" / stem.name
        np.testing.assert_allclose(read(again.read_bytes()), read(stem.read_bytes()), atol=1e-6)

    soundfile.write("talk.wav", interview().sum(axis=0), RATE, "FLOAT")
    command = shlex.split(record["conversation"]["whole_command"].replace("RECORDING", "talk.wav"))
    assert CliRunner().invoke(app, command[1:]).exit_code == 0
    visitor.change(painting=[])
    offers, written = visitor.job("stems")[-1]["result"]["files"], sorted(folder.glob("whole/talk/*.wav"))
    assert len(written) == len(stems)
    for offer, path in zip(offers, written, strict=True):
        np.testing.assert_allclose(read(visitor.download(offer)), read(path.read_bytes()), atol=1e-6)


def test_the_example_has_a_link_to_its_excerpt_and_whole_stems(visitor):
    answer = visitor.change(example="conversation", people=3, start=12, filter="continuous")
    assert answer["link"] == "v=2&example=conversation&people=3&start=12&filter=continuous"
    assert answer["result"]["start"] == 12
    assert "as large as its turns allow" in visitor.job("sweep/size")[-1]["error"]
    stems = [read(visitor.download(each)) for each in visitor.job("stems")[-1]["result"]["files"]]
    references = sepcore.load_example("conversation")[0].references
    assert min(each.sdr for each in sepcore.evaluate(references, stems)) > 5
    assert visitor.change(example="two-men")["link"] == "v=2&example=two-men&filter=continuous"
