"""scanpy's conventions: where its tools keep a result, and what they record of it.

They are those of scanpy 1.11 to 1.13, with the preset for 2.0.
"""

import sys
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

# As in scanpy, data with more genes than this is mapped by as many components.
COMPONENTS = 50


class Keys(NamedTuple):
    """Those of one result of the tool "pca" or "tsne"."""

    obsm: str
    uns: str
    varm: str  # Of the principal axes.

    @classmethod
    def of(cls, key: str) -> "Keys":
        """From the key in `obsm`. A `key_added` is the same in all three."""
        usual = {"X_pca": ("pca", "PCs"), "X_tsne": ("tsne", key)}
        return cls(key, *usual.get(key, (key, key)))

    @classmethod
    def to_write(cls, tool: str) -> "Keys":
        """Where scanpy would now write. Only a program that uses it sets a preset."""
        settings = getattr(sys.modules.get("scanpy"), "settings", None)
        preset = getattr(getattr(settings, "preset", None), tool, None)
        return cls.of(getattr(preset, "key_added", None) or f"X_{tool}")


def present_key(obsm: Container[str], tool: str) -> str | None:
    """Where the default result of a tool is, under any preset."""
    return next((key for key in (f"X_{tool}", tool) if key in obsm), None)


def params_of(uns: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    record = uns.get(key)
    params = record.get("params") if isinstance(record, Mapping) else None
    return params if isinstance(params, Mapping) else {}


def graphs_of(uns: Mapping[str, Any]) -> dict[str, str]:
    """For each record of `scanpy.pp.neighbors`, its connectivities' key in `obsp`."""
    records = {key: value for key, value in uns.items() if isinstance(value, Mapping)}
    return {
        key: record.get("connectivities_key", "connectivities")
        for key, record in records.items()
        if key == "neighbors" or "connectivities_key" in record
    }


def default_graph(uns: Mapping[str, Any]) -> str | None:
    """The key of the graph that scanpy's tools would use, or else of the only one."""
    keys = list(graphs_of(uns))
    return "neighbors" if "neighbors" in keys else keys[0] if len(keys) == 1 else None


class Choice(NamedTuple):
    """A matrix of an AnnData object. None leaves a part to the default."""

    use_rep: str | None = None
    n_pcs: int | None = None
    layer: str | None = None
    mask_var: Any = None

    @classmethod
    def recorded(cls, params: Mapping[str, Any], n_genes: int) -> "Choice":
        """The one on which a tool ran, from its `params`."""
        use_rep, n_pcs, layer, mask_var = map(params.get, cls._fields)
        if use_rep is None and (layer or n_pcs == 0 or 0 < n_genes <= COMPONENTS):
            use_rep = "X"  # scanpy takes these as they are, whatever `n_pcs` is.
        n_pcs = None if use_rep == "X" or n_pcs is None else int(n_pcs)
        return cls(use_rep, n_pcs, layer, mask_var)

    @property
    def has_genes(self) -> bool:
        return self.layer is not None or self.mask_var is not None

    @property
    def params(self) -> dict[str, Any]:
        return {
            key: value for key, value in self._asdict().items() if value is not None
        }


def place_of(accessor: Any, name: str) -> tuple[str, str | None]:
    """The attribute and the key that `anndata.acc` names, in an object or in text."""
    acc = sys.modules.get("anndata.acc")  # anndata has it from 0.13 on.
    if isinstance(accessor, str):
        attribute, _, key = accessor.partition(".")
        if accessor == "X":
            return "layers", None
        if key and attribute in ("layers", "obsm"):
            return attribute, key
    elif acc and isinstance(accessor, acc.LayerAcc):
        return "layers", accessor.k
    elif acc and isinstance(accessor, acc.MultiAcc) and accessor.dim == "obs":
        return "obsm", accessor.k
    raise ValueError(
        f"{name}={accessor!r} names no matrix of cells. Pass 'X', 'layers.KEY' or "
        "'obsm.KEY', or the same from anndata.acc."
    )


def stands_alone(made_by: Mapping[str, Any]) -> bool:
    """Whether no matrix gives this graph. Given distances leave the metric None."""
    return "bbknn" in made_by or made_by.get("metric", "") is None


def graph_to_follow(uns: Mapping[str, Any], n_genes: int, remedy: str) -> str | None:
    """scanpy's default graph, or else any of several that came from one matrix."""
    graphs = list(graphs_of(uns))
    if (default := default_graph(uns)) or not graphs:
        return default
    records = {key: params_of(uns, key) for key in graphs}
    sources = {
        key if stands_alone(made_by) else Choice.recorded(made_by, n_genes)
        for key, made_by in records.items()
    }
    if len(sources) > 1:
        raise ValueError(f"The graphs {graphs} came from different matrices. {remedy}")
    return graphs[0]
