"""cmd and PowerShell are checked against their documented rules for quotes, and sh against its parser."""

import re
import shlex

import numpy as np
import pytest

from sepcore.errors import SepcoreError
from sepcore.shells import command_lines, quote_command


def read_as_cmd(line):
    assert "%" not in line.replace("^%", "")
    # cmd: outside quotes, a caret escapes and these characters act.
    pieces = line.split('"')
    assert not any(re.search(r"[&|<>()]", re.sub(r"\^.", "", piece)) for piece in pieces[::2])
    pieces[::2] = [re.sub(r"\^(.)", r"\1", piece) for piece in pieces[::2]]
    # The program: spaces outside quotes part words, and backslashes before a quote count half.
    words = re.findall(r'(?:"[^"]*"|[^\s"])+', '"'.join(pieces))
    assert all(len(run) % 2 == 0 for word in words for run in re.findall(r'(\\+)"', word))
    return [re.sub(r'(\\*)\1"', r"\1", word) for word in words]


def read_as_powershell(line):
    found = list(re.finditer(r"'((?:[^'‘’]|['‘’]{2})*)'(?= |$)|([\w./-]+)(?= |$)", line))
    assert " ".join(each[0] for each in found) == line
    return [each[2] or re.sub("['‘’](['‘’])", r"\1", each[1]) for each in found]


@pytest.mark.parametrize(
    ("shell", "read"), [("sh", shlex.split), ("cmd", read_as_cmd), ("powershell", read_as_powershell)]
)
def test_each_shell_reads_the_words_back(shell, read):
    random = np.random.default_rng(0)
    for _ in range(300):
        names = ["".join(random.choice(list("a é'’%$&;(`^!#@,=\\-"), 6)) + ".wav" for _ in range(2)]
        words = ["sepcore", "--kappa", "-1.5", "%PATH%", *names]
        assert read(quote_command(words, shell)) == words


def test_a_plain_command_is_shown_once_and_another_for_each_shell():
    assert command_lines(["sepcore", "--kappa", "1.5", "a/b.wav"]) == "sepcore --kappa 1.5 a/b.wav"
    assert command_lines(["sepcore", "Ada's 5%.npz"]).splitlines()[1::3] == [
        "sepcore 'Ada'\"'\"'s 5%.npz'",
        "sepcore 'Ada''s 5%.npz'",
        'sepcore "Ada\'s 5"^%".npz"',
    ]


def test_what_windows_cannot_pass_on_is_refused():
    with pytest.raises(SepcoreError, match="cannot be typed"):
        quote_command(["sepcore", 'a" & b'], "cmd")
