// SPDX-License-Identifier: GPL-2.0
/* usage: raw COUNT. Does what examples/ban.c does with that many keys, by bare ioctls. */
#include <fcntl.h>
#include <linux/cuckoo.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>

int main(int argc, char **argv)
{
	struct cuckoo_entry entry = { .key = { .saddr = { 10 }, .family = 4 } };
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	int device = open(CUCKOO_DEVICE, O_RDWR);

	for (long n = 0; n < 2 * count; n++) {
		struct cuckoo_batch batch = { .set.name = "bans",
					      .entries = (uintptr_t)&entry,
					      .entry_size = sizeof(entry),
					      .count = 1 };

		for (int i = 0; i < 3; i++)
			entry.key.saddr[3 - i] = n % count >> 8 * i;
		if (ioctl(device, n < count ? CUCKOO_ADD : CUCKOO_DEL, &batch))
			return 1;
	}
	return 0;
}
