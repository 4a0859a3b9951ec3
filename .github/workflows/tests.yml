name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: ${{ matrix.os }}, ${{ matrix.resolution }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.14"]
        resolution: [highest]
        include:
          # The lowest versions that pyproject.toml allows.
          - { os: ubuntu-latest, python: "3.11", resolution: lowest-direct }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install uv
      - run: >
          uv pip install --system --resolution ${{ matrix.resolution }}
          --requirements pyproject.toml --extra test --editable .
      - run: python -m pytest -n auto --maxprocesses 4
        env:
          # This image has a browser, so the page's tests may not be skipped there.
          JITSNE_REQUIRE_BROWSER: ${{ matrix.os == 'ubuntu-latest' && '1' || '' }}

  style:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python -m pip install --editable ".[test,docs]" ruff mypy import-linter
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy
      - run: lint-imports --no-cache
      - run: python -m sphinx -W docs site
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm install && npm run check && npm test
