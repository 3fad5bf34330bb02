// SPDX-License-Identifier: GPL-2.0
/* Calls libnfcuckoo as a program would. tests/e2e/test_library.py runs it in a guest. */
#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <nfcuckoo.h>
#include <stdlib.h>
#include <string.h>

/* More than one call of the device takes. */
#define MANY (CUCKOO_BATCH_MAX + 9)

static struct nfcuckoo *handle;
static struct cuckoo_spec spec;

static void test_text(void)
{
	struct cuckoo_entry_ext entry = {};
	char text[NFCUCKOO_KEY_SIZE];
	const char *why;

	assert(nfcuckoo_spec_parse(&spec, "evict", &why) == -EINVAL &&
	       strstr(why, "--limit"));
	assert(!nfcuckoo_spec_parse(&spec, "netmask=32,64 counters", NULL));
	assert(nfcuckoo_key_parse(&entry, &spec, "192.0.2.7/24", &why) ==
	       -EINVAL);
	assert(!nfcuckoo_key_parse(&entry, &spec, "2001:DB8::7", NULL));
	nfcuckoo_key_cut(&entry, &spec);
	assert(!strcmp(nfcuckoo_key_format(text, &spec, &entry),
		       "2001:db8::/64"));
}

static void test_commit(void)
{
	struct cuckoo_edit edit = { nfcuckoo_target("s", CUCKOO_F_STAGED) };
	struct cuckoo_entry *entries = calloc(MANY, sizeof(*entries));
	struct cuckoo_attach attach;
	struct nfcuckoo_commit commit = { 0, &edit, 1, &attach, 1 };
	struct nfcuckoo_counts counts;

	for (uint32_t i = 0; i < MANY; i++) {
		uint32_t address = htonl(0x0a000000 + i);

		entries[i].key.family = 4;
		memcpy(entries[i].key.saddr, &address, sizeof(address));
	}
	entries[MANY - 1].key.family = 5;
	assert(!nfcuckoo_generation(handle, &commit.generation));
	assert(!nfcuckoo_stage(handle, "s", 0, &spec));
	assert(nfcuckoo_add_bare(handle, "s", CUCKOO_F_STAGED, entries, MANY,
				 &counts) == -EINVAL);
	assert(counts.done == MANY - 1 && counts.changed == MANY - 1);
	assert(!nfcuckoo_attach_parse(&attach, "none", "hook=output match=dst",
				      NULL));
	assert(nfcuckoo_commit(handle, &commit) == -ESTALE &&
	       !commit.faulty_attachment);
	attach.set = nfcuckoo_target("s", 0);
	assert(!nfcuckoo_commit(handle, &commit));
	free(entries);
}

static void test_reading(void)
{
	static struct cuckoo_entry_ext entries[999];
	uint32_t flags = CUCKOO_F_START;
	struct cuckoo_info info = {};
	size_t count, listed = 0;
	struct cuckoo_attach *all;

	assert(!nfcuckoo_next_set(handle, 0, &info) &&
	       info.entries == MANY - 1);
	assert(nfcuckoo_next_set(handle, 0, &info) == -ENOENT);
	do {
		count = sizeof(entries) / sizeof(*entries);
		assert(!nfcuckoo_list(handle, "s", flags, entries, &count));
		listed += count;
		flags = 0;
	} while (count);
	assert(listed == MANY - 1 && !nfcuckoo_abort(handle));
	assert(!nfcuckoo_attachments(handle, &all, &count) && count == 1);
	assert(all->hook == CUCKOO_HOOK_OUTPUT);
	free(all);
}

static void test_events(void)
{
	struct sockaddr_in to = { AF_INET, htons(9), { htonl(0x0a000007) } };
	struct nfcuckoo_monitor *monitor;
	struct cuckoo_event event;

	assert(!nfcuckoo_monitor_open(&monitor, "s"));
	assert(nfcuckoo_monitor_next(monitor, &event) == -EAGAIN);
	assert(sendto(socket(AF_INET, SOCK_DGRAM, 0), "", 0, 0, (void *)&to,
		      sizeof(to)) < 0);
	assert(!nfcuckoo_monitor_next(monitor, &event) &&
	       event.packet.dport == 9);
	assert(!nfcuckoo_get(handle, "s", 0, &event.entry) &&
	       event.entry.base.packets == 1);
	nfcuckoo_monitor_close(monitor);
}

int main(void)
{
	struct cuckoo_detach all = { nfcuckoo_target("s", 0),
				     .flags = CUCKOO_DETACH_ANY_HOOK };

	assert(*nfcuckoo_version() && !nfcuckoo_open(&handle));
	test_text();
	test_commit();
	test_reading();
	test_events();
	assert(nfcuckoo_create(handle, "a-name-that-is-longer-than-any-may-be",
			       &spec) == -EINVAL);
	assert(nfcuckoo_destroy(handle, "s") == -EBUSY);
	assert(!nfcuckoo_detach(handle, &all) &&
	       !nfcuckoo_destroy(handle, "s"));
	nfcuckoo_close(handle);
	return 0;
}
