# Each target does all of its own set-up. It needs Python 3.14, Rust 1.100 and make.

PYTHON ?= python3
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH):$(CURDIR)/.tools/bin
PIP := python -m pip install --quiet --disable-pip-version-check

.PHONY: demo build test lint format protos packages bench clean

demo: build
	.venv/bin/crossbook demo

build: .venv/.build
	.venv/bin/maturin develop --release --locked

test: lint
	scripts/provide.sh redis-server redis-cli curl chromium $(if $(filter Linux,$(shell uname)),strace)
	cargo test --locked --quiet --package crossbook-core
	.venv/bin/pytest --quiet --numprocesses 3
	rm -rf dist && .venv/bin/maturin build --release --locked --out dist
	scripts/check_package.sh dist/*.whl

packages: .venv/.build
	rm -rf dist && .venv/bin/maturin build --release --locked --out dist
	.venv/bin/maturin sdist --out dist
	scripts/check_package.sh dist/*.whl dist/*.tar.gz git+file://$(CURDIR)

lint: .venv/.dev build
	cargo fmt --all --check
	cargo fmt --check --manifest-path rust/fuzz/Cargo.toml
	cargo clippy --locked --all-targets -- --deny warnings
	cargo clippy --locked --manifest-path rust/fuzz/Cargo.toml --target-dir target -- --deny warnings
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	.venv/bin/python -m mypy.stubtest --mypy-config-file pyproject.toml crossbook._core
	.venv/bin/lint-imports --no-logo
	.venv/bin/python scripts/generate_protos.py --check

format: .venv/.dev
	cargo fmt --all
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format

protos: .venv/.dev
	.venv/bin/python scripts/generate_protos.py

# `make bench ONLY="s1 s3"` runs some.
bench: .venv/.dev build .venv-peers/.installed
	scripts/provide.sh redis-server
	.venv/bin/python -m benches $(ONLY)

clean:
	rm -rf .venv .venv-peers .tools target dist python/crossbook/*.so

.venv/bin/python:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("crossbook needs Python 3.14: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml | .venv/bin/python
	.venv/bin/$(PIP) --group $*
	touch $@

# The peers pin versions of their own, so they get their own environment.
.venv-peers/.installed: benches/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/$(PIP) --requirement $<
	touch $@
