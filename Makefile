# Every target sets up what it needs first. PYTHON=/path/to/python chooses the interpreter for a new .venv.
BIN := .venv/bin
export TICKERS

.PHONY: help setup demo run serve lint test

help:
	@echo 'make demo                      the nightly job, offline, on bundled prices'
	@echo 'make run TICKERS="AAPL MSFT"   add tickers, then run tonight'"'"'s job'
	@echo 'make serve                     run the job every night'
	@echo 'make test                      linters, type checker and tests'
	@echo 'make setup                     only set up .venv and Postgres'

setup:
	@scripts/setup

demo: setup
	@$(BIN)/forecast demo

# A ticker that cannot be added fails the target, but the others are still forecast.
run: setup
	@added=0; [ -z "$$TICKERS" ] || printf '%s\n' "$$TICKERS" | xargs $(BIN)/forecast add || added=1; \
	$(BIN)/forecast run && exit $$added

serve: setup
	@$(BIN)/forecast serve

lint:
	@scripts/setup dev,sentiment
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The two workers fill two cores, where the libraries' own threads would only spin.
test: lint
	OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile
