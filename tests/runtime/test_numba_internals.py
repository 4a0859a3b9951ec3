"""If numba changes a private part, a kernel is slower or is refused by name."""

import re
from pathlib import Path

import pytest

import jitsne
from jitsne._runtime.numba_internals import TESTED_SERIES

from ..support import run_script

SCRIPT = """
import numba, numpy as np
from numba.core import base, caching, callconv, cgutils, codegen, compiler, cpu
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
LATER = "numba.__version__ = '0.99.0'"
# numba survives this renaming of an attribute, since its own code follows.
RENAMING = """
import inspect
source = inspect.getsource(codegen).replace("{0}", "_renamed")
exec(compile(source, codegen.__file__, "exec"), vars(codegen))
context = numba.core.registry.cpu_target.target_context
context._internal_codegen = codegen.JITCPUCodegen("numba.exec")
"""
REFUSED = "Upgrade jitsne, or install an older numba."


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ("del caching.IndexDataCacheFile, codegen.JITCodeLibrary", "18.0"),
        ("del caching.IndexDataCacheFile._dump", "18.0"),
        (RENAMING.format("_final_module"), "18.0"),
        (RENAMING.format("_data_layout"), "18.0"),
        ("del base.BaseContext.get_abi_sizeof", REFUSED),
        (f"{LATER}; base.BaseContext.get_abi_sizeof = lambda *_: {{}}[0]", REFUSED),
        ("del cgutils.make_anonymous_struct", REFUSED),
        ("cpu.CPUTargetOptions._nrt.flag_name = 'forceinline'", REFUSED),
        ("del callconv.BaseCallConv.return_native_none", REFUSED),
    ],
    ids=[
        "optional parts",
        "a cache's method",
        "a library's module",
        "a layout",
        "a method",
        "unforeseen",
        "a helper",
        "references",
        "the calling",
    ],
)
def test_a_change_of_numba_is_survived_or_named(change, outcome, tmp_path):
    output = run_script(SCRIPT.format(change), NUMBA_CACHE_DIR=str(tmp_path))
    assert output.strip().endswith(outcome)


def test_the_lean_compiler_serves_the_tested_series_alone(tmp_path):
    script = """
        import numba, numpy as np
        numba.__version__ = {}
        from jitsne import TSNE
        from jitsne._objectives.forces.attraction import add_attraction

        tsne = TSNE(random_state=0).fit(np.random.default_rng(0).random((99, 5)))
        (compiled,) = add_attraction.overloads.values()
        print(type(compiled.library).__module__, tsne.kl_divergence_)
    """
    (ours, lean), (theirs, plain) = (
        run_script(script.format(version), NUMBA_CACHE_DIR=str(tmp_path / name)).split()
        for name, version in (("a", f"'{TESTED_SERIES[-1]}.0'"), ("b", "'0.99.0'"))
    )
    assert (ours, theirs) == ("jitsne._runtime.numba_internals", "numba.core.codegen")
    assert float(lean) == pytest.approx(float(plain), rel=0.1)


def test_a_preview_gets_numbas_own_pipeline():
    script = f"""
        import numba
        numba.__version__ = "{TESTED_SERIES[-1]}.0rc1"
        from jitsne._runtime.numba_internals import compile_flags
        print("pipeline_class" in compile_flags(is_step=False))
    """
    assert run_script(script).strip() == "False"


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
