"""Puts the terms of an objective together, for a fit and for new rows."""

from collections.abc import Sequence
from typing import NamedTuple

from .._affinities import AnyAffinities, Conditionals, Edges
from .._optimize.schedule import Forces
from .._runtime.threads import Threads
from .._runtime.types import Floats
from .attraction import (
    AttractionToFitted,
    RemainingAttraction,
    SampledAttraction,
    TailLoss,
)
from .exact import ExactCrossEntropy, ExactKLDivergence, ExactSNE, joint_probabilities
from .forces.fields import Field
from .forces.repeller import (
    DEFAULT_ANGLE,
    RepulsionSettings,
    frozen_field,
)
from .formulas import SNE, CrossEntropy, Formula, choose_formula, fixed_normalizer
from .repulsion import MutualRepulsion, RepulsionFromFitted
from .terms import Objective, Term

__all__ = [
    "DEFAULT_ANGLE",
    "Field",
    "Formula",
    "Objective",
    "ObjectiveSettings",
    "RepulsionSettings",
    "Term",
    "choose_formula",
    "default_dof",
    "fitting_objective",
    "fixed_normalizer",
    "frozen_field",
    "placing_objective",
]

# From this compactness, the sampled repulsion of "bce" is weak enough to be reused.
_SOFT_COMPACTNESS = 0.5


class ObjectiveSettings(NamedTuple):
    name: str
    dof: float
    z_bar: float = 1.0  # Only the cross-entropy uses it.
    repulsion: RepulsionSettings = RepulsionSettings()

    def row_weight(self, n: int) -> float:
        """What one of n rows weighs in the loss. SNE's is a sum, the others' a mean."""
        return 1.0 if self.name == "sne" else 1 / n

    def forces(self, n: int, dimensions: int, compactness: float) -> Forces:
        is_soft = dimensions < 3 and self.name == "kl"
        if self.name == "bce":
            is_soft = dimensions > 3 and compactness >= _SOFT_COMPACTNESS
        return Forces(
            is_soft,
            # In 3-D a larger fit uses the tree, which is no faster.
            dimensions < 3 and self.repulsion.sums_all_pairs(n, dimensions),
            self.repulsion.samples(n, dimensions),
            is_summed=self.name == "sne",
        )


def default_dof(dimensions: int) -> float:
    """The degrees of freedom that van der Maaten (2009) gives a map's kernel."""
    return float(max(dimensions - 1, 1))


def fitting_objective(
    affinities: AnyAffinities,
    settings: ObjectiveSettings,
    threads: Threads,
    slow: Sequence[Term] = (),
    fast: Sequence[Term] = (),
) -> Objective:
    """The loss of a whole map, whose rows are in the order of the affinities.

    The `slow` terms are added with all edges, and the `fast` ones in every iteration.
    """
    formula = choose_formula(settings.name, settings.dof, settings.z_bar)
    if isinstance(affinities, Conditionals):
        return Objective([*slow, _exact_term(formula, affinities, threads), *fast])
    assert not isinstance(formula, SNE)
    sampled = SampledAttraction(formula.pair, affinities, threads)
    terms = [
        *slow,
        *([TailLoss(formula, affinities.tails, threads)] if affinities.tails else []),
        RemainingAttraction(formula, affinities.edges, sampled, threads),
        MutualRepulsion(formula, settings.repulsion, threads),
        sampled,
        *fast,
    ]
    return Objective(terms, formula.constant(affinities.entropy), threads)


def _exact_term(formula: Formula, affinities: Conditionals, threads: Threads) -> Term:
    conditional = affinities.to_dense()
    if isinstance(formula, SNE):
        conditional /= conditional.sum(axis=1, keepdims=True)
        return ExactSNE(conditional, threads)
    kind = ExactCrossEntropy if isinstance(formula, CrossEntropy) else ExactKLDivergence
    return kind(formula, joint_probabilities(conditional), threads)


def placing_objective(
    formula: Formula, edges: Edges, fitted: Floats, field: Field
) -> Objective:
    """The gradient for new rows, each with edges to its neighbours in `fitted`."""
    repulsion = RepulsionFromFitted(formula, field, len(fitted))
    return Objective([repulsion, AttractionToFitted(formula.pair, edges, fitted)])
