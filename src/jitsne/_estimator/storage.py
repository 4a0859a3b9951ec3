"""The pickled form of an estimator: plain data, under a format version."""

from typing import Any

from scipy import sparse

from .._affinities import Affinities, Conditionals, Edges
from .._neighbors import Neighbors
from .._placement import FittedMap, Placer
from .callbacks import as_given

FORMAT_VERSION = 2
# scikit-learn sets these attributes while a fit runs, and they are not stored.
_TRANSIENT = ("_callback_fit_ctx", "_skl_callbacks_to_teardown", "_parent_callback_ctx")


def to_state(attributes: dict[str, Any]) -> dict[str, Any]:
    state = {key: value for key, value in attributes.items() if key not in _TRANSIENT}
    state["_format_version"] = FORMAT_VERSION
    if "_skl_callbacks" in state:
        state["_skl_callbacks"] = as_given(state["_skl_callbacks"])
    if "_placer" in state:
        fitted = state["_fitted_map"] = state.pop("_placer").fitted._asdict()
        fitted["neighbors"] = fitted["neighbors"] and tuple(fitted["neighbors"][:3])
    if "_affinities" in state:
        fields = state["_affinities"] = state["_affinities"]._asdict()
        if "edges" in fields:
            fields["edges"] = fields["edges"]._asdict()
    return state


def _with_joined_edges(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had each row's strong edges in one row, and its weak ones n rows on."""
    edges, n = Edges(**fields["edges"]), len(fields["order"])
    used = slice(edges.offsets[-1])
    parts = edges.weights[used], edges.columns[used], edges.offsets
    both = sparse.csr_array(parts, shape=(2 * n, n))
    joined = Edges.of(both[:n] + both[n:])._asdict()
    return {"edges": joined, "order": fields["order"], "entropy": fields["entropy"]}


def from_state(state: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The attributes. A parameter that is newer than the state gets its default."""
    attributes = defaults | state
    version = attributes.pop("_format_version", None)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"This TSNE was stored in format version {version}, and this jitsne reads "
            f"versions up to {FORMAT_VERSION}. Upgrade jitsne to load it."
        )
    if "_fitted_map" in attributes:
        fitted = FittedMap(**attributes.pop("_fitted_map"))
        neighbors = fitted.neighbors and Neighbors(*fitted.neighbors)
        attributes["_placer"] = Placer(fitted._replace(neighbors=neighbors))
    if fields := attributes.get("_affinities"):
        if version == 1 and "edges" in fields:
            fields = _with_joined_edges(fields)
        attributes["_affinities"] = (
            Affinities(**{**fields, "edges": Edges(**fields["edges"])})
            if "edges" in fields
            else Conditionals(**fields)
        )
    return attributes
