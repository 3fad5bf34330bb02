# SPDX-License-Identifier: GPL-2.0
"""--hook xdp does what ingress does, whether or not our program can be on the device."""

import errno
import json
import os
import pathlib
import re
import socket
import subprocess
import unittest

import abi
import bpf
import frames
from docs import block
from frames import SRC, SRC6, TCP, UDP, frame
from harness import SHARED, TOP, TestCase, wait_until
from monitor import Monitor
from netns import Namespace, ip, nft
from paths import Tap

KFUNC = pathlib.Path(os.environ.get("MODULES", ""), "cuckoo_xdp.ko")
HAS_XDP = KFUNC.exists()
NATIVE = "native" if HAS_XDP else "ingress"
XDP = "--hook xdp --dev eth0"
KEYS = "saddr", "daddr", "smac", "saddr,proto", "proto,saddr,sport,daddr,dport"


class XdpCase(TestCase):
    """Frames go from "far" to "eth0", and nftables counts those that get past ingress."""

    def setUp(self):
        if HAS_XDP and not os.path.exists("/sys/module/cuckoo_xdp"):
            subprocess.run(["insmod", KFUNC], check=True)

    def link(self, *commands, mtu=1500):
        ip(*commands or ["link add eth0 type veth peer name far"],
           *(f"link set {dev} mtu {mtu} promisc on arp off multicast off up"
             for dev in ("far", "eth0")))
        wait_until(lambda: all("state UP" in ip(f"link show {dev}") for dev in ("far", "eth0")))
        self.far = self.closing(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
        self.far.bind(("far", 0))
        nft("""table netdev t
            delete table netdev t
            table netdev t { chain c { type filter hook ingress device eth0 priority 0
                                       counter drop; }; }""")

    def survivors(self):
        return int(re.search(r"packets (\d+)", nft("list table netdev t"))[1])

    def counts(self):
        return [(*at.packets, at.dropped) for at in self.dev.attachments()]

    def send(self, built):
        """Returns once the first attachment has counted it."""
        before = sum(self.counts()[0][:4])
        self.far.send(built)
        wait_until(lambda: sum(self.counts()[0][:4]) > before, f"a count of {built.hex()}", 20)

    def driver_drops(self, dev="eth0"):
        said = subprocess.check_output(["ethtool", "-S", dev], text=True)
        return int(re.search(r"rx_(?:queue_0_)?xdp_drops: (\d+)", said)[1])

    def assertFilters(self, mode):
        self.assertEqual(self.show("s")["attachments"][0]["xdp"], mode)
        self.assertIn(f"xdp on eth0 ({mode})", self.ctl("show"))
        self.ctl("zero")
        before = self.survivors()
        for built in frame(), frame(SRC6), frame("192.0.2.8"):
            self.send(built)
        wait_until(lambda: self.survivors() > before)
        self.assertEqual((self.counts(), self.survivors() - before), ([(2, 1, 0, 0, 2)], 1))

    def block(self):
        self.batch("create s", f"add s {SRC} {SRC6}", f"attach s {XDP}")


class Anywhere(XdpCase):
    def test_listed_sources_are_dropped_once_and_show_says_how(self):
        self.link()
        self.block()
        self.assertEqual("at ingress instead" in self.stderr, not HAS_XDP)
        self.assertFilters(NATIVE)
        self.assertIn("drop by s at xdp on eth0", self.ctl(f"why {SRC}"))
        self.ctl("detach s")
        self.assertNotIn("xdp", ip("link show eth0"))

    def test_it_works_beside_another_program_and_leaves_that_alone(self):
        self.link()
        bpf.attach("eth0", bpf.XDP_PASS)
        before = ip("link show eth0")
        self.block()
        self.assertIn("another XDP program", self.stderr)
        self.assertFilters("ingress")
        self.ctl("detach s")
        self.assertEqual(ip("link show eth0"), before)

    def test_it_works_after_our_program_is_removed_and_put_back(self):
        self.link()
        self.block()
        for off in lambda: ip("link set eth0 xdp off"), lambda: self.ctl("xdp --off"):
            off()
            self.assertFilters("ingress")
            self.ctl("xdp", status=int(not HAS_XDP))
            self.assertFilters(NATIVE)

    def test_it_follows_a_device_that_comes_later_and_tells_udev(self):
        uevents = self.closing(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15))
        uevents.bind((0, 1))
        uevents.settimeout(30)
        self.block()
        self.assertIn("(waiting)", self.ctl("show"))
        for _ in range(2):
            self.link()
            self.assertFilters("ingress")
            while b"\0CUCKOO_XDP=wanted\0" not in uevents.recv(4096):
                pass
            self.ctl("xdp", status=int(not HAS_XDP))
            self.assertFilters(NATIVE)
            ip("link del eth0")

    def test_the_module_unloads_under_it_and_a_restore_brings_it_back(self):
        self.link()
        self.block()
        saved = self.ctl("save")
        self.fresh_module()
        self.far.send(frame())
        wait_until(self.survivors)
        self.ctl("restore -", input=saved)
        self.assertFilters(NATIVE)

    def test_marks_are_refused_whichever_comes_first(self):
        self.batch("create s", f"add s {SRC} --action mark=1", "create t --action mark=1")
        for words in "s", "t":
            self.ctl(f"attach {words} {XDP}", error="no mark at XDP")
        self.batch(f"add s {SRC}", f"attach s {XDP}")
        marked = self.file(f"{SRC6} action=mark=1\n")
        for command in (f"add s {SRC6} --action mark=1", "change s --action mark=1",
                        f"attach s {XDP} --miss mark=1", f"load s {marked} --attributes",
                        f"load s {marked} --attributes --append"):
            self.ctl(command, error="no mark at XDP")
        self.assertEqual(self.ctl("list s"), f"{SRC}\n")
        with self.assertErrno(errno.EPROTOTYPE):
            self.dev.attach("t", "xdp", "eth0")
        self.batch("detach s", f"add s {SRC6} --action mark=1")

    def test_what_xdp_cannot_honour_is_refused_by_name(self):
        self.batch("create s", "create v --key vlan")
        for words, cause in ((f"v {XDP}", "VLAN"), ("s --hook xdp", "--dev"),
                             (f"s {XDP} --state new", "--state"),
                             (f"s {XDP} --priority 0", "--priority")):
            self.ctl(f"attach {words}", error=cause)

    def test_it_runs_ahead_of_ingress(self):
        self.link()
        self.batch("create t", f"add t {SRC}", "create s", f"add s {SRC}", f"attach s {XDP}",
                   "attach t --hook ingress --dev eth0 --priority -1000")
        self.send(frame())
        self.assertEqual([counts[0] for counts in self.counts()], [1, 0])
        self.assertEqual([(step["set"], step["outcome"]) for step in
                          json.loads(self.ctl(f"why {SRC} --dev eth0 --json"))["steps"]],
                         [("s", "hit"), ("t", "unreached")])

    def test_meters_learning_counters_and_events_work(self):
        self.link()
        self.batch("create seen --action pass --limit 10 --counters", "create m --rate 2/h",
                   f"attach seen {XDP} --learn", f"attach m {XDP} --proto udp --sport 40000")
        monitor = self.closing(Monitor("--json"))
        for _ in range(3):
            self.send(frame(tags=[100]))
        self.assertEqual(self.ctl("list seen"), f"{SRC} packets=3 bytes={3 * 34}\n")
        self.assertEqual(monitor.events("verdict", "hook", "dev", "smac", "saddr", "dport"),
                         [(verdict, "xdp", "eth0", frames.SMAC, SRC, 443)
                          for verdict in ("add", "drop")])

    def test_a_drop_is_logged(self):
        self.link()
        lines = self.kernel_log()
        self.batch("create s", f"add s {SRC}", f"attach s {XDP} --log")
        self.send(frame(tags=[100]))
        self.assertRegex(wait_until(lines)[0], f"^cuckoo s drop: IN=eth0 .*SRC={SRC} .*DPT=443")


