"""Tells scikit-learn's callbacks of a fit and of each of its iterations.

The protocol came with scikit-learn 1.9. Since 1.10 a callback must inherit from
`FitCallback`, so one that only has the four hooks is wrapped in such a class.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import sklearn

from .._fitted import FittedMap, MapWatcher
from .._runtime.types import Matrix

_HOOKS = ("setup", "teardown", "on_fit_task_begin", "on_fit_task_end")
_TOO_OLD = (
    f"Callbacks need scikit-learn 1.9 or later, and this is {sklearn.__version__}. "
    "Upgrade it, or follow the fit with verbose=2 or progress=True."
)

try:
    from sklearn.callback import CallbackSupportMixin, FitCallback
except ModuleNotFoundError:

    class FitCallback:  # type: ignore[no-redef]
        """No callback can run on this scikit-learn."""

    class CallbackSupportMixin:  # type: ignore[no-redef]
        def set_callbacks(self, *callbacks: Any) -> Self:
            if callbacks:
                raise ImportError(_TOO_OLD)
            vars(self).pop("_skl_callbacks", None)
            return self


class _Wrapped(FitCallback):
    def __init__(self, callback: Any):
        self.callback = callback
        # scikit-learn reads each hook's signature, to make only what it asks for.
        for hook in _HOOKS:
            setattr(self, hook, getattr(callback, hook))


def _wrapped(callback: Any) -> Any:
    has_hooks = all(hasattr(callback, hook) for hook in _HOOKS)
    is_fine_as_it_is = isinstance(callback, FitCallback | type)
    return _Wrapped(callback) if has_hooks and not is_fine_as_it_is else callback


def as_given(callbacks: Any) -> list[Any]:
    """The user's own objects, which any version of scikit-learn can unpickle."""
    return [c.callback if isinstance(c, _Wrapped) else c for c in callbacks]


class CallbackSupport(CallbackSupportMixin):
    def set_callbacks(self, *callbacks: Any) -> Self:
        """Call these objects during each fit. It needs scikit-learn 1.9 or later.

        Parameters
        ----------
        *callbacks
            Objects with the four hooks of `sklearn.callback.FitCallback`.

        Returns
        -------
        self
        """
        return super().set_callbacks(*map(_wrapped, callbacks))

    def _adopt_stored_callbacks(self) -> None:
        # Where callbacks can't run, the estimator still opens, and only `fit` refuses.
        if hasattr(self, "_init_callback_context"):
            self.set_callbacks(*vars(self).get("_skl_callbacks", ()))

    def _begin_task(self, X: Matrix) -> "FitTask":
        """Tell the callbacks that a fit begins."""
        has_callbacks = bool(vars(self).get("_skl_callbacks"))
        task = FitTask(None, {"estimator": self, "X": X}, has_callbacks)
        if hasattr(self, "_init_callback_context"):
            task = task._replace(context=self._init_callback_context(max_subtasks=None))
            task.context.call_on_fit_task_begin(**task.arguments)
        elif has_callbacks:
            raise ImportError(f"{_TOO_OLD} set_callbacks() removes the stored ones.")
        return task


class FitTask(NamedTuple):
    """One fit, as its callbacks see it."""

    context: Any  # scikit-learn's, or None before its version 1.9.
    arguments: dict[str, Any]
    has_callbacks: bool

    def watcher(
        self, attributes_of: Callable[[FittedMap], dict[str, Any]]
    ) -> MapWatcher | None:
        """The function that reports each iteration, or None without callbacks.

        The map and its loss are made only for a callback that asks for them.
        """

        def watch(so_far: Callable[[], FittedMap]) -> bool:
            step = self.context.subcontext(task_name="iteration")
            step.call_on_fit_task_begin(**self.arguments)
            return step.call_on_fit_task_end(
                **self.arguments,
                reconstruction_attributes=lambda: attributes_of(so_far()),
            )

        return watch if self.has_callbacks else None

    def end(self) -> None:
        if self.context is not None:
            self.context.call_on_fit_task_end(
                **self.arguments, reconstruction_attributes={}
            )
