# SPDX-License-Identifier: GPL-2.0
.PHONY: test-integrations test-packages

DAEMONS := fail2ban crowdsec crowdsec-custom-bouncer prometheus-node-exporter

test-integrations: e2e-ready ## run iptables, fail2ban, CrowdSec, node_exporter and Ansible against the module
	@$(NEED) libsqlite3-0 ansible-core
	@daemons=$$(tools/vm/unpack $(DAEMONS)) && \
		$(RUN) -k uml-lean -m 2048 -t 1200 env DAEMONS="$$daemons" python3 tests/e2e/run.py --all \
		$(or $(TESTS),test_xtables test_fail2ban test_crowdsec test_node_exporter test_apply.Ansible)

test-packages: ## install from packages and from source in a clean Debian guest (slow)
	@tests/packages/run
