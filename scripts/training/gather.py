"""Laying out `CORPORA/more` from the repositories and Debian packages that more.tsv lists."""

import csv
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from wcmatch import glob

TABLE = Path(__file__).with_name("more.tsv")

Files = tuple[list[str], Callable[[str], bytes]]  # their paths, and what reads one


def gather(downloads: Path, corpora: Path, table: Path = TABLE) -> None:
    """Copy each row's files, and stop at a row that does not give as many as it says."""
    for row in rows(table):
        origin, version = row["origin"], row["commit or version"]
        if origin.startswith("Debian "):
            paths, read = _package(downloads, origin.removeprefix("Debian "), version, row["root"])
        else:
            paths, read = _repository(downloads, origin, version, row["root"])
        chosen = choose(paths, row["files"])
        if len(chosen) != int(row["count"]):
            raise SystemExit(f"{origin} has {len(chosen)} files for {row['folder']}, not {row['count']}.")
        for path in chosen:
            copy = corpora / "more" / row["folder"] / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(read(path))
        print(f"{row['folder']}: {len(chosen)} files", flush=True)


def rows(table: Path = TABLE) -> list[dict[str, str]]:
    with table.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def choose(paths: list[str], patterns: str) -> list[str]:
    """Filter by shell patterns, which `|` parts. One that starts with `!` leaves files out."""
    return glob.globfilter(paths, patterns.split("|"), flags=glob.GLOBSTAR | glob.BRACE | glob.NEGATE)


def _repository(downloads: Path, name: str, commit: str, root: str) -> Files:
    if not (clone := downloads / name).exists():
        subprocess.run(["git", "clone", "--bare", f"https://github.com/{name}", clone], check=True)

    def git(*words: str) -> bytes:
        return subprocess.check_output(["git", "-C", clone, *words])

    paths = git("ls-tree", "-rz", "--name-only", f"{commit}:{root}").decode().split("\0")[:-1]
    return paths, lambda path: git("cat-file", "blob", f"{commit}:{Path(root, path).as_posix()}")


def _package(downloads: Path, name: str, version: str, root: str) -> Files:
    if not (unpacked := downloads / f"{name}_{version}").exists():
        downloads.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=downloads.resolve()) as part:
            subprocess.run(["apt-get", "download", f"{name}={version}"], cwd=part, check=True)
            subprocess.run(["dpkg", "-x", *Path(part).glob("*.deb"), "root"], cwd=part, check=True)
            for archive in list(Path(part).rglob("*.zip")):
                shutil.unpack_archive(archive, archive.with_suffix(""))
            Path(part, "root").rename(unpacked)
    folder = unpacked / root
    paths = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return paths, lambda path: (folder / path).read_bytes()
