PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint types install lock

demo: install
	$(BIN)/linkqa demo

test: install
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: install
	$(BIN)/pytest -n 2 --dist loadfile -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(MAKE) --no-print-directory types

# mypy and import-linter cannot follow the package-dir mapping, so they check a copy that is laid
# out as the wheel is.
types:
	@tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && \
	cp -rp linkqa pyproject.toml "$$tree" && cp -rp flows tasks data_contracts "$$tree/linkqa" && \
	cd "$$tree" && "$(CURDIR)/$(BIN)/mypy" --cache-dir "$(CURDIR)/.mypy_cache" -p linkqa && \
	PYTHONPATH=. "$(CURDIR)/$(BIN)/lint-imports" --no-cache

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps -e .
	touch $@

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml -o requirements.lock
