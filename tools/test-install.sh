#!/usr/bin/env bash
# Installs the wheel as a user would, in a new environment, and gates the examples with it.
#   tools/test-install.sh newest   # no pins: what pip chooses today
#   tools/test-install.sh oldest   # each dependency at its lower bound; needs Python 3.11
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

case ${1:-} in
  newest) touch constraints.txt ;;
  oldest) grep -oE '[a-z0-9-]+>=[0-9.]+' "$checkout/pyproject.toml" | sed 's/>=/==/' > constraints.txt ;;
  *) echo "usage: $0 newest|oldest" >&2; exit 2 ;;
esac

"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel -q --no-deps "$checkout"
venv/bin/pip install -q --no-compile -c constraints.txt "$(echo fieldgate-*.whl)[compiled,parquet]"
venv/bin/pip freeze

# Copies, so that the checkout's code cannot stand in for the wheel's, nor cached scores for models.
cp -R "$checkout"/{examples,thresholds.yaml,thresholds.lock} .
export FIELDGATE_CACHE=off
venv/bin/gate check --markdown report.md --html report.html
venv/bin/gate check --config examples/invoices/thresholds.yaml

cp -R "$checkout/tests/released/format-2-repeats" tables
venv/bin/python -c "from pyarrow import json, parquet
parquet.write_table(json.read_json('tables/recorded.jsonl'), 'outputs.parquet')"
venv/bin/gate check --config tables/thresholds.yaml --outputs outputs.parquet
