"""What a fit tells the user while it runs: `verbose` lines and a progress bar."""

import sys
import time

from ._optimize.loop import State
from ._optimize.phase import Phase
from ._runtime.progress import Progress
from ._runtime.streams import ForgivingStream
from ._runtime.threads import Report


class Reporter:
    """Is told of each stage of one fit, and prints scikit-learn's `verbose` lines."""

    def __init__(self, verbose: int = 0, progress: bool | str = False):
        self._verbose = verbose
        self._clock = time.perf_counter()
        self._iterations = 1
        self._last_early: list[Phase] = []
        self._advance: Report = lambda share: None
        self._progress = Progress(False if verbose and progress == "auto" else progress)

    def close(self) -> None:
        self._progress.close()

    def _say(self, text: str, level: int = 1) -> None:
        if self._verbose >= level:
            print(f"[t-SNE] {text}", file=ForgivingStream(sys.stdout))

    def _lap(self) -> float:
        start, self._clock = self._clock, time.perf_counter()
        return self._clock - start

    def begin_neighbors(self, k: int) -> Report:
        self._lap()
        self._say(f"Computing {k} nearest neighbors...")
        return self._progress.begin("neighbours")

    def begin_affinities(self, n: int) -> Report:
        self._say(f"Computed neighbors for {n} samples in {self._lap():.3f}s...")
        return self._progress.begin("affinities")

    def end_affinities(self, n: int, mean_sigma: float) -> None:
        self._say(f"Computed conditional probabilities for sample {n} / {n}")
        self._say(f"Mean sigma: {mean_sigma:f}")

    def begin_optimization(self, phases: list[Phase]) -> None:
        self._lap()
        self._iterations = sum(phase.iterations for phase in phases)
        self._last_early = [phase for phase in phases if phase.is_early][-1:]
        self._advance = self._progress.begin("optimising")

    def iteration(self, state: State) -> None:
        done, norm = state.iteration + 1, state.gradient_norm
        self._advance(done / self._iterations)
        if norm is None:
            return
        since = state.iteration - [(-1, 0.0), *state.loss_curve][-2][0]
        self._say(
            f"Iteration {done}: error = {state.loss():.7f}, gradient norm = "
            f"{norm:.7f} ({since} iterations in {self._lap():.3f}s)",
            level=2,
        )
        if state.stop_reason == "gradient":
            self._say(f"Iteration {done}: gradient norm {norm:f}. Finished.", level=2)
        elif state.stop_reason == "progress":
            self._say(
                f"Iteration {done}: did not make any progress during the last "
                f"{state.phase.patience} episodes. Finished.",
                level=2,
            )
        if state.ends_phase and state.phase in self._last_early:
            self._say(
                f"KL divergence after {done} iterations with early exaggeration: "
                f"{state.loss():f}"
            )

    def end_optimization(self, iterations: int, kl: float) -> None:
        self._advance(1.0)
        self._say(f"KL divergence after {iterations} iterations: {kl:f}")
