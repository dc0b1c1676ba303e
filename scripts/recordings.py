"""The openly licensed voices and music that the bundled models and examples are built from.

Everything comes from Debian packages, as mono float32 at 16 kHz, in three fixed splits. No rule here looks
at a separation score.
"""

import gzip
import hashlib
import re
import subprocess
from functools import cache
from pathlib import Path

import av
import joblib
import numpy as np
import soxr

from scripts.corpora import corpus_files

RATE = 16_000
SPLITS = ("train", "validation", "test")
HELD_OUT = 10  # utterances a voice in each of the test and validation splits

# Voice -> (language of its Asterisk package, folder of its prompts).
PROMPT_VOICES = {
    "allison": ("en", "en_US_f_Allison"),
    "june": ("fr", "fr_CA_f_June"),
    "ivr": ("ru", "ru_RU_f_IvrvoiceRU"),
    "carlo": ("it", "it_IT_m_Carlo"),
}
VOICES = (*PROMPT_VOICES, "nsh")
PACKAGES = (
    *(f"asterisk-core-sounds-{code}{form}" for code, _ in PROMPT_VOICES.values() for form in ("", "-g722")),
    "asterisk-moh-opsound-g722",
    "festvox-ru",
    "fluid-soundfont-gm",
    "fretsonfire-songs-muldjord",
    "fretsonfire-songs-sectoid",
    "scratch",
    "sonic-pi-samples",
)

SONGS_FOLDER = "usr/share/games/fretsonfire/data/songs"
TEST_SONG = "sectoid/Feelings"
HELD_OUT_SONGS = {
    TEST_SONG: "test",
    "reno_project-system": "test",
    "muldjord/armygeddon": "validation",
    "manolo_camp-morning_coffee": "validation",
    # Soundtracks whose lead instrument is easily taken for a singer.
    **dict.fromkeys(("Along_the_Nile", "Celtica", "Highland_Mist", "Upstart_King", "track_09"), "validation"),
}

NOT_SPEECH = re.compile(r"silence/.*|.*2tone|beep.*|confbridge-(join|leave)|tt-monkeys|vm-intro")
LAST_NSH = "ru_0395"
# nsh ends at 6.9 kHz and the others at 7.5 kHz: left alone, bandwidth would tell the voices apart.
CUTOFF_HZ = 6_700
STEP = RATE // 100  # loudness is judged every 10 ms
SHARED_WORDS = 4  # a run this long makes two prompts near-copies

Clip = tuple[str, np.ndarray]


def unpack(folder: Path) -> Path:
    """Download the packages into `folder` and return the root that they are unpacked under."""
    root = folder / "root"
    root.mkdir(parents=True, exist_ok=True)
    subprocess.run(["apt-get", "download", *PACKAGES], cwd=folder, check=True)
    for package in sorted(folder.glob("*.deb")):
        subprocess.run(["dpkg", "-x", package, root], check=True)
    return root


def voice_clips(packages_root: Path, voice: str, split: str) -> list[Clip]:
    """One voice's named utterances. Test and validation have ten each, of 3 to 4 s."""
    return list(_voice_splits(Path(packages_root), voice)[split])


def music_clips(packages_root: Path, split: str) -> list[Clip]:
    """Whole instrumental songs, guitar and backing summed. No song is in two splits."""
    root = Path(packages_root)
    songs = {
        f"{guitar.parent.parent.name}/{guitar.parent.name}": [guitar, guitar.with_name("song.ogg")]
        for guitar in corpus_files(root, f"{SONGS_FOLDER}/*/*/guitar.ogg")
    } | {path.stem: [path] for path in corpus_files(root, "usr/share/asterisk/moh/*.g722")}
    chosen = sorted(name for name in songs if HELD_OUT_SONGS.get(name, "train") == split)
    return [(name, _disk_cache(root).cache(_read_song)(songs[name])) for name in chosen]


def soundtrack_files(corpora: Path, split: str) -> list[Path]:
    files = corpus_files(corpora, "more/instrumentals/**/*.ogg")
    return [path for path in files if HELD_OUT_SONGS.get(path.stem, "train") == split]


def read(path: Path) -> np.ndarray:
    """Any audio file as mono float32 at RATE."""
    with av.open(
        str(path), format="g722" if path.suffix == ".g722" else None
    ) as container:  # it has no header
        resampler = av.AudioResampler("fltp")
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    audio = np.concatenate([frame.to_ndarray() for frame in frames], axis=1).mean(axis=0)
    return soxr.resample(audio, frames[0].sample_rate, RATE)


