"""Gather the training and validation audio into one small archive that can travel to a GPU.

    python -m scripts.neural.pack PACK.zip --speech FOLDER --noise FOLDER --packages ROOT

Members are Opus files named SPLIT/KIND/NAME/N.opus. KIND is a bundled voice, female, male, speech (sex
unknown), noise or music; NAME is a speaker or a recording.
"""

import argparse
import hashlib
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soundfile

from scripts import recordings
from scripts.recordings import RATE

VALIDATION_SPEAKERS = 8  # of each kind
SECONDS_A_SPEAKER = 60
SECONDS_A_VOICE = 1200
SECONDS_A_SONG = 100
SCRATCH = "usr/share/scratch/Media/Sounds"
# Scratch's singing and running water belong to the examples, so they are never trained on.
SHORT_SOUNDS = {
    "noise": [f"{SCRATCH}/{files}" for files in ("Animal/*", "Effects/[!W]*", "Electronic/*")],
    "music": [
        f"{SCRATCH}/Instruments/*",
        f"{SCRATCH}/Music Loops/[!H]*",  # not the beatboxing, which is a voice
        *(f"usr/share/sonic-pi/samples/{prefix}_*" for prefix in ("ambi", "guit", "loop")),
    ],
}

Member = tuple[str, bytes]


def audio_files(folder: Path) -> list[Path]:
    """The audio under a folder, except in sub-folders whose names start with `test`."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix in (".flac", ".opus", ".ogg", ".wav")
        and not any(part.startswith("test") for part in path.relative_to(folder).parent.parts)
    ]


def speakers(folder: Path) -> dict[tuple[str, str, str], list[Path]]:
    """A LibriSpeech-style folder's files, named SPEAKER-..., by (split, kind, speaker).

    Sex comes from a parent folder named female or male, or from LibriSpeech's SPEAKERS.TXT.
    """
    sexes = {
        speaker: {"F": "female", "M": "male"}[sex]
        for table in [*folder.glob("SPEAKERS.TXT"), *folder.parent.glob("SPEAKERS.TXT")]
        for speaker, sex in re.findall(r"^(\d+) *\| ([FM])", table.read_text("utf-8"), re.M)
    }
    files: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in audio_files(folder):
        speaker = path.stem.split("-")[0]
        named = [part for part in path.parts if part in ("female", "male")]
        files[named[-1] if named else sexes.get(speaker, "speech")][speaker].append(path)
    return {
        ("validation" if rank < min(VALIDATION_SPEAKERS, len(own) // 4) else "train", kind, name): own[name]
        for kind, own in files.items()
        for rank, name in enumerate(sorted(own, key=lambda name: hashlib.sha256(name.encode()).digest()))
    }


def noises(folder: Path) -> dict[str, list[Path]]:
    """Noise clips by split. ESC's fold 5 is the test set, and each class's last recording validates."""
    paths = [path for path in audio_files(folder) if not path.name.startswith("5-")]
    last = {path.parent: path.stem.rsplit("-", 1)[0] for path in paths}
    held_out = [path for path in paths if path.stem.rsplit("-", 1)[0] == last[path.parent]]
    return {"validation": held_out, "train": [path for path in paths if path not in held_out]}


def encode(audio: np.ndarray) -> bytes:
    data = io.BytesIO()
    with av.open(data, "w", format="ogg") as container:
        options = {"b": "26000", "compression_level": "5"}
        stream = container.add_stream("libopus", rate=RATE, layout="mono", options=options)
        scaled = (0.7 * audio / np.abs(audio).max()).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(scaled[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return data.getvalue()


def as_opus(path: Path) -> bytes:
    ready = (
        path.suffix == ".opus" and (info := soundfile.info(path)).samplerate == RATE and info.channels == 1
    )
    return path.read_bytes() if ready else encode(recordings.read(path))


def speech_members(folder: Path) -> Iterator[Member]:
    for (split, kind, speaker), paths in speakers(folder).items():
        seconds = 0.0
        for number, path in enumerate(paths):
            yield f"{split}/{kind}/{speaker}/{number}.opus", as_opus(path)
            seconds += soundfile.info(path).duration
            if seconds >= SECONDS_A_SPEAKER:
                break


def package_members(root: Path) -> Iterator[Member]:
    for split in ("train", "validation"):
        for voice in recordings.VOICES:
            joined = np.concatenate([clip for _, clip in recordings.voice_clips(root, voice, split)])
            for number, start in enumerate(range(0, min(len(joined), SECONDS_A_VOICE * RATE), 60 * RATE)):
                yield f"{split}/{voice}/{voice}/{number}.opus", encode(joined[start : start + 60 * RATE])
        for name, song in recordings.music_clips(root, split):
            middle = song[max(0, len(song) - SECONDS_A_SONG * RATE) // 2 :][: SECONDS_A_SONG * RATE]
            yield f"{split}/music/{Path(name).name}/0.opus", encode(middle)
    for kind, patterns in SHORT_SOUNDS.items():
        for path in sorted(path for pattern in patterns for path in root.glob(pattern)):
            if len(sound := recordings.read(path)) >= RATE:
                yield f"train/{kind}/{path.stem}/0.opus", encode(sound)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--speech", type=Path, required=True, help="a LibriSpeech-style folder")
    parser.add_argument(
        "--noise", type=Path, required=True, help="a folder of noise clips, one folder a class"
    )
    parser.add_argument("--packages", type=Path, required=True, help="what scripts.recordings.unpack returns")
    arguments = parser.parse_args()
    with zipfile.ZipFile(arguments.pack, "w") as pack:
        for name, data in (*speech_members(arguments.speech), *package_members(arguments.packages)):
            pack.writestr(name, data)
        for split, paths in noises(arguments.noise).items():
            for path in paths:
                pack.writestr(f"{split}/noise/{path.stem}/0.opus", as_opus(path))


if __name__ == "__main__":
    main()
