"""`jitsne --compile`, and the fits after it."""

from ..support import run_python, run_script

FITS = """
import numpy as np
from numba.core import event
from scipy import sparse
from jitsne import TSNE

rng = np.random.default_rng(1)
narrow = rng.normal(size=(9, 20))[np.arange(140_000) % 9] + rng.random((140_000, 20))
wide = narrow[:8000] @ rng.normal(size=(20, 400))
words = sparse.random(9000, 3000, 0.004, "csr", random_state=0)
with event.install_recorder("numba:compile") as compiles:
    for X in (
        *(narrow[:n].astype("f") for n in (60, 1900, 2500, 7000, len(narrow))),
        *(wide.astype(dtype) for dtype in ("f8", "f4", "f2", "i2", "i8")),
        np.asfortranarray(wide),
        wide[:900],
        words,
        words[:500],
    ):
        tsne = TSNE(max_iter=250).fit(X)
        tsne.transform(2 * X[:70]), tsne.transform(2 * X[:1])
print({e.data["dispatcher"].py_func.__name__ for _, e in compiles.buffer})
"""


def test_after_it_default_fits_compile_nothing(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = run_python("-m", "jitsne", "--compile", **cache)
    assert (done.stdout.strip(), done.stderr) == (f"Compiled into {tmp_path}", "")
    assert run_script(FITS, **cache).strip() == "set()"


def test_it_takes_nothing_else():
    done = run_python("-m", "jitsne", "--compile", "--metric", "cosine", check=False)
    assert done.returncode
    assert "Pass it alone" in done.stderr
