"""`python -m jitsne` is the command `jitsne`."""

from ._command import main as _main

if __name__ == "__main__":
    _main()
