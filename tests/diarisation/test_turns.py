import numpy as np
import pytest

from sepcore import SepcoreError, Turn, read_turns
from sepcore.diarisation.turn_files import as_labels, as_rttm, parse_turns, write_turns
from sepcore.diarisation.turns import check_turns

TURNS = (Turn(0.5, 2.0, "Zoë"), Turn(61.25, 63.0, "Ada L"))
CLEAN = "0.500000\t2.000000\tZoë\n61.250000\t63.000000\tAda L\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("ë", "e\u0308\0").encode(),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(".", ",").encode(),
        CLEAN.replace("\t", "   ").encode(),
        CLEAN.replace("\t", ",").encode(),
        CLEAN.replace("\t", ", ").encode(),
        CLEAN.replace(".", ",").replace("\t", ";").encode(),
        CLEAN.replace("\n", "\t\t\n\n").encode(),
        CLEAN.replace("\n", "\n\\\t100.0\t2000.0\n").encode(),
        CLEAN.replace(".", ",").replace("\t", " ").encode(),
        "0.5\t2 Zoë\n61.25 63\tAda L".encode(),
        f"Beginn Ende Sprecher\n{CLEAN}".encode(),
        f"1\t1\ta point\n1\t2\t\n1\t2\n{CLEAN}".encode(),
        f"Start\tEnd\tSpeaker\n{CLEAN}".encode(),
        '"0.5","2","Zoë"\n"1:01.25","0:01:03","Ada L"'.encode(),
        ";; a comment\nSPKR-INFO a 1 <NA> <NA> <NA> unknown Zoë <NA> <NA>\n"
        "SPEAKER a 1 0.5 1.5 <NA> <NA> Zoë <NA>\n"
        "SPEAKER\ta\t1\t61.25\t1.75\t<NA>\t<NA>\tAda L\t<NA>\t<NA>".encode(),
    ],
)
def test_files_are_read_as_people_save_them(data):
    assert parse_turns(data, "it") == TURNS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("5\t3\tAda", "must end after it starts"),
        ("3\t4\t" + "x" * 61, "needs the name"),
        ("3,5,4,25,Ada", "decimal commas"),
        ("#VALUE!\t4\tAda", "a start and an end"),
        ("0.5\t1 263.5\tAda", "a start and an end"),
        ("Ada\t3\t4", "a start and an end"),
        ("3\tnan\tAda", "a start and an end"),
        ("3\t1e999\tAda", "must end after it starts"),
    ],
)
def test_a_doubtful_line_is_named(line, cause):
    with pytest.raises(SepcoreError, match=f"Line 3 of it .*{cause}"):
        parse_turns(f"{CLEAN}{line}\n".encode(), "it")


