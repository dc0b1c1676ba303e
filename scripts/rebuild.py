"""Rebuild assets/ and pretrained/sources/ from Debian packages and the corpora.

python -m scripts.rebuild --corpora DIR --downloads DIR
"""

import argparse
from pathlib import Path

from scripts import build_assets, build_sources
from scripts.recordings import unpack

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m scripts.rebuild")
    parser.add_argument("--corpora", type=Path, required=True, help="see docs/development.md")
    parser.add_argument("--downloads", type=Path, required=True, help="a folder for the Debian packages")
    arguments = parser.parse_args()
    packages_root = unpack(arguments.downloads)
    build_assets.build(packages_root)
    build_sources.build(packages_root, arguments.corpora)
