# SPDX-License-Identifier: GPL-2.0
"""Instructions a packet over the whole receive path, beside xdp-filter and nftables.

On the host it writes the lists. In a guest whose clock counts instructions, it measures.
"""

import ctypes
import os
import pathlib
import random
import socket
import statistics
import struct
import sys
import time
from collections.abc import Callable

import lists
import measure
from contenders import HOST_MAC, KINDS, SYS_BPF, Contender, checked, libc, shell

HOSTS, SOURCES, PACKETS = 10_000, 48, 4096
XDP_DROP, XDP_PASS, XDP_TX = 1, 2, 3
BPF_MAP_UPDATE_ELEM, BPF_PROG_LOAD, BPF_OBJ_GET, BPF_PROG_TEST_RUN = 2, 5, 7, 10
PROG_TYPE_XDP, LIVE_FRAMES, FILTER_SOURCE = 6, 2, 1
FOLDER = pathlib.Path("build/bench/xdp")


def write_lists() -> None:
    """The hosts are in the feeds too, and the strangers are in neither."""
    chance = random.Random(1)
    feeds = lists.feeds(chance)
    every = lists.joined(feeds)
    hosts = lists.Blocks(32, chance.sample(sorted({b for b in every.blocks if not b[1]}), HOSTS))
    strangers = lists.Blocks(32, [(address, 0) for address in lists.unicast(chance, 1000)
                                  if not every.covers(address)])
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, blocks in *enumerate(feeds), ("hosts", hosts), ("strangers", strangers):
        (FOLDER / str(name)).write_bytes(blocks.text())


def bpf(command: int, attributes: bytes) -> int:
    return checked(libc.syscall(SYS_BPF, command, ctypes.create_string_buffer(attributes),
                                len(attributes)))


def constant(verdict: int) -> int:
    code = struct.pack("=BBhiBBhi", 0xb7, 0, 0, verdict, 0x95, 0, 0, 0)
    return bpf(BPF_PROG_LOAD, struct.pack("2I2Q", PROG_TYPE_XDP, 2, measure.address(code),
                                          measure.address(b"GPL")))


def addresses(name: str) -> list[bytes]:
    return [socket.inet_aton(line) for line in (FOLDER / name).read_text().split()]


def instructions(sender: int, source: bytes) -> float:
    """The program sends a frame again and again out of "far", and so into "eth0"."""
    header = bytearray(measure.frame(KINDS["ip4"]))
    header[26:34] = source + socket.inet_aton("192.0.2.1")
    header[24:26] = struct.pack("!H", 0xffff - sum(struct.unpack("!10H", header[14:34])) % 0xffff)
    frame = bytes(header)
    context = struct.pack("6I", 0, len(frame), 0, socket.if_nametoindex("far"), 0, 0)
    spent = []
    # The difference leaves out what it takes to start a run. At its end a run sleeps.
    for count in PACKETS // 4, PACKETS // 4 + PACKETS:
        request = struct.pack("4I2Q4I2Q4I", sender, 0, len(frame), 0, measure.address(frame), 0,
                              count, 0, len(context), 0, measure.address(context), 0,
                              LIVE_FRAMES, 0, 0, 0)
        start = time.thread_time_ns()
        bpf(BPF_PROG_TEST_RUN, request)
        spent.append(time.thread_time_ns() - start)
    return (spent[1] - spent[0]) / PACKETS


def reached_ip() -> int:
    return int(pathlib.Path("/proc/thread-self/net/snmp").read_text().splitlines()[1].split()[3])


def cost(name: str, sources: list[bytes], passes: bool) -> float:
    sender, before = constant(XDP_TX), reached_ip()
    mean = statistics.mean(instructions(sender, source) for source in sources[:SOURCES])
    if reached_ip() - before != passes * SOURCES * (PACKETS + PACKETS // 2):
        sys.exit(f"not ok {name} let {reached_ip() - before} packets through")
    return mean


def bare(verdict: int) -> None:
    checked(ctypes.CDLL("libbpf.so.1").bpf_xdp_attach(socket.if_nametoindex("eth0"),
                                                      constant(verdict), 0, None))


def xdp_filter(options: str) -> None:
    """Without libxdp's dispatcher, which would add to its cost."""
    shell(f"LIBXDP_SKIP_DISPATCHER=1 xdp-filter load {options} eth0")
    path = b"/sys/fs/bpf/xdp-filter/filter_ipv4"
    table = bpf(BPF_OBJ_GET, struct.pack("Q8x", measure.address(path)))
    value = struct.pack("Q", FILTER_SOURCE)
    for key in addresses("hosts"):
        bpf(BPF_MAP_UPDATE_ELEM,
            struct.pack("I4x3Q", table, measure.address(key), measure.address(value), 0))
    os.close(table)


def cuckoo(hook: str, *files: object) -> None:
    shell("cuckooctl -q batch", input="".join(
        f"create s{file}\nload s{file} {FOLDER}/{file}\nattach s{file} --hook {hook} --dev eth0\n"
        for file in files).encode())
    if hook == "xdp" and b"(native)" not in shell("cuckooctl show"):
        sys.exit("not ok cuckoo is not in the driver")


def nftables() -> None:
    shell("nft -f -", input=f"""table netdev t {{
        set s {{ typeof ip saddr; size {HOSTS}
                 elements = {{ {",".join((FOLDER / "hosts").read_text().split())} }}; }}
        chain c {{ type filter hook ingress device eth0 priority 0; ip saddr @s drop; }}
    }}""".encode())


def start(name: str) -> None:
    """With GRO on, a veth takes frames by NAPI whether or not it has a program."""
    Contender(name)
    shell(f"""ip link del eth0; ip link add eth0 address {HOST_MAC} type veth peer name far
              ethtool -K eth0 gro on; ip link set eth0 up; ip link set far up
              ip route add blackhole 192.0.2.0/24""")


def main() -> None:
    shell("""modprobe -a veth dummy nf_tables; mount -t bpf bpf /sys/fs/bpf
             insmod $MODULES/cuckoo.ko; insmod $MODULES/cuckoo_xdp.ko""")
    hosts, strangers = addresses("hosts"), addresses("strangers")
    start("no firewall")
    free = cost("no firewall", strangers, True)
    bare(XDP_DROP)
    floor = cost("XDP_DROP", hosts, False)
    print(f"\n| Instructions a packet | a drop, over a bare XDP_DROP ({floor:.0f}) "
          f"| added to one that passes ({free:.0f}) |\n|---|--:|--:|")
    set_ups: dict[str, Callable[[], None]] = {
        "nftables at ingress": nftables,
        "cuckoo at ingress": lambda: cuckoo("ingress", "hosts"),
        "xdp-filter": lambda: xdp_filter(""),
        "xdp-filter, IPv4 alone": lambda: xdp_filter("-f ipv4"),
        "cuckoo at XDP": lambda: cuckoo("xdp", "hosts"),
        "cuckoo at XDP, 16 feeds": lambda: cuckoo("xdp", *range(len(lists.FEEDS)))}
    for name, set_up in set_ups.items():
        start(name)
        set_up()
        print(f"| {name} | {cost(name, hosts, False) - floor:,.0f} "
              f"| {cost(name, strangers, True) - free:,.0f} |")
        shell("xdp-filter unload --all" if "xdp-filter" in name else ":")


if __name__ == "__main__":
    (main if os.path.exists("/run/share/job") else write_lists)()
