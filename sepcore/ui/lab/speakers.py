"""These functions describe a conversation's speakers for the page: their names, turns and marks."""

import re
from typing import Any

from sepcore.diarisation.request import SpeakerRequest
from sepcore.diarisation.result import Diarisation, is_anonymous
from sepcore.diarisation.turns import NOBODY, Turn
from sepcore.errors import SepcoreError
from sepcore.ui.lab.run import Run
from sepcore.ui.state.people import clearest_spans


def conversation_of(run: Run) -> tuple[SpeakerRequest, Diarisation]:
    if not (run.request.speakers and run.job.diarisation):
        raise SepcoreError("The model on screen has found no people in this mixture.")
    return run.request.speakers, run.job.diarisation


def names(run: Run) -> list[str]:
    """Return the speakers' names as a file of turns has them, such as `Ada` or `person1`.

    People without a name are numbered in the order in which the lab came to know them.
    """
    labels, places = conversation_of(run)[1].speakers, run.people[0]

    def name(label: str, place: int, person: str) -> str:
        typed = run.setup.names.get(person)
        if typed and typed.name not in labels and (is_anonymous(label) or label == typed.instead_of):
            return typed.name
        return f"person{sorted(places).index(place) + 1}" if is_anonymous(label) else label

    return list(map(name, labels, places, run.stem_ids))


def titles(run: Run) -> list[str]:
    return [name.replace("person", "Person ") if is_anonymous(name) else name for name in names(run)]


def named_turns(run: Run) -> list[Turn]:
    _, diarisation = conversation_of(run)
    name_of = dict(zip(diarisation.speakers, names(run), strict=True))
    return [turn._replace(person=name_of[turn.person]) for turn in diarisation.turns]


def notes(run: Run) -> list[str]:
    """Return the job's notes, with the speakers named as they are on screen."""
    title_of = dict(zip(conversation_of(run)[1].speakers, titles(run), strict=True))
    return [
        re.sub(r"\bperson\d\b", lambda word: title_of.get(word[0], word[0]), note) for note in run.job.notes
    ]


def _mark_labels(run: Run) -> dict[int, str]:
    """Return each speaker's label in the marks, which keep the label that they were made with."""
    request, diarisation = conversation_of(run)
    labels: dict[int, str] = {}
    for label, steps in zip(request.names, request.marked(diarisation.times)[0].T, strict=True):
        fitting = (
            speaker
            for speaker, own in enumerate(diarisation.fixed.T)
            if speaker not in labels and (own == steps).all()
        )
        labels[diarisation.speakers.index(label) if not is_anonymous(label) else next(fitting)] = label
    return labels


def describe(run: Run) -> dict[str, Any]:
    """Describe the diarisation for the overview and for static/panels/conversation.js."""
    request, diarisation = conversation_of(run)
    labels = _mark_labels(run)

    def marks_of(label: str | None) -> list[tuple[float, float]]:
        return [turn[:2] for turn in request.turns if turn.person == label]

    people = [
        {
            "name": "" if is_anonymous(name) else name,
            "label": labels.get(speaker),
            "turns": [turn[:2] for turn in diarisation.turns if turn.person == diarisation.speakers[speaker]],
            "marks": marks_of(labels.get(speaker)),
            "clear": clearest_spans(diarisation, speaker),
        }
        for speaker, name in enumerate(names(run))
    ]
    return {"people": people, "silences": marks_of(NOBODY), "counted": not request.count, "notes": notes(run)}
