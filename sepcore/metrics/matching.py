"""Pairing stems with their true sources, which solves the permutation problem."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import Literal

import numpy as np

from sepcore.audio.signals import Signal
from sepcore.errors import SepcoreError
from sepcore.metrics.delays import line_up
from sepcore.metrics.ratios import adds_up, gram_matrix
from sepcore.metrics.tracks import as_track, as_tracks, common_rate

Order = Literal["given", "best"]
Groups = tuple[tuple[int, ...], ...]

_SYNONYMS = {
    **dict.fromkeys(("voice", "vocal", "vox"), "vocals"),
    **dict.fromkeys(("percussive", "drum"), "drums"),
    **dict.fromkeys(("accompaniment", "instrumental", "no vocals"), "backing"),
}
PAIRINGS = {"given": "in the order given", "name": "by name", "best": "in the order that scores best"}
_MUCH_BETTER_DB = 3  # a stem, on average
_MAX_BRUTE_FORCE = 5  # references, whose permutations can all be tried
_FLOOR = 1e-4  # limits SI-SDR to ±40 dB, so that no silent or perfect stem decides for the rest


@dataclass(frozen=True)
class Match:
    """A match is the result of `match_stems`.

    Attributes:
        groups: For each stem, the places of the references that add up to its true source.
        how: "given", "name", or "best" if the sound decided for any stem.
        better: Other groups that would score much higher, if there are any.
        adds_up: Whether the references add up to the mixture.
    """

    groups: Groups
    how: Literal["given", "name", "best"]
    better: Groups | None = None
    adds_up: bool = True

    def fits(self, references: int, stems: int) -> bool:
        used = sorted(number for group in self.groups for number in group)
        return len(self.groups) == stems and all(self.groups) and used == list(range(references))

    def truths(self, references: np.ndarray) -> np.ndarray:
        """Return each stem's true source, (stems, ...), from float references (references, ...)."""
        return np.stack([references[list(group)].sum(axis=0) for group in self.groups])

    def titles(self, reference_names: Sequence[str]) -> list[str]:
        """Return the name of each stem's true source, such as "drums + bass + other"."""
        return [" + ".join(reference_names[number] for number in group) for group in self.groups]

    def describe(self, reference_names: Sequence[str], stem_names: Sequence[str]) -> str:
        """State the pairs in one sentence."""
        return f"Paired {PAIRINGS[self.how]}: {_pairs(self, reference_names, stem_names)}."

    def advice(self, reference_names: Sequence[str], stem_names: Sequence[str]) -> str | None:
        """Name any other pairs that would score much higher."""
        if self.better is None:
            return None
        pairs = _pairs(Match(self.better, "best"), reference_names, stem_names)
        return f"Another pairing would score much higher: {pairs}."

    def notes(self, reference_names: Sequence[str], stem_names: Sequence[str]) -> list[str]:
        """Return every reason to doubt the scores of these pairs, in sentences for the user."""
        mismatch = (
            "The true sources do not add up to the mixture, so the scores may mislead. One may be missing, "
            "or from another recording, or be the mixture itself."
        )
        notes = (None if self.adds_up else mismatch, self.advice(reference_names, stem_names))
        return list(filter(None, notes))


def _pairs(match: Match, reference_names: Sequence[str], stem_names: Sequence[str]) -> str:
    pairs = zip(stem_names, match.titles(reference_names), strict=True)
    return ", ".join(f"{stem} with {truth}" for stem, truth in pairs)


def match_stems(
    references: Sequence[Signal] | np.ndarray,
    stems: Sequence[Signal] | np.ndarray,
    *,
    reference_names: Sequence[str] = (),
    stem_names: Sequence[str] = (),
    order: Order | None = None,
    mixture: Signal | None = None,
    noise: Signal | None = None,
    rate: int | None = None,
    align: bool = True,
) -> Match:
    """Pair stems with true sources: by name where the names agree, and otherwise as they score best.

    With more references than stems, those that belong together are added up: "vocals" and "backing" are
    scored against vocals, and against drums + bass + other. Give the result to `evaluate` as `match`.

    Args:
        references: Signals as `evaluate` takes them, at least one for each stem.
        reference_names: Without extensions. Case and a leading number, as in "1-vocals", do not count.
        order: "given" pairs by place, and "best" by sound alone.
        mixture: What the references should add up to. By default it is the sum of the stems.
        noise: Known noise, which the mixture may hold beside the references.
        rate: Of the arrays, in Hz.
        align: Allow for a codec's delay in the stems.
    """
    truths, estimates = as_tracks(references, "references"), as_tracks(stems, "stems")
    if order not in (None, "given", "best"):
        raise SepcoreError(f"`order` must be 'given', 'best' or None, not {order!r}.")
    if not estimates or len(truths) < len(estimates):
        raise SepcoreError(
            f"Scoring needs a reference for each stem, not {len(truths)} for {len(estimates)}."
        )
    if order == "given" and len(truths) != len(estimates):
        raise SepcoreError(
            f"Scoring needs one estimate for each reference, not {len(estimates)} for {len(truths)}."
        )
    named = _by_name(
        _keys(reference_names, len(truths), "reference_names"),
        _keys(stem_names, len(estimates), "stem_names"),
    )
    mixtures = [] if mixture is None else [as_track(mixture, "The mixture")]
    noises = [] if noise is None else [as_track(noise, "The noise")]
    rate = common_rate([*truths, *estimates], rate)
    truths, noises = ([track.at_rate(rate) for track in each] for each in (truths, noises))
    lined_up = [each.track for each in line_up(truths, [*estimates, *mixtures], rate, search=align)]
    gram = gram_matrix([*truths, *lined_up, *noises])
    counts = np.cumsum([len(truths), len(estimates), len(mixtures)])
    of_truths, of_stems, of_mixture, of_noise = np.split(np.eye(gram.shape[-1]), counts)
    # A lone stem says nothing of the mixture.
    complete = len(lined_up) == 1 or adds_up(
        gram, of_truths, (of_mixture if mixtures else of_stems).sum(axis=0), of_noise.sum(axis=0)
    )
    search = _Search(gram, len(truths), len(estimates))

    best = search.best({})
    if order == "best" or (order is None and not named):
        return Match(best, "best", adds_up=complete)
    groups = search.best({place: place for place in range(len(estimates))} if order else named)
    better = best if search.total(best) > search.total(groups) + _MUCH_BETTER_DB * len(estimates) else None
    # One stem that is left over takes all that no name claims.
    by_name = len(named) == len(truths) or len(named) == len(estimates) - 1
    return Match(groups, order or ("name" if by_name else "best"), better, complete)


