"""If numba changes a private part, a kernel is slower or is refused by name."""

import re
from pathlib import Path

import pytest

import jitsne

from ..support import run_script

SCRIPT = """
import numba, numpy as np
from numba.core import caching, callconv, cgutils, codegen, compiler, cpu
numba.njit(lambda: 0)()  # numba loads its own parts before they are changed.
{}
try:
    from jitsne._runtime.sums import dot_stage, total_of
    from jitsne._runtime.threads import SERIAL
    stage, parts = dot_stage(np.ones((9, 2), "f"), np.ones((9, 2), "f"))
    SERIAL.play([stage])
    print(total_of(parts))
except (ImportError, RuntimeError) as error:
    print(error)
"""
REFUSED = "Upgrade jitsne, or install an older numba."


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ("del caching.IndexDataCacheFile, codegen.JITCodeLibrary", "18.0"),
        ("del caching.IndexDataCacheFile._dump", "18.0"),
        ("del cgutils.make_anonymous_struct", REFUSED),
        ("cpu.CPUTargetOptions._nrt.flag_name = 'forceinline'", REFUSED),
        ("del callconv.BaseCallConv.return_native_none", REFUSED),
    ],
    ids=["optional parts", "a cache's method", "a helper", "references", "the calling"],
)
def test_a_change_of_numba_is_survived_or_named(change, outcome, tmp_path):
    output = run_script(SCRIPT.format(change), NUMBA_CACHE_DIR=str(tmp_path))
    assert output.strip().endswith(outcome)


def test_one_file_imports_the_private_modules():
    sources = Path(jitsne.__file__).parent.rglob("*.py")
    using = [p.name for p in sources if re.search(r"numba\.core", p.read_text("utf-8"))]
    assert using == ["numba_internals.py"]


def test_a_users_flags_and_ours_stay_apart(tmp_path):
    script = """
        import numba
        from jitsne._runtime.jit import kernel

        for compiled in 2 * [kernel, numba.njit(fastmath=True)]:
            larger = compiled(lambda a, b: max(a, b))
            larger(1.0, 2.0)
            print(" fast " in larger.inspect_llvm(larger.signatures[0]))
    """
    output = run_script(script, NUMBA_CACHE_DIR=str(tmp_path))
    assert output.split() == ["False", "True"] * 2
