"""Seeded walks over the gestures, checking the rules of the page's state."""

import json
import random

import numpy as np
import pytest

import sepcore
from scripts.serving import Visitor
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.sources.examples import EXAMPLES
from sepcore.ui.features import figures
from sepcore.ui.state import links, pins
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.lessons import LESSONS
from sepcore.ui.state.state import ORIGINS, State
from tests.ui.helpers import STROKE, read, two_talkers, unpack_export, upload, upload_each
from tests.ui.state.test_gestures import VOICES, after, file
from tests.ui.state.test_marks import MARKS, NAMES

STEMS = [[], [file("1"), file("2")], [file("2"), file("3"), file("4")]]
REMIXES = [{}, {"nsh": {"muted": True}}, {"speaker1": {"level": -6, "solo": True}}]
ON_ANY = {"snr_db": [0, 10], "painting": [[], [STROKE], [STROKE, STROKE]], "remix": REMIXES, "start": [0, 4]}
ON_A_CONVERSATION = {"people": [0, 2], "marks": [[], MARKS, MARKS * 2], "names": [{}, NAMES]}
ON_OWN_AUDIO = ON_ANY | ON_A_CONVERSATION | {"kind": list(KINDS), "background": ["", "noise"]}
ON_OWN_AUDIO |= {"references": STEMS, "estimates": STEMS, "first": ["speech", "e" * 32]}
ACTS = {
    "example": ON_ANY | ON_A_CONVERSATION | {"level_db": [0, -20], "stems": [2, 4]},
    "mix": ON_ANY | {"first": ["june", "d" * 32], "third": ["", "ivr"], "take": [1, 2], "hide_truth": [True]},
    "live": {"scene": ["over-man", "known", "two-voices"], "you": ["speech", "d" * 32], "remix": REMIXES},
    "upload": ON_OWN_AUDIO,
    "record": ON_OWN_AUDIO,
}
ASKS = {
    "model": list(MODELS),
    "filter": list(FILTERS),
    "size": [50, 500, None],
    "kappa": [0, 2.35, None],
    "auto_phase": [True, False],
    "published": [True, False],
    "window_ms": [32, None],
    "show": ["mask", "error"],
    "settings": [{}, {"model": "nmf", "filter": "binary"}],
}
FILES = [file(letter) for letter in "abc"]
MOVES = {
    "origin": ORIGINS,
    "example": list(EXAMPLES),
    "upload/file": FILES,
    "record/file": FILES,
    "pin": [True, True, False],
    "lesson": [None, None, None, *([number, 1] for number in range(len(LESSONS)))],
}


def work_of(state):
    """All but what choosing a file, or a lesson's step, may set."""
    fields = ("painting", "marks", "names")
    return {
        (key, name): value
        for key, each in state.has.items()
        for name in fields
        if (value := getattr(each, name))
    }


@pytest.mark.parametrize("seed", range(4))
def test_nothing_changes_but_by_an_act_on_it_and_every_way_back_restores_all(seed):
    chance, state, seen = random.Random(seed), State(voices=VOICES), []
    for _ in range(300):
        before, kind = state, chance.choice(["act", "act", "ask", "move"])
        seen.append((state.recording, state.origin))
        if kind == "act":
            # Some gestures arrive late, when another recording is on screen.
            recording, origin = chance.choice(seen[-6:]) if chance.random() < 0.3 else seen[-1]
            name = chance.choice(sorted(ACTS[origin]))
            state = after(state, **{f"{recording}/{name}": chance.choice(ACTS[origin][name])})
            # Saying that a file holds one's own voices also names two of them, where none are named yet.
            own = {name, *(["first", "second"] if name in ("kind", "scene") else [])}
            restored = {field: getattr(before.holding(recording), field) for field in own}
            assert (
                state.with_holding(recording, state.holding(recording).model_copy(update=restored)) == before
            )
        elif kind == "ask":
            name = chance.choice(sorted(ASKS))
            state = after(state, **{name: chance.choice(ASKS[name])})
            assert state.model_copy(update={"asked": before.asked}) == before
        else:
            name = chance.choice(sorted(MOVES.keys() - {"pin"} if state.setup.is_live else MOVES))
            state = after(state, **{name: chance.choice(MOVES[name])})
            assert work_of(state) == work_of(before)
            assert all(state.has[key] == each for key, each in before.has.items() if ":" not in key)
            assert state.pin == before.pin or name == "pin"
            assert state.asked == before.asked or name == "lesson"
            if name == "pin" and state.pin:
                assert pins.pinned_setup(state) == state.setup

        assert after(after(state, origin=chance.choice(ORIGINS)), origin=state.origin) == state
        if not state.lesson:
            lesson = after(state, lesson=[chance.randrange(len(LESSONS)), 1], size=100, painting=[STROKE])
            assert after(lesson, lesson=None).setup == state.setup
        assert State.model_validate_json(state.model_dump_json()) == state  # a reload
        opened = after(link=links.write(state.setup)).setup
        assert links.write(opened) == links.write(state.setup)


