# SPDX-License-Identifier: GPL-2.0
.PHONY: mutations

mutations: ## break copies of the source, and see the stress run and the model notice; ONLY= selects
	@tests/mutations/run '$(ONLY)'
