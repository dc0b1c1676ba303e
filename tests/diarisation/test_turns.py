import numpy as np
import pytest

from sepcore import SepcoreError, Turn, read_turns
from sepcore.diarisation.turn_files import write_turns
from sepcore.diarisation.turns import as_labels, as_rttm, check_turns, parse_turns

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
        ("3\t3\tAda", "must end after it starts"),
        ("5\t3\tAda", "must end after it starts"),
        ("3\t4\t", "needs the name"),
        ("3,5,4,25,Ada", "commas both in and between"),
        ("#VALUE!\t4\tAda", "a start and an end"),
        ("0.5\t1 263.5\tAda", "a start and an end"),
        ("Ada\t3\t4", "a start and an end"),
        ("3\tnan\tAda", "a start and an end"),
        ("3\t1e999\tAda", "must end after it starts"),
        ("SPEAKER a 1 x 1 <NA> <NA> Ada <NA> <NA>", "where a time"),
    ],
)
def test_a_doubtful_line_is_named(line, cause):
    with pytest.raises(SepcoreError, match=f"Line 3 of it .*{cause}"):
        parse_turns(f"{CLEAN}{line}\n".encode(), "it")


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
