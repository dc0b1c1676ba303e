"""Seeded walks over the gestures, checking the three rules of the page's state."""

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
from sepcore.ui.state import links
from sepcore.ui.state.holdings import Holding
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.lessons import LESSONS
from sepcore.ui.state.state import ORIGINS, State
from tests.ui.helpers import STROKE, read, two_talkers, unpack_export, upload, upload_each
from tests.ui.state.test_gestures import VOICES, after, file
from tests.ui.state.test_marks import MARKS, NAMES

STEMS = [[], [file("1"), file("2")], [file("2"), file("3"), file("4")]]
ON_ANY_MIXTURE = {"snr_db": [0, 10], "strokes": [[], [STROKE], [STROKE, STROKE]]}
ON_A_CONVERSATION = {"people": [0, 2], "marks": [[], MARKS, MARKS * 2], "names": [[], NAMES], "start": [0, 4]}
ON_OWN_AUDIO = {"file": [file("a"), file("b"), None], "kind": list(KINDS), "background": ["", "noise"]}
ON_OWN_AUDIO |= ON_A_CONVERSATION
ON_OWN_AUDIO |= {"references": STEMS, "estimates": STEMS, "first": ["speech", "e" * 32]}
ACTS = {
    "example": ON_ANY_MIXTURE
    | ON_A_CONVERSATION
    | {"example": list(EXAMPLES), "level_db": [0, -20], "stems": [2, 4]},
    "mix": ON_ANY_MIXTURE
    | {"first": ["june", "d" * 32], "third": ["", "ivr"], "take": [1, 2], "hide_truth": [True, False]},
    "upload": ON_ANY_MIXTURE | ON_OWN_AUDIO,
    "record": ON_ANY_MIXTURE | ON_OWN_AUDIO,
}
ASKS = {
    "method": ["max-vq", "linear-vq", "anisotropic"],
    "model": list(MODELS),
    "powers": list(MODELS),
    "filter": list(FILTERS),
    "mask": ["binary", "continuous"],
    "size": [50, 500, None],
    "kappa": [0, 2.35, None],
    "auto_phase": [True, False],
    "published": [True, False],
    "window_ms": [32, None],
    "show": ["mask", "error"],
    "settings": [{}, {"model": "nmf", "filter": "binary"}],
}
# Controls that change the picture, and with it which painting applies.
DETOURS = {"example", "level_db", "snr_db", "start", "take", "third", "references", "estimates"}
DETOURS |= {"people", "background", "stems", "hide_truth"}


@pytest.mark.parametrize("seed", range(4))
def test_nothing_changes_but_by_an_act_on_it_and_every_way_back_restores_all(seed):
    chance, state = random.Random(seed), State(voices=VOICES)
    for _ in range(300):
        acts = ACTS[state.origin]
        name = chance.choice(["origin", "origin", *acts, *chance.sample(sorted(ASKS), 4)])
        value = chance.choice((acts | ASKS | {"origin": ORIGINS})[name])
        before, state = state, after(state, **{name: value})

        others = [origin for origin in ORIGINS if origin != before.origin or name not in acts]
        assert [state.holding(each) for each in others] == [before.holding(each) for each in others]
        assert state.asked == before.asked or name in ASKS
        if name in acts and name != "file":
            # Saying that a file holds one's own voices also names two of them, where none are named yet.
            own = {name, *{"strokes": ["paintings"], "kind": ["first", "second"]}.get(name, [])}
            fields = [field for field in Holding.model_fields if field not in own]
            old, new = (dict(each.holding(state.origin)) for each in (before, state))
            assert [new[field] for field in fields] == [old[field] for field in fields]

        if name in DETOURS:
            assert after(state, **{name: getattr(before.setup, name)}) == before
        assert after(after(state, origin=chance.choice(ORIGINS)), origin=state.origin) == state
        lesson = after(state, lesson=[chance.randrange(len(LESSONS)), 1], example="guitar", size=100)
        assert after(lesson, lesson=None) == state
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
        answer = visitor.change(**{name: move(chance, movable[name])})
        result, folder = answer["result"], tmp_path / str(step)
        assert answer["notice"] is None
        if answer["linkHasMixture"]:
            assert Visitor(client).change(link=answer["link"])["result"] == result

        record = unpack_export(visitor, folder)
        settings = sepcore.Settings(**record["settings"])
        assert result["title"].startswith(MODELS[settings.model].title)
        assert FILTERS[settings.filter].title in result["title"]
        assert ("as published" in result["title"]) == settings.published
        assert result["title"] in (folder / "README.txt").read_text("utf-8")
        assert json.loads((folder / "scores.json").read_text("utf-8")) == result["scores"]
        exported = np.stack([read(path.read_bytes()) for path in sorted(folder.glob("stems/*"))])
        played = visitor.sounds(result, "estimate")
        assert np.corrcoef(played.ravel(), exported.ravel())[0, 1] > 0.9999
        references = [read((folder / path).read_bytes()) for path in record["inputs"]["reference"]]
        noise = read((folder / "noise.wav").read_bytes()) if result["noisy"] else None
        scores = sepcore.evaluate(references, exported, noise=noise)
        shown = [row["values"]["sdr"] for row in result["scores"]["rows"]]
        assert shown == pytest.approx([each.sdr for each in scores], abs=0.01)
