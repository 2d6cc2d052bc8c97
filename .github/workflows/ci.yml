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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      # A tag will do here: this job has no secret, and its token can only read.
      - uses: mamba-org/setup-micromamba@v3 # zizmor: ignore[unpinned-uses]
      - name: Let the tests give act a network namespace of its own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        shell: bash -el {0}
  # The tests that need neither torch nor POSIX. gate.yml runs the host action on these systems.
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: pip install --no-deps -r requirements/dev.txt
      - run: pip install --no-deps --no-build-isolation -e .
      - run: pytest tests/text
