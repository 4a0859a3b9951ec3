"""The whole command, from its start to its last file, and each of its stages.

    python -m benchmarks.command diamonds.csv embeddings.parquet --baseline old/src

`--baseline` is the source folder of another commit, whose runs alternate with ours.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

# The command, with a clock around each stage. The fit reports its own time.
_TIMED = """
import atexit, contextlib, json, sys, time
start = time.perf_counter()
from jitsne._command import program, terminal
times = {}
@contextlib.contextmanager
def stage(name):
    began = time.perf_counter()
    times.setdefault("Imports", began - start)
    yield
    times[name] = time.perf_counter() - began
terminal.stage = stage
program()
print(json.dumps(times))
"""


def run(words, path, source=None):
    """The seconds, and what it printed."""
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *words, str(path.absolute())],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        return time.perf_counter() - start, done.stdout


def figure(pattern, output):
    return float(re.search(pattern, output)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--baseline", type=lambda path: Path(path).absolute())
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    sources = {"jitsne": None} | (
        {"baseline": options.baseline} if options.baseline else {}
    )
    for path in options.files:
        # The first round fills the caches of compiled code and of fonts.
        rounds = [
            [run(["-m", "jitsne"], path, source) for source in sources.values()]
            for _ in range(options.repeats + 1)
        ][1:]
        print(f"\n{path.name}\n\n| | seconds, median (range) | recall |\n|---|---|---|")
        for name, runs in zip(sources, zip(*rounds, strict=True), strict=True):
            seconds = [each[0] for each in runs]
            recall = figure(r"Recall: ([\d.]+)", runs[0][1])
            spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
            print(f"| {name} | {median(seconds):.2f} ({spread}) | {recall} |")
        output = run(["-c", _TIMED], path)[1]
        stages = json.loads(output.splitlines()[-1])
        stages["Fitting"] = figure(r" in ([\d.]+) s", output)
        print("\n" + ", ".join(f"{name} {took:.2f}" for name, took in stages.items()))


if __name__ == "__main__":
    main()
