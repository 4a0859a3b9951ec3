"""From neighbours to the affinities: perplexity search, symmetrising, ordering."""

from typing import TypeAlias

from .conditional import Conditionals, conditional_affinities
from .edges import Edges
from .joint import Affinities
from .sample import Sample, draw_sample
from .settings import AffinitySettings, neighbors_for
from .symmetrizing import symmetrize

__all__ = [
    "Affinities",
    "AffinitySettings",
    "AnyAffinities",
    "Conditionals",
    "Edges",
    "Sample",
    "conditional_affinities",
    "draw_sample",
    "neighbors_for",
    "symmetrize",
]

# The exact path keeps its affinities as conditionals, since SNE needs them so.
AnyAffinities: TypeAlias = Affinities | Conditionals
