# SPDX-License-Identifier: GPL-2.0
RELEASED_PARTS := $(addprefix test-released-,tool module states)

.PHONY: test-released $(RELEASED_PARTS)

test-released: $(RELEASED_PARTS) ## pair the tool and the module with the last release's

$(RELEASED_PARTS): test-released-%: e2e-ready
	@tests/released/suite $* $(TESTS)
