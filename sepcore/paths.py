"""Where the bundled models and examples are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries both folders inside the package; a checkout or a Space has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "pretrained").is_dir() else _PACKAGE.parent

PRETRAINED = _ROOT / "pretrained"
ASSETS = _ROOT / "assets"
