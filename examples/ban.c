// SPDX-License-Identifier: GPL-2.0
/*
 * A daemon that bans. It makes and attaches the set "bans", and then reads lines:
 * "+192.0.2.7" bans that address for an hour, and "-192.0.2.7" lifts the ban.
 *
 *	cc ban.c -o ban $(pkg-config --cflags --libs libnfcuckoo)
 */
#include <nfcuckoo.h>
#include <stdio.h>
#include <string.h>

#define SET "bans"

static int set_up(struct nfcuckoo *handle, struct cuckoo_spec *spec)
{
	struct cuckoo_attach attach;
	int error;

	nfcuckoo_spec_parse(spec, "key=ip timeout=1h", NULL);
	nfcuckoo_attach_parse(&attach, SET, "hook=input", NULL);
	error = nfcuckoo_create(handle, SET, spec);
	return error ? error : nfcuckoo_attach(handle, &attach);
}

static int obey(struct nfcuckoo *handle, const struct cuckoo_spec *spec,
		const char *line)
{
	struct cuckoo_entry_ext entry = { 0 };
	const char *why = "starts with neither + nor -";

	if ((*line != '+' && *line != '-') ||
	    nfcuckoo_key_parse(&entry, spec, line + 1, &why)) {
		fprintf(stderr, "ban: '%s' %s\n", line, why);
		return 0;
	}
	if (*line == '-')
		return nfcuckoo_del(handle, SET, 0, &entry, 1, NULL);
	/* A longer ban that is there already stays, with its comment. */
	return nfcuckoo_add(handle, SET, CUCKOO_F_SPARE, &entry, 1, NULL);
}

int main(void)
{
	char line[NFCUCKOO_KEY_SIZE];
	struct nfcuckoo *handle;
	struct cuckoo_spec spec;
	int error = nfcuckoo_open(&handle);

	if (!error)
		error = set_up(handle, &spec);
	while (!error && fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\r\n")] = '\0';
		error = obey(handle, &spec, line);
	}
	if (error)
		fprintf(stderr, "ban: set '%s': %s\n", SET, strerror(-error));
	nfcuckoo_close(handle);
	return error != 0;
}
