PYTHON ?= python3
VENV ?= .venv
# The release that the project is tested with. For a smaller download on Linux, see the README.
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin
# Python compiles the few modules that are used, when they are.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile

unexport PYTHONDONTWRITEBYTECODE
export ORT_DISABLE_TELEMETRY ?= 1

PYTHONS ?= 3.10 3.12 3.13
OLDEST_PYTHON ?= 3.10
PYTEST := -m pytest -n 2 --dist loadfile $(ARGS)
EXTRAS := compile,ctgan,onnx,ray

.PHONY: demo test quick lint bundlers fuzz test-pythons test-lowest

demo: $(VENV)/for-the-demo
	$(BIN)/python examples/distill_table.py $(ARGS)

test: $(VENV)/for-the-checks
	$(BIN)/python $(PYTEST)

quick: $(VENV)/for-the-checks
	$(BIN)/python $(PYTEST) -m "not slow"

lint: $(VENV)/for-the-checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# It needs npm. Without these, the tests that bundle the npm package skip.
bundlers:
	cd tests/export/bundlers && npm ci --no-audit --no-fund --loglevel=error

# It needs clang with libFuzzer. ARGS is a number of seconds, by default 600.
fuzz: $(VENV)/for-the-checks
	$(BIN)/python -m tests.export.fuzz $(ARGS)

# Each of these makes its environment afresh, with uv, which finds or downloads the interpreter.
test-pythons: $(PYTHONS:%=test-on-%) test-lowest

test-on-%: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --seed --python $* .venvs/$*
	$(BIN)/uv pip install --quiet --python .venvs/$* "$(TORCH)" --editable ".[$(EXTRAS),test]"
	.venvs/$*/bin/python $(PYTEST)

test-lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --seed --python $(OLDEST_PYTHON) .venvs/lowest
	$(BIN)/uv pip install --quiet --python .venvs/lowest --resolution lowest-direct --editable ".[$(EXTRAS)]"
	$(BIN)/uv pip install --quiet --python .venvs/lowest --editable ".[test]"
	.venvs/lowest/bin/python $(PYTEST)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) uv

$(VENV)/for-the-demo: pyproject.toml $(wildcard autogluon_fastdad/_startup/hook.*)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "$(TORCH)"
	$(INSTALL) --editable ".[compile,onnx]"
	touch $@

$(VENV)/for-the-checks: $(VENV)/for-the-demo
	$(INSTALL) --editable ".[$(EXTRAS),test,lint]"
	touch $@
