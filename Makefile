# A .venv holds absolute paths. In a renamed or copied checkout it is made again, by the same Python.
MOVED := $(shell test ! -L .venv && grep -s '^command = ' .venv/pyvenv.cfg | grep -vqF " $$(pwd -P)/.venv" && echo yes)
PYTHON ?= $(or $(wildcard $(if $(MOVED),$(shell sed -n 's/^executable = //p' .venv/pyvenv.cfg))),python3)
BIN := .venv/bin
SOURCES := chassis gateway lab ops simulators $(wildcard services/*)
LOAD_OPTIONS := $(if $(RATE),--rate $(RATE)) $(if $(DURATION),--duration $(DURATION))
# Only the `shop` command uses these, so no image holds them.
HOST_ONLY := locust psutil py-rattler rich supervisor typer
CONTRACTS := $(wildcard proto/shop/*/*/*.proto)

.PHONY: up down status load surge drills bench bench-wide soak test chaos test-compose test-kubernetes
.PHONY: test-long test-faults test-upgrade test-monolith contracts openapi lint format proto lock
.PHONY: translations moved

up: .venv/installed ## Install what is needed, start the shop and print its URLs
	@$(BIN)/shop up

down: .venv/installed ## Stop the shop and keep its data
	@$(BIN)/shop down

status: .venv/installed
	@$(BIN)/shop status

load: .venv/installed ## Steady shoppers. Options: RATE=100 DURATION=60s
	@$(BIN)/shop load steady $(LOAD_OPTIONS)

surge: .venv/installed ## The Eid sale, with the same options
	@$(BIN)/shop load eid-sale $(LOAD_OPTIONS)

drills: .venv/installed ## Every drill, protection off and then on
	@$(BIN)/shop drill --all

bench: .venv/installed
	@$(BIN)/shop bench

bench-wide: .venv/installed-dev ## Every page, route and command, at 5 million orders
	$(BIN)/python -m tests.bench.ten_times

soak: .venv/installed-dev ## Ten minutes of load, in which nothing may grow
	$(BIN)/pytest tests/bench -m long -s

test-long: .venv/installed-dev ## The long tests that no other target runs
	$(BIN)/pytest -m long $(addprefix tests/,api browser catalog chassis contracts drills live loadtests notification running)

test-faults: .venv/installed-dev ## The slower tests of lost replies, bad replicas, stuck consumers and limits
	$(BIN)/pytest tests/faults -m long

test-upgrade: .venv/installed-dev ## A home, a backup and a user's service from each release, with this code
	$(BIN)/pytest tests/upgrade -m long

chaos: .venv/installed-dev ## Every kill, freeze and crash point, and the soak
	$(BIN)/pytest tests/chaos -m long -s

test-compose: .venv/installed-dev ## The Compose runtime, on a real engine
	$(BIN)/python -m tests.compose.engine $(BIN)/pytest tests/compose -m long -rs

test-kubernetes: .venv/installed-dev ## The manifests, against a real kube-apiserver
	$(BIN)/pytest tests/kubernetes -m long

test-monolith: .venv/installed-dev ## The end-to-end tests against one process, and switching to it
	$(BIN)/pytest --monolith
	$(BIN)/pytest tests/monolith -m long

contracts: .venv/installed-dev ## Fail if the protos or the JSON API break a version that main has had
	$(BIN)/python -m tests.contracts.breaking

openapi: .venv/installed-dev ## Write gateway/openapi.json from the code
	$(BIN)/python -m tests.contracts.wiring

test: .venv/installed-dev ## Run the tests, on a stack of their own
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	MYPYPATH=$$(echo proto $(SOURCES) | tr ' ' :) $(BIN)/mypy $(SOURCES)
	$(BIN)/python tests/check_imports.py
	$(BIN)/buf lint

format: .venv/installed-dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

proto: .venv/installed-dev ## Generate the Python code of the contracts
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--python_out=proto --mypy_out=quiet:proto $(CONTRACTS)

translations: .venv/installed-dev ## Add new texts to the catalogs of the pages and the e-mails
	for package in gateway/shop_gateway services/notification/shop_notification; do \
		$(BIN)/pybabel -q extract -F gateway/babel.cfg --no-location -o .venv/messages.pot $$package && \
		$(BIN)/pybabel -q update -i .venv/messages.pot -d $$package/locales --no-wrap \
			--ignore-obsolete --ignore-pot-creation-date --no-fuzzy-matching || exit; \
	done

lock: .venv/created
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header pyproject.toml \
		-o requirements.lock
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header pyproject.toml \
		--extra dev -c requirements.lock --no-annotate -o requirements-dev.lock
	printf '%s\n' $(HOST_ONLY) | $(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header \
		pyproject.toml --excludes - -c requirements.lock --no-annotate -o requirements-image.lock

# Each step leaves its mark last, so one that was interrupted is done again, and from scratch.
.venv/created: $(if $(MOVED),moved)
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11 or later is needed. Try: make up PYTHON=python3.11")'
	@echo "Creating .venv"
	@test ! -e $@ || mv $@ $@.begun
	@test ! -e $@.begun || rm -rf .venv/bin .venv/lib
	@mkdir -p .venv && touch $@.begun
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install -qq --disable-pip-version-check uv
	@mv $@.begun $@ && touch $@

INSTALL = again=$$(test ! -e $@.begun || echo --reinstall); touch $@.begun; \
	$(BIN)/uv pip install -q --python $(BIN)/python $$again

.venv/installed: .venv/created requirements.lock pyproject.toml services
	@echo "Installing the Python packages"
	@$(INSTALL) -r requirements.lock --reinstall-package bazarghar -e .
	@mv $@.begun $@ && touch $@

.venv/installed-dev: .venv/installed requirements-dev.lock
	@echo "Installing the test tools"
	@$(INSTALL) -r requirements-dev.lock
	@mv $@.begun $@ && touch $@