@pytest.mark.parametrize(
    "text",
    [
        'start,end,speaker,text\n0.5,2,Zoë,"Go on,\nplease"\n61.25,63,Ada L,Well, yes',
        ",start,end,speaker\n0,0.5,2,Zoë\n1,61.25,63,Ada L",
        "Speaker;Duration;Start\nZoë;1,5;0,5\n;;\nAda L;1,75;61,25",
        "Call of 2024-05-01\n\nEnd Time (s)\tStart Time (s)\tName\n2\t0.5\tZoë\n63\t61.25\tAda L",
        "start_ms,end_ms,duration,speaker_name\n500,2000,1.5,Zoë\n61250,63000,1.75,Ada L",
        "start end who\n0.5 2 Zoë\n61.25 63 Ada L",
        "start,end,voice\n0.5,2,Zoë\n61.25,63,Ada L",
        "SPEAKER take 2 1 0.5 1.5 <NA> <NA> Zoë 0.9 <NA> ;; sure\n"
        "SU take 2 1 0.5 1.5 <NA> statement Zoë <NA> <NA>\n"
        "SPEAKER take 2 1 9 0 <NA> <NA> Nobody <NA> <NA>\n"
        "SPEAKER take 2 1 61.25 1.75 <NA> <NA> Ada_L <NA> <NA>",
        "WEBVTT\n\n1\n00:00:00.500 --> 00:00:02.000\nZoë: Note: hello\n\n"
        "2\n00:00:03.000 --> 00:00:04.000\n(laughter)\n\n3\n00:01:01.250 --> 00:01:03.000\nAda L: Yes",
        "WEBVTT\n\nid/1-0\n0:0:0.500 --> 0:0:2.000\n<v Zo&#235;>Note: hello</v>\n\n"
        "01:01.250 --> 01:03.000\n<v Ada L>Yes</v>",
        "1\n00:00:00,500 --> 00:00:02,000\n[Zoë]: Hello\n\n2\n00:01:01,250 --> 00:01:03,000\nAda L: Yes\n",
    ],
)
def test_columns_records_and_cues_are_read_by_their_names(text):
    assert parse_turns(text.encode(), "it") == TURNS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SPEAKER a 1 x 1 <NA> <NA> Ada <NA> <NA>", "Line 1 .* where a time"),
        ("SPEAKER a 1 0 1 <NA> <NA> Ada <NA> <NA>\nSPEAKER a 1 3", "Line 2 .* a record of RTTM"),
        ("start,end,text,score\n0,1,Hello,9", "Line 1 .* a column called `speaker`"),
        ("start,end,speaker\n3,5,4,25,Ada", "Line 2 .* decimal commas"),
        ("1,0.5,2,Ada", "Line 1 .* in a header"),
        ('start,end,speaker\n0,1,"Ada\n1,2,Ben', "quotes"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nHello", "holds no turns"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(SepcoreError, match=cause):
        parse_turns(text.encode(), "it")


def test_names_that_differ_in_case_are_one_person():
    turns = parse_turns(b"0 1 ada byron\n1 2 Ada Byron\n2 3 BEN\n3 4 Ben\n4 5 Ben", "it")
    assert [turn.person for turn in turns] == 2 * ["Ada Byron"] + 3 * ["Ben"]
    assert {turn.person for turn in check_turns([(0, 1, "ada"), (1, 2, "Ada")])} == {"Ada"}


@pytest.mark.parametrize("name", ["Ada Byron", "Ada B. Byron", "Person 2", "SPEAKER_00", "7"])
def test_a_name_survives_rttm(name):
    assert parse_turns(as_rttm([Turn(0, 1, name)], "a").encode(), "it") == (Turn(0, 1, name),)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("cp1250", ["Michał", "Łucja"]), ("cp1251", ["Иван", "Мария"]), ("utf-8", ["Zoë", "Иван"])],
)
def test_names_keep_their_letters(encoding, names):
    turns = tuple(Turn(3 * number, 3 * number + 2.5, names[number % 2]) for number in range(40))
    assert parse_turns(as_labels(turns).encode(encoding), "it") == turns


@pytest.mark.parametrize(
    ("lines", "cause"),
    [(["0 1 A"] * 20_001, "at most 20,000 turns"), ([f"0 1 A{n}" for n in range(101)], "over 100 people")],
)
def test_too_many_turns_or_names_are_refused_before_the_rest_is_read(lines, cause):
    with pytest.raises(SepcoreError, match=cause):
        parse_turns("\n".join([*lines, "a bad line, 9"]).encode(), "it")


def test_turns_of_two_recordings_are_refused():
    with pytest.raises(SepcoreError, match=r"Line 3 .* another recording"):
        parse_turns((as_rttm(TURNS, "a") + as_rttm(TURNS, "b")).encode(), "it")


@pytest.mark.parametrize("data", [b"", b"no turns here", bytes(range(256))])
def test_other_files_are_refused(data):
    with pytest.raises(SepcoreError):
        parse_turns(data, "it")


@pytest.mark.parametrize("turns", [[(0, 1)], [("a", 1, "Ada")], [None], 3])
def test_wrong_triples_are_refused(turns):
    with pytest.raises(SepcoreError, match=r"[Tt]urn"):
        check_turns(turns)


def test_what_is_written_reads_back():
    random = np.random.default_rng(0)
    starts, names = random.integers(0, 7_000_000, 200), random.choice(["Zoë", "7", "李", "a,b", "x;y"], 200)
    turns = tuple(
        Turn(start / 1000, (start + 500) / 1000, str(name)) for start, name in zip(starts, names, strict=True)
    )
    assert parse_turns(as_labels(turns).encode(), "it") == turns
    assert as_labels(parse_turns(as_rttm(turns, "my talk").encode(), "it")) == as_labels(turns)


def test_corrections_made_in_place_are_never_lost(tmp_path):
    rttm, labels = write_turns(tmp_path, TURNS)
    write_turns(tmp_path, TURNS[:1])
    assert sorted(tmp_path.iterdir()) == [rttm, labels]

    labels.write_text("1\t2\tGrace\n")
    write_turns(tmp_path, TURNS, source=labels)
    assert read_turns(labels) == (Turn(1, 2, "Grace"),)
    write_turns(tmp_path, TURNS)
    assert read_turns(labels) == TURNS
    assert read_turns(tmp_path / "turns-earlier-1.txt") == (Turn(1, 2, "Grace"),)
