PYTHON ?= python3
BIN := .venv/bin
COMPOSE ?= docker compose

.PHONY: demo up down test test-spark lint bench bench-spark detection soak soak-long deploy screenshot

demo: .venv/installed
	$(BIN)/monitor demo $(ARGS)

up: deploy/.env
	$(COMPOSE) --file deploy/compose.yaml up --build --detach
	@echo "Grafana       http://127.0.0.1:3000/d/classifier-monitor?from=now-5m (admin, GRAFANA_PASSWORD)"
	@echo "The page      http://127.0.0.1:19310/ (any name, MONITOR_TOKEN)"
	@echo "Prometheus    http://127.0.0.1:9090/"
	@echo "Alertmanager  http://127.0.0.1:9093/"
	@echo "The passwords are in deploy/.env."

down: deploy/.env
	$(COMPOSE) --file deploy/compose.yaml down

deploy/.env:
	@umask 077; for name in MONITOR_TOKEN GRAFANA_PASSWORD; do \
	  echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done >$@

test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

test-spark: .venv/installed-spark
	$(BIN)/pytest tests/spark/test_*.py $(ARGS)

lint: .venv/installed-spark
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/installed-dev
	KILLS=100 $(BIN)/pytest tests/service/test_kills.py

soak-long: .venv/installed-dev
	$(BIN)/pytest -s tests/service/soak.py

detection: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks.detection

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

bench-spark: .venv/installed-spark
	$(BIN)/python -m tests.spark.measure

deploy: .venv/installed
	$(BIN)/python -m deploy.generate

screenshot: .venv/installed-dev
	$(BIN)/python -m tests.page.screenshot

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.11 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed

.venv/installed-spark: .venv/installed-dev
	$(BIN)/pip install --quiet --editable '.[spark]'
	@touch $@