def _keys(names: Sequence[str], count: int, argument: str) -> list[str]:
    is_list = isinstance(names, Sequence) and not isinstance(names, str)
    if not (is_list and len(names) in (0, count) and all(isinstance(name, str) for name in names)):
        raise SepcoreError(f"`{argument}` must be a list of {count} names, not {names!r}.")
    return list(map(plain_name, names))


def plain_name(name: str) -> str:
    """Normalise a stem's name: drop its case and its leading number, and map synonyms to one word."""
    words = re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name).casefold()).strip()
    words = re.sub(r"^\d+ ", "", words)
    return _SYNONYMS.get(words, words)


def _by_name(references: list[str], stems: list[str]) -> dict[int, int]:
    """Return the stem of each reference whose name occurs once on both sides."""
    return {
        place: stems.index(name)
        for place, name in enumerate(references)
        if references.count(name) == stems.count(name) == 1
    }


def _best_columns(fits: np.ndarray) -> Sequence[int]:
    """Solve the assignment problem: return a different column for each row, with the highest sum."""
    rows, columns = fits.shape
    if columns <= _MAX_BRUTE_FORCE:  # importing the solver takes longer than separating a short clip
        return max(
            permutations(range(columns), rows), key=lambda order: sum(map(fits.item, enumerate(order)))
        )
    from scipy.optimize import linear_sum_assignment

    return list(linear_sum_assignment(fits, maximize=True)[1])


@dataclass(frozen=True, eq=False)
class _Search:
    """This searches for the groups with the highest SI-SDR. `gram` starts with the references, then stems."""

    gram: np.ndarray
    references: int
    stems: int

    def si_sdr(self, stem: int, group: Sequence[int]) -> float:
        place, members = self.references + stem, list(group)
        own = self.gram[:, members][:, :, members].sum(axis=(1, 2))
        overlap = self.gram[:, place, members].sum(axis=1)
        share = (overlap**2 / np.where(own > 0, own, 1)).sum() / (self.gram[:, place, place].sum() or 1)
        return float(10 * np.log10((share + _FLOOR) / (max(0, 1 - share) + _FLOOR)))

    def total(self, groups: Sequence[Sequence[int]]) -> float:
        return sum(self.si_sdr(stem, group) for stem, group in enumerate(groups))

    def best(self, fixed: dict[int, int]) -> Groups:
        """Return the best groups, given the stems of some references."""
        stems = range(self.stems)
        free = [place for place in range(self.references) if place not in fixed]
        empty = [stem for stem in stems if stem not in fixed.values()]

        def grouped(owners: dict[int, int]) -> Groups:
            return tuple(tuple(sorted(place for place in owners if owners[place] == stem)) for stem in stems)

        def score(owners: dict[int, int]) -> float:
            return self.total(groups) if all(groups := grouped(owners)) else -np.inf

        fits = np.reshape(
            [self.si_sdr(stem, [place]) for stem in empty for place in free], (len(empty), len(free))
        )
        owners = fixed | {free[column]: stem for stem, column in zip(empty, _best_columns(fits), strict=True)}
        # Each spare reference joins the stem that gains most; then any may move while that helps.
        candidates = empty or list(stems)
        for place in free:
            if place not in owners:
                owners = max((owners | {place: stem} for stem in candidates), key=score)
        while True:
            moved = max(
                [owners, *(owners | {place: stem} for place, stem in product(free, candidates))], key=score
            )
            if moved is owners:
                return grouped(owners)
            owners = moved
