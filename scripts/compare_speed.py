"""Measure an older checkout and this one in the same run: launches, gestures, a class and a command.

    python -m scripts.compare_speed OLDER_CHECKOUT

It takes under five minutes on two idle cores. Both run on this environment's packages, on loopback only.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from scripts.benchmarks import commands, load, page
from scripts.benchmarks._checkouts import THIS, Checkout, compile_kernels
from scripts.benchmarks.common import table
from scripts.serving import launch_chromium

_CLASS_SECONDS = 30


@dataclass(frozen=True)
class Figures:
    gestures: dict[str, float]
    launches: dict[str, float]
    classroom: dict[str, float]
    separation: float


def _measure(browser: Browser, checkout: Checkout, *, trial: bool) -> Figures:
    print(f"Measuring {checkout.folder}", flush=True)
    visitors = 3 if trial else load.VISITORS
    with page.launched(browser, checkout, first=not trial) as (server, tab, launches):
        gestures = page.gestures(tab, 1 if trial else 5)
        tab.goto("about:blank")  # or it would play on through the class
        tally = load.a_class(checkout, server, visitors, 10 if trial else _CLASS_SECONDS)
    return Figures(
        {label: median(seconds) for label, seconds in gestures.items()},
        launches,
        {"Visitors": visitors} | tally.figures(),
        commands.short_separation(checkout, 1 if trial else 2),
    )


def _starts(figures: Figures, empty: float, imports: float) -> dict[str, float]:
    launches = figures.launches
    rows = {f"{label}, s": seconds for label, seconds in launches.items()}
    rows["A later launch, over an empty Gradio page"] = launches[page.LATER] / empty
    if page.FIRST in launches:
        rows["The very first launch, over a later one"] = launches[page.FIRST] / launches[page.LATER]
    return rows | {
        "`sepcore separate` on 3.5 s, s": figures.separation,
        "`sepcore separate`, over importing its libraries": figures.separation / imports,
    }


def _compare(title: str, older: dict[str, float], this: dict[str, float]) -> None:
    def shown(value: float) -> float | str:
        return f"{value:.3f}" if isinstance(value, float) and value < 1 else value

    rows = [
        (name, shown(was), shown(this[name]), this[name] / was if was else "") for name, was in older.items()
    ]
    table([title, "Older", "This", "This over older"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("older", type=Path, help="a folder with the project at another commit")
    parser.add_argument("--trial", action="store_true", help="only see that it runs; the figures mean little")
    arguments = parser.parse_args()
    checkout = Checkout(arguments.older.resolve())
    if not (checkout.folder / "sepcore/ui").is_dir():
        parser.error(f"{checkout.folder} is not a checkout of sepcore.")
    if not arguments.trial:
        compile_kernels(checkout, THIS)
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        empty = min(page.empty_launch(browser) for _ in range(1 if arguments.trial else 2))
        older, this = (_measure(browser, each, trial=arguments.trial) for each in (checkout, THIS))
    imports = commands.importing(2)
    print(f"\nAn empty Gradio page takes {empty:.2f} s, and importing the libraries {imports:.2f} s.\n")
    _compare("Gesture to new sound and picture, median, s", older.gestures, this.gestures)
    _compare("Starting", _starts(older, empty, imports), _starts(this, empty, imports))
    _compare(f"A class, a change every {load.PAUSE_SECONDS} s each", older.classroom, this.classroom)


if __name__ == "__main__":
    main()
