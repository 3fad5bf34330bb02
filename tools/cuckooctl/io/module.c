// SPDX-License-Identifier: GPL-2.0
/* What can be learnt about the module without its device. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>
#include "io/device.h"

#define SYSFS_MODULE "/sys/module/cuckoo"

static bool file_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = strstr(line, text);
	free(line);
	fclose(file);
	return found;
}

/* Secure Boot turns on one or the other, depending on the distribution. */
static bool signature_needed(void)
{
	static const char lockdown[] = "/sys/kernel/security/lockdown";

	return file_has("/sys/module/module/parameters/sig_enforce", "Y") ||
	       file_has(lockdown, "[integrity]") ||
	       file_has(lockdown, "[confidentiality]");
}

static int fail_not_loaded(void)
{
	char index[PATH_MAX], headers[PATH_MAX];
	struct utsname kernel;

	uname(&kernel);
	snprintf(index, sizeof(index), "/lib/modules/%s/modules.dep",
		 kernel.release);
	snprintf(headers, sizeof(headers), "/lib/modules/%s/build/Makefile",
		 kernel.release);

	if (file_has(index, "/cuckoo.ko")) {
		if (signature_needed())
			return fail(
				"the cuckoo module is not loaded, and Secure Boot admits only signed modules; run 'modprobe cuckoo', and if the key is rejected, 'mokutil --import /var/lib/dkms/mok.pub' (on Ubuntu, /var/lib/shim-signed/mok/MOK.der) and reboot");
		return fail(
			"the cuckoo module is not loaded; run 'modprobe cuckoo'");
	}
	if (access(headers, F_OK))
		return fail(
			"the cuckoo module is not loaded, and kernel %s has no headers to build it with; install linux-headers-%s and run 'dkms autoinstall' and 'modprobe cuckoo', or 'insmod cuckoo.ko' if you have built it",
			kernel.release, kernel.release);
	return fail(
		"the cuckoo module is not loaded, nor installed for kernel %s; run 'dkms autoinstall' and 'modprobe cuckoo', or in its source 'make' and 'insmod cuckoo.ko'%s",
		kernel.release,
		signature_needed() ? ", signed for Secure Boot" : "");
}

int module_fail(int error)
{
	if (error == EPERM || error == EACCES || error == ENOTTY)
		return device_status(error == EACCES ? EPERM : error, "");
	if (error != ENOENT && error != ENODEV && error != ENXIO)
		return fail("cannot open %s: %s", CUCKOO_DEVICE,
			    strerror(error));
	if (access(SYSFS_MODULE, F_OK))
		return fail_not_loaded();
	return fail(
		"the cuckoo module is loaded, but %s does not lead to it; in a container, pass that device in from the host",
		CUCKOO_DEVICE);
}

const char *module_release(char *out)
{
	FILE *file = fopen(SYSFS_MODULE "/version", "re");
	const char *release;

	if (!file)
		return "not loaded";
	release = fgets(out, TEXT_MAX, file) ? strtok(out, "\n") : NULL;
	fclose(file);
	return release ?: "unknown";
}
