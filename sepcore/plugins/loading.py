"""Running the code that registers plug-ins: installed packages, and files that the user names."""

import hashlib
import os
import sys
import traceback
import warnings
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from sepcore.audio.names import check_path
from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.plugin_function import running

ENTRY_POINT_GROUP = "sepcore.plugins"


def load_plugins(*files: str | os.PathLike[str]) -> None:
    """Register the plug-ins of installed packages, and then those of these Python files.

    A file is run as any program is, with all your rights, so name only files that you trust.
    """
    _load_installed()
    for file in files:
        _load_file(check_path(file, "A plug-in's file"))


@cache
def _load_installed() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception:
            # One broken package must not take away the methods that work.
            warnings.warn(f"The plug-in {entry.name!r} did not load:\n{traceback.format_exc()}", stacklevel=1)


def _load_file(path: Path) -> None:
    if not (path.suffix.lower() == ".py" and path.is_file()):
        problem = "is not a Python file ending in .py" if path.exists() else "does not exist"
        raise SepcoreError(f"The plug-in {str(path)!r} {problem}.")
    found = path.resolve()
    source = found.read_bytes()
    # Named by its path, so that a student's random.py displaces no other module.
    module = ModuleType(f"sepcore_plugin_{hashlib.sha256(os.fsencode(found)).hexdigest()[:12]}")
    module.__file__ = str(found)
    sys.modules[module.__name__] = module
    if str(found.parent) not in sys.path:
        sys.path.append(str(found.parent))  # for the modules beside it

    before = {*MODELS.values(), *FILTERS.values()}
    with running(path.name):
        exec(compile(source, found, "exec"), module.__dict__)
    if not {*MODELS.values(), *FILTERS.values()} - before:
        raise SepcoreError(
            f"The plug-in {str(path)!r} registers nothing. "
            "Put @sepcore.register_filter or @sepcore.register_model(stems=...) above a function."
        )
