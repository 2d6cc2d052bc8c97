PYTHON ?= python3
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin
PIP := $(BIN)/pip install -q --no-deps
LIGHT := .venv/.light
READY := .venv/.ready
# tests/conftest.py forms the groups and puts them in order.
PYTEST := $(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder

.PHONY: demo demo-regression test quick test-install lint setup lock

demo: $(LIGHT)
	$(BIN)/python -m gate check --markdown build/report.md

# The second extractor's mistake: this target is meant to fail.
demo-regression: $(LIGHT)
	@mkdir -p build
	$(BIN)/python -m examples.tickets.record extractor_v2 > build/outputs-v2.jsonl
	$(BIN)/python -m gate check --outputs build/outputs-v2.jsonl --markdown build/regression.md

test: $(READY)
	$(PYTEST)

quick: $(READY)
	$(PYTEST) -m "not (models or browser or install)"

# Users get no pins, so the wheel must work at both ends of the ranges in pyproject.toml.
test-install:
	PYTHON=$(PYTHON) tools/test-install.sh newest
	PYTHON=$(PYTHON) tools/test-install.sh oldest

lint: $(READY) node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	node_modules/.bin/biome ci --error-on-warnings

setup: $(READY)

OTHER_PYTHON := To change Python, delete .venv and add PYTHON=python3.13 to the command.
NO_LIGHT := Cannot install the pinned packages. They need a network and Python 3.11 to 3.14 \
	(to 3.13 on an Intel Mac). $(OTHER_PYTHON)
NO_TORCH := Cannot install torch, which the tests need and `make demo` does not. It needs a \
	network, and has no build for Intel Macs or for Python after 3.14. $(OTHER_PYTHON)

$(LIGHT): requirements/light.txt
	$(PYTHON) -m venv .venv
	@$(PIP) --only-binary :all: -r $< || { echo '$(NO_LIGHT)' >&2; exit 1; }
	@touch $@

# torch comes from PyTorch's CPU index: the default Linux build carries gigabytes of CUDA.
$(READY): pyproject.toml $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	@$(PIP) --retries 1 --index-url $(TORCH_INDEX) -r requirements/torch.txt \
		|| { echo '$(NO_TORCH)' >&2; exit 1; }
	$(PIP) -r requirements/dev.txt
	$(PIP) --no-build-isolation -e .
	@touch $@ $(LIGHT)

# The linter of the scripts, and for the tests an accessibility check and a TypeScript loader.
node_modules: package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

# Needs uv. Keeps the present pins; `make lock UPGRADE=--upgrade` moves them.
# The lite edition of phonenumbers is not in pyproject.toml: it would overwrite a user's full one.
COMPILE := uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header \
	--no-annotate -c requirements/torch.txt $(UPGRADE)
lock:
	$(COMPILE) --all-extras --group dev -o requirements/dev.txt
	$(COMPILE) --extra compiled --group installer -c requirements/dev.txt -o requirements/light.txt
	sed -i.bak -E '/^(torch=|triton|nvidia-|cuda-)/d' requirements/dev.txt
	sed -i.bak 's/^phonenumbers=/phonenumberslite=/' requirements/light.txt
	rm requirements/*.bak
