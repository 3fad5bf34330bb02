# SPDX-License-Identifier: GPL-2.0
.PHONY: stress arrivals

$(LAB)/stress: $(call lab_objects,checked,$(LAB_MODULE) $(LAB_SETS) $(LAB_SHIM) \
		$(addprefix tests/stress/,stress table filter prefixes summary entries))
	@$(CC) $(LAB_checked) $^ $(LAB_LIBS) -o $@

stress: $(LAB)/stress ## race readers and writers on real threads; DURATION=SECONDS, LOOKUPS=N
	@$< $(ONLY)

$(LAB)/arrivals: $(call lab_objects,checked,$(LAB_MODULE) $(LAB_SETS) $(LAB_SHIM) tests/stress/arrivals)
	@$(CC) $(LAB_checked) $^ $(LAB_LIBS) -o $@

arrivals: $(LAB)/arrivals ## flood meters and sets that learn, on a clock of the test's own
	@$< $(ONLY)
