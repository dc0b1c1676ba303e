"""The command line says when a weaker model than the best one ran, and why."""

import pytest

from sepcore import write_audio
from sepcore.cli import run
from tests.ui.helpers import RATE, two_talkers


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--source noise --source music", "two of these sources are not speech."),
        ("--source allison --source nsh --size 50", "as a setting asks for the paper's."),
        ("--source allison --source nsh --size 50 --model linear-vq", None),
        ("--source allison --source nsh", None),
    ],
)
def test_a_stand_in_is_named_with_its_reason(options, reason, tmp_path, capsys):
    write_audio(tmp_path / "mix.wav", two_talkers(1).sum(axis=0), RATE)
    assert run(["separate", str(tmp_path / "mix.wav"), "--out", str(tmp_path), *options.split()]) == 0
    said = capsys.readouterr().err.strip()
    if reason:
        assert "Linear-VQ stands in for Neural, the best model" in said and said.endswith(reason)
    else:
        assert said == ""
