"""A gesture changes what it names, and nothing else."""

import pytest

from sepcore.ui.state.effect import missing_input
from sepcore.ui.state.gestures import apply_all, on_step
from sepcore.ui.state.holdings import MAX_DABS
from sepcore.ui.state.lessons import LESSONS
from sepcore.ui.state.pins import pinned_setup
from sepcore.ui.state.state import MAX_FILES, State, read_state
from tests.ui.helpers import STROKE


def file(letter):
    return {"id": letter * 32, "name": f"{letter}.wav"}


def after(state=None, /, **gestures):
    state, refusals = apply_all(state or State(), gestures.items())
    assert refusals == []
    return state


def full_upload():
    stems = [file("b"), file("c")]
    return after(
        origin="upload", file=file("a"), kind="stems", references=stems, estimates=stems, painting=[STROKE]
    )


VOICES = [file(letter) | {"kept": "0" * 32} for letter in "def"]


@pytest.mark.parametrize(
    "state",
    [
        full_upload(),
        after(origin="mix", snr_db=10, painting=[STROKE]),
        after(model="max-vq", filter="binary"),
    ],
    ids=["an upload", "a mix with noise", "a model and a mask"],
)
@pytest.mark.parametrize("elsewhere", ["example", "mix", "upload", "record"])
def test_a_look_at_another_mixture_changes_nothing(state, elsewhere):
    assert after(after(state, origin=elsewhere), origin=state.origin) == state


def test_a_painting_comes_back_with_its_picture():
    painted = after(painting=[STROKE])
    assert after(painted, example="two-men").setup.strokes == ()
    assert after(after(painted, example="two-men"), example="woman-man") == painted
    mix = after(origin="mix")
    painted = after(mix, painting=[STROKE | {"canvas": mix.setup.canvas}])
    assert after(painted, ratio_db=3).setup.strokes and not after(painted, take=2).setup.strokes


def test_paint_past_the_limit_is_refused_and_the_rest_kept():
    large = STROKE | {"points": [[0.5, 0.5]] * (MAX_DABS - 1)}
    state = after(painting=[large], origin="mix")
    kept, [refusal] = apply_all(state, [("painting", [STROKE])])
    assert kept == state and "no room for more paint" in refusal


def test_each_file_keeps_its_own_work_until_it_is_deleted():
    other = after(full_upload(), file=file("9"))
    assert (other.setup.kind, other.setup.references, other.setup.painting) == (None, (), ())
    back = after(other, file=file("a"))
    assert back.setup == full_upload().setup
    deleted = after(back, pin=True, **{f"{'a' * 32}/delete": True})
    assert (list(deleted.has), deleted.setup.file, deleted.pin) == (["9" * 32], None, None)
    assert apply_all(deleted, [(f"{'a' * 32}/kind", "song")]) == (
        deleted,
        ["That recording has been deleted."],
    )


def test_files_past_the_limit_are_refused_and_none_is_dropped():
    files = [("upload/file", {"id": f"{number:032x}", "name": "a.wav"}) for number in range(MAX_FILES + 1)]
    state, [refusal] = apply_all(State(), files)
    assert len(state.has) == MAX_FILES and "Delete one first" in refusal


def test_a_late_gesture_reaches_the_recording_that_it_was_made_on():
    state = after(origin="record", **{"upload/file": file("a"), f"{'a' * 32}/references": [file("b")]})
    assert state.setup.file is None and len(after(state, origin="upload").setup.references) == 1
    state = after(example="two-men", **{"woman-man/painting": [STROKE]})
    assert not state.setup.strokes and after(state, example="woman-man").setup.strokes


def test_a_pin_keeps_its_method_and_painting_and_shares_the_rest():
    pinned = after(full_upload(), model="oracle", pin=True)
    moved = after(pinned, model="nmf", painting=[], start=3, references=[], show="mask")
    assert pinned_setup(moved) == pinned.setup.replace(start=3, references=(), show="mask")
    assert pinned_setup(after(moved, file=file("9"))) is pinned_setup(after(moved, snr_db=10)) is None


def test_the_chosen_voices_hold_for_another_file():
    state = after(State(voices=VOICES), origin="upload", file=file("a"), kind="known")
    assert state.setup.chosen == ["d" * 32, "e" * 32]
    state = after(after(state, first="f" * 32, second="d" * 32), file=file("b"))
    assert (state.setup.kind, state.setup.chosen) == ("known", ["f" * 32, "d" * 32])


def test_nobody_takes_a_deleted_voices_place():
    mixed = after(State(voices=VOICES), origin="mix", first="d" * 32, second="e" * 32)
    assert missing_input(mixed.setup) is None
    setup = read_state(mixed.model_dump() | {"voices": VOICES[1:]})[0].setup
    assert setup.first == "d" * 32 and "has been deleted" in missing_input(setup)


@pytest.mark.parametrize("own", [full_upload(), after(example="guitar", painting=[STROKE], filter="binary")])
def test_all_is_back_when_a_lesson_ends(own):
    state = own
    for number, lesson in enumerate(LESSONS):
        for step in range(len(lesson.steps)):
            state = after(state, lesson=[number, step])
            assert on_step(state) and state.setup == after(lesson=[number, step]).setup
    assert after(after(state, kappa=1, example="two-men"), lesson=None) == own.model_copy(
        update={"has": own.has | {key: each for key, each in state.has.items() if ":" in key}}
    )


def test_work_in_a_lesson_stays_with_the_lesson():
    closed = after(after(lesson=[0, 0], painting=[STROKE]), lesson=None)
    assert closed.setup == State().setup
    assert after(closed, lesson=[0, 1]).setup.strokes and not after(closed, lesson=[1, 0]).setup.strokes


@pytest.mark.parametrize(
    "gesture", [{"origin": "mix"}, {"example": "guitar"}, {"size": 50}, {"painting": [STROKE]}]
)
def test_a_lesson_knows_when_it_has_been_left(gesture):
    step = after(lesson=[0, 0])
    assert on_step(after(step, show="error", start=1)) and not on_step(after(step, **gesture))


def test_settings_leave_the_audio_alone():
    state = after(full_upload(), settings={"model": "max-vq", "size": 50})
    assert state.has == full_upload().has and state.setup.options == {"size": 50}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("kappa", "lots", "“κ” takes a number, not “lots”."),
        ("take", 1.5, "“Utterance” takes a whole number, not “1.5”."),
        ("snr_db", 7, "“Added noise (signal-to-noise ratio)” takes one of 0, 20, 10, 5, not “7”."),
        ("published", "maybe", "“Exactly as published” takes on or off, not “maybe”."),
        ("upload/references", [file("b")] * 9, "“True sources” takes at most 8."),
        ("first", "/etc/passwd", "“First source” cannot take that value."),
        ("colour", 1, "There is no setting called “colour”."),
    ],
)
def test_a_refusal_names_the_control_and_costs_only_its_value(name, value, words):
    state, refusals = apply_all(State(), [("filter", "binary"), (name, value), ("size", 50)])
    assert refusals == [words] and state == after(filter="binary", size=50)


def test_a_tab_outlives_a_plug_in_that_it_names():
    held = full_upload().model_dump()
    held["asked"] |= {"model": "gone", "filter": "binary"}
    state, [refusal] = read_state(held)
    assert state == after(full_upload(), filter="binary") and "not “gone”" in refusal
