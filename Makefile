PYTHON ?= python3
BIN := .venv/bin
PACKAGES := controller informers kubeapi metrics reconcilers tools

.PHONY: bench recovery soak setup lint format test test-slow demo builtin chart reference e2e clean

setup: .venv/installed build/links/trimtab/tools

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

# mypy and editors cannot follow setuptools' package-dir mapping, so they get the layout as links, and as a stub package.
build/links/trimtab/tools: .venv/installed
	mkdir -p $(@D)
	for package in $(PACKAGES); do ln -sfn ../../../$$package $(@D)/$$package; done
	ln -sfn "$(CURDIR)/$(@D)" "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/trimtab-stubs"
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --exclude benchmarks/peers/ benchmarks examples helm/regenerate.py
	$(BIN)/mypy docs/regenerate.py
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

soak: setup
	SOAK_ROUNDS=$${SOAK_ROUNDS:-30} $(BIN)/pytest tests/soak --capture=no

recovery: setup
	$(BIN)/python -m benchmarks.recovery
	$(BIN)/python -m benchmarks.failover

bench: setup
	$(BIN)/python -m benchmarks run
	$(BIN)/python -m benchmarks report
	$(BIN)/python -m benchmarks.idle
	$(BIN)/python -m benchmarks.admission

demo: setup
	$(BIN)/trimtab dev --once

builtin: setup
	$(BIN)/python -m trimtab.tools.codegen.builtin

chart: setup
	$(BIN)/python helm/regenerate.py

reference: setup
	$(BIN)/python docs/regenerate.py

e2e: setup
	tests/e2e/run.sh

clean:
	rm -rf .venv build dist *.egg-info
