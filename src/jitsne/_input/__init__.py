"""From what the user passes to one checked record."""

from .metric import Metric
from .records import (
    Distances,
    Graph,
    Input,
    Rows,
    checked_input,
    checked_queries,
    holds_distances,
)
from .tables import checked_affinities, checked_anchors, checked_init, checked_rows

__all__ = [
    "Distances",
    "Graph",
    "Input",
    "Metric",
    "Rows",
    "checked_affinities",
    "checked_anchors",
    "checked_init",
    "checked_input",
    "checked_queries",
    "checked_rows",
    "holds_distances",
]
