"""`sepcore study vq`: Peharz & Pernkopf's experiments, on any folder of speakers."""

from collections.abc import Sequence
from itertools import combinations, groupby
from operator import itemgetter
from pathlib import Path

from sepcore.errors import SepcoreError
from sepcore.metrics.tables import write_csv
from sepcore.settings import Settings
from sepcore.sources.bundled import SOURCES, load_source
from sepcore.sources.examples import utterances
from sepcore.sources.file import read_source, save_source
from sepcore.sources.mixing import mix
from sepcore.sources.source import Source
from sepcore.sources.training import PAPER_SIZES, read_clips, train
from sepcore.stft import MODEL_RATE
from sepcore.studies.common import checkpoint_path, fingerprint, in_workers, run_tasks
from sepcore.studies.plugins import Case, add_to_summary, score_plugins
from sepcore.studies.vq.corpus import Speaker, find_speakers, read_utterance, register, utterance_pairs
from sepcore.studies.vq.protocol import Voice, separate_mixtures
from sepcore.studies.vq.report import write_figures, write_summary

_QUICK_VOICES = ("allison", "june", "nsh")
_QUICK_MIXTURES = 3
_QUICK_SIZES = (50, 100)
_QUICK_TRAINING_UTTERANCES = 40


def run(
    corpus: Path | None,
    out: Path,
    *,
    quick: bool,
    jobs: int,
    seed: int,
    speakers: Sequence[str] = (),
    sizes: Sequence[int] = (),
    mixtures: int | None = None,
) -> None:
    """Write results.csv, summary.md and the paper's three figures to `out`.

    `sizes` are of the codebooks, and `mixtures` limits those of each pair. The defaults are the paper's.
    """
    sizes = tuple(sorted(set(sizes))) or (_QUICK_SIZES if quick and corpus else PAPER_SIZES)
    mixtures = mixtures or (_QUICK_MIXTURES if quick else None)
    if corpus is None:
        names = list(dict.fromkeys(speakers or _QUICK_VOICES))
        if len(names) < 2:
            raise SepcoreError("The study needs two or more speakers.")
        voices = [
            Voice(name, register(utterances(name)), load_source(name), utterances(name)) for name in names
        ]
        files = [SOURCES[name].path for name in names]
        sentences = {name: [f"{name} {n}" for n in range(len(utterances(name)))] for name in names}
    else:
        found = find_speakers(corpus, speakers, seed)
        if quick:
            found = [Speaker(each.name, each.train[:_QUICK_TRAINING_UTTERANCES], each.test) for each in found]
        voices = _trained_voices(found, sizes, out, jobs=jobs, seed=seed)
        files = [file for speaker in found for file in (*speaker.train, *speaker.test)]
        sentences = {speaker.name: [file.stem for file in speaker.test] for speaker in found}

    tasks = {}
    for pair in combinations(voices, 2):
        chosen = utterance_pairs(*(sentences[voice.name] for voice in pair))[:mixtures]
        for _, group in groupby(sorted(chosen), key=itemgetter(0)):
            numbers = list(group)
            tasks[repr((pair[0].name, pair[1].name, numbers))] = (pair, numbers, sizes, seed)
    context = (fingerprint(files), sizes, quick, seed)
    rows = run_tasks(separate_mixtures, tasks, out, context=context, jobs=jobs, title="Separating")
    cases = (_case(pair, each) for pair, numbers, *_ in tasks.values() for each in numbers)
    plugin_rows = score_plugins(cases, Settings(model="linear-vq", filter="continuous", size=sizes[-1]))
    write_csv(out / "results.csv", rows + plugin_rows)
    write_summary(out / "summary.md", rows)
    add_to_summary(out / "summary.md", plugin_rows)
    write_figures(out, rows)


def _case(voices: Sequence[Voice], numbers: Sequence[int]) -> Case:
    parts = list(zip(voices, numbers, strict=True))
    name = " + ".join(f"{voice.name} {number}" for voice, number in parts)
    references = mix([voice.utterances[number] for voice, number in parts]).references
    return Case(
        name, references, MODEL_RATE, [each.name for each in voices], [each.source for each in voices]
    )


def _trained_voices(
    speakers: Sequence[Speaker], sizes: Sequence[int], out: Path, *, jobs: int, seed: int
) -> list[Voice]:
    tests = [[read_utterance(file) for file in speaker.test] for speaker in speakers]
    paths = [
        checkpoint_path(out, (each.name, fingerprint(each.train), sizes, seed), ".npz") for each in speakers
    ]
    waiting = {
        path: (each, sizes, seed) for path, each in zip(paths, speakers, strict=True) if not path.exists()
    }
    trained = in_workers(_train, list(waiting.values()), jobs=jobs, title="Training")
    for path, source in zip(waiting, trained, strict=True):
        save_source(source, path, overwrite=True)
    return [
        Voice(speaker.name, register(test), read_source(path), test)
        for speaker, path, test in zip(speakers, paths, tests, strict=True)
    ]


def _train(speaker: Speaker, sizes: Sequence[int], seed: int) -> Source:
    return train(
        read_clips(speaker.train), MODEL_RATE, name=speaker.name, sizes=sizes, seed=seed, trim_pauses=False
    )
