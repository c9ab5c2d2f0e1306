PYTHON ?= python3
VENV ?= .venv
# Relative, and with -m in place of pip's scripts, so that the folder may have any name.
PY := $(VENV)/bin/python
# Notebooks name the kernel "python3", which must be this environment's.
export PATH := $(abspath $(VENV))/bin:$(value PATH)

DATASETS := sonar haberman heart ionosphere wdbc breast german yacht concrete
EXECUTE := TQDM_DISABLE=1 $(PY) -m nbconvert --to notebook --execute --inplace \
	--ExecutePreprocessor.record_timing=False
PAPERMILL := $(PY) -m papermill --log-level WARNING -p jobs -1 -p try_my_loss False
INSTALL := $(PY) -m pip install --quiet -c constraints.txt
READY := $(VENV)/.ready

.PHONY: run test quick lint paper f1 leaderboard study suite coverage structure flipped benchmark notebooks lab

run: $(READY)
	@echo "A quick run: the Sonar table, with a small grid and two repeats."
	@echo "The paper's whole protocol gave reports/sonar/table.md, and make paper repeats it."
	@mkdir -p runs
	$(PAPERMILL) notebooks/datasets/sonar.ipynb runs/sonar.ipynb -f params/quick.yaml -p folder runs/sonar
	@$(PY) -m helpers.answer runs/sonar

test: $(READY)
	TQDM_DISABLE=1 $(PY) -m pytest -n 2 --dist loadscope --nbval --nbval-current-env tests notebooks

quick: $(READY)
	TQDM_DISABLE=1 $(PY) -m pytest -n 2 --dist loadscope -m "not slow" tests

lint: $(READY)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

paper: $(READY)
	mkdir -p runs/paper
	for name in $(DATASETS); do \
		$(PAPERMILL) notebooks/datasets/$$name.ipynb runs/paper/$$name.ipynb -f params/$$name.yaml \
			-p folder reports/$$name -p cache reports/.cache || exit; \
	done
	$(PY) -m helpers.one_start reports
	$(PY) -m helpers.training reports
	$(PY) -m helpers.published reports
	$(EXECUTE) notebooks/00_start.ipynb notebooks/04_results.ipynb $(DATASETS:%=notebooks/datasets/%.ipynb)

f1: $(READY)
	$(PY) -m helpers.f1_study reports $(if $(RESUME),--resume)
	$(EXECUTE) notebooks/10_claimed_gain.ipynb

leaderboard: $(READY)
	$(PY) -m helpers.leaderboard reports $(if $(RESUME),--resume) $(if $(SCHEDULER),--scheduler $(SCHEDULER))
	$(PY) -m helpers.leaderboard_report reports
	$(EXECUTE) notebooks/11_leaderboard.ipynb

study: $(READY)
	$(PY) -m helpers.when_it_helps reports
	$(EXECUTE) notebooks/06_when_it_helps.ipynb

suite: $(READY)
	$(PY) -m helpers.suite reports $(if $(FORCE),--force)
	$(PY) -m helpers.small_gain reports $(if $(FORCE),--force)
	$(EXECUTE) notebooks/08_many_datasets.ipynb
	$(PY) -m helpers.suite_report reports

coverage: $(READY)
	$(PY) -m helpers.coverage reports
	$(EXECUTE) notebooks/04_results.ipynb

structure: $(READY)
	$(PY) -m helpers.control reports
	$(PY) -m helpers.structured reports
	$(EXECUTE) notebooks/07_more_or_less.ipynb

flipped: $(READY)
	$(PY) -m helpers.flipped reports control
	$(PY) -m helpers.flipped reports study
	$(EXECUTE) notebooks/09_why.ipynb

benchmark: $(READY)
	mkdir -p reports/cost runs
	$(PY) -m papermill notebooks/05_cost.ipynb runs/05_cost.ipynb -p full True -p folder reports/cost

notebooks: $(READY)
	$(EXECUTE) notebooks/*.ipynb notebooks/datasets/*.ipynb
	$(PY) -m helpers.idea docs/idea.png

lab: $(READY)
	$(INSTALL) jupyterlab
	JUPYTER_CONFIG_PATH=.jupyter $(PY) -m jupyterlab

# An environment that exists is kept, and so is any build of the pinned torch in it.
$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("floss needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(READY): pyproject.toml constraints.txt | $(VENV)/bin/pip
	@echo "Installing torch. On Linux that is 2.7 GB, unless you chose the CPU build: see docs/install.md."
	@$(INSTALL) torch || { echo "Could not install the pinned torch. It has no wheel for Intel Macs," \
		"and may have none for a very new Python: see docs/install.md." >&2; exit 1; }
	$(INSTALL) -e ".[dev,dask,study]"
	touch $@