def near_copies(first: list[str], second: list[str]) -> bool:
    """Whether two transcripts share a run of words, or one is a phrase (not a lone word) of the other."""
    run = max(2, min(SHARED_WORDS, len(first), len(second)))
    return not _runs(tuple(first), run).isdisjoint(_runs(tuple(second), run))


def split_utterances(clips: dict[str, np.ndarray], words: dict[str, list[str]]) -> dict[str, list[Clip]]:
    """Hold out utterances in the order of their names' hashes, and drop their near-copies from training."""
    remaining = dict(clips)
    held_out: list[Clip] = []
    for name in sorted(clips, key=lambda name: hashlib.sha256(name.encode()).digest()):
        opening = _opening(clips[name]) if name in remaining else None
        if opening is None:
            continue
        copies = {name} | {other for other in remaining if near_copies(words[name], words[other])}
        if sum(len(clips[other]) for other in copies) > 20 * RATE:
            continue  # a stock phrase: holding it out would cost too much training audio
        held_out.append((name, opening))
        for other in copies:
            del remaining[other]
        if len(held_out) == 2 * HELD_OUT:
            return {"test": held_out[::2], "validation": held_out[1::2], "train": sorted(remaining.items())}
    raise ValueError(f"Only {len(held_out)} utterances can be held out; are the packages unpacked?")


@cache
def _runs(words: tuple[str, ...], length: int) -> set[tuple[str, ...]]:
    return {words[start : start + length] for start in range(len(words) - length + 1)}


def _disk_cache(root: Path) -> joblib.Memory:
    return joblib.Memory(root / "decoded", verbose=0)


@cache
def _voice_splits(root: Path, voice: str) -> dict[str, list[Clip]]:
    return split_utterances(*_disk_cache(root).cache(_read_voice)(root.resolve(), voice))


def _read_voice(root: Path, voice: str) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
    """Clips and their words. A prompt with no transcript might be a near-copy, so it is left out."""
    if voice == "nsh":
        folder = root / "usr/share/festival/voices/russian/msu_ru_nsh_clunits"
        texts = dict(re.findall(r'\( (\S+) "(.*)" \)', (folder / "etc/txt.done.data").read_text("utf-8")))
        paths = {name: folder / "wav" / f"{name}.wav" for name in texts if name <= LAST_NSH}
    else:
        code, prompts = PROMPT_VOICES[voice]
        script = root / f"usr/share/doc/asterisk-core-sounds-{code}/core-sounds-{code}.txt.gz"
        texts = dict(re.findall(r"^([\w/-]+): *(.*)", gzip.decompress(script.read_bytes()).decode(), re.M))
        folder = root / "usr/share/asterisk/sounds" / prompts
        paths = {name: folder / f"{name}.g722" for name in texts if not NOT_SPEECH.fullmatch(name)}
    clips = {
        name: _trim(_low_pass(read(path)))
        for name, path in paths.items()
        if path.exists() and path.stat().st_size
    }
    return clips, {name: re.findall(r"\w+", texts[name].lower().replace("+", "")) for name in clips}


def _read_song(parts: list[Path]) -> np.ndarray:
    tracks = [read(path) for path in parts]
    length = min(map(len, tracks))
    return _trim(np.sum([track[:length] for track in tracks], axis=0))


def _low_pass(audio: np.ndarray) -> np.ndarray:
    from scipy.signal import firwin, oaconvolve

    taps = firwin(255, CUTOFF_HZ, window=("kaiser", 9.0), fs=RATE)
    return oaconvolve(audio - audio.mean(), taps, mode="same").astype(np.float32)


def _level_db(audio: np.ndarray) -> np.ndarray:
    """Level of each 10 ms step, relative to the loudest."""
    power = np.square(audio[: len(audio) // STEP * STEP]).reshape(-1, STEP).mean(axis=1) + 1e-12
    return 10 * np.log10(power / power.max())


def _trim(audio: np.ndarray) -> np.ndarray:
    """Cut the silence at both ends, leaving 30 ms."""
    loud = np.flatnonzero(_level_db(audio) > -35)
    return audio[max(0, loud[0] - 3) * STEP : (loud[-1] + 4) * STEP]


def _opening(audio: np.ndarray) -> np.ndarray | None:
    """A whole utterance of 3 to 4 s, or a longer one up to a pause in that range; else None."""
    shortest, longest, pause = 300, 400, 15  # in steps; a stop consonant's closure is shorter than this pause
    if len(audio) <= longest * STEP:
        return audio if len(audio) >= shortest * STEP else None
    quiet = _level_db(audio) < -35
    for step in range(shortest, min(longest - 3, len(quiet) - pause)):
        if not quiet[step - 1] and quiet[step : step + pause].all():
            return audio[: (step + 3) * STEP]
    return None
