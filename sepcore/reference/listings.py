"""The source text of the methods that a request runs, to be shown beside their results."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from sepcore.filters import Filter, get_filter
from sepcore.models.base import Model
from sepcore.pipeline import Request
from sepcore.reference import anisotropic, consistent, em_variants, masks, prior, sinusoids, vq

_E_STEP = anisotropic.posterior_mean, anisotropic.prior, anisotropic.moments, sinusoids.phase_turns
_FUNCTIONS: dict[str, tuple[Callable[..., Any], ...]] = {
    "linear-vq": (vq.linear_vq, vq.most_probable),
    "max-vq": (vq.max_vq, vq.most_probable),
    "binary": (masks.binary_mask,),
    "continuous": (masks.continuous_mask,),
    "anisotropic": (anisotropic.anisotropic_em, *_E_STEP),
    "anisotropic-wiener": (anisotropic.anisotropic_wiener, *_E_STEP),
    "complex-nmf": (em_variants.em_step, em_variants.nmf_power_step, em_variants.power_statistics),
    "consistent": (consistent.consistent_wiener, consistent.inconsistency),
}
_WITH_PRIOR = prior.anisotropic_with_prior, prior.mean_weight, sinusoids.phase_turns
_ADDITIONS = {
    "anisotropic": (em_variants.one_pass_phases, em_variants.em_step),
    "consistent": (consistent.douglas_rachford,),
}


@dataclass(frozen=True)
class Listing:
    """The source code of one method.

    Attributes:
        title: The method's title.
        code: Python source text, its main function first.
        note: Where the code is from, and how the code that ran differs from it.
    """

    title: str
    code: str
    note: str


def source_of(request: Request) -> list[Listing]:
    """List the code of a request's model and filters, in the order in which they run.

    A method that has no short form, such as a network, is left out. A plug-in gives its own function.

    Examples:
        >>> from sepcore.pipeline import plan
        >>> request = plan(sepcore.Settings(model="max-vq", filter="binary"), ["allison", "nsh"])
        >>> [listing.title for listing in sepcore.reference.source_of(request)]
        ['Max-VQ', 'Binary']
    """
    return list(_listings(request))


def _listings(request: Request) -> Iterator[Listing]:
    methods: list[Model | Filter] = [request.model, request.filter]
    if request.settings.consistent and "consistent" in request.options:
        methods.append(get_filter("consistent"))
    for method in methods:
        if method.plugin and method.plugin.code:
            yield Listing(method.title, method.plugin.code, "A plug-in: this is the function that ran.")
        elif not method.plugin and (functions := _functions(method, request)):
            note = f"From {functions[0].__module__}. The faster code that ran is tested against it."
            if request.model is method and "decoding" in method.options and not request.settings.published:
                note = (
                    f"From {functions[0].__module__}: the published method. What ran also fits the codebooks "
                    "to the recording's level and noise, and can weigh many combinations."
                )
            yield Listing(method.title, "\n\n".join(map(inspect.getsource, functions)), note)


def _functions(method: Model | Filter, request: Request) -> tuple[Callable[..., Any], ...]:
    """List the functions of the paper's form, and then those that the defaults add to it."""
    recipe = method.presets and method.presets.pick(request.settings, has_prior=request.model.gives_phase)
    if getattr(recipe, "follows_prior", False):
        return _WITH_PRIOR
    additions = () if request.settings.published else _ADDITIONS.get(method.name, ())
    return _FUNCTIONS.get(method.name, ()) + additions
