"""Nearest neighbours. `plan.py` chooses the search, and `result.py` has its result."""

from .plan import Purpose, build_search, distance_rows, find_neighbors
from .result import Neighbors, Search

__all__ = [
    "Neighbors",
    "Purpose",
    "Search",
    "build_search",
    "distance_rows",
    "find_neighbors",
]
