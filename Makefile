PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# Notebooks name the kernel "python3", which must be this environment's.
export PATH := $(BIN):$(PATH)

DATASETS := sonar haberman heart ionosphere wdbc breast german yacht concrete
EXECUTE := TQDM_DISABLE=1 $(BIN)/jupyter nbconvert --to notebook --execute --inplace \
	--ExecutePreprocessor.record_timing=False
READY := $(VENV)/.ready

.PHONY: run test lint paper study benchmark notebooks lab

run: $(READY)
	$(BIN)/floss run sonar --repeats 1

test: $(READY)
	TQDM_DISABLE=1 $(BIN)/pytest -n 2 --dist loadscope --nbval --nbval-current-env tests notebooks

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

paper: $(READY)
	$(BIN)/floss run $(DATASETS) --out reports
	$(EXECUTE) notebooks/04_results.ipynb
	$(BIN)/python -m floss.studies.published reports

study: $(READY)
	$(BIN)/python -m floss.studies.when_it_helps reports
	$(EXECUTE) notebooks/06_when_it_helps.ipynb

benchmark: $(READY)
	mkdir -p reports/cost
	$(BIN)/papermill notebooks/05_cost.ipynb reports/cost/05_cost.ipynb -p full True -p folder reports/cost

notebooks: $(READY)
	$(EXECUTE) notebooks/*.ipynb notebooks/datasets/*.ipynb

lab: $(READY)
	$(BIN)/pip install --quiet -c constraints.txt jupyterlab
	$(BIN)/jupyter lab notebooks

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt torch==2.13.0
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,dask,study]"
	touch $@
