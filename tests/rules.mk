# SPDX-License-Identifier: GPL-2.0

.PHONY: test test-more test-kunit lint

test: ## run KUnit, the parsers' tests and the end-to-end tests, with KASAN and lockdep
	@tests/tally "test-kunit test-unit test-abi e2e-ready" coverage

# The longest come first. Races need every CPU, so they are steps of their own.
SIDE_BY_SIDE := test-released test-kernels-short test-integrations test-shapes arrivals lab bench-user \
	model fuzz test-bench test-musl deb

test-more: ## run a short form of every other kind of test
	@QUICK=1 tests/tally "$(SIDE_BY_SIDE)" stress mutations stress-kernel

test-kunit: ## run the KUnit suites under UML; SEED= varies them
	@CUCKOO_KUNIT=m $(RUN) -k uml-debug tests/kunit/run $(SEED:%=seed=%)

lint: ## run checkpatch, clang-format, sparse, W=1, shellcheck, flake8 and mypy
	@tests/lint
