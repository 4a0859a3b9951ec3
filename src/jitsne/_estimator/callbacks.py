"""Tells scikit-learn's callbacks of a fit and of each of its iterations."""

from collections.abc import Callable
from typing import Any

from .._pipeline import Embedding, Watcher
from .._runtime.types import Matrix


class FitTask:
    """One fit, as its callbacks see it. Making it tells them that the fit begins."""

    def __init__(self, estimator: Any, X: Matrix):
        self._arguments = {"estimator": estimator, "X": X}
        self._has_callbacks = bool(getattr(estimator, "_skl_callbacks", None))
        self._context = estimator._init_callback_context(max_subtasks=None)
        self._context.call_on_fit_task_begin(**self._arguments)

    def watcher(
        self, attributes_of: Callable[[Embedding], dict[str, Any]]
    ) -> Watcher | None:
        """The map and its loss are made only for a callback that asks for them."""

        def watch(so_far: Callable[[], Embedding]) -> bool:
            step = self._context.subcontext(task_name="iteration")
            step.call_on_fit_task_begin(**self._arguments)
            return step.call_on_fit_task_end(
                **self._arguments,
                reconstruction_attributes=lambda: attributes_of(so_far()),
            )

        return watch if self._has_callbacks else None

    def end(self) -> None:
        self._context.call_on_fit_task_end(
            **self._arguments, reconstruction_attributes={}
        )
