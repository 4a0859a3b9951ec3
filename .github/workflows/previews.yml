name: previews

# numba's release candidates come some weeks before its releases.
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  numba:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python -m pip install --editable ".[test]"
      - run: python -m pip install --pre --upgrade numba llvmlite
      - run: python -m pytest -n auto --maxprocesses 4
