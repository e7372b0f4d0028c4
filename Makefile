PYTHON ?= python3
VENV ?= .venv
# The release that the project is tested with. For a smaller download on Linux, see the README.
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin

export ORT_DISABLE_TELEMETRY ?= 1

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/python examples/distill_table.py $(ARGS)

test: $(VENV)/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml $(wildcard autogluon_fastdad/_startup/hook.*)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "$(TORCH)"
	$(BIN)/python -m pip install --quiet --editable ".[onnx,plots,test,lint]"
	touch $@
