PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lint-web bench docs
.PRECIOUS: .venv/has-%

demo: .venv/has-plots
	$(BIN)/hearabouts demo --serve

# Many tests wait on a broker, a browser or a peer, so three processes suit even two cores.
test: .venv/has-test
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node.js and npm, which nothing else does.
lint-web: node_modules/.installed
	npm run --silent lint

# Each script's tables are kept, so a run that was stopped goes on where it was. Delete them to measure again.
bench: $(patsubst benchmarks/%.py,build/bench/%.md,$(wildcard benchmarks/[a-z]*.py))

build/bench/%.md: benchmarks/%.py | .venv/has-bench
	mkdir -p $(@D)
	$(BIN)/python $< > $@.partial
	mv $@.partial $@
	cat $@

# The pages that are written from the code.
docs: .venv/has-test
	$(BIN)/python -m hearabouts.cli.reference > docs/cli.md
	$(BIN)/python -m hearabouts.node.http > docs/openapi.json

$(BIN)/python:
	$(PYTHON) -m venv .venv

node_modules/.installed: package.json
	npm install --no-audit --no-fund
	touch $@

# Installs the extra of that name.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
