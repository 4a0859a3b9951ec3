"""Nearest neighbours. `plan.py` chooses the search, which gives `Neighbors`."""

from .copies import Copies, Distinct
from .plan import (
    Purpose,
    build_search,
    distance_rows,
    exact_lists,
    find_neighbors,
)
from .result import Neighbors, Search

__all__ = [
    "Copies",
    "Distinct",
    "Neighbors",
    "Purpose",
    "Search",
    "build_search",
    "distance_rows",
    "exact_lists",
    "find_neighbors",
]
