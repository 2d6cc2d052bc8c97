name: Gate
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
permissions:
  contents: read
# A new commit cancels the last one's run. A label's run is alone in its group, and cancels none.
concurrency:
  group: gate-${{ endsWith(github.event.action, 'labeled') && github.run_id || github.ref }}
  cancel-in-progress: true
jobs:
  gate:
    permissions:
      contents: read
      pull-requests: write
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: python3 -m examples.tickets.record extractor > outputs.jsonl
      - uses: ./
        with:
          outputs: outputs.jsonl
  host:
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./host
        with:
          name: ${{ matrix.os }}
          comment: on-change
