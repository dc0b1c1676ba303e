"""Who is in each training mixture, and what the network is told about them."""

import itertools
import random
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from scripts.training.bank import Bank, Clip
from scripts.training.speech.conditions import noise_power
from scripts.training.speech.corpus import STRANGERS
from sepcore.networks.speech import ROLES, SLOTS, VOICES

ORDERS = list(itertools.permutations(range(SLOTS)))

# A task lists its sources as (who is drawn, the role asked for). "own" asks for the speaker's name or sex.
ANYONE, SAME_SEX, NAMED = ("anyone", "speech"), ("same sex", "speech"), ("named", "own")
ANY_VOICE = ("any voice", "speech")  # which may also sing, whisper or laugh
FEMALE, MALE, BACKGROUND = ("female", "own"), ("male", "own"), ("background", "background")
Task = tuple[tuple[str, str], ...]
_EVERY_TASK = [
    (*voices, *background)
    for count, background in ((2, ()), (2, (BACKGROUND,)), (3, ()))
    for voices in itertools.combinations_with_replacement((NAMED, FEMALE, MALE, ANYONE), count)
]
# Tasks with their weights.
NAMED_VOICES: dict[Task, float] = {(NAMED, NAMED): 36, (NAMED, NAMED, NAMED): 4}
OVER_A_BACKGROUND: dict[Task, float] = {(ANY_VOICE, BACKGROUND): 22, (NAMED, BACKGROUND): 1}
CONVERSATIONS: dict[Task, float] = {(ANYONE, SAME_SEX): 12, (ANYONE, ANYONE): 6, (FEMALE, MALE): 2}
ALL_AT_ONCE: dict[Task, float] = dict.fromkeys(_EVERY_TASK, 0.04) | {
    (ANYONE, SAME_SEX): 19,
    (ANYONE, ANYONE): 8,
    (FEMALE, MALE): 9,
    (NAMED, ANYONE): 1.2,
    (ANYONE, ANYONE, BACKGROUND): 1.2,
    (FEMALE, MALE, BACKGROUND): 0.8,
    (ANYONE, ANYONE, ANYONE): 0.5,
}
VALIDATION_TASKS: dict[str, Task] = {
    "named": (NAMED, NAMED),
    "woman+man": (FEMALE, MALE),
    "one sex": (ANYONE, SAME_SEX),
    "background": (ANYONE, BACKGROUND),
}
VOICE_SHARES = {"anyone": 0.62, "singing": 0.3, "whisper": 0.04, "burst": 0.04}
BACKGROUND_SHARES = {"noise": 0.72, "music": 0.28}
NOISIEST_TARGET = 1e-3  # a clip with more noise would teach the network that noise is speech
SEXES = {"allison": "female", "june": "female", "ivr": "female", "carlo": "male", "nsh": "male"}


class Casts(NamedTuple):
    """One row a mixture. A slot with no role holds a stray background that nobody asked for.

    Attributes:
        clips: Each row's SLOTS clips.
        roles: (rows, SLOTS), indices into ROLES.
        orders: (rows, len(ORDERS)), whether each slot's role also fits the source that this order gives it.
    """

    clips: list[list[Clip]]
    roles: Tensor
    orders: Tensor


class Pools:
    """A bank's clips by who is in them. A speaker or recording is drawn by the square root of its length."""

    def __init__(self, bank: Bank, generator: random.Random) -> None:
        self.generator, self.clips = generator, defaultdict(list)
        lengths: dict[str, int] = defaultdict(int)
        for clip in bank.clips:
            if clip.role in (*STRANGERS, "burst") and noise_power(clip) > NOISIEST_TARGET:
                continue
            lengths[clip.group] += clip.length
            self.clips[clip.role].append(clip)
            if clip.role in (*VOICES, *STRANGERS):
                self.clips["named" if clip.role in VOICES else "anyone"].append(clip)
        self.cumulative_weights = {
            who: list(
                itertools.accumulate(
                    clip.length / (lengths[clip.group] if clip.group else 20 * clip.length) ** 0.5
                    for clip in clips
                )
            )
            for who, clips in self.clips.items()
        }

    def draw(self, who: str, taken: list[Clip]) -> Clip:
        """Return a clip of someone who is not in `taken`."""
        if who == "same sex":
            who = SEXES.get(taken[0].role, taken[0].role)
        elif shares := {"background": BACKGROUND_SHARES, "any voice": VOICE_SHARES}.get(who):
            (who,) = self.generator.choices(list(shares), list(shares.values()))
        for _ in range(100):
            (clip,) = self.generator.choices(self.clips[who], cum_weights=self.cumulative_weights[who])
            if not clip.group or clip.group not in [other.group for other in taken]:
                return clip
        raise ValueError(f"The bank has too few speakers of the kind {who!r}.")


def draw_casts(
    bank: Bank, tasks: Mapping[Task, float], count: int, *, seed: int, named_share: float = 0
) -> Casts:
    """`named_share` is how often a bundled voice stands in for a stranger."""
    generator = random.Random(seed)
    pools = Pools(bank, generator)
    rows, roles, orders = [], [], []
    for task in generator.choices(list(tasks), list(tasks.values()), k=count):
        clips: list[Clip] = []
        for who, _ in task:
            clips.append(
                pools.draw("named" if who == "anyone" and generator.random() < named_share else who, clips)
            )
        cast = [
            (clip.role if role == "own" else role, clip) for clip, (_, role) in zip(clips, task, strict=True)
        ]
        cast.sort(key=lambda pair: ROLES.index(pair[0]))
        if len(cast) < SLOTS:
            cast.insert(1 if BACKGROUND in task else 2, ("none", pools.draw("background", clips)))
        fits = [
            [
                role == other or role == clip.role or (role == "speech" and other in ("female", "male"))
                for other, clip in cast
            ]
            for role, _ in cast
        ]
        rows.append([clip for _, clip in cast])
        roles.append([ROLES.index(role) for role, _ in cast])
        orders.append([all(fits[slot][source] for slot, source in enumerate(order)) for order in ORDERS])
    return Casts(rows, torch.tensor(roles), torch.tensor(orders))