def odd_frames(random, count, mtu):
    """Headers stacked at random, and then often cut or spoilt."""
    for _ in range(count):
        v6, proto = random.random() < 0.5, random.choice([TCP, UDP, UDP, frames.ICMP, frames.GRE])
        body = frames.transport(proto, random.choice([53, 40000]), 443,
                                bytes(random.choice([6, 6, 200, mtu // 8])))
        if v6:
            for _ in range(random.choice([0, 0, 1, 3, 18])):
                size = random.choice([8, 8, 64, mtu // 5 // 8 * 8])
                body, proto = frames.extension(proto, size) + body, frames.DESTINATION
            body = body[:mtu - 100]
            built = frames.ipv6(random.choice([SRC6, "2001:db8::8"]), frames.DST6, proto, body)
        else:
            built = frames.ipv4(random.choice([SRC, "192.0.2.8"]), frames.DST, proto, body,
                                options=b"\1" * 4 * random.choice([0, 0, 1, 10]),
                                offset=random.choice([0, 0, 0, 800]))
        built = bytearray(frames.ether(built, tags=[100] * random.choice([0, 0, 1, 2, 8, 9]),
                                       pppoe=random.random() < 0.1))
        if random.random() < 0.3:
            built[random.randrange(12, min(len(built), 70))] = random.getrandbits(8)
        yield bytes(built[:random.randrange(22, 90)] if random.random() < 0.3 else built)


@unittest.skipUnless(HAS_XDP, "this kernel's headers cannot build a kfunc")
class InTheDriver(XdpCase):
    def outcomes(self, hook, sent):
        self.batch(*(f"attach k{n} --hook {hook} --dev eth0 --dry-run" for n in range(len(KEYS))),
                   f"attach s --hook {hook} --dev eth0 --match both --proto udp,tcp --dport 0-500")
        self.assertEqual(self.show("s")["attachments"][0]["xdp"], {"xdp": "native"}.get(hook))
        found, drops, survivors = [], self.driver_drops(), self.survivors()
        for built in sent:
            self.send(built)
            found.append(self.counts())
        dropped = found[-1][-1][-1]
        self.assertGreater(dropped, len(sent) // 50)
        wait_until(lambda: self.survivors() - survivors == len(sent) - dropped, "the survivors")
        self.assertEqual(self.driver_drops() - drops, dropped if hook == "xdp" else 0)
        found.append(self.ctl("list s --sort"))
        self.batch(*(f"detach k{n}" for n in range(len(KEYS))), "detach s", "zero")
        return found

    def agree(self, *commands):
        captured = json.loads((TOP / "build/e2e/captures.json").read_text()
                              if SHARED.is_dir() else "[]")
        for n, key in enumerate(KEYS):
            held = sorted({tuple(each[field] for field in key.split(",")) for each in captured
                           if set(key.split(",")) <= set(each)})
            self.dev.create(f"k{n}", abi.spec(key),
                            [abi.key(**dict(zip(key.split(","), values))) for values in held[::2]])
        self.batch("create s --counters", f"add s {SRC} {SRC6} 10.0.0.0/8 192.168.0.0/16")
        for mtu in 1500, 9000:
            self.link(*commands, mtu=mtu)
            commands = ["link set eth0 up"]
            sent = [bytes.fromhex(each["bytes"]) for each in captured]
            sent = [built for built in sent + list(odd_frames(self.random(), 400, mtu))
                    if 22 <= len(built) <= mtu + 14]
            print(f"# {len(sent)} frames at MTU {mtu}")
            for built, first, second in zip([*sent, b""], self.outcomes("xdp", sent),
                                            self.outcomes("ingress", sent)):
                self.assertEqual(first, second, built[:200].hex())

    def test_outcomes_are_those_of_ingress_on_veth(self):
        self.agree()

    def test_outcomes_are_those_of_ingress_on_virtio_net(self):
        subprocess.run(["modprobe", "virtio_net"], check=True)
        cards = sorted(card.parts[4] for card in pathlib.Path("/sys/class/net").glob("*/device"))
        if len(cards) < 2:
            self.skipTest("the guest has no network cards")
        for card, name in zip(cards, ("eth0", "far")):
            subprocess.run(["nsenter", "--net=/proc/1/ns/net", "ip", "link", "set", card,
                            "netns", self.host.path, "name", name], check=True)
        self.agree("link set eth0 up")

    def test_a_driver_without_xdp_gets_the_generic_kind(self):
        self.link("link add port type veth peer name far", "link add eth0 type bridge",
                  "link set port master eth0 up")
        self.block()
        self.assertFilters("generic")

    def test_a_bond_is_judged_on_its_members(self):
        subprocess.run(["modprobe", "bonding", "max_bonds=0"], check=True)
        self.link("link add member type veth peer name far", "link add eth0 type bond",
                  "link set member master eth0")
        self.block()
        self.assertFilters("native")
        self.assertEqual(self.driver_drops("member"), 2)

    def test_the_documented_program_drops_in_the_driver(self):
        program = self.tmp / "own.o"
        subprocess.run(["clang", "-O2", "-g", "-Werror", "-target", "bpf", "-xc", "-c", "-", "-o",
                        program, f"-I/usr/include/{os.uname().machine}-linux-gnu"],
                       input=block("xdp-program"), text=True, check=True)
        self.link()
        ip(f"link set eth0 xdp object {program} section xdp")
        self.block()
        self.assertFilters("native")
        self.assertEqual(self.driver_drops(), 2)
        self.ctl("detach s")
        self.assertIn("cuckoo_first", ip("link show eth0"))

    def test_a_device_with_no_link_header_stays_at_ingress(self):
        tun = self.closing(Tap("eth0", kind=1))
        ip("link set eth0 up")
        self.block()
        tun.write(frame()[14:])
        self.assertEqual([(at["xdp"], at["dropped"]) for at in self.show("s")["attachments"]],
                         [("ingress", 1)])

    def test_a_device_that_leaves_takes_no_sets_with_it(self):
        self.link()
        self.block()
        other = self.closing(Namespace())
        ip(f"link set eth0 netns {other.path}")
        self.assertIn("(waiting)", self.ctl("show"))
        with other:
            ip(f"link set eth0 netns {self.host.path}")
        self.link("link set eth0 up")
        self.assertFilters("native")

    def test_the_kfunc_unloads_once_no_program_calls_it(self):
        self.link()
        self.block()
        self.ctl("xdp --off")
        wait_until(lambda: not subprocess.run(["rmmod", "cuckoo_xdp"],
                                              capture_output=True).returncode, "rmmod")
        self.assertFilters("ingress")
