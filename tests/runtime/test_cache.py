"""The compile cache, after an upgrade, a race or damage."""

import pickle
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

from jitsne._runtime import jit
from jitsne._runtime.jit import kernel

from ..support import run_script


@pytest.mark.parametrize("is_zipped", [False, True])
def test_an_upgrade_of_a_step_in_another_file_is_noticed(is_zipped, tmp_path):
    package = tmp_path / "source" / "jitsne"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(jit.__file__).parent, package / "_runtime", ignore=ignore)
    (package / "__init__.py").write_text(
        "from ._runtime.jit import kernel\nfrom .steps import step\n"
        "@kernel\ndef run(): return step()"
    )
    script = "from jitsne import run; print(run(), len(run.stats.cache_hits))"

    def output_with(value):
        source = "from ._runtime.jit import inline\n@inline\ndef step(): return "
        (package / "steps.py").write_text(f"{source}{value}")
        path = str(package.parent)
        if is_zipped:
            path = shutil.make_archive(str(tmp_path / "app"), "zip", path)
        places = dict.fromkeys(
            ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], str(tmp_path / "c")
        )
        return run_script(script, cwd=tmp_path, PYTHONPATH=path, **places).strip()

    outputs = [output_with(value) for value in (1, 1, 22)]
    if is_zipped:  # An older numba caches nothing from a zip file.
        assert [output.split()[0] for output in outputs] == ["1", "1", "22"]
        return
    assert outputs == ["1 0", "1 1", "22 0"]
    assert sorted(path.suffix for path in tmp_path.rglob("*.nb?")) == [".nbc", ".nbi"]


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


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def make_unreadable(path):
    # Unlike a lack of permission, a link to itself stops even a superuser.
    path.unlink()
    try:
        path.symlink_to(path)
    except OSError:
        pytest.skip("this user can't make links")


def replace_with_a_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


DAMAGE = {
    "empty": rewritten(lambda content: b""),
    "truncated": rewritten(lambda content: content[: len(content) // 2]),
    "garbage": rewritten(lambda content: np.random.default_rng(0).bytes(len(content))),
    "another pickle": rewritten(lambda content: pickle.dumps(numba.__version__) * 2),
    "unreadable": make_unreadable,
    "folder": replace_with_a_folder,
    "missing": Path.unlink,
}


def cache_hits_of_a_new_kernel():
    compiled = kernel(first)
    assert compiled(np.array([0.5])) == 0.5
    return len(compiled.stats.cache_hits)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_once(damage, pattern, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache_hits_of_a_new_kernel()
    (path,) = tmp_path.rglob(pattern)
    DAMAGE[damage](path)
    assert [cache_hits_of_a_new_kernel() for _ in range(2)] == [0, 1]


def test_damage_that_still_unpickles_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache_hits_of_a_new_kernel()
    (path,) = tmp_path.rglob("*.nbc")
    # The machine code holds this text, and no check of the file's form reads it.
    rewritten(lambda content: content.replace(b"can't unbox", b"CAN'T UNBOX"))(path)
    assert [cache_hits_of_a_new_kernel() for _ in range(2)] == [0, 1]


def test_a_cache_that_cannot_be_written_is_still_read(tmp_path):
    def hits_in_process(has_other_folder):
        script = f"""
            import tempfile
            # Taking the permission away wouldn't stop a superuser.
            make = tempfile.TemporaryFile
            def refusing(dir):
                if not ({has_other_folder} and "__pycache__" in dir):
                    raise PermissionError
                return make(dir=dir)
            if {has_other_folder} is not None:
                tempfile.TemporaryFile = refusing
            from jitsne._runtime.jit import kernel
            from example import one
            one = kernel(one)
            print(one(), len(one.stats.cache_hits))
        """
        return run_script(script, cwd=tmp_path, NUMBA_CACHE_DIR="image").strip()

    (tmp_path / "example.py").write_text("def one(): return 1")
    assert [hits_in_process(case) for case in (None, False, True)] == [
        "1 0",
        "1 1",
        "1 1",
    ]
