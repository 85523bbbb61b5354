# Each target builds .venv for itself. The package is installed there compiled, never in place, so
# no stale compiled module can shadow edited source. PYTHONPATH=src runs the source interpreted.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --compile-bytecode -c requirements.lock
SOURCE := $(shell find src/cornhill -name __pycache__ -prune -o -type f -print)

.PHONY: build demo test lint bench soak lock clean

build: .venv/built

demo: build
	$(BIN)/cornhill demo $(ARGS)

test: build .venv/dev
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict src
	PYTHONPATH=src $(BIN)/lint-imports

bench: build .venv/dev
	$(BIN)/python -m benchmarks $(ARGS)

soak: build .venv/dev
	CORNHILL_SOAK=1 $(BIN)/pytest --numprocesses 2 --dist worksteal --timeout 0 $(ARGS)

lock: .venv/ready
	$(BIN)/uv pip compile pyproject.toml --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

clean:
	rm -rf .venv .peers build dist src/*.egg-info

.venv/ready: requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(INSTALL) --requirements pyproject.toml --group build
	touch $@

.venv/dev: .venv/ready
	$(INSTALL) --group dev
	touch $@

.venv/built: .venv/ready pyproject.toml setup.py $(SOURCE)
	@echo "Compiling Cornhill, which takes about two minutes."
	rm -rf build/lib.* build/bdist.*
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --force-reinstall .
	touch $@
