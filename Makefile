# Needs only Python 3.11 or later. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
MMU := $(BIN)/mmu
THESIS := $(patsubst configs/thesis/%.yaml,runs/%/report.html,$(wildcard configs/thesis/*.yaml))

.PHONY: emulators answers foretelling study thesis test manual bounds studies lint benchmark leaderboard false-alarms suggestions reference release-run clean
.DELETE_ON_ERROR:

study: .venv/.installed  ## Run the slab study, and print where its report is
	$(MMU) run configs/slab.yaml

thesis: $(THESIS)  ## Run every study of the thesis; add -j to use more cores

runs/%/report.html: configs/thesis/%.yaml .venv/.installed
	$(MMU) run $< --jobs 1 --quiet
	@touch $@

test: .venv/.installed-test  ## Run the tests
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

manual: .venv/.installed-test  ## Run the commands that the manual shows
	$(BIN)/pytest -n auto --maxprocesses 4 -m manual tests/test_docs.py

bounds: .venv/.installed-test  ## Run the compiled code's tests with every index checked
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile \
		tests/compiled tests/gp tests/bmars tests/sampling \
		tests/methods/test_likelihood.py tests/methods/test_errors.py

studies: .venv/.installed-test  ## Run the long statistical studies
	$(BIN)/pytest -n auto -m study

lint: .venv/.installed-lint  ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.installed  ## Time every feature; PEERS names a Python with SEPIA and pyBASS, and RSCRIPT an R
	$(BIN)/python benchmarks/gp.py $(if $(PEERS),--peers '$(PEERS)')
	$(BIN)/python benchmarks/bmars.py $(if $(PEERS),--peers '$(PEERS)')
	$(BIN)/python benchmarks/sizes.py $(if $(RSCRIPT),--rscript '$(RSCRIPT)')
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/direct.py

emulators: .venv/.installed  ## Score gp's emulator on standard functions; see docs/emulators.md
	for set in '' --held-out; do $(BIN)/python benchmarks/emulators.py $$set \
		$(if $(RELEASE),--release '$(RELEASE)') $(if $(RSCRIPT),--rscript '$(RSCRIPT)') || exit; done

leaderboard: .venv/.installed  ## Score every method on every universe; see docs/leaderboard.md
	$(BIN)/python benchmarks/leaderboard.py $(ONLY) $(if $(TRIALS),--trials $(TRIALS)) \
		$(if $(REAL),--real '$(REAL)') $(if $(RSCRIPT),--rscript '$(RSCRIPT)') \
		$(if $(METHODS),--methods $(METHODS))

false-alarms: .venv/.installed  ## Count the self-checks' warnings on sound and on spoilt data
	$(BIN)/python benchmarks/false_alarms.py $(if $(STUDIES),--studies $(STUDIES))

suggestions: .venv/.installed  ## Try adaptive designs and suggested experiments; TRIALS=5 for a quick look
	for what in runs modes experiments questions speed; do \
		$(BIN)/python benchmarks/suggestions.py $$what $(if $(TRIALS),--trials $(TRIALS)) || exit; done

foretelling: .venv/.installed  ## Compare real problems' verdicts with the truth; UNIVERSES names some
	$(BIN)/python benchmarks/foretelling.py $(UNIVERSES) $(if $(TRIALS),--trials $(TRIALS) --true-trials $(TRIALS))

answers: .venv/.installed  ## Measure how often the answers to questions hold the truth
	$(BIN)/python benchmarks/answers.py $(if $(TRIALS),--trials $(TRIALS))

reference: .venv/.installed  ## Rewrite the keys in docs/spec.md from the schema
	$(BIN)/python docs/spec_reference.py

release-run: .venv/.installed  ## Remake the run directory that later releases must open
	tests/release/remake $(MMU)

clean:  ## Remove the environment. Results in runs/ are kept
	rm -rf .venv

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mmu needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q mmu_cli
	@touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
