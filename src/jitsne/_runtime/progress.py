"""The progress bar of a fit."""

import sys
import threading

from tqdm import tqdm

from .streams import ForgivingStream
from .threads import Report

# By default the bar appears once a fit has run this long, so quick fits print nothing.
_QUIET_SECONDS = 3.0
# The share of the bar at which each stage starts and ends, as in a large fit.
_STAGES = {
    "neighbours": (0.0, 0.2),
    "affinities": (0.2, 0.3),
    "optimising": (0.3, 1.0),
}


class _Bar(tqdm):
    """tqdm, without the monitor thread that would outlive the fit."""

    monitor_interval = 0


# tqdm's default lock would fix the start method of `multiprocessing` for good.
_Bar.set_lock(threading.RLock())


class Progress:
    """A bar that shows if `shown` is True, or if "auto" in a terminal or notebook."""

    def __init__(self, shown: bool | str):
        self._bar = None
        stream = ForgivingStream(sys.stderr)
        has_audience = stream.isatty() or "ipykernel" in sys.modules
        if has_audience if shown == "auto" else shown:
            self._bar = _Bar(
                desc="t-SNE: initial map",
                total=1.0,
                file=stream,
                # Without this, tqdm asks only the unwrapped stderr for its width.
                dynamic_ncols=True,
                miniters=0,
                delay=_QUIET_SECONDS if shown == "auto" else 0,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def begin(self, stage: str) -> Report:
        """Start a stage, and return a callback that takes the share of it done."""
        bar, (start, end) = self._bar, _STAGES[stage]
        if bar is not None:
            bar.set_description_str(f"t-SNE: {stage}", refresh=False)

        def advance(share: float) -> None:
            if bar is not None:
                bar.update(min(start + share * (end - start), 1.0) - bar.n)

        advance(0.0)
        return advance
