# SPDX-License-Identifier: GPL-2.0
# Each part keeps its targets in a rules.mk of its own. A "##" comment after a
# target is its line in "make help".

KDIR ?= /lib/modules/$(shell uname -r)/build
CFLAGS ?= -O2 -g
RELEASE := $(file <VERSION)
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter
NEED := tools/vm/need
RUN := tools/vm/run

.PHONY: module build-deps clean help

module: ## build cuckoo.ko for the running kernel, or for KDIR=
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR):" \
		"install linux-headers-$$(uname -r), or set KDIR." >&2; exit 2; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

build-deps: ## install the Debian packages that building the tools needs
	@$(NEED) build-essential libxtables-dev pkgconf $(CUCKOOCTL_PACKAGES)

clean: ## remove what was built here; the cached test kernels stay
	rm -rf build
	rm -f *.o */*.o *.ko *.mod *.mod.c .*.cmd */.*.cmd .*.o Module.symvers modules.order

help: ## list the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' \
		$(MAKEFILE_LIST)

include $(wildcard tools/*/rules.mk tests/rules.mk tests/*/rules.mk packaging/rules.mk)
