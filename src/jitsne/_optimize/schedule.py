"""The schedule as a record: what the user asked for, and the tuned numbers."""

from typing import NamedTuple

from .phase import SPACING

# Far beyond any use, and low enough that no force overflows float32.
LARGEST_EXAGGERATION = 1e6
# SNE's forces grow with distance and don't shrink with n, so its rate is fixed.
_SNE_LEARNING_RATE = 0.1


class Tuning(NamedTuple):
    """The numbers of the fast schedule. `benchmarks.schedules --sweep` varies any.

    They were tuned on that benchmark's shapes, and checked on MNIST. The early and the
    easing share are shares of a large fit's iterations, about max_iter / 3. The other
    shares are of this fit's.
    """

    # A fit runs max_iter * (rows / n) ** power iterations, but at most max_iter, and at
    # least a large fit's.
    rows: int = 2100
    power: float = 0.57
    # The same where the repulsion is summed over all pairs, at a cost of n ** 2.
    all_pairs_rows: int = 1300
    all_pairs_power: float = 1.0
    # Let m be a fit's iterations over a large fit's. The early phase's length is
    # multiplied by m ** early_power, that of the easing by m ** easing_power, and
    # `growth` by m ** growth_power.
    early_power: float = 0.25
    easing_power: float = 0.75
    growth_power: float = 0.3
    # From this many rows, the slow parts of the gradient are reused. On fewer, that
    # would save only hundredths of a second.
    reuse_from: int = 500
    # From the first number of rows to the second, the next three move from their first
    # value to their second: slowly enough that more rows don't take less time.
    thrift_rows: tuple[int, int] = (10_000, 40_000)
    # For how many iterations the repulsion is kept in the early phases and in the
    # growth.
    early_lag: tuple[int, int] = (2, 4)
    growth_lag: tuple[int, int] = (2, 3)
    # The growth's mesh. At 0.7 it has half the nodes, and the last phases undo its
    # error.
    growth_spacing: tuple[float, float] = (SPACING, 0.7)
    # The share at full exaggeration, in which clusters form.
    early_share: float = 0.16
    # The exaggeration then falls to its late value in so many steps, each of this
    # share. In one step, a collapsed cluster would burst open in disorder.
    easing_steps: int = 6
    easing_share: float = 0.06
    # Beyond this many rows, a fresh map is first untangled on a coarse graph. With t =
    # log10(n / untangling_from), the early exaggeration is then multiplied by
    # untangling_factor ** t, since the edges are short beside the map, and 1 - momentum
    # is divided by untangling_factor ** (1.5 t).
    untangling_from: int = 100_000
    untangling_factor: float = 2.25
    # An untangled map runs these shares of the early phase and of the easing.
    untangled_early: float = 0.3
    untangled_easing: float = 0.7
    # The shares of the last two phases, in which the points come to rest.
    settling_share: float = 0.06
    polishing_share: float = 0.04
    # Scaling grows the map by a factor of at most n ** growth. Beyond that the KL
    # divergence still falls, but so does the neighbour recall.
    growth: float = 1 / 8
    # The growth phase's factor on the learning rate, and its momentum.
    growth_rate: float = 1.25
    growth_momentum: float = 0.92
    # That factor for reweighted edges, on which the usual one throws a few rows far
    # out.
    reweighted_growth_rate: float = 0.625
    # The `Phase.lookahead` of the late phases, which offsets a reused repulsion's age.
    lookahead: float = 0.5
    # Under a sampled repulsion, the late phases' factors on the learning rate.
    cooling: tuple[float, ...] = (1.0, 0.5, 0.25, 0.1)
    # Below this perplexity, a grown map breaks into tight clumps of a few rows, whose
    # forces change too quickly to be reused.
    low_perplexity: float = 10.0
    # Above this many rows, such a map settles under an attraction that is weaker by up
    # to this share. That gives the classic schedule's recall, at a 1% higher KL
    # divergence.
    clumping_from: int = 5000
    loosening: float = 0.15
    # A map that exaggeration has shrunk below this radius is scaled up to it.
    reopened_radius: float = 0.01


class Forces(NamedTuple):
    """What a schedule needs to know of the objective."""

    # Whether the repulsion changes slowly enough to serve a second late iteration.
    is_soft: bool = True
    # Whether it is summed over all pairs, where a larger fit would use the faster mesh.
    sums_all_pairs: bool = False
    is_sampled: bool = False
    # Whether the loss is a sum over the rows, as SNE's is, and not a mean.
    is_summed: bool = False
    # Whether labels or density have made some edges far heavier than is usual.
    is_reweighted: bool = False


class Schedule(NamedTuple):
    """A fit's schedule. Learning rates assume a gradient that includes its factor 4."""

    fast: bool
    learning_rate: float
    early_exaggeration: float
    exaggeration: float
    max_iter: int
    patience: int
    min_gradient_norm: float
    perplexity: float
    forces: Forces = Forces()
    tuning: Tuning = Tuning()

    @classmethod
    def of(
        cls,
        n: int,
        *,
        kind: str,
        learning_rate: float | None,
        early_exaggeration: float,
        exaggeration: float,
        max_iter: int,
        patience: int,
        min_gradient_norm: float,
        perplexity: float,
        forces: Forces,
    ) -> "Schedule":
        """`kind` is "fast", "classic" or "auto". A rate of None is chosen here."""
        # A script that sets the rate has tuned it for scikit-learn's schedule.
        fast = kind == "fast" or (kind == "auto" and learning_rate is None)
        early = min(early_exaggeration, LARGEST_EXAGGERATION)
        # The largest stable step is n / exaggeration (Belkina and others, 2019).
        if learning_rate is None and forces.is_summed:
            learning_rate = _SNE_LEARNING_RATE / (exaggeration if fast else early)
        elif learning_rate is None:
            learning_rate = n / exaggeration / 4 if fast else max(n / early / 4, 50.0)
        limits = max_iter, patience, min_gradient_norm
        return cls(
            fast, learning_rate, early, exaggeration, *limits, perplexity, forces
        )
