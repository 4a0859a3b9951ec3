"""What a fit tells the user while it runs: `verbose` lines and a progress bar."""

import sys
import threading
import time

from tqdm import tqdm

from ._optimize.loop import Phase, State
from ._runtime.threads import Report

_QUIET_SECONDS = 3.0  # By default, a fit that ends sooner shows no bar.
# The share of the bar at which each stage starts and ends, as in a large fit.
_STAGES = {
    "neighbours": (0.0, 0.2),
    "affinities": (0.2, 0.3),
    "optimising": (0.3, 1.0),
}


class _Bar(tqdm):
    """tqdm, without the monitor thread that would outlive the fit."""

    monitor_interval = 0


# Its default lock would fix the start method of `multiprocessing` for good.
_Bar.set_lock(threading.RLock())


def _has_audience() -> bool:
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return is_terminal or "ipykernel" in sys.modules


class Reporter:
    """Hears of each stage of one fit. `loss_curve` keeps the loss at each check."""

    def __init__(self, n: int, verbose: int = 0, progress: bool | str = False):
        self.loss_curve: list[tuple[int, float]] = []
        self._n, self._verbose = n, verbose
        self._clock = time.perf_counter()
        self._iterations = 1
        self._last_early: list[Phase] = []
        self._advance: Report = lambda share: None
        self._bar = None
        if _has_audience() and not verbose if progress == "auto" else progress:
            self._bar = _Bar(
                desc="t-SNE: initial map",
                total=1.0,
                miniters=0,
                delay=_QUIET_SECONDS if progress == "auto" else 0,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _say(self, text: str, level: int = 1) -> None:
        if self._verbose >= level:
            print(f"[t-SNE] {text}")

    def _lap(self) -> float:
        start, self._clock = self._clock, time.perf_counter()
        return self._clock - start

    def _begin(self, stage: str) -> Report:
        bar, (start, end) = self._bar, _STAGES[stage]
        if bar is not None:
            bar.set_description_str(f"t-SNE: {stage}", refresh=False)

        def advance(share: float) -> None:
            if bar is not None:
                bar.update(min(start + share * (end - start), 1.0) - bar.n)

        advance(0.0)
        return advance

    def begin_neighbors(self, k: int) -> Report:
        self._lap()
        self._say(f"Computing {k} nearest neighbors...")
        return self._begin("neighbours")

    def begin_affinities(self) -> Report:
        self._say(f"Computed neighbors for {self._n} samples in {self._lap():.3f}s...")
        return self._begin("affinities")

    def end_affinities(self, mean_sigma: float) -> None:
        n = self._n
        self._say(f"Computed conditional probabilities for sample {n} / {n}")
        self._say(f"Mean sigma: {mean_sigma:f}")

    def begin_optimization(self, phases: list[Phase]) -> None:
        self._lap()
        self._iterations = sum(phase.iterations for phase in phases)
        self._last_early = [phase for phase in phases if phase.is_early][-1:]
        self._advance = self._begin("optimising")

    def iteration(self, state: State) -> None:
        done, norm = state.iteration + 1, state.gradient_norm
        self._advance(done / self._iterations)
        if norm is None:
            return
        since = done - (self.loss_curve[-1][0] + 1 if self.loss_curve else 0)
        self.loss_curve.append((state.iteration, state.loss()))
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

    def end_optimization(self, iterations: int, kl: float, loss: float) -> None:
        self._advance(1.0)
        self.loss_curve = [row for row in self.loss_curve if row[0] < iterations - 1]
        self.loss_curve.append((iterations - 1, loss))
        self._say(f"KL divergence after {iterations} iterations: {kl:f}")
