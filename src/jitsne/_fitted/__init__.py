"""A fitted map: how one is made, and how it places, scores and takes in new rows."""

from .fitted_map import FittedMap, MapWatcher
from .fitting import Earlier, KeptAffinities, Task, fit
from .index import RowIndex
from .novelty import familiarity
from .voting import VOTERS, votes

__all__ = [
    "VOTERS",
    "Earlier",
    "FittedMap",
    "KeptAffinities",
    "MapWatcher",
    "RowIndex",
    "Task",
    "familiarity",
    "fit",
    "votes",
]
