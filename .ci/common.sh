# shellcheck shell=bash disable=SC2034
# What `run` and `platforms` share. Both source it from the root of the repository.

# The tests of compiled code, whose results can depend on the CPU and the compiler.
kernel_tests=(
    tests/{affinities,neighbors,objectives,optimize,runtime/test_{bytes,simd,stages,vector_math}.py}
    tests/test_losses.py
)

# Copies the working tree, without the files that git ignores, into the folder $1.
copy_tree() {
    git ls-files -z --cached --others --exclude-standard |
        tar --null --ignore-failed-read -T - -cf - | tar -xf - -C "$1"
}

# Prints the path of the newest Python on the PATH or in pyenv. It passes over
# previews and free-threaded builds, for which some libraries have no wheels, and
# over any Python that can't make a virtual environment.
newest_python() {
    local python probe='
import ensurepip, sys, sysconfig
assert sys.implementation.name == "cpython" and sys.version_info.releaselevel == "final"
assert not sysconfig.get_config_var("Py_GIL_DISABLED")
print("%d.%d.%d" % sys.version_info[:3], sys.executable)'
    {
        compgen -c python3 | grep -xE 'python3(\.[0-9]+)?'
        compgen -G "${PYENV_ROOT:-$HOME/.pyenv}/versions/*/bin/python3" || true
    } | while read -r python; do
        "$python" -c "$probe" 2>/dev/null || true
    done | sort -V | tail -n 1 | cut -d ' ' -f 2- | grep . ||
        { echo "Found no Python that has venv and pip. Install one." >&2 && return 1; }
}
