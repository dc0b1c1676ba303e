"""Train the bundled networks. docs/training.md explains each step.

python -m scripts.training gather DOWNLOADS CORPORA
python -m scripts.training bank speech CORPORA BANKS
python -m scripts.training train embedding BANKS RUN.pt --minutes 60
python -m scripts.training export embedding RUN.pt
"""

import argparse
import pkgutil
from pathlib import Path

import torch

from scripts.training import loop, weights
from scripts.training.gather import gather
from scripts.training.recipe import Recipe

# They are imported only when named, as a song bank needs programs that the others do not.
BANKS = {"speech": "speech.bank:build", "songs": "songs.bank:build"}
RECIPES = {
    "embedding": "speech.embedding:EmbeddingRecipe",
    "speech": "speech.masks:SpeechRecipe",
    "voices": "speech.masks:VoicesRecipe",
    "phase": "speech.phase:PhaseRecipe",
    "songs": "songs.recipe:SongRecipe",
}
# Weights from a GPU's large batches get worse in a core's small ones, unless the steps are this gentle.
GENTLE_BATCHES, GENTLE_RATE_SHARE = 6, 0.25


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = main.add_subparsers(dest="command", required=True)
    more = commands.add_parser("gather", help="download what more.tsv lists, and lay it out")
    more.add_argument("downloads", type=Path)
    more.add_argument("corpora", type=Path)
    bank = commands.add_parser("bank", help="decode the corpora, once")
    bank.add_argument("name", choices=BANKS)
    bank.add_argument("corpora", type=Path)
    bank.add_argument("banks", type=Path)
    train = commands.add_parser("train", help="go on from the checkpoint, or else from the shipped weights")
    train.add_argument("name", choices=RECIPES)
    train.add_argument("banks", type=Path)
    train.add_argument("checkpoint", type=Path)
    train.add_argument("--minutes", type=float, required=True, help="for the whole run")
    train.add_argument(
        "--rate", type=float, help="the highest learning rate; by default, one that suits the run"
    )
    train.add_argument("--afresh", action="store_true", help="begin from random weights")
    train.add_argument("--gpu", action="store_true", help="train on a GPU, in larger batches")
    export = commands.add_parser("export", help="write a checkpoint as an ONNX file")
    export.add_argument("name", choices=RECIPES)
    export.add_argument("checkpoint", type=Path)
    export.add_argument("--out", type=Path, help="by default, the file that sepcore ships")
    return main


def recipe_named(name: str) -> Recipe:
    return pkgutil.resolve_name(f"scripts.training.{RECIPES[name]}")()


def main(words: list[str] | None = None) -> None:
    given = parser().parse_args(words)
    if given.command == "gather":
        gather(given.downloads, given.corpora)
        return
    if given.command == "bank":
        build = pkgutil.resolve_name(f"scripts.training.{BANKS[given.name]}")
        for split in ("validation", "train"):
            if (folder := given.banks / given.name / split).exists():
                raise SystemExit(f"{folder} holds a bank already; delete it to build it again.")
            build(given.corpora, folder, split)
        return
    torch.set_num_threads(1)
    recipe = recipe_named(given.name)
    if given.command == "train":
        if given.gpu and not recipe.uses_gpu:
            raise SystemExit(f"The {given.name} recipe draws its batches on the processor; leave out --gpu.")
        gentle = recipe.uses_gpu and not (given.gpu or given.afresh)
        loop.train(
            recipe,
            given.banks,
            given.checkpoint,
            given.minutes,
            given.rate or recipe.peak_rate * (GENTLE_RATE_SHARE if gentle else 1),
            None if given.afresh else recipe.path,
            batches=GENTLE_BATCHES if gentle else 1,
            gpu=given.gpu,
        )
    else:
        progress = loop.read_checkpoint(recipe, given.checkpoint)
        weights.export(recipe, progress.total_minutes, given.out or recipe.path)


if __name__ == "__main__":
    main()
