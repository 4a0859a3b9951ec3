"""From neighbours to the affinities: perplexity search, symmetrising, ordering."""

from typing import TypeAlias

from .bundles import BothBundles, Bundles, bundled
from .conditional import Conditionals, drain_to_conditionals, gaussian_weights
from .edges import Edges
from .joint import Affinities
from .ordering import in_input_order
from .settings import AffinitySettings, neighbors_for
from .symmetrizing import drain_to_joint
from .tails import Sample, Tails

__all__ = [
    "Affinities",
    "AffinitySettings",
    "AnyAffinities",
    "BothBundles",
    "Bundles",
    "Conditionals",
    "Edges",
    "Sample",
    "Tails",
    "bundled",
    "drain_to_conditionals",
    "drain_to_joint",
    "gaussian_weights",
    "in_input_order",
    "neighbors_for",
]

# The exact path keeps its affinities as conditionals, since SNE needs them so.
AnyAffinities: TypeAlias = Affinities | Conditionals