def move(chance, control):
    if "choices" in control:
        return chance.choice(control["choices"])[1]
    if "range" in control:
        low, high, step = control["range"]
        return low + step * chance.randrange(1 + int((high - low) / step / 4))
    return not control["value"]


@pytest.mark.parametrize(("seed", "origin"), [(0, "mix"), (1, "upload")])
def test_the_caption_scores_link_and_export_describe_one_result(
    visitor, client, seed, origin, tmp_path, monkeypatch
):
    monkeypatch.setattr(figures, "save_figure", lambda *_: None)
    chance, truth = random.Random(seed), two_talkers(1)
    stems = upload_each(visitor, b=truth[1], a=truth[0])
    upload(visitor, truth.sum(axis=0), kind="woman-man", references=stems, estimates=stems)
    answer = visitor.change(origin=origin, size=50, iterations=5)
    for step in range(14):
        # The slow ones are left out: the largest codebooks, and three voices.
        movable = {name: each for name, each in answer["controls"].items() if each["widget"] != "panel"}
        name = chance.choice(sorted(movable.keys() - {"origin", "size", "third", "iterations", "hide_truth"}))
        pin = {"pin": True} if step % 4 == 0 else {}
        answer = visitor.change(**pin, **{movable[name].get("gesture", name): move(chance, movable[name])})
        pinned = bool(answer["pinned"] and step % 2)
        result, folder = answer["pinned" if pinned else "result"], tmp_path / str(step)
        assert answer["notice"] is None
        if result["linkHasMixture"]:
            assert Visitor(client).change(link=result["link"])["result"] == result

        record = unpack_export(visitor, folder, pinned=pinned)
        assert record["link"] == result["link"]
        settings = sepcore.Settings(**record["settings"])
        assert result["title"].startswith(MODELS[settings.model].title)
        assert FILTERS[settings.filter].title in result["title"]
        assert ("as published" in result["title"]) == settings.published
        assert result["title"] in (folder / "README.txt").read_text("utf-8")
        assert json.loads((folder / "scores.json").read_text("utf-8")) == result["scores"]
        exported = np.stack([read(path.read_bytes()) for path in sorted(folder.glob("stems/*"))])
        played = visitor.sounds(result)[1:]
        assert np.corrcoef(played.ravel(), exported.ravel())[0, 1] > 0.9999
        files = visitor.job("stems", pinned=pinned)[-1]["result"]["files"]
        np.testing.assert_allclose([read(visitor.download(each)) for each in files], exported, atol=1e-5)
        references = [read((folder / path).read_bytes()) for path in record["inputs"]["reference"]]
        noise = read((folder / "noise.wav").read_bytes()) if record["snr_db"] else None
        scores = sepcore.evaluate(references, exported, noise=noise)
        shown = [row["values"]["sdr"] for row in result["scores"]["rows"]]
        assert shown == pytest.approx([each.sdr for each in scores], abs=0.01)
