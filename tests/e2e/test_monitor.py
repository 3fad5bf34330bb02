# SPDX-License-Identifier: GPL-2.0
"""monitor and --log tell what becomes of packets."""

import datetime
import errno
import json
import os
import pathlib
import signal
import socket
import struct
import subprocess
import time

import frames
from frames import DMAC, DST, SMAC, SRC, SRC6, arp, frame
from harness import Child, TestCase, wait_until
from monitor import Monitor
from process import running


class Monitoring(TestCase):
    def monitor(self, *words):
        return self.closing(Monitor(*words))

    def test_a_line_says_what_was_done_to_which_packet_and_why(self):
        path = self.path("ingress")
        self.batch("create s", "add s 192.0.2.0/24 --comment 'caf\u00e9 \"x\"'",
                   f"add s {SRC6} --action mark=1", "add s 203.0.113.1 --action accept",
                   "create macs --key mac --action pass", f"attach s {path.where} --name edge",
                   f"attach macs {path.where} --miss reject --dry-run")
        monitor = self.monitor()
        for sent in (frame(), frame("203.0.113.1"), frame(SRC6), arp(), frame()[:20],
                     frame(proto=frames.GRE)):
            path.inject(sent)
        lines = monitor.lines()
        where, flow6 = "at ingress on eth0", "udp [2001:db8::7]:40000 -> [2001:db8:1::1]:443"
        self.assertEqual([line.split(" ", 1)[1] for line in lines], [
            f'drop s/edge 192.0.2.0/24 {where} udp {SRC}:40000 -> {DST}:443 # caf\u00e9 "x"',
            f"mark=0x1 s/edge {SRC6} {where} {flow6}",
            f"would-reject macs lacks {SMAC} {where} {flow6}",
            f"would-reject macs lacks {SMAC} {where} {SMAC} -> {DMAC}",
            f"drop s/edge malformed {where} {SMAC} -> {DMAC}",
            f'drop s/edge 192.0.2.0/24 {where} gre {SRC} -> {DST} # caf\u00e9 "x"'])
        self.assertAlmostEqual(datetime.datetime.fromisoformat(lines[0].split()[0]).timestamp(),
                               time.time(), delta=300)

    def test_each_monitor_hears_its_own_set_and_namespace(self):
        path = self.path("output")
        self.batch("create a --key daddr", f"add a {DST}", "create b", f"add b {SRC6}",
                   "attach a --hook output", "attach b --hook output")
        with self.namespace():
            elsewhere = self.monitor("--json")
        one, both = self.monitor("a", "--json"), self.monitor("--json")
        self.assertDrops(path, frame(), frame(SRC6))
        event, = map(json.loads, one.lines())
        self.assertEqual({**event, "time": None}, dict(
            time=None, verdict="drop", dry_run=False, set="a", name=None, outcome="hit", key=DST,
            comment=None, hook="output", dev="eth0", smac=None, dmac=None, proto="udp", saddr=SRC,
            sport=40000, daddr=DST, dport=443, packets=1, bytes=34))
        self.assertEqual((both.events("set"), elsewhere.lines()), ([("a",), ("b",)], []))
        self.ctl("monitor c", error="'c'")

    def test_json_spells_a_device_as_show_does(self):
        path = self.path()
        path.rename("caf\u00e9")
        self.batch("create s", f"add s {SRC}", "attach s --dev caf\u00e9")
        monitor = self.monitor("--json")
        path.inject(frame())
        shown, = self.show("s")["attachments"]
        self.assertEqual(monitor.events("dev"), [(shown["dev"],)])

    def test_a_stopped_monitor_holds_little_and_its_weights_add_up(self):
        path = self.path()
        self.batch("create s", f"add s {SRC}", "attach s", "create t", f"add t {SRC6}", "attach t")
        monitor, sent, other = self.monitor("s", "--json"), frame(), frame(SRC6)
        monitor.process.send_signal(signal.SIGSTOP)
        os.waitpid(monitor.process.pid, os.WUNTRACED)
        for _ in range(20000):
            path.inject(sent)
        path.inject(other)
        sockets = pathlib.Path("/proc/thread-self/net/netlink").read_text().splitlines()[1:]
        self.assertLess(sum(int(line.split()[4]) for line in sockets), 12e6)
        events = monitor.events("packets", "bytes")
        self.assertLess(len(events), 10000)
        self.assertEqual(list(map(sum, zip(*events))), [20000, 20000 * 34])

    def test_a_namespace_has_room_for_sixteen_listeners(self):
        monitors = [self.monitor() for _ in range(16)]
        with running("monitor") as extra:
            self.assertIn(b"16", extra.stderr.readline())
        with self.namespace():
            self.monitor()
        monitors[0].lines()
        self.monitor()

    def test_listening_needs_cap_net_admin(self):
        def listen_as_nobody():
            os.setuid(65534)
            link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16)
            link.send(struct.pack("IHH8x" "BBxx" "HH8s", 32, 16, 1, 3, 1, 11, 2, b"cuckoo"))
            reply = link.recv(4096)
            family, = struct.unpack_from("H", reply, reply.index(struct.pack("HH", 6, 1), 20) + 4)
            link.send(struct.pack("IHH8x" "BBxx", 20, family, 1, 1, 1))
            self.assertEqual(struct.unpack_from("i", link.recv(4096), 16), (-errno.EPERM,))

        Child(listen_as_nobody).join()


class Logs(TestCase):
    def test_the_kernel_log_names_set_and_verdict_up_to_the_rate(self):
        path, lines = self.path("bridge"), self.kernel_log()
        self.batch("create s", f"add s {SRC}", f"add s {SRC6} --action mark=1",
                   "add s 192.0.2.8 --action accept", "attach s --hook bridge --log=3/h")
        for sent in frame("192.0.2.8"), frame("192.0.2.9"), frame(SRC6), *[frame()] * 5:
            path.inject(sent)
        self.ctl("attach s --hook bridge --log --dry-run")
        path.inject(frame())
        logged = lines()
        self.assertEqual([line.split(" IN=eth0 ")[0] for line in logged],
                         ["cuckoo s mark:", "cuckoo s drop:", "cuckoo s drop:",
                          "cuckoo s would drop: UNLOGGED=3"])
        self.assertIn(f"SRC={SRC} DST={DST}", logged[1])

    def test_tcpdump_receives_an_nflog_group(self):
        path, file = self.path(), self.tmp / "log.pcap"
        self.batch("create s", f"add s {SRC} {SRC6}", "attach s --log --log-group 7")
        dump = self.enterContext(subprocess.Popen(
            ["tcpdump", "-Z", "root", "-i", "nflog:7", "-c", "2", "-w", file],
            stderr=subprocess.PIPE, text=True))
        self.addCleanup(dump.kill)
        self.assertIn("listening", dump.stderr.readline())
        for sent in frame(), frame("192.0.2.8"), frame(SRC6):
            path.inject(sent)
        wait_until(lambda: dump.poll() == 0, "tcpdump to have two packets")
        captured = file.read_bytes()
        self.assertEqual([captured.count(part) for part in
                          (b"cuckoo s drop: \0", frame()[14:], frame(SRC6)[14:])], [2, 1, 1])
