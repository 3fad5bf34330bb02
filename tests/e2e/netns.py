# SPDX-License-Identifier: GPL-2.0
"""Network namespaces, entered without starting a process, and real sockets between them."""

import contextlib
import ctypes
import functools
import os
import socket
import struct
import subprocess

from abi import checked, libc

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SO_RCVMARK, IP_FREEBIND = 75, 15
DROPPED = None  # in place of the mark of a packet that passed


def ip(*commands, options=()):
    """Runs "ip" commands in the current namespace, in one process."""
    done = subprocess.run(["ip", *options, "-batch", "-"], input="\n".join(commands) + "\n",
                          text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"ip: {done.stderr}in {commands}")
    return done.stdout


def nft(commands):
    """Runs nftables commands in the current namespace, and returns what they print."""
    lib = ctypes.CDLL("libnftables.so.1")
    lib.nft_ctx_new.restype = ctypes.c_void_p
    lib.nft_ctx_get_output_buffer.restype = lib.nft_ctx_get_error_buffer.restype = ctypes.c_char_p
    context = ctypes.c_void_p(lib.nft_ctx_new(0))
    try:
        lib.nft_ctx_buffer_output(context)
        lib.nft_ctx_buffer_error(context)
        if lib.nft_run_cmd_from_buffer(context, commands.encode()):
            raise RuntimeError(f"nft: {lib.nft_ctx_get_error_buffer(context).decode()}")
        return lib.nft_ctx_get_output_buffer(context).decode()
    finally:
        lib.nft_ctx_free(context)


def sysctl(name, value):
    with open(f"/proc/sys/{name}", "w") as file:
        file.write(str(value))


def start_forwarding():
    sysctl("net/ipv4/ip_forward", 1)
    sysctl("net/ipv6/conf/all/forwarding", 1)


def use_up_hook(hook):
    """Registers as many functions at IPv6's @hook as netfilter allows."""
    nft("table ip6 t {" + "".join(f"chain c{n} {{ type filter hook {hook} priority 0; }}\n"
                                  for n in range(1024)) + "}")


def current():
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


class Namespace:
    """A new network namespace. "with" enters it; sockets and devices made there stay there.

    Its devices get no link-local address and solicit no router. They still
    send MLD reports, at random in the second after they get an IPv6 address,
    and probe the neighbours that they discovered. Its loopback device is down.
    """

    def __init__(self):
        self.outer = [current()]
        checked(libc.unshare(CLONE_NEWNET))
        self.fd = current()
        for name, value in ("addr_gen_mode", 1), ("accept_dad", 0), ("accept_ra", 0):
            sysctl(f"net/ipv6/conf/default/{name}", value)
        self.__exit__()
        self.path = f"/proc/{os.getpid()}/fd/{self.fd}"  # as in "link set DEV netns PATH"

    def __enter__(self):
        self.outer.append(current())
        checked(libc.setns(self.fd, CLONE_NEWNET))
        return self

    def __exit__(self, *error):
        outer = self.outer.pop()
        checked(libc.setns(outer, CLONE_NEWNET))
        os.close(outer)

    def close(self):
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1


@functools.cache
def _echo():
    with Namespace():
        ip("link set lo up")
        echo = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    echo.bind(("127.0.0.1", 0))
    echo.connect(echo.getsockname())
    echo.settimeout(30)
    return echo


@contextlib.contextmanager
def delivered():
    """On leaving, what was sent inside has crossed up to three veth or loopback links.

    Such packets wait in one queue for each CPU. A packet that follows them
    through that queue, in a namespace with no firewall, arrives after them.
    """
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        yield
        for _ in range(3):
            _echo().send(b"?")
            _echo().recv(1)
    finally:
        os.sched_setaffinity(0, cpus)


def udp_socket(address, port=0):
    """A socket bound to @address, which need not be the namespace's own."""
    made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET,
                         socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    made.setsockopt(socket.IPPROTO_IP, socket.IP_TRANSPARENT, 1)
    made.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
    with contextlib.suppress(OSError):  # before Linux 5.19 every mark reads as 0
        made.setsockopt(socket.SOL_SOCKET, SO_RCVMARK, 1)
    made.bind((address, port))
    return made


