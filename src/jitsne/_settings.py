"""The estimator's parameters, resolved, as the records that the stages take."""

from typing import NamedTuple

from ._neighbors import Metric
from ._runtime.types import Floats


class AffinitySettings(NamedTuple):
    """All that the affinities depend on, beside the data."""

    perplexities: tuple[float, ...]
    n_neighbors: int
    metric: Metric
    search: str
    dense: bool


class ObjectiveSettings(NamedTuple):
    name: str
    dof: float
    compactness: float
    method: str
    angle: float


class ScheduleSettings(NamedTuple):
    fast: bool
    learning_rate: float
    early_exaggeration: float
    exaggeration: float
    max_iter: int
    patience: int
    min_gradient_norm: float
    has_soft_repulsion: bool  # So that a late phase stays stable on an old one.


class Settings(NamedTuple):
    n_components: int
    init: str | Floats
    affinities: AffinitySettings
    objective: ObjectiveSettings
    schedule: ScheduleSettings


def neighbors_for(perplexity: float, available: int) -> int:
    """How many neighbours carry nearly all of a Gaussian of this perplexity."""
    return min(available, int(3 * perplexity + 1))
