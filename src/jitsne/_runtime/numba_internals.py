"""Every private name of numba that we use, and what happens if numba changes it.

The lean compiler runs only on the versions that were tested, and the cache on disk only
where its parts are found. Without them, a first fit is slower. The rest is checked
before any code relies on it, and gives an error that names the remedy.
"""

import hashlib
import os
import pickle
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding, ir

# The series of numba on which `.ci/platforms numba` has tested the lean compiler.
TESTED_SERIES = ("0.60", "0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67", "0.68")
_RELEASE = re.fullmatch(r"(\d+\.\d+)\.\d+", numba.__version__)  # No preview is one.
_IS_TESTED = bool(_RELEASE and _RELEASE[1] in TESTED_SERIES)


def _sources(folder: Traversable) -> Iterator[bytes]:
    """Our modules, wherever Python finds them: in a zip file, or as bytecode alone."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc")):
            yield entry.read_bytes()
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry)


def _edition() -> str | None:
    with suppress(OSError):
        if sources := b"".join(_sources(files(__name__.partition(".")[0]))):
            return hashlib.sha256(sources).hexdigest()[:12]
    return None


# It keys the compile cache, so any edit recompiles. Without it nothing is cached.
_EDITION = _edition()
_CACHE_FILE = re.compile(r".*\.py\d+t?\.([0-9a-f]{12})\.(nbi|[0-9a-f]{8}\.nbc)")
# Kernels allocate nothing, so they do without numba's reference counts, whose atomic
# updates of shared arrays would make the threads wait for each other.
_KERNEL_FLAGS = {"_nrt": False, "no_cfunc_wrapper": True}
# The further flags of a function that only kernels call.
_STEP_FLAGS = {"no_cpython_wrapper": True}
# numba's passes for closures, array expressions and `with`, none of which a kernel has.
_IDLE_PASSES = ("InlineClosureLikes", "NopythonRewrites", "WithLifting")


def _unsupported(change: object) -> str:
    return (
        f"jitsne doesn't work with numba {numba.__version__}, in which {change}. "
        "Upgrade jitsne, or install an older numba."
    )


try:
    from numba.core.callconv import RETCODE_NONE, RETCODE_OK
    from numba.core.cgutils import (
        alloca_once_value,
        do_boundscheck,
        get_or_insert_function,
        make_anonymous_struct,
        pack_array,
        unpack_tuple,
    )
    from numba.core.cpu import CPUContext, CPUTargetOptions
    from numba.core.errors import TypingError

    for _flag in _KERNEL_FLAGS | _STEP_FLAGS:
        getattr(CPUTargetOptions, _flag)
    for _method in "cast", "get_abi_sizeof", "get_dummy_value", "make_array":
        getattr(CPUContext, _method)
except (ImportError, AttributeError) as error:
    raise ImportError(_unsupported(f"a part is gone ({error})")) from error

__all__ = [
    "SUCCESS_CODES",
    "TypingError",
    "alloca_once_value",
    "arguments_of",
    "compile_flags",
    "cpu_features",
    "do_boundscheck",
    "enable_cache",
    "explaining_changes",
    "get_or_insert_function",
    "make_anonymous_struct",
    "pack_array",
    "return_nothing",
    "unpack_tuple",
]

# The statuses with which a compiled function returns when it hasn't raised.
SUCCESS_CODES = RETCODE_OK, RETCODE_NONE


@contextmanager
def explaining_changes() -> Iterator[None]:
    """Around a compile, which can meet a change that no check foresaw."""
    try:
        yield
    except (MemoryError, RuntimeError):  # Our own checks raise the second.
        raise
    except Exception as error:
        if _IS_TESTED and not isinstance(error, AttributeError):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise RuntimeError(_unsupported(f"a kernel fails ({cause})")) from error


def arguments_of(context: Any, function: Any) -> list[Any]:
    """The arguments of a compiled kernel, which `simd/calls.py` records and replays.

    A replay assumes numba's calling convention: pointers for the result and for an
    exception come first, a 32-bit status comes back, and arrays have no reference
    counts. Under any other it would corrupt memory, so that is checked here.
    """
    kind, arguments = function.function_type, list(function.args[2:])
    try:
        is_as_expected = (
            kind.return_type == ir.IntType(32)
            and all(isinstance(output, ir.PointerType) for output in kind.args[:2])
            and list(context.call_conv.get_arguments(function)) == arguments
            and callable(context.call_conv.return_native_none)
            and not context.enable_nrt
        )
    except AttributeError:
        is_as_expected = False
    if not is_as_expected:
        raise RuntimeError(_unsupported("compiled functions are called in another way"))
    return arguments


def return_nothing(context: Any, builder: Any) -> None:
    context.call_conv.return_native_none(builder)


def cpu_features() -> str:
    """The CPU features that numba compiles for, as in "+avx2,-avx512f"."""
    if numba.config.CPU_FEATURES is not None:
        return str(numba.config.CPU_FEATURES)
    with suppress(ImportError):
        from numba.core.codegen import get_host_cpu_features

        return str(get_host_cpu_features())
    return str(binding.get_host_cpu_features().flatten())


_signatures: dict[Any, Any] = {}


@contextmanager
def _remembering_signatures(functions: Any) -> Iterator[None]:
    """Resolve each of Python's operators and builtins once for its arguments' types.

    numba tries dozens of candidates at every use, twice, which is a fifth of the
    compile time. `functions` is its class for their types, which is changed only while
    its lock keeps other compiles out.
    """
    resolve = functions.get_call_type

    def remembered(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        module = getattr(getattr(function, "typing_key", None), "__module__", None)
        if keywords or module not in ("_operator", "builtins"):
            return resolve(function, context, arguments, keywords)
        if (key := (function, context, *arguments)) in _signatures:
            # numba uses the code that was resolved last, which may have been compiled
            # for a user's function, with its fastmath.
            signature, code = _signatures[key]
            function._impl_keys[signature.args] = code
            return signature
        signature = resolve(function, context, arguments, keywords)
        with suppress(KeyError):
            _signatures[key] = signature, function._impl_keys[signature.args]
        return signature

    try:
        functions.get_call_type = remembered
        yield
    finally:
        functions.get_call_type = resolve


def _set_linkage(module: Any, linkage: str) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage != binding.Linkage.internal:
            function.linkage = linkage


def _pass_builder(machine: Any) -> Any:
    """Unrolling takes a tenth of the compile time, and speeds up no short loop."""
    options = binding.create_pipeline_tuning_options(int(numba.config.OPT))
    options.loop_vectorization = bool(numba.config.LOOP_VECTORIZE)
    options.loop_unrolling = options.loop_interleaving = False
    return binding.create_pass_builder(machine, options)


def _lean_compiler(is_step: bool) -> type:
    """A compiler that optimises a kernel once, as a whole.

    numba would optimise each step and each function on its own, turn each step into
    machine code that nothing calls, and optimise the whole twice. That takes a third of
    the compile time, and makes no kernel faster.
    """
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler
    from numba.core.types.functions import BaseFunction

    class Library(JITCodeLibrary):
        def add_ir_module(self, module: Any) -> None:
            if module.name == "wrapper":  # It only unpacks the Python arguments.
                for function in module.functions:
                    if not function.is_declaration:
                        function.attributes.add("noinline")
                        function.attributes.add("optnone")
            super().add_ir_module(module)

        def _optimize_functions(self, module: Any) -> None:
            module.data_layout = self._codegen._data_layout

        def _optimize_final_module(self) -> None:
            if is_step:
                # Kernels link to the copy. What is only "available" gets no code.
                self._shared_module = self._final_module.clone()
                _set_linkage(self._shared_module, "linkonce_odr")
                _set_linkage(self._final_module, "available_externally")
                return
            try:
                _, _ = self._codegen._module_pass_manager()
                builder = _pass_builder(self._codegen._tm)
            except (AttributeError, TypeError):  # As in numba 0.60.
                super()._optimize_final_module()
            else:
                builder.getModulePassManager().run(self._final_module, builder)

    class LeanCompiler(Compiler):
        def __init__(self, *arguments: Any):
            super().__init__(*arguments)
            self._arguments = arguments

        def define_pipelines(self) -> Any:
            pipelines = super().define_pipelines()
            passes = pipelines[0].passes
            passes[:] = [p for p in passes if p[0].__name__ not in _IDLE_PASSES]
            return pipelines

        def compile_extra(self, function: Any) -> Any:
            # A patch of a tested series may still rename a private part.
            with suppress(AttributeError, TypeError):
                library = Library(self.state.targetctx.codegen(), function.__qualname__)
                library.enable_object_caching()
                self.state.library = library
                with _remembering_signatures(BaseFunction):
                    return super().compile_extra(function)
            return Compiler(*self._arguments).compile_extra(function)

    return LeanCompiler


def compile_flags(is_step: bool) -> dict[str, Any]:
    """A step is a function that only kernels call."""
    flags = _KERNEL_FLAGS | (_STEP_FLAGS if is_step else {})
    if _IS_TESTED:
        with suppress(ImportError):
            return {**flags, "pipeline_class": _lean_compiler(is_step)}
    return flags


def _random_word() -> str:
    return uuid.uuid4().hex[:8]


@cache
def _remove_stale_editions(folder: str) -> None:
    for path in Path(folder).iterdir():
        if (name := _CACHE_FILE.fullmatch(path.name)) and name[1] != _EDITION:
            with suppress(OSError):
                path.unlink()


@cache
def _cache_class() -> type:
    """numba's cache, made safe against upgrades, races and damage."""
    from numba.core.caching import FunctionCache, IndexDataCacheFile

    class Files(IndexDataCacheFile):
        """A kernel's index and machine code. Saving replaces damaged files."""

        # Those in a folder that can't be written, as where root has built an image.
        inherited: Any = None

        def save(self, key: Any, data: Any) -> None:
            content = self._dump(data)
            super().save(key, (hashlib.sha256(content).digest(), content))

        def load(self, key: Any) -> Any:
            # Damaged machine code may unpickle well and then crash the process, so it
            # is stored with a checksum.
            checksum, content = super().load(key) or (None, b"")
            is_intact = hashlib.sha256(content).digest() == checksum
            if is_intact:
                return pickle.loads(content)
            return self.inherited and self.inherited.load(key)

        def _load_index(self) -> dict[Any, str]:
            # Saving reads the index first, so a damaged one must count as empty.
            with suppress(Exception):
                return dict(super()._load_index())
            return {}

        def _data_name(self, number: int) -> str:
            # numba numbers its cache files in sequence, so two processes compiling for
            # different types could write the same file. A random part prevents that.
            return f"{Path(self._index_name).stem}.{_random_word()}.nbc"

        def _open_for_write(self, path: str) -> Any:
            if os.path.isdir(path):
                # The folder is moved and not deleted, since nothing in it is ours.
                os.rename(path, f"{path}.{_random_word()}")
            return super()._open_for_write(path)

    # numba's first choices are NUMBA_CACHE_DIR and `__pycache__`, if it may write
    # there.
    places = FunctionCache._impl_class._locator_classes
    first_place: Any = places[0 if numba.config.CACHE_DIR else 1]

    class ReadOnlyPlace(first_place):
        def ensure_cache_path(self) -> None:
            pass

    class Impl(FunctionCache._impl_class):
        _locator_classes = (*places, ReadOnlyPlace)

    class KernelCache(FunctionCache):
        """The cache of one kernel. What it can't load is compiled and saved again."""

        _impl_class = Impl
        _cache_file: Any

        def __init__(self, function: Callable[..., Any]):
            super().__init__(function)
            # numba checks only the kernel's own file for changes, so it would run stale
            # code after a change to an inlined function from another file.
            if not isinstance(self._cache_file, IndexDataCacheFile):
                raise TypeError("Its own files would be used in place of ours.")
            name = f"{self._impl.filename_base}.{_EDITION}"
            self._cache_file = Files(self.cache_path, name, _EDITION)
            first = first_place(
                function, function.__code__.co_filename
            ).get_cache_path()
            if first != self.cache_path:
                self._cache_file.inherited = Files(first, name, _EDITION)

        def load_overload(self, signature: Any, context: Any) -> Any:
            with suppress(Exception):  # Unpickling damaged bytes can raise any error.
                return super().load_overload(signature, context)
            return None

        def save_overload(self, signature: Any, compiled: Any) -> None:
            with suppress(Exception):  # A full disk is no reason to fail a fit.
                super().save_overload(signature, compiled)
                _remove_stale_editions(self.cache_path)

    return KernelCache


def enable_cache(dispatcher: Any) -> None:
    """Keep a kernel's machine code on disk, if a folder and numba allow."""
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        if _EDITION:
            dispatcher._cache = _cache_class()(dispatcher.py_func)
