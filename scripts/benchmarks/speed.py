"""Every kernel and command beside its baseline, in one run."""

from pathlib import Path

from scripts.benchmarks import commands, filter_speed, vq_speed


def main(corpora: Path) -> None:
    for benchmark in (vq_speed, filter_speed, commands):
        benchmark.main(corpora)
