# Needs only Python 3.11 or later. Every target sets up what it uses, inside this folder.

PYTHON ?= python3
UV_VERSION := 0.14.0
UV := .tools/uv-$(UV_VERSION)/bin/uv
# --inexact: a smaller target keeps what a larger one installed.
SYNC := $(UV) sync --locked --inexact --compile-bytecode --python $(PYTHON)
# Holds an OpenMP runtime on a machine that has none: see scripts/provide_openmp.py.
RUN := LD_LIBRARY_PATH="$${LD_LIBRARY_PATH:+$$LD_LIBRARY_PATH:}$(CURDIR)/.tools/lib"

# Compiling now spares the first job the wait.
define prepare
@.venv/bin/python scripts/provide_openmp.py .tools/lib
@echo "Compiling the numeric code. This is slow only the first time."
@$(RUN) .venv/bin/python -m app.warm_up
endef

.PHONY: install demo test lint

install: $(UV)
	$(SYNC) --all-extras
	$(prepare)

demo: $(UV)
	$(SYNC) --no-dev
	$(prepare)
	@$(RUN) exec .venv/bin/shelfwise demo $(ARGS)

# Test processes share the cores, so idle OpenMP threads must sleep instead of spinning.
test: install
	@$(RUN) OMP_WAIT_POLICY=passive .venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(UV)
	$(SYNC) --all-extras
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

$(UV):
	$(PYTHON) scripts/install_uv.py $(UV_VERSION) .tools/uv-$(UV_VERSION)
