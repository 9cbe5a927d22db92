name: matrix

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ends:
    name: ${{ matrix.end }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        end: [oldest, newest]
        include:
          # On macOS, `encoders` needs a PyTorch before 2.11, which has no wheel for a later Python.
          - os: macos-latest
            end: newest
            flags: --python 3.14
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The oldest end installs from this clone by its git URL.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install uv
      - run: python scripts/ends/check.py --end ${{ matrix.end }} ${{ matrix.flags }} --tests
