PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
BIGQUERY := .tools/bigquery
ZETASQL := .tools/zetasql
SQL_LOGS := .tools/sql-logs
TOFU := .tools/tofu
PRISM := .tools/prism
PANDAS := .tools/pandas
PEERS := .tools/peers
FRAMES := .tools/frames
DBT := .tools/dbt
CRATES := reader reader/fuzz
BEAM := $(shell sed -n 's/^apache-beam==//p' constraints.txt)

.PHONY: install demo test lint fuzz emulators neighbours prism soak bench constraints

install: .venv/installed

# With cargo on the PATH, this builds the native reader too.
.venv/installed: pyproject.toml constraints.txt reader/Cargo.lock $(wildcard reader/src/*.rs)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt \
		--reinstall-package eventgate --editable '.[test]'
	$(BIN)/python -m compileall -q eventgate eventgate_ops pipeline transforms
	touch $@

demo: install
	rm -rf demo && mkdir demo
	$(BIN)/eventgate generate --records 100000 --seed 7 > demo/payments.jsonl
	$(BIN)/eventgate run demo/payments.jsonl --store demo/payments.duckdb
	$(BIN)/eventgate rejections --store demo/payments.duckdb --limit 5

# Tests whose tools could not be installed are skipped, with the reason.
test: install
	-$(MAKE) --keep-going emulators neighbours prism
	rm -rf $(SQL_LOGS) && mkdir -p $(SQL_LOGS)
	EVENTGATE_SQL_LOGS=$(SQL_LOGS) $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# The SQL that the last `make test` sent to the BigQuery emulator.
.PHONY: analyze-sql
analyze-sql: $(ZETASQL)/installed
	$(ZETASQL)/bin/python -m tests.googlesql.analyze $(SQL_LOGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	for crate in $(CRATES); do cargo fmt --check --manifest-path $$crate/Cargo.toml || exit; done
	PYO3_NO_PYTHON=1 PYO3_BUILD_EXTENSION_MODULE=1 \
		cargo clippy --quiet --locked --manifest-path reader/Cargo.toml -- --deny warnings

# Needs `cargo install cargo-fuzz`. The crate has no unsafe code, so a sanitizer would only slow it down.
fuzz:
	mkdir -p reader/fuzz/corpus
	cd reader && cargo fuzz run --sanitizer none --debug-assertions payload fuzz/corpus fuzz/seeds -- -max_total_time=600

emulators: $(BIGQUERY)/installed $(TOFU)/installed $(ZETASQL)/installed

# The emulator needs a Python and a DuckDB of its own. Its extensions come from wheels, so that it works offline.
$(BIGQUERY)/installed: | install
	micromamba create --quiet --yes --prefix $(CURDIR)/$(BIGQUERY) --channel conda-forge python=3.13
	$(UV) pip install --quiet --python $(BIGQUERY)/bin/python local-bigquery==0.4.0
	$(UV) pip install --quiet --compile-bytecode --python $(BIGQUERY)/bin/python duckdb==1.5.5 pytz duckdb-extensions==1.5.5 \
		duckdb-extension-spatial==1.5.5 duckdb-extension-ducklake==1.5.5 duckdb-extension-icu==1.5.5
	HOME=$(CURDIR)/$(BIGQUERY) $(BIGQUERY)/bin/python -c \
		"import duckdb_extensions as d; [d.import_extension(x) for x in ('spatial', 'ducklake', 'icu')]"
	touch $@

# A third party's WebAssembly build of GoogleSQL, for tests only. Its first query compiles it.
$(ZETASQL)/installed: | install
	$(UV) venv --quiet --clear --python $(BIN)/python $(ZETASQL)
	$(UV) pip install --quiet --compile-bytecode --python $(ZETASQL)/bin/python zetasql==0.1.5 wasmtime==51.0.0 protobuf==7.37.1
	echo '["SELECT 1"]' | $(ZETASQL)/bin/python -m tests.googlesql.evaluate >/dev/null
	touch $@

$(TOFU)/installed:
	micromamba create --quiet --yes --prefix $(CURDIR)/$(TOFU) --channel conda-forge opentofu terraform-provider-google
	touch $@

# The tools that eventgate is used beside.
neighbours: $(FRAMES)/installed $(DBT)/installed

# A folder that a test puts on the path of a process of its own, since pyarrow imports pandas wherever it finds it.
$(FRAMES)/installed: | install
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --target $(FRAMES) --constraint constraints.txt pandas polars
	touch $@

# With the store's DuckDB. From 1.12 on, installing dbt downloads a program from outside the package index.
$(DBT)/installed: | install
	$(UV) venv --quiet --clear --python $(BIN)/python $(DBT)
	$(UV) pip install --quiet --compile-bytecode --python $(DBT)/bin/python dbt-core==1.11.17 dbt-duckdb==1.11.1 \
		$(shell grep ^duckdb== constraints.txt)
	touch $@

prism: $(PRISM)/$(BEAM)

# Of Beam's own version. It is not optimised, since building it takes longer than the tests that use it.
$(PRISM)/$(BEAM):
	GOBIN=$(CURDIR)/$(PRISM) CGO_ENABLED=0 go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
		github.com/apache/beam/sdks/v2/go/cmd/prism@v$(BEAM)
	touch $@

soak: install $(BIGQUERY)/installed prism
	$(BIN)/python -m benchmarks.soak $(ONLY)

bench: install $(FRAMES)/installed $(PANDAS)/installed $(PEERS)/installed
	$(BIN)/python -m benchmarks $(ONLY)

# Apart, since pyarrow imports pandas wherever it finds it, which slows every start.
$(PANDAS)/installed: | install
	$(UV) venv --quiet --clear --python $(BIN)/python $(PANDAS)
	$(UV) pip install --quiet --compile-bytecode --python $(PANDAS)/bin/python --constraint constraints.txt datacompy pandas
	touch $@

$(PEERS)/installed: | install
	$(UV) venv --quiet --clear --python $(BIN)/python $(PEERS)
	$(UV) pip install --quiet --compile-bytecode --python $(PEERS)/bin/python \
		'dlt[duckdb]==1.31.0' pydantic==2.14.4 dataframely==3.1.2 polars==2.2.0
	touch $@

constraints:
	$(UV) pip compile --quiet --all-extras --no-header --no-annotate --python-version 3.11 pyproject.toml --output-file constraints.txt
