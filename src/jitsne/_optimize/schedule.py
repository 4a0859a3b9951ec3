"""The schedule as a record: what the user asked for, and the tuned numbers."""

from typing import NamedTuple

from .phase import Thrift

# Far beyond any use, and low enough that no force overflows float32.
LARGEST_EXAGGERATION = 1e6
# SNE's forces grow with distance and don't shrink with n, so its rate is fixed.
_SNE_LEARNING_RATE = 0.1
# Below either of these a map is stiff. At a perplexity of 8, reusing the repulsion
# triples the loss of 120 rows.
_SOFT_PERPLEXITY, _SOFT_ROWS = 20, 500


class Tuning(NamedTuple):
    """The numbers of the fast schedule. `benchmarks.schedules --sweep` varies any.

    They were tuned on images, sentences, cells and a skeleton. An exaggeration is given
    as a power, which is 1 for `early_exaggeration` and 0 for `exaggeration`.
    """

    # The iterations of a large fit's easing, growth and settling.
    lengths: tuple[int, int, int] = (54, 34, 8)
    # n rows run 1 + small_effort / (1 + (n / small_rows) ** 2) times as many.
    small_effort: float = 3.0
    small_rows: int = 2500
    # The exaggeration at the start of the easing: 3 by default.
    easing_power: float = 0.44
    # The iterations on the coarsest graph, and on each other coarse one.
    coarse_lengths: tuple[int, int] = (120, 30)
    # The exaggerations between which those ease: from 3 to 2 by default. From 4,
    # MNIST loses 0.02 of its global correlation.
    coarse_powers: tuple[float, float] = (0.45, 0.28)
    # The step's factor on gradient / stiffness. It is stable while rate * (1 + 2 *
    # lookahead) < 1 + momentum.
    rate: float = 1.1
    # The second is for a sampled repulsion, whose noise a higher one would pile up.
    momentum: tuple[float, float] = (0.92, 0.8)
    lookahead: float = 0.3
    # The `Phase.crowding`, and that of a stiff map.
    crowding: tuple[float, float] = (0.15, 0.5)
    settling_momentum: float = 0.5
    # The settling weakens the attraction by this share over the squared effort. The
    # second is for a stiff map. At 0, a thin manifold loses 0.004 of its recall, and a
    # map of low perplexity 0.01.
    loosening: tuple[float, float] = (0.09, 0.2)
    # For (r, m), scaling alone would take n rows from the radius s to r (s (1 + n / m))
    # ** 0.25. With more, the KL divergence still falls, but thin clusters crack.
    grown_radius: tuple[float, int] = (50.0, 22_000)
    # Half of the edges are light. Weakening them adds 0.003 to the recall, except in a
    # stiff map, which does without.
    thrift: Thrift = Thrift(light=0.25, lightening=0.6, period=2)
    # The `Phase.spacing` before the settling, which undoes its error.
    spacing: float = 0.65
    # The `Phase.reuse`. It is one more in the easing, and one less for a stiff map.
    reuse: int = 2
    # The factor on the iterations for a stiff map.
    stiff_effort: float = 1.4
    # Under a sampled repulsion, the factors on the rate in each half of the growth, and
    # in the settling.
    cooling: tuple[float, float, float] = (0.4, 0.15, 0.15)


class Schedule(NamedTuple):
    """A fit's schedule. Learning rates assume a gradient that includes its factor 4."""

    fast: bool
    learning_rate: float  # 0 until `suited_to` has chosen it, if the user hasn't.
    early_exaggeration: float
    exaggeration: float
    max_iter: int
    patience: int
    min_gradient_norm: float
    # The share of its full step that the fast schedule takes at this learning rate.
    pace: float = 1.0
    is_sampled: bool = False  # Whether the repulsion has a sample's noise.
    # Whether a few near points make up most of each one's repulsion, which then changes
    # too quickly to be reused.
    is_stiff: bool = False
    tuning: Tuning = Tuning()

    def suited_to(
        self, n: int, *, perplexity: float, dof: float, is_summed: bool
    ) -> "Schedule":
        """`is_summed` if the loss is a sum over n rows, as SNE's is, and not a mean."""
        early = min(self.early_exaggeration, LARGEST_EXAGGERATION)
        # The largest stable step is n / exaggeration (Belkina and others, 2019).
        stable = _SNE_LEARNING_RATE if is_summed else n / 4
        stable /= self.exaggeration if self.fast else early
        stable = stable if self.fast or is_summed else max(stable, 50.0)
        rate = self.learning_rate or stable
        return self._replace(
            learning_rate=rate,
            early_exaggeration=early,
            # The root stands in for the gains, by which classic steps outgrow it.
            pace=min(rate / stable, 1.0) ** 0.5,
            is_stiff=dof > 1 or perplexity < _SOFT_PERPLEXITY or n < _SOFT_ROWS,
            # The Gaussian kernel makes maps that are no larger than the coarse one.
            tuning=Tuning(grown_radius=(0.0, 1)) if is_summed else self.tuning,
        )
