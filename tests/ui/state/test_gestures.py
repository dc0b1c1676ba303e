"""A gesture changes what it names, and nothing else."""

import pytest

from sepcore.ui.state.effect import missing_input
from sepcore.ui.state.gestures import apply_all, on_step
from sepcore.ui.state.holdings import MAX_DABS
from sepcore.ui.state.lessons import LESSONS
from sepcore.ui.state.state import State, read_state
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
        origin="upload", file=file("a"), kind="stems", references=stems, estimates=stems, strokes=[STROKE]
    )


VOICES = [file(letter) | {"kept": "0" * 32} for letter in "def"]


@pytest.mark.parametrize(
    "state",
    [full_upload(), after(origin="mix", snr_db=10, strokes=[STROKE]), after(method="max-vq", mask="binary")],
    ids=["an upload", "a mix with noise", "a model and a mask"],
)
@pytest.mark.parametrize("elsewhere", ["example", "mix", "upload", "record"])
def test_a_look_at_another_mixture_changes_nothing(state, elsewhere):
    assert after(after(state, origin=elsewhere), origin=state.origin) == state


def test_the_mask_comes_back_after_the_anisotropic_model():
    anisotropic = after(mask="binary", method="anisotropic", kappa=3)
    assert (anisotropic.setup.model, anisotropic.setup.filter) == ("oracle", "anisotropic")
    back = after(anisotropic, method="linear-vq")
    assert (back.setup.model, back.setup.filter) == ("linear-vq", "binary")
    assert after(back, method="anisotropic").setup == anisotropic.setup


def test_the_powers_that_were_chosen_come_back_too():
    chosen = after(method="anisotropic", powers="nmf")
    assert after(after(chosen, origin="upload"), origin="example").setup.model == "nmf"
    assert after(after(chosen, method="nmf"), method="anisotropic").setup == chosen.setup


def test_a_painting_comes_back_with_its_picture():
    painted = after(strokes=[STROKE])
    assert after(painted, example="two-men").setup.strokes == ()
    assert after(after(painted, example="two-men"), example="woman-man") == painted
    assert after(after(full_upload(), start=3), start=0) == full_upload()


def test_paint_past_the_limit_is_refused_and_the_rest_kept():
    large = STROKE | {"points": [[0.5, 0.5]] * (MAX_DABS - 1)}
    state = after(strokes=[large], origin="mix")
    kept, [refusal] = apply_all(state, [("strokes", [STROKE])])
    assert kept == state and "no room for more paint" in refusal


def test_a_new_file_takes_the_old_ones_belongings_but_the_same_file_does_not():
    assert after(full_upload(), file=file("a")) == full_upload()
    fresh = after(full_upload(), file=file("9")).has.upload
    assert (fresh.kind, fresh.references, fresh.estimates, fresh.paintings) == (None, (), (), {})


def test_an_upload_that_ends_late_reaches_its_own_mixture():
    state = after(after(origin="record"), **{"upload.file": file("a"), "upload.references": [file("b")]})
    assert state.has.record == State().has.record and len(state.has.upload.references) == 1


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


@pytest.mark.parametrize("own", [full_upload(), after(example="guitar", strokes=[STROKE], mask="binary")])
def test_all_is_back_when_a_lesson_ends(own):
    state = own
    for number, lesson in enumerate(LESSONS):
        for step in range(len(lesson.steps)):
            state = after(state, lesson=[number, step])
            assert on_step(state) and state.setup == after(lesson=[number, step]).setup
    assert after(after(state, kappa=1, example="two-men"), lesson=None) == own


@pytest.mark.parametrize(
    "gesture", [{"origin": "mix"}, {"example": "guitar"}, {"size": 50}, {"strokes": [STROKE]}]
)
def test_a_lesson_knows_when_it_has_been_left(gesture):
    step = after(lesson=[0, 0])
    assert on_step(after(step, show="error")) and not on_step(after(step, **gesture))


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
        ("upload.references", [file("b")] * 9, "“True sources” takes at most 8."),
        ("first", "/etc/passwd", "“First source” cannot take that value."),
        ("colour", 1, "There is no setting called “colour”."),
    ],
)
def test_a_refusal_names_the_control_and_costs_only_its_value(name, value, words):
    state, refusals = apply_all(State(), [("mask", "binary"), (name, value), ("size", 50)])
    assert refusals == [words] and state == after(mask="binary", size=50)


def test_a_tab_outlives_a_plug_in_that_it_names():
    held = full_upload().model_dump()
    held["asked"] |= {"model": "gone", "mask": "binary"}
    state, [refusal] = read_state(held)
    assert state == after(full_upload(), mask="binary") and "not “gone”" in refusal
