"""The pickled form of an estimator: plain data, under a format version."""

from typing import Any

from scipy import sparse

from .._affinities import Affinities, Conditionals, Edges, Tails
from .._fitted import FittedMap, KeptAffinities
from .._input import Metric, Rows
from .._neighbors import Distinct
from .._runtime.threads import SERIAL
from .callbacks import as_given

FORMAT_VERSION = 3
# scikit-learn sets these attributes while a fit runs, and they are not stored.
_TRANSIENT = ("_callback_fit_ctx", "_skl_callbacks_to_teardown", "_parent_callback_ctx")

State = dict[str, Any]


def to_state(attributes: State) -> State:
    state = {key: value for key, value in attributes.items() if key not in _TRANSIENT}
    state["_format_version"] = FORMAT_VERSION
    if "_skl_callbacks" in state:
        state["_skl_callbacks"] = as_given(state["_skl_callbacks"])
    if "_map" in state:
        state["_fitted_map"] = state.pop("_map").to_plain()
    if kept := state.pop("_kept", None):
        state["_affinities_key"] = kept.key
        fields = state["_affinities"] = kept.affinities._asdict()
        if "edges" in fields:
            del fields["typical"]  # It follows from the edges.
            fields["edges"] = fields["edges"]._asdict()
        if tails := fields.get("tails"):
            fields["tails"] = tuple(tails.full), tuple(tails.short), tails.entropy
    return state


def _from_format_1(state: State) -> State:
    state = dict(state)
    if "_fitted_map" in state:
        added = {"scale": 1.0, "neighbors": None}
        state["_fitted_map"] = added | state["_fitted_map"]
    if "edges" in (fields := state.get("_affinities") or {}):
        # Each row's strong edges were in one row, and its weak ones n rows on.
        edges, n = Edges(**fields["edges"]), len(fields["order"])
        used = slice(edges.offsets[-1])
        parts = edges.weights[used], edges.columns[used], edges.offsets
        both = sparse.csr_array(parts, shape=(2 * n, n))
        state["_affinities"] = fields | {
            "edges": Edges.of(both[:n] + both[n:])._asdict()
        }
    return state


def _from_format_2(state: State) -> State:
    state = dict(state)
    if (n_iter := state.pop("n_iter", None)) not in (None, "deprecated"):
        state["max_iter"] = n_iter
    # These were taken without effect, and are now refused.
    for name, default, is_idle in (
        ("compactness", 0.0, state["objective"] != "bce"),
        ("dof", None, state["objective"] == "sne"),
        ("angle", 0.5, state["method"] == "fft"),
        ("n_iter_without_progress", 300, state["exaggeration"] != 1),
        (
            "neighbors",
            "auto",
            state["neighbors"] == "pynndescent"
            and (state["method"] == "exact" or state["metric"] == "precomputed"),
        ),
    ):
        state[name] = default if is_idle else state[name]
    if "_fitted_map" in state:
        added = {"has_given_edges": False, "copies": None, "typical_distances": None}
        fitted = added | state["_fitted_map"]
        if fitted["rows"] is not None:  # They had their copies among them.
            metric = Metric(fitted["metric"], fitted["metric_arguments"])
            data, copies = Distinct.of(Rows(fitted["rows"], metric), SERIAL)
            if copies:
                fitted |= {
                    "rows": data.values,
                    "copies": copies.to_plain(),
                    "neighbors": None,
                }
        state["_fitted_map"] = fitted
    return state


# Item i turns format i + 1 into the next.
_MIGRATIONS = (_from_format_1, _from_format_2)


def from_state(state: State, defaults: State) -> State:
    """The attributes. A parameter that is newer than the state gets its default."""
    attributes = defaults | state
    version = attributes.pop("_format_version", None)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"This TSNE was stored in format version {version}, and this jitsne reads "
            f"versions up to {FORMAT_VERSION}. Upgrade jitsne to load it."
        )
    for migrate in _MIGRATIONS[version - 1 :]:
        attributes = migrate(attributes)
    if "_fitted_map" in attributes:
        attributes["_map"] = FittedMap.from_plain(attributes.pop("_fitted_map"))
    key, fields = (
        attributes.pop(name, None) for name in ("_affinities_key", "_affinities")
    )
    if fields and "edges" in fields:
        edges, tails = Edges(**fields["edges"]), fields.get("tails")
        tails = tails and Tails(Edges(*tails[0]), Edges(*tails[1]), tails[2])
        attributes["_kept"] = KeptAffinities(
            key,
            Affinities.from_edges(edges, fields["order"], SERIAL)._replace(tails=tails),
        )
    elif fields:
        conditionals = Conditionals(*(fields[name] for name in Conditionals._fields))
        attributes["_kept"] = KeptAffinities(key, conditionals)
    return attributes
