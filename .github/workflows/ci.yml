name: CI
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  # A dependency's release can break the unpinned install with no commit here.
  schedule:
    - cron: "17 5 * * 1"
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
      - run: .ci/run
        shell: bash -el {0}
  # The tests that need neither torch nor POSIX.
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install --no-deps -r requirements/dev.txt
      - run: pip install --no-deps --no-build-isolation -e .
      - run: pytest tests/github/test_host.py tests/text
