"""`python -m jitsne` is the command `jitsne`."""

from ._command import program as _main

if __name__ == "__main__":
    _main()
