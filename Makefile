PYTHON ?= python3
VENV ?= .venv
# The release that the project is tested with. For a smaller download on Linux, see the README.
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin
# Python compiles the few modules that are used, when they are.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile

unexport PYTHONDONTWRITEBYTECODE
export ORT_DISABLE_TELEMETRY ?= 1

.PHONY: demo test quick lint

demo: $(VENV)/for-the-demo
	$(BIN)/python examples/distill_table.py $(ARGS)

test: $(VENV)/for-the-checks
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

quick: $(VENV)/for-the-checks
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

lint: $(VENV)/for-the-checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/for-the-demo: pyproject.toml $(wildcard autogluon_fastdad/_startup/hook.*)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "$(TORCH)"
	$(INSTALL) --editable ".[compile,onnx]"
	touch $@

$(VENV)/for-the-checks: $(VENV)/for-the-demo
	$(INSTALL) --editable ".[compile,ctgan,onnx,plots,ray,test,lint]"
	touch $@
