# SPDX-License-Identifier: GPL-2.0

.PHONY: test test-more test-rest test-kunit lint

test: ## run KUnit, the parsers' tests and the end-to-end tests, with KASAN and lockdep
	@tests/tally "test-kunit test-unit test-abi e2e-ready" coverage

# These are made side by side, the longest first. Races need every CPU, so they are
# steps of their own.
MORE := test-kernel-short-5.10 test-xdp test-integrations fuzz arrivals model
REST := test-kernels-short test-shapes test-musl test-bench lab bench-user bench-threads deb

test-more: ## test the oldest kernel, other programs, the readers and the races
	@tests/tally "$(MORE)" stress

test-rest: ## run a short form of the tests that CI has no time for
	@QUICK=1 tests/tally "$(REST)" test-asan mutations stress-kernel stress-commit

test-kunit: ## run the KUnit suites under UML; SEED= varies them
	@CUCKOO_KUNIT=m $(RUN) -k uml-debug tests/kunit/run $(SEED:%=seed=%)

lint: ## run checkpatch, clang-format, sparse, W=1, shellcheck, flake8 and mypy
	@tests/lint
