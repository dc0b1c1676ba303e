"""These functions describe a conversation's speakers for the page: their names, turns and marks."""

import re
from typing import Any

import numpy as np

from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.result import Diarisation, is_anonymous
from sepcore.diarisation.turns import Turn, activity
from sepcore.errors import SepcoreError
from sepcore.ui.lab.run import Run
from sepcore.ui.state.marks import NAMED_SPANS


def conversation_of(run: Run) -> tuple[SpeakerRequest, Diarisation]:
    if not (run.request.speakers and run.job.diarisation):
        raise SepcoreError("The model on screen has found no people in this mixture.")
    return run.request.speakers, run.job.diarisation


def _diarisation(run: Run) -> Diarisation:
    return conversation_of(run)[1]


def _namings(run: Run) -> dict[int, int]:
    """Return the index in `setup.names` of each speaker whom the visitor has named."""
    from scipy.optimize import linear_sum_assignment

    diarisation, shares = _diarisation(run), []
    for naming in run.setup.names:
        inside = activity((Turn(*span, "") for span in naming.spans), [""], diarisation.times)[:, 0]
        shares.append(diarisation.active[inside].sum(axis=0) / max(1, inside.sum()))
    # A name from a file of turns is not replaced.
    fit = np.reshape(shares, (-1, len(diarisation.speakers))) * list(map(is_anonymous, diarisation.speakers))
    fit[[naming.name in diarisation.speakers for naming in run.setup.names]] = 0
    pairs = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
    return {int(person): int(naming) for naming, person in pairs if fit[naming, person] > 0.3}


def names(run: Run) -> list[str]:
    """Return the speakers' names as a file of turns has them, such as `Ada` or `person1`."""
    namings = _namings(run) if run.setup.names else {}
    people = enumerate(_diarisation(run).speakers)
    return [
        run.setup.names[namings[speaker]].name if speaker in namings else person for speaker, person in people
    ]


def titles(run: Run) -> list[str]:
    return [name.replace("person", "Person ") if is_anonymous(name) else name for name in names(run)]


def named_turns(run: Run) -> list[Turn]:
    name_of = dict(zip(_diarisation(run).speakers, names(run), strict=True))
    return [turn._replace(person=name_of[turn.person]) for turn in _diarisation(run).turns]


def notes(run: Run) -> list[str]:
    """Return the job's notes, with the speakers named as they are on screen."""
    diarisation = _diarisation(run)
    title_of = dict(zip(diarisation.speakers, titles(run), strict=True))
    return [
        re.sub(r"\bperson\d\b", lambda word: title_of.get(word[0], word[0]), note) for note in run.job.notes
    ]


def _mark_labels(run: Run) -> dict[int, str]:
    """Return each speaker's label in the marks, which keep the label that they were made with."""
    request, diarisation = conversation_of(run)
    marked = zip(request.names, activity(request.turns, request.names, diarisation.times).T, strict=True)
    labels: dict[int, str] = {}
    for label, steps in marked:
        fitting = (
            speaker
            for speaker, own in enumerate(diarisation.fixed.T)
            if speaker not in labels and (own == steps).all()
        )
        labels[diarisation.speakers.index(label) if not is_anonymous(label) else next(fitting)] = label
    return labels


def overview(run: Run) -> dict[str, Any]:
    """Describe the diarisation for static/panels/conversation.js."""
    request, diarisation = conversation_of(run)
    labels, namings = _mark_labels(run), _namings(run) if run.setup.names else {}
    people = [
        {
            "name": "" if is_anonymous(name) else name,
            "naming": namings.get(speaker),
            "label": labels.get(speaker),
            "turns": [turn[:2] for turn in diarisation.turns if turn.person == diarisation.speakers[speaker]],
            "marks": [turn[:2] for turn in request.turns if turn.person == labels.get(speaker)],
            "clear": np.round(diarisation.clear_spans(speaker)[:NAMED_SPANS], 3).tolist(),
        }
        for speaker, name in enumerate(names(run))
    ]
    return {
        "recording": run.recording_key,
        "people": people,
        "counted": not request.count,
        "notes": notes(run),
        "pieceSeconds": piece_seconds(run),
    }


def piece_seconds(run: Run) -> float:
    """Return the length of a piece for Play all. With its margins, it is as long as an excerpt."""
    return max(1, round(run.mixture.seconds) - 2)
