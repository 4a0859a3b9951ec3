"""The stage that applies `supervision` and `density` to the affinities."""

from typing import NamedTuple

from .._affinities import Affinities, AnyAffinities, Conditionals, Edges
from .._affinities.reweighting import Reweighting, by_density, by_labels
from .._affinities.targets import target_vectors
from .._neighbors import Copies
from .._runtime.threads import Threads
from .._runtime.types import Doubles


class Reweighted(NamedTuple):
    """The forms of P in one fit. By default they are one object."""

    plain: AnyAffinities  # The reported KL divergence is against this.
    # The early phases run without `density`, whose weak edges let a thin path tear.
    forming: AnyAffinities
    final: AnyAffinities


def reweigh(
    plain: AnyAffinities,
    how: Reweighting,
    copies: Copies,
    radii: Doubles | None,
    threads: Threads,
) -> Reweighted:
    """`radii` are in the input's order, and are needed for `density` alone."""

    def like_plain(edges: Edges) -> AnyAffinities:
        if isinstance(plain, Conditionals):
            return Conditionals.of_joint(edges, plain.order)
        return Affinities.from_edges(edges, plain.order, threads)

    forming = plain
    if how.supervision:
        assert how.labels
        edges = plain.edges
        vectors = target_vectors(how.labels, copies, edges, plain.order, threads)
        forming = like_plain(by_labels(edges, vectors, how.supervision, threads))
    if not how.density:
        return Reweighted(plain, forming, forming)
    assert radii is not None
    edges = by_density(forming.edges, radii[plain.order], how.density, threads)
    return Reweighted(plain, forming, like_plain(edges))
