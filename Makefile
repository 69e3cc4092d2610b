# Every target installs what it needs into .venv on first use.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
GUIDES := $(wildcard nbs/[78]*.ipynb)
QUARTO := $(if $(shell command -v quarto),,micromamba run -p $(CURDIR)/.tools/quarto)

.PHONY: demo test lab bench export outputs readme docs install-check figures gpu-check

demo: .venv/base
	.venv/bin/python -m ising_nb.demo

test: .venv/dev
	.venv/bin/python tools/check_export.py
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy ising_nb
	ISING_NB_SCALE=smoke OMP_NUM_THREADS=1 timeout 1800 .venv/bin/nbdev_test --n_workers 2 --skip_file_re '^([_.]|[78])'
	ISING_NB_SCALE=smoke OMP_NUM_THREADS=1 .venv/bin/pytest -q -n 2 --dist loadfile --nbval-lax --nbval-current-env tests $(GUIDES)

lab: .venv/dev
	.venv/bin/jupyter lab nbs

bench: .venv/bench
	.venv/bin/python tools/run_notebooks.py --show nbs/90_benchmarks.ipynb

export: .venv/dev
	.venv/bin/nbdev_clean
	.venv/bin/nbdev_export

# Rerun notebooks and store their outputs: make outputs NB="nbs/54_van.ipynb"
outputs: .venv/dev
	.venv/bin/python tools/run_notebooks.py $(or $(NB),$(wildcard nbs/[0-8]*.ipynb) nbs/index.ipynb)

readme: .venv/dev $(if $(QUARTO),.tools/quarto)
	$(QUARTO) .venv/bin/nbdev_readme

docs: .venv/dev $(if $(QUARTO),.tools/quarto)
	.venv/bin/python tools/build_docs.py $(QUARTO) quarto

install-check: .venv/dev
	.venv/bin/python tools/check_install.py

SCALE ?= laptop
figures: .venv/dev
	ISING_NB_SCALE=$(SCALE) .venv/bin/python tools/run_notebooks.py $(wildcard nbs/7?b_*.ipynb)

gpu-check: .venv/base
	.venv/bin/python -m ising_nb.gpu_check

.tools/quarto:
	micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge quarto

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

EXTRAS_dev := [dev]
EXTRAS_bench := [dev,bench]
.venv/base .venv/dev .venv/bench: settings.ini constraints.txt | .venv/pyvenv.cfg
	.venv/bin/pip install -q -c constraints.txt -e '.$(EXTRAS_$(@F))'
	touch $@
