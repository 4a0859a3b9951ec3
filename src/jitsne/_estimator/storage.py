"""The pickled form of an estimator: plain data, under a format version."""

from typing import Any

from .._affinities import Affinities, Conditionals, Edges
from .._placement import FittedMap, Placer
from .callbacks import as_given

FORMAT_VERSION = 1
# scikit-learn sets these attributes while a fit runs, and they are not stored.
_TRANSIENT = ("_callback_fit_ctx", "_skl_callbacks_to_teardown", "_parent_callback_ctx")


def to_state(attributes: dict[str, Any]) -> dict[str, Any]:
    state = {key: value for key, value in attributes.items() if key not in _TRANSIENT}
    state["_format_version"] = FORMAT_VERSION
    if "_skl_callbacks" in state:
        state["_skl_callbacks"] = as_given(state["_skl_callbacks"])
    if "_placer" in state:
        state["_fitted_map"] = state.pop("_placer").fitted._asdict()
    if "_affinities" in state:
        fields = state["_affinities"] = state["_affinities"]._asdict()
        if "edges" in fields:
            fields["edges"] = fields["edges"]._asdict()
    return state


def from_state(state: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The attributes. A parameter that is newer than the state gets its default."""
    attributes = defaults | state
    version = attributes.pop("_format_version", None)
    if version != FORMAT_VERSION:
        raise ValueError(
            f"This TSNE was stored in format version {version}, and this jitsne reads "
            f"format version {FORMAT_VERSION}. Upgrade jitsne to load it."
        )
    if "_fitted_map" in attributes:
        attributes["_placer"] = Placer(FittedMap(**attributes.pop("_fitted_map")))
    if fields := attributes.get("_affinities"):
        attributes["_affinities"] = (
            Affinities(**{**fields, "edges": Edges(**fields["edges"])})
            if "edges" in fields
            else Conditionals(**fields)
        )
    return attributes
