"""Who is in each training mixture, and what the network is told about them."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from scripts.neural.bank import STRANGERS, Bank, Clip
from sepcore.models.neural.network import ROLES, SLOTS, VOICES

ORDERS = list(itertools.permutations(range(SLOTS)))

# A task lists its sources as (who is drawn, the role asked for). "own" asks for the speaker's name or sex.
ANYONE, SAME_SEX, NAMED = ("anyone", "speech"), ("same sex", "speech"), ("named", "own")
FEMALE, MALE, BACKGROUND = ("female", "own"), ("male", "own"), ("background", "background")
Task = tuple[tuple[str, str], ...]
_EVERY_TASK = [
    (*voices, *background)
    for count, background in ((2, ()), (2, (BACKGROUND,)), (3, ()))
    for voices in itertools.combinations_with_replacement((NAMED, FEMALE, MALE, ANYONE), count)
]
# Each network's tasks, with their weights. `sepcore.models.neural.network.network_for` picks among them.
_NAMED_TASKS: dict[Task, float] = {(NAMED, NAMED): 36, (NAMED, NAMED, NAMED): 4}
_BACKGROUND_TASKS: dict[Task, float] = {(ANYONE, BACKGROUND): 22, (NAMED, BACKGROUND): 1}
CONVERSATIONS: dict[Task, float] = {(ANYONE, SAME_SEX): 12, (ANYONE, ANYONE): 6, (FEMALE, MALE): 2}
_STRANGER_TASKS: dict[Task, float] = dict.fromkeys(_EVERY_TASK, 0.04) | {
    (ANYONE, SAME_SEX): 19,
    (ANYONE, ANYONE): 8,
    (FEMALE, MALE): 9,
    (NAMED, ANYONE): 1.2,
    (ANYONE, ANYONE, BACKGROUND): 1.2,
    (FEMALE, MALE, BACKGROUND): 0.8,
    (ANYONE, ANYONE, ANYONE): 0.5,
}
TRAINING_TASKS = {
    "shared": _STRANGER_TASKS | _NAMED_TASKS | _BACKGROUND_TASKS,
    "voices": _NAMED_TASKS,
    "strangers": _STRANGER_TASKS,
    "background": _BACKGROUND_TASKS,
}
VALIDATION_TASKS: dict[str, Task] = {
    "named": (NAMED, NAMED),
    "woman+man": (FEMALE, MALE),
    "one sex": (ANYONE, SAME_SEX),
    "background": (ANYONE, BACKGROUND),
}
SEXES = {"allison": "female", "june": "female", "ivr": "female", "carlo": "male", "nsh": "male"}


class Recipes(NamedTuple):
    """One row a mixture. A slot with no role holds a stray background that nobody asked for.

    Attributes:
        spans: (rows, SLOTS, 2), each sound's start and length in the bank.
        roles: (rows, SLOTS), indices into ROLES.
        orders: (rows, len(ORDERS)), whether each slot's role also fits the source that this order gives it.
    """

    spans: Tensor
    roles: Tensor
    orders: Tensor


def draw_recipes(
    bank: Bank, tasks: Mapping[Task, float], count: int, *, seed: int, named_share: float
) -> Recipes:
    """`named_share` is how often a bundled voice stands in for a stranger."""
    generator = random.Random(seed)
    pools = defaultdict(list)
    for clip in bank.clips:
        pools[clip.kind].append(clip)
        pools[clip.kind, clip.in_a_room].append(clip)
        if clip.kind in VOICES:
            pools["named"].append(clip)
        elif clip.kind in STRANGERS:
            pools["anyone"].append(clip)
            pools["anyone", clip.in_a_room].append(clip)
        elif clip.kind == "music":  # songs count for more than loops of a second or two
            pools["music"] += [clip] * (clip.length // 500)

    # Each recording of noise counts about alike, however long it is.
    pieces = Counter(clip.name for clip in pools["noise"])
    pools["noise"] = [clip for clip in pools["noise"] for _ in range(-(-20 // pieces[clip.name]))]

    def draw(who: str, taken: list[Clip]) -> Clip:
        if who == "same sex":
            who = SEXES.get(taken[0].kind, taken[0].kind)
        elif who == "background":
            return generator.choice(pools["noise" if generator.random() < 0.72 else "music"])
        elif who == "anyone" and generator.random() < named_share:
            who = "named"
        # People who talk together are mostly in one room.
        shared = taken and generator.random() < 0.85 and pools[who, taken[0].in_a_room]
        for _ in range(100):
            if (clip := generator.choice(shared or pools[who])).name not in [other.name for other in taken]:
                return clip
        raise ValueError(f"The pack has too few speakers of the kind {who!r}.")

    possible = [task for task in tasks if all(pools[who] for who, _ in task if who in STRANGERS)]
    spans, roles, orders = [], [], []
    for task in generator.choices(possible, [tasks[task] for task in possible], k=count):
        clips: list[Clip] = []
        for who, _ in task:
            clips.append(draw(who, clips))
        cast = [
            (clip.kind if role == "own" else role, clip) for clip, (_, role) in zip(clips, task, strict=True)
        ]
        cast.sort(key=lambda pair: ROLES.index(pair[0]))
        if len(cast) < SLOTS:
            cast.insert(1 if BACKGROUND in task else 2, ("none", draw("background", clips)))
        fits = [
            [
                role == other or role == clip.kind or (role == "speech" and other in ("female", "male"))
                for other, clip in cast
            ]
            for role, _ in cast
        ]
        spans.append([(clip.start, clip.length) for _, clip in cast])
        roles.append([ROLES.index(role) for role, _ in cast])
        orders.append([all(fits[slot][source] for slot, source in enumerate(order)) for order in ORDERS])
    return Recipes(*(torch.tensor(table) for table in (spans, roles, orders)))
