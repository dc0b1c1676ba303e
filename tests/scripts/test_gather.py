import subprocess

import pytest

from scripts.training.gather import choose, gather, rows

HEADER = "folder\torigin\tcommit or version\troot\tfiles\tcount\n"


@pytest.fixture
def commit(tmp_path, monkeypatch):
    """The first of two commits of a local repository, which git is told to take for GitHub's `some/one`."""
    (origin := tmp_path / "hub/some/one").mkdir(parents=True)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{(tmp_path / 'hub').as_uri()}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")

    def git(*words):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", "-C", origin, *author, *words], text=True)

    git("init")
    for content in ("first", "second"):
        for name in ("audio/rain & wind/é.ogg", "audio/rain & wind/voices.ogg", "audio/a.txt", "b.ogg"):
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            (origin / name).write_text(content)
        git("add", ".")
        git("commit", "-m", content)
    return git("rev-parse", "HEAD~").strip()


def gathered(tmp_path, row):
    (table := tmp_path / "more.tsv").write_text(HEADER + row + "\n")
    gather(tmp_path / "downloads", tmp_path / "corpora", table)
    more = tmp_path / "corpora/more"
    return {path.relative_to(more).as_posix(): path.read_text() for path in more.rglob("*.*")}


@pytest.mark.parametrize(
    ("root", "files", "expected"),
    [("audio", "**/*.{ogg,wav}|!*/voices*", "noise/x/rain & wind/é.ogg"), ("", "*.ogg", "noise/x/b.ogg")],
)
def test_a_row_gives_its_files_as_they_were_at_its_commit(tmp_path, commit, root, files, expected):
    assert gathered(tmp_path, f"noise/x\tsome/one\t{commit}\t{root}\t{files}\t1") == {expected: "first"}


def test_a_row_with_another_count_of_files_stops(tmp_path, commit):
    with pytest.raises(SystemExit, match="some/one has 3 files for noise/x, not 2"):
        gathered(tmp_path, f"noise/x\tsome/one\t{commit}\t\t**/*.ogg\t2")


def test_an_unpacked_package_is_not_downloaded_again(tmp_path):
    (music := tmp_path / "downloads/game_1.0-1/usr/music").mkdir(parents=True)
    (music / "theme.ogg").write_text("tune")
    row = "instrumentals/game\tDebian game\t1.0-1\tusr/music\t*.ogg\t1"
    assert gathered(tmp_path, row) == {"instrumentals/game/theme.ogg": "tune"}


def test_esc_10_keeps_training_validation_and_testing_apart():
    files = {row["folder"]: row["files"] for row in rows()}
    clips = [f"002 - Rain/{name}.ogg" for name in ("1-1-A", "4-160999-B", "4-1-A", "4-180380-B", "5-1-A")]
    assert choose(clips, files["noise/esc-10"]) == clips[:2]
    assert choose(clips, files["noise/esc-10-validation"]) == [clips[2]]
