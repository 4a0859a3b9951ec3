"""Puts the terms of an objective together, for a fit and for new rows."""

from collections.abc import Sequence
from typing import NamedTuple

from .._affinities import AnyAffinities, Conditionals, Edges
from .._runtime.threads import Threads
from .._runtime.types import Floats
from .attraction import AttractionToFitted, MutualAttraction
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


class ObjectiveSettings(NamedTuple):
    name: str
    dof: float
    z_bar: float = 1.0  # Only the cross-entropy uses it.
    repulsion: RepulsionSettings = RepulsionSettings()

    def row_weight(self, n: int) -> float:
        """What one of n rows weighs in the loss. SNE's is a sum, the others' a mean."""
        return 1.0 if self.name == "sne" else 1 / n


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

    A phase may reuse the gradient of the `slow` terms, and never that of the `fast`.
    """
    formula = choose_formula(settings.name, settings.dof, settings.z_bar)
    if isinstance(affinities, Conditionals):
        return Objective([*slow, _exact_term(formula, affinities, threads), *fast])
    assert not isinstance(formula, SNE)
    attraction = MutualAttraction(formula, affinities, threads)
    repulsion = MutualRepulsion(formula, settings.repulsion, threads)
    terms = [*slow, attraction.light, repulsion, attraction, *fast]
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
