"""Writing a command so that a user's own shell reads each word back as it was."""

import re
import shlex
from collections.abc import Sequence

from sepcore.errors import SepcoreError

SHELLS = {"sh": "macOS and Linux", "powershell": "Windows PowerShell", "cmd": "Windows Command Prompt"}

# PowerShell splits a bare word such as -a.b at its dot.
_PLAIN = re.compile(r"(--?[A-Za-z][\w-]*|[A-Za-z_][\w./-]*|\.|-?\d+(\.\d+)?)", re.ASCII)


def quote_command(words: Sequence[str], shell: str) -> str:
    """One line to type in "sh", "powershell" or "cmd". The first word is a program's plain name."""
    if shell not in SHELLS:
        raise SepcoreError(f"Unknown shell {shell!r}: choose from {', '.join(SHELLS)}.")
    if shell == "sh":
        return shlex.join(words)
    for word in words:
        # Windows PowerShell 5 passes these on wrongly, however they are quoted. No file's name has one.
        if not word or not word.isprintable() or '"' in word or word.endswith("\\"):
            raise SepcoreError(f"{word!r} cannot be typed in {SHELLS[shell]}.")
    quote = _for_cmd if shell == "cmd" else _for_powershell
    return " ".join(word if _PLAIN.fullmatch(word) else quote(word) for word in words)


def command_lines(words: Sequence[str]) -> str:
    """The command for a text file: once if every shell reads it alike, or else under each shell's title."""
    lines = {title: quote_command(words, shell) for shell, title in SHELLS.items()}
    if len(set(lines.values())) == 1:
        return quote_command(words, "sh")
    return "\n\n".join(f"{title}:\n{line}" for title, line in lines.items())


def _for_cmd(word: str) -> str:
    # Quotes do not stop %NAME% from being expanded, so each % stands outside them, behind a caret.
    # A backslash just before a quote would escape it, unless it is doubled.
    return "^%".join('"' + re.sub(r"(\\+)$", r"\1\1", part) + '"' if part else "" for part in word.split("%"))


def _for_powershell(word: str) -> str:
    # It takes typographic single quotes for quotes too.
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"
