// SPDX-License-Identifier: GPL-2.0
/* Events, over the generic netlink family of <linux/cuckoo_monitor.h>. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <nfcuckoo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MESSAGE_MAX 8192
/* The kernel doubles it, for some 13,000 events. */
#define QUEUE_BYTES (8 << 20)

struct nfcuckoo_monitor {
	struct mnl_socket *socket;
	char set[CUCKOO_NAME_SIZE];
	uint32_t kinds;
	uint16_t family;
	uint64_t lost;
	bool behind; /* the kernel has lost more, and has to be asked */
	bool stopped;
	struct cuckoo_event *wanted; /* NULL once it is filled */
};

static int attribute_take(const struct nlattr *attribute, void *context)
{
	struct nfcuckoo_monitor *monitor = context;
	uint16_t type = mnl_attr_get_type(attribute);

	/* Two CPUs may send their counts out of order. */
	if (type == CUCKOO_ATTR_LOST)
		monitor->lost = MAX(monitor->lost, mnl_attr_get_u64(attribute));
	if (type == CUCKOO_ATTR_EVENT && monitor->wanted) {
		*monitor->wanted = (struct cuckoo_event){};
		memcpy(monitor->wanted, mnl_attr_get_payload(attribute),
		       MIN(sizeof(*monitor->wanted),
			   mnl_attr_get_payload_len(attribute)));
		monitor->wanted = NULL;
	}
	return MNL_CB_OK;
}

static int family_take(const struct nlattr *attribute, void *context)
{
	struct nfcuckoo_monitor *monitor = context;

	if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
		monitor->family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

static int message_take(const struct nlmsghdr *message, void *monitor)
{
	return mnl_attr_parse(message, GENL_HDRLEN,
			      message->nlmsg_type == GENL_ID_CTRL ?
				      family_take :
				      attribute_take,
			      monitor);
}

static int message_receive(struct nfcuckoo_monitor *monitor)
{
	struct nlmsghdr bytes[MESSAGE_MAX / sizeof(struct nlmsghdr)];
	ssize_t size =
		mnl_socket_recvfrom(monitor->socket, bytes, sizeof(bytes));

	if (size < 0 && errno == ENOBUFS) {
		monitor->behind = true;
		return 0;
	}
	if (size < 0 ||
	    mnl_cb_run(bytes, size, 0, 0, message_take, monitor) < 0)
		return -errno;
	return 0;
}

/* Asks for the family until that is known, and then for events. */
static int request_send(struct nfcuckoo_monitor *monitor)
{
	struct nlmsghdr bytes[MESSAGE_MAX / sizeof(struct nlmsghdr)] = {};
	struct nlmsghdr *message = mnl_nlmsg_put_header(bytes);
	struct genlmsghdr *header =
		mnl_nlmsg_put_extra_header(message, GENL_HDRLEN);

	message->nlmsg_flags = NLM_F_REQUEST;
	message->nlmsg_type = monitor->family ?: GENL_ID_CTRL;
	header->cmd = monitor->family ? CUCKOO_CMD_LISTEN : CTRL_CMD_GETFAMILY;
	header->version = CUCKOO_GENL_VERSION;
	if (!monitor->family)
		mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME,
				  CUCKOO_GENL_NAME);
	else if (*monitor->set)
		mnl_attr_put_strz(message, CUCKOO_ATTR_SET, monitor->set);
	if (monitor->family)
		mnl_attr_put_u32(message, CUCKOO_ATTR_KINDS, monitor->kinds);
	if (monitor->stopped)
		mnl_attr_put(message, CUCKOO_ATTR_PAUSE, 0, "");
	if (mnl_socket_sendto(monitor->socket, message, message->nlmsg_len) < 0)
		return -errno;
	return 0;
}

/* An event may be ahead of the answer, and is left for the caller. */
static int admission_peek(struct nfcuckoo_monitor *monitor)
{
	struct nlmsghdr first;

	if (recv(nfcuckoo_monitor_fd(monitor), &first, sizeof(first),
		 MSG_PEEK) < 0) {
		monitor->behind = errno == ENOBUFS;
		return monitor->behind ? 0 : -errno;
	}
	return first.nlmsg_type == NLMSG_ERROR ? message_receive(monitor) : 0;
}

static int monitor_start(struct nfcuckoo_monitor *monitor, const char *set,
			 uint32_t kinds)
{
	int size = QUEUE_BYTES, error = 0;

	if (strlen(set) >= sizeof(monitor->set))
		return -EINVAL;
	memcpy(monitor->set, set, strlen(set));
	monitor->kinds = kinds;
	monitor->socket =
		mnl_socket_open2(NETLINK_GENERIC, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (!monitor->socket ||
	    mnl_socket_bind(monitor->socket, 0, MNL_SOCKET_AUTOPID) ||
	    setsockopt(nfcuckoo_monitor_fd(monitor), SOL_SOCKET, SO_RCVBUF,
		       &size, sizeof(size)))
		return -errno;
	/* Past net.core.rmem_max, which a container may not do. */
	setsockopt(nfcuckoo_monitor_fd(monitor), SOL_SOCKET, SO_RCVBUFFORCE,
		   &size, sizeof(size));
	/* The first answer names the family, and the second admits the listener. */
	for (int i = 0; i < 2 && !error; i++)
		error = request_send(monitor) ?:
				(i ? admission_peek : message_receive)(monitor);
	return error;
}

int nfcuckoo_monitor_listen(struct nfcuckoo_monitor **monitor, const char *set,
			    uint32_t kinds)
{
	struct nfcuckoo_monitor *made = calloc(1, sizeof(*made));
	int error = made ? monitor_start(made, set ?: "", kinds) : -ENOMEM;

	if (error)
		nfcuckoo_monitor_close(made);
	*monitor = error ? NULL : made;
	return error;
}

int nfcuckoo_monitor_open(struct nfcuckoo_monitor **monitor, const char *set)
{
	return nfcuckoo_monitor_listen(
		monitor, set, CUCKOO_LISTEN_DROPS | CUCKOO_LISTEN_OTHERS);
}

void nfcuckoo_monitor_close(struct nfcuckoo_monitor *monitor)
{
	if (monitor && monitor->socket)
		mnl_socket_close(monitor->socket);
	free(monitor);
}

int nfcuckoo_monitor_fd(const struct nfcuckoo_monitor *monitor)
{
	return mnl_socket_get_fd(monitor->socket);
}

int nfcuckoo_monitor_next(struct nfcuckoo_monitor *monitor,
			  struct cuckoo_event *event)
{
	int error = 0;

	for (monitor->wanted = event; !error && monitor->wanted;) {
		error = message_receive(monitor);
		if (error == -EAGAIN && monitor->behind) {
			monitor->behind = false;
			error = request_send(monitor);
		}
	}
	return error;
}

uint64_t nfcuckoo_monitor_lost(const struct nfcuckoo_monitor *monitor)
{
	return monitor->lost;
}

int nfcuckoo_monitor_stop(struct nfcuckoo_monitor *monitor)
{
	monitor->stopped = true;
	return request_send(monitor);
}
