// SPDX-License-Identifier: GPL-2.0
/*
 * usage: cuckoo-xdp [DEVICE...]
 *
 * Puts our XDP program on those devices, and takes it off all others. It never displaces
 * another program. It goes by netlink, so the program stays when this has ended.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/cuckoo.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MODULE "cuckoo_xdp"
#define KFUNC "bpf_xdp_cuckoo"
#define PROGRAM CUCKOO_XDP_PROGRAM "_sets"

static int status;

static void fail(const char *dev, const char *cause, int error)
{
	if (!status)
		fprintf(stderr, "%s on '%s'%s%s\n", cause, dev,
			error ? ": " : "", error ? strerror(-error) : "");
	status = 1;
}

/* Returns a descriptor of the module's BTF, or an error. */
static int module_btf_open(void)
{
	__u32 id = 0;
	int error;

	while (!(error = bpf_btf_get_next_id(id, &id))) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name,
					     .name_len = sizeof(name) };
		__u32 size = sizeof(info);
		int btf = bpf_btf_get_fd_by_id(id);

		if (!bpf_obj_get_info_by_fd(btf, &info, &size) &&
		    info.kernel_btf && !strcmp(name, MODULE))
			return btf;
		close(btf);
	}
	return error;
}

static int kfunc_id(void)
{
	struct btf *base = btf__load_vmlinux_btf();
	struct btf *own = base ? btf__load_module_btf(MODULE, base) : NULL;
	int id = own ? btf__find_by_name_kind(own, KFUNC, BTF_KIND_FUNC) :
		       -errno;

	btf__free(own);
	btf__free(base);
	return id;
}

/* "return bpf_xdp_cuckoo(ctx);". Returns a descriptor, or an error. */
static int program_load(void)
{
	int btfs[] = { 0, module_btf_open() },
	    id = btfs[1] < 0 ? btfs[1] : kfunc_id();
	const struct bpf_insn code[] = {
		{ .code = BPF_JMP | BPF_CALL,
		  .src_reg = BPF_PSEUDO_KFUNC_CALL,
		  .off = 1,
		  .imm = id },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	/* Without the flag, drivers refuse it at a large MTU. */
	LIBBPF_OPTS(bpf_prog_load_opts, options, .fd_array = btfs,
		    .prog_flags = BPF_F_XDP_HAS_FRAGS);

	return id < 0 ? id :
			bpf_prog_load(BPF_PROG_TYPE_XDP, PROGRAM, "GPL", code,
				      sizeof(code) / sizeof(*code), &options);
}

/* The program that a device has. */
struct present {
	int fd; /* -1 for none */
	__u32 mode;
	struct bpf_prog_info info;
};

static int present_read(struct present *present, int index)
{
	LIBBPF_OPTS(bpf_xdp_query_opts, query);
	__u32 size = sizeof(present->info);
	int error = bpf_xdp_query(index, 0, &query);

	*present = (struct present){ .fd = -1 };
	if (error || !(query.drv_prog_id || query.skb_prog_id))
		return error;
	present->mode = query.drv_prog_id ? XDP_FLAGS_DRV_MODE :
					    XDP_FLAGS_SKB_MODE;
	present->fd =
		bpf_prog_get_fd_by_id(query.drv_prog_id ?: query.skb_prog_id);
	return present->fd < 0 ? present->fd :
				 bpf_obj_get_info_by_fd(present->fd,
							&present->info, &size);
}

static int present_replace(const struct present *present, int index,
			   int program)
{
	LIBBPF_OPTS(bpf_xdp_attach_opts, options, .old_prog_fd = present->fd);

	return bpf_xdp_attach(index, program, present->mode, &options);
}

static bool is_ethernet(const char *dev)
{
	int any = socket(AF_UNIX, SOCK_DGRAM, 0);
	struct ifreq request = {};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", dev);
	ioctl(any, SIOCGIFHWADDR, &request);
	close(any);
	return request.ifr_hwaddr.sa_family == ARPHRD_ETHER;
}

static void program_put(const struct if_nameindex *link)
{
	const char *dev = link->if_name;
	struct present present;
	static int program;
	int error = present_read(&present, link->if_index);

	if (error)
		return fail(dev, "cannot tell which XDP program is", error);
	if (!is_ethernet(dev))
		return fail(dev, "there are no Ethernet frames", 0);
	if (present.fd >= 0) {
		if (strncmp(present.info.name, CUCKOO_XDP_PROGRAM,
			    strlen(CUCKOO_XDP_PROGRAM)))
			return fail(dev, "another XDP program is", 0);
		/* This changes nothing, but its event makes the module look. */
		error = present_replace(&present, link->if_index, present.fd);
	} else {
		program = program ?: program_load();
		if (program == -ENOENT)
			return fail(dev,
				    "this kernel has no " MODULE
				    " module, for XDP",
				    0);
		error = program < 0 ?
				program :
				bpf_xdp_attach(link->if_index, program,
					       XDP_FLAGS_UPDATE_IF_NOEXIST,
					       NULL);
	}
	if (error)
		fail(dev, "the kernel refuses the XDP program", error);
}

/* One that cannot be taken off does nothing where it is. */
static void program_take(const struct if_nameindex *link)
{
	struct present present;

	if (!present_read(&present, link->if_index) &&
	    !strcmp(present.info.name, PROGRAM))
		present_replace(&present, link->if_index, -1);
	close(present.fd);
}

int main(int argc, char **argv)
{
	struct if_nameindex *links = if_nameindex();

	libbpf_set_print(NULL);
	if (!links) {
		perror("cannot list the devices");
		return 1;
	}
	for (const struct if_nameindex *link = links; link->if_name; link++) {
		bool wanted = false;

		for (int i = 1; i < argc; i++)
			wanted |= !strcmp(argv[i], link->if_name);
		(wanted ? program_put : program_take)(link);
	}
	if_freenameindex(links);
	return status;
}
