"""Running `sepcore separate` on each of its files."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sepcore.audio import Recording, open_recording
from sepcore.audio.names import quoted
from sepcore.audio.signals import AlignedSignal, align_stems
from sepcore.audio.writing import get_format
from sepcore.blind.estimator import SdrEstimator, is_default
from sepcore.cli import notes
from sepcore.cli.folders import Folders
from sepcore.cli.inputs import audio_files
from sepcore.cli.output import print_json, printable, progress_bar, report
from sepcore.cli.stem_scores import EstimatedScores, TrueScores, true_scores
from sepcore.diarisation.request import parse_people
from sepcore.errors import SepcoreError
from sepcore.pipeline import Job, Request, plan, prepare
from sepcore.pipeline.delivery import Delivery, deliver, stem_paths
from sepcore.settings import Settings


@dataclass(frozen=True)
class Files:
    """These options say what a run reads beside its mixtures, and how it writes."""

    out: Path
    references: Sequence[Path] = ()
    estimates: Sequence[Path] = ()
    turns: Path | None = None
    format: str = "wav"
    track: int | None = None
    overwrite: bool = False


def separate_all(
    given: Sequence[Path],
    files: Files,
    settings: Settings,
    sources: Sequence[str],
    *,
    people: str | None,
    as_json: bool,
) -> bool:
    """Separate every file, and return whether none was refused."""
    get_format(files.format)
    mixtures = audio_files(given, out=files.out)
    if len(mixtures) > 1 and (files.references or files.estimates or files.turns):
        raise SepcoreError(
            "--reference, --estimate and --turns belong to one mixture, but several were given."
        )
    request = plan(
        settings,
        sources,
        references=[path.stem for path in files.references],
        estimates=[path.stem for path in files.estimates],
        people=parse_people(people),
        turns=files.turns,
        download=True,
    )
    folders = Folders(files.out, mixtures, [*files.references, *files.estimates], overwrite=files.overwrite)

    results: list[dict[str, Any]] = []
    for mixture in mixtures:
        try:
            result, lines, scores = _separate_one(mixture, request, files, folders)
        except SepcoreError as error:
            report(str(error))
            results.append({"mixture": str(mixture), "error": str(error)})
            continue
        results.append(result)
        if not as_json:
            label = " (reads the true sources)" if request.model.needs == "references" else ""
            print(f"{printable(mixture)}: {request.model.name}{label}, {request.filter.name}")
            print(*(f"  {printable(line)}" for line in lines), sep="\n")
            scores.print()
    if as_json:
        print_json(results)
    done = ["error" not in result for result in results]
    if any(done):
        report(*notes.on_request(request))
    return all(done)


def _separate_one(
    path: Path, request: Request, files: Files, folders: Folders
) -> tuple[dict[str, Any], list[str], TrueScores | EstimatedScores]:
    """Return the result for `--json`, a line for each file that was written, and the scores."""
    with ExitStack() as stack:
        all_notes: list[str] = []

        def note(*lines: str) -> None:
            all_notes.extend(lines)
            report(*lines)

        def opened(file: Path, track: int | None = None) -> Recording:
            recording = stack.enter_context(open_recording(file, track=track))
            note(*recording.details.notes)
            return recording

        def aligned(given: Sequence[Path], kind: str) -> list[AlignedSignal]:
            recordings, labels = list(map(opened, given)), list(map(quoted, given))
            return align_stems(recordings, labels, mixture, mixture.rate, kind=kind)

        mixture = opened(path, files.track)
        if len(mixture.details.tracks) > 1 and files.track is None:
            report("--track chooses another.")
        get_format(files.format).check_channels(mixture.shape[0], quoted(path))
        references = aligned(files.references, "references")
        model_stems = (
            references if request.model.needs == "references" else aligned(files.estimates, "estimates")
        )
        with progress_bar(f"Preparing {path.name}") as progress:
            job = prepare(request, mixture, mixture.rate, progress=progress)
        names = [each.name for each in stem_paths(files.out, job, files.format)]
        estimator = SdrEstimator.of_job(mixture, job)

        def deliver_to(folder: Path) -> Delivery:
            with progress_bar(path.name) as progress:
                return deliver(
                    mixture,
                    folder,
                    job,
                    stems=model_stems,
                    format=files.format,
                    overwrite=files.overwrite,
                    progress=progress,
                    on_block=None if references else estimator.start_collecting(),
                )

        delivery, folder_notes = folders.write(path, mixture, names, deliver_to)
        note(*folder_notes)
        note(*(f"{quoted(path)}: {line}" for line in delivery.notes))
        note(*notes.on_published_level(path, mixture, job), *notes.on_older_stems(delivery.paths))
        scores = (
            true_scores(job, mixture, delivery.paths, references, [file.stem for file in files.references])
            if references
            else EstimatedScores(
                job.names, estimator.estimate_collected(default=is_default(job)), job.diarisation is not None
            )
        )
        note(*scores.notes)
        result = _result(path, job, delivery.paths, scores)
        result |= {
            "track": mixture.details.track,
            "gain_db": delivery.gain_db,
            "notes": [*all_notes, *notes.on_request(request)],
        }
        return result, [*map(_stem_line, result["stems"]), *map(str, delivery.turn_paths)], scores


def _stem_line(stem: dict[str, Any]) -> str:
    """Return a stem's path, with its speaker if its name does not say who that is."""
    person = stem.get("person", stem["source"])
    return stem["path"] if person == stem["source"] else f"{stem['path']} ({person})"


def _result(
    mixture: Path, job: Job, paths: Sequence[Path], scores: TrueScores | EstimatedScores
) -> dict[str, Any]:
    stems: list[dict[str, Any]] = [
        {"source": name, "path": str(path)} for name, path in zip(job.names, paths, strict=True)
    ]
    for stem, each in zip(stems, scores.as_json(), strict=True):
        stem |= each
    result = {
        "mixture": str(mixture),
        "model": job.model.name,
        "filter": job.settings.filter,
        "reads_true_sources": job.model.needs == "references",
        "stems": stems,
    }
    if not job.diarisation:
        return result
    voices = [stem for stem, source in zip(stems, job.sources, strict=True) if not source.is_background]
    for stem, person in zip(voices, job.diarisation.speakers, strict=True):
        stem["person"] = person
    return result | {
        "people": job.diarisation.speakers,
        "turns": [turn._asdict() for turn in job.diarisation.turns],
    }
