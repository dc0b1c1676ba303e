"""Run benchmarks by name: python -m scripts.benchmarks NAME... --corpora DIR"""

import argparse
import importlib
import pkgutil
from pathlib import Path

names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
parser = argparse.ArgumentParser(prog="python -m scripts.benchmarks")
parser.add_argument(
    "names", nargs="+", choices=[name for name in names if name != "common" and not name.startswith("_")]
)
parser.add_argument("--corpora", type=Path, default=Path("corpora"), help="see docs/development.md")

if __name__ == "__main__":
    arguments = parser.parse_args()
    for name in arguments.names:
        importlib.import_module(f"scripts.benchmarks.{name}").main(arguments.corpora)
