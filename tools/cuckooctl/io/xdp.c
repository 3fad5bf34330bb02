// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "io/helper.h"
#include "io/xdp.h"

bool attachments_want_xdp(const struct attachments *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->at[i].hook == CUCKOO_HOOK_XDP)
			return true;
	return false;
}

bool xdp_place(const struct attachments *list)
{
	char *words[CUCKOO_ATTACHMENTS_MAX + 2] = { "cuckoo-xdp" },
					     **word = words + 1;
	DECLARE_BUFFER(fault, BUFFER_LINE);
	struct helper helper;

	for (size_t i = 0; i < list->count; i++)
		if (list->at[i].hook == CUCKOO_HOOK_XDP)
			*word++ = list->at[i].dev;
	if ((helper_start(&helper, words, STDIN_FILENO, STDOUT_FILENO,
			  &fault) &&
	     helper_end(&helper, false, &fault)) ||
	    !words[1])
		return true;
	warning("%s; the sets work at ingress instead", fault.text);
	return false;
}

const char *xdp_mode(const struct cuckoo_attach *attach)
{
	if (attach->hook != CUCKOO_HOOK_XDP)
		return NULL;
	if (attach->flags & CUCKOO_ATTACH_XDP_NATIVE)
		return "native";
	return attach->flags & CUCKOO_ATTACH_XDP_GENERIC ? "generic" :
							   "ingress";
}
