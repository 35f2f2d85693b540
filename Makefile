PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint cuda lock

demo: .venv/installed
	$(BIN)/hypnic demo

# The engine's tests need several threads to test. The others start servers, which do best with one each.
test: .venv/installed
	$(BIN)/pytest tests/engine --numprocesses 2 --dist worksteal
	OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/engine --numprocesses 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# With the Python on the path, which needs only a CUDA build of torch, numpy, numba, safetensors and pytest.
cuda:
	PYTHONPATH=src $(PYTHON) -m pytest tests/engine
	PYTHONPATH=src $(PYTHON) -m benchmarks.cuda

# Needs uv. Pins that are there already stay: to move one, edit it and run this again.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate --no-header \
		--output-file requirements.lock pyproject.toml

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