def datagram(sender, saddr, receiver, daddr, sport=0, dport=0):
    """Sends UDP between two namespaces; returns the mark that it arrived with, or DROPPED."""
    with receiver:
        server = udp_socket(daddr, dport)
    with sender:
        client = udp_socket(saddr, sport)
    with server, client:
        with delivered(), contextlib.suppress(PermissionError):  # dropped on its way out
            client.sendto(b"cuckoo", server.getsockname())
        try:
            control = server.recvmsg(16, 64)[1]
            return struct.unpack("I", control[0][2])[0] if control else 0
        except BlockingIOError:
            return DROPPED


def close_abruptly(end):
    """A TCP socket whose FIN is dropped would hold its namespace for minutes."""
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def connects(client, saddr, daddr, port, server, local_port=None):
    """Whether TCP from @client to @daddr reaches a listener in the namespace @server."""
    family = socket.AF_INET6 if ":" in saddr else socket.AF_INET
    with server:
        listener = socket.create_server(("", local_port or port), family=family)
    with client:
        caller = socket.socket(family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    with listener, caller:
        for end in listener, caller:
            close_abruptly(end)
        caller.bind((saddr, 0))
        with delivered():
            caller.connect_ex((daddr, port))
        with delivered():
            listener.setblocking(False)
        try:
            listener.accept()[0].close()
        except BlockingIOError:
            return False
        return True


class Peer(Namespace):
    """A neighbour of @host over a veth pair, whose end is "eth0" here and "veth@n" there.

    With n = 0 the host is 192.0.2.1 and 2001:db8::1, the peer 192.0.2.7 and
    2001:db8::7, and both have default routes through the other. Peers 1 and 2
    use 198.51.100.0/24, 2001:db8:1::/64 and 203.0.113.0/24, 2001:db8:2::/64.
    Neighbour entries are permanent unless @discover is set.
    """

    NETWORKS = (("192.0.2.", "2001:db8::"), ("198.51.100.", "2001:db8:1::"),
                ("203.0.113.", "2001:db8:2::"))

    def __init__(self, host, n=0, discover=False):
        super().__init__()
        self.host, self.dev = host, f"veth{n}"
        self.mac, self.host_mac = f"02:00:5e:10:{n:02x}:01", f"02:00:5e:10:{n:02x}:fe"
        self.ip4, self.ip6 = (network + "7" for network in self.NETWORKS[n])
        self.host_ip4, self.host_ip6 = (network + "1" for network in self.NETWORKS[n])

        def end(dev, own, other, other_mac, default):
            yield f"link set {dev} up"
            for mine, theirs, length in zip(own, other, (24, 64)):
                yield f"address add {mine}/{length} dev {dev}" + " nodad" * (length == 64)
                if not discover:
                    yield f"neighbour add {theirs} lladdr {other_mac} dev {dev}"
                if default:
                    yield f"route add default via {theirs}"

        here, there = (self.ip4, self.ip6), (self.host_ip4, self.host_ip6)
        with host:
            ip("link set lo up", f"link add {self.dev} address {self.host_mac} type veth "
               f"peer name eth0 address {self.mac} netns {self.path}",
               *end(self.dev, there, here, self.mac, n == 0))
        with self:
            ip("link set lo up", *end("eth0", here, there, self.host_mac, True))
        # Asking for a link makes the kernel act now on its change of carrier.
        with host:
            wait = f"link show {self.dev}"
            while "state UP" not in ip(wait):
                pass

    def send(self, saddr=None, sport=0, dport=0):
        """UDP to the host from any address; returns its mark there, or DROPPED."""
        saddr = saddr or self.ip4
        daddr = self.host_ip6 if ":" in saddr else self.host_ip4
        return datagram(self, saddr, self.host, daddr, sport, dport)
