"""The compile cache."""

import shutil

import numba
import numpy as np

from jitsne._runtime import jit
from jitsne._runtime.jit import kernel

from ..support import run_script


def test_an_upgrade_of_a_step_in_another_file_is_noticed(tmp_path):
    package = tmp_path / "jitsne"
    (package / "_runtime").mkdir(parents=True)
    shutil.copy(jit.__file__, package / "_runtime")
    (package / "__init__.py").write_text(
        "from ._runtime.jit import kernel\nfrom .steps import step\n"
        "@kernel\ndef run(): return step()"
    )
    script = "from jitsne import run; print(run(), len(run.stats.cache_hits))"

    def output_with(value):
        source = "from ._runtime.jit import inline\n@inline\ndef step(): return "
        (package / "steps.py").write_text(f"{source}{value}")
        return run_script(script, cwd=tmp_path).strip()

    assert [output_with(value) for value in (1, 1, 22)] == ["1 0", "1 1", "22 0"]


def first(values):
    return values[0]


def test_two_savers_that_miss_each_others_index_share_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(first)(np.ones(1))
    (index,) = tmp_path.rglob("*.nbi")
    of_floats = index.read_bytes()
    index.unlink()
    kernel(first)(np.ones(1, np.int64))
    index.write_bytes(of_floats)
    loaded = kernel(first)
    assert loaded(np.array([0.5])) == 0.5
    assert len(loaded.stats.cache_hits) == 1
