"""Puts our estimator in the place of scikit-learn's, for code that can't be edited."""

import copy
import copyreg
import functools
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from sklearn.utils._param_validation import validate_parameter_constraints

from .._input import Input
from . import TSNE
from .parameters import CONSTRAINTS

_NO_ROWS = (
    "Under patch_sklearn, sklearn.manifold.TSNE keeps no rows to compare new ones "
    "with. Fit jitsne.TSNE instead."
)


class PatchedTSNE(TSNE):
    """`TSNE` in scikit-learn's place. Like theirs, it keeps none of the rows.

    Stored estimators name this class.
    """

    _keeps_rows = False

    @property
    def neighbor_graph_(self) -> Any:
        raise AttributeError(_NO_ROWS)

    def _checked_queries(self, X: Any) -> Input:
        raise ValueError(_NO_ROWS)

    def _add(self, X: Any, y: Any) -> None:
        raise ValueError(_NO_ROWS)


# scikit-learn names a pipeline's step and the output's columns after the class. Pickles
# use `__qualname__`, which stays.
PatchedTSNE.__name__ = "TSNE"


def _forcing(forced: dict[str, Any]) -> type[TSNE]:
    """A `TSNE` whose constructor overrules the caller on these parameters."""
    validate_parameter_constraints(
        CONSTRAINTS, vars(TSNE().set_params(**forced)), "TSNE"
    )

    @functools.wraps(TSNE.__init__)
    def construct(self: TSNE, *arguments: Any, **parameters: Any) -> None:
        TSNE.__init__(self, *arguments, **parameters)
        self.__dict__.update(forced)

    def reduce_to_plain(self: TSNE, protocol: int) -> Any:
        # A pickle must open where nothing is patched.
        rebuild = copyreg._reconstructor  # type: ignore[attr-defined]
        return rebuild, (PatchedTSNE, object, None), self.__getstate__()

    def clone(self: TSNE) -> TSNE:
        # As a plain one, so that what `set_params` has changed since is kept.
        return copy.copy(self).__sklearn_clone__()

    members = {
        "__init__": construct,
        "__reduce_ex__": reduce_to_plain,
        "__copy__": None,  # So a copy is made by the function above.
        "__sklearn_clone__": clone,
        "__doc__": TSNE.__doc__,
    }
    return type("TSNE", (PatchedTSNE,), members)


def patch_sklearn(**forced: Any) -> AbstractContextManager[Any]:
    """Make `sklearn.manifold.TSNE` name a subclass of `jitsne.TSNE`, from now on.

    Like scikit-learn's class it keeps no rows, so it can't place, score or add any.
    Code that has already run ``from sklearn.manifold import TSNE`` keeps the class
    that it got, so patch before importing it.

    Parameters
    ----------
    **forced
        Parameters of `TSNE` that overrule what the patched code passes. For scanpy,
        use ``patch_sklearn(learning_rate="auto", n_jobs=-1)``.

    Returns
    -------
    context manager
        Optional: leaving it restores the class that this call replaced.
    """
    import sklearn.manifold

    replacement = _forcing(forced) if forced else PatchedTSNE
    undo = ExitStack()
    undo.callback(setattr, sklearn.manifold, "TSNE", sklearn.manifold.TSNE)
    sklearn.manifold.TSNE = replacement
    return undo


def unpatch_sklearn() -> None:
    """Undo every `patch_sklearn`: give `sklearn.manifold.TSNE` its own class back."""
    import sklearn.manifold

    sklearn.manifold.TSNE = sklearn.manifold._t_sne.TSNE
