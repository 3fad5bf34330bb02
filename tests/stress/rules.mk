# SPDX-License-Identifier: GPL-2.0
.PHONY: stress

$(LAB)/stress: $(call lab_objects,checked,$(LAB_MODULE) $(LAB_SHIM) \
		$(addprefix tests/stress/,stress table filter prefixes summary))
	@$(CC) $(LAB_checked) $^ $(LAB_LIBS) -o $@

stress: $(LAB)/stress ## race readers and writers on real threads; DURATION=SECONDS, LOOKUPS=N
	@$< $(ONLY)
