# SPDX-License-Identifier: GPL-2.0
"""A real fail2ban, with its stock configuration and sshd filter, bans through the action."""

import errno
import shutil
import socket
import time

from docs import block
from frames import SRC, TCP, frame
from harness import TOP, heavy
from integration import DAEMONS, Integration, needs_daemons
from netns import DROPPED, close_abruptly


@heavy
@needs_daemons
class Fail2ban(Integration):
    environment = {"PYTHONPATH": f"{DAEMONS}/usr/lib/python3/dist-packages"}

    def serve(self, jail, bantime="1h", names=("sshd",)):
        etc = self.tmp / "etc"
        shutil.copytree(DAEMONS / "etc/fail2ban", etc)
        shutil.copy(TOP / "packaging/fail2ban/cuckoo.conf", etc / "action.d")
        self.file(jail, "etc/jail.local")
        self.file(f"[sshd]\nlogpath = {self.file('', 'auth.log')}\nbackend = polling\n"
                  f"usedns = no\nignoreself = false\nbantime = {bantime}\n",
                  "etc/jail.d/test.local")
        self.file(f"[DEFAULT]\nlogtarget = STDERR\nsocket = {self.tmp}/socket\n"
                  f"pidfile = {self.tmp}/pid\ndbfile = {self.tmp}/db\nallowipv6 = yes\n",
                  "etc/fail2ban.local")
        self.start_server(names)

    def start_server(self, names=("sshd",), times=1):
        self.server = self.start(DAEMONS / "usr/bin/fail2ban-server", "-f", "-c", self.tmp / "etc",
                                 "start")
        self.until(lambda: all(self.log().count(f"Jail '{name}' started") == times
                               for name in names), "fail2ban to start")

    def client(self, command):
        self.shell(f"{DAEMONS}/usr/bin/fail2ban-client -c {self.tmp}/etc {command}")

    def guess_passwords(self, address):
        with open(self.tmp / "auth.log", "a") as log:
            pid = log.tell() + 1  # fail2ban ties an address to each sshd process
            log.write(5 * f"{time.strftime('%b %e %T')} host sshd[{pid}]: Failed password for "
                      f"root from {address} port 40000 ssh2\n")

    def test_log_lines_ban_and_unbanning_lets_packets_in(self):
        peer = self.peer()
        self.serve(block("fail2ban"))
        for address in peer.ip4, peer.ip6:
            self.assertEqual(peer.send(address), 0)
            self.guess_passwords(address)
            self.until_blocked(peer, address)
        self.assertEqual(peer.send("192.0.2.8"), 0)

        self.client(f"set sshd unbanip {peer.ip4}")
        self.until_unblocked(peer, peer.ip4)
        self.assertIs(peer.send(peer.ip6), DROPPED)

        self.client("stop")
        self.server.wait()
        self.assertEqual(self.show(), [])
        self.assertNotIn("ERROR", self.log())

    def test_ban_ends_by_itself_and_a_stale_one_does_not_last(self):
        peer = self.peer()
        self.batch("create f2b-sshd", "add f2b-sshd 192.0.2.8", "attach f2b-sshd")
        self.serve(block("fail2ban"), bantime="8")
        self.guess_passwords(peer.ip4)
        self.until_blocked(peer, peer.ip4)
        self.assertEqual(peer.send("192.0.2.8"), 0)
        self.until_unblocked(peer, peer.ip4)

    def assertRejectsANetworkAcrossARestart(self, jail):
        peer = self.peer()

        def rejected():
            with peer, socket.socket(socket.AF_INET6) as caller:
                close_abruptly(caller)
                caller.settimeout(5)
                return caller.connect_ex((peer.host_ip6, 22)) == errno.ECONNREFUSED

        self.closing(socket.create_server(("::", 22), family=socket.AF_INET6))
        self.serve(jail)
        self.assertFalse(rejected())
        self.guess_passwords("2001:db8::99")
        self.until(rejected, "a neighbour in the /64 to be rejected")
        self.client("stop")
        self.server.wait()
        self.assertFalse(rejected())
        self.start_server(times=2)
        self.until(rejected, "the ban to come back")
        self.client("set sshd unbanip 2001:db8::99")
        self.until(lambda: not rejected(), "the ban to end")
        self.assertNotIn("ERROR", self.log())

    def test_jail_can_ban_a_network_and_reject(self):
        self.assertRejectsANetworkAcrossARestart(block("fail2ban-reject"))

    def test_set_that_was_made_beforehand_is_used_as_it_is(self):
        self.ctl("create f2b-sshd --netmask 32,64 --action reject")
        self.assertRejectsANetworkAcrossARestart(block("fail2ban"))

    def test_lost_set_is_made_again(self):
        peer = self.peer()
        self.serve(block("fail2ban"))
        self.guess_passwords(peer.ip4)
        self.until_blocked(peer, peer.ip4)
        self.batch("detach f2b-sshd", "destroy f2b-sshd")
        self.guess_passwords("192.0.2.8")
        self.until_blocked(peer, "192.0.2.8")
        self.guess_passwords(peer.ip4)
        self.until_blocked(peer, peer.ip4)

    def test_jail_can_narrow_the_ban_to_a_port(self):
        self.serve(block("fail2ban-narrow"))
        self.guess_passwords(SRC)
        self.until(lambda: any(s["name"] == "ssh-bans" and s["entries"] for s in self.show()),
                   "the ban")
        path = self.path("input")
        self.assertDrops(path, frame(SRC, proto=TCP, dport=22))
        self.assertPasses(path, frame(SRC, proto=TCP, dport=80), frame(SRC, dport=22))

    def test_jails_with_names_that_no_set_can_have_ban_apart(self):
        peer, long = self.peer(), "nginx-login-of-the-customer-portal-"
        jails = {long + "a": "192.0.2.7", long + "b": "192.0.2.8", "mail@home": "192.0.2.9"}
        self.serve(block("fail2ban") + "".join(
            f"[{name}]\nenabled = true\nfilter = sshd\nlogpath = {self.file('', 'none.log')}\n"
            "backend = polling\nusedns = no\nignoreself = false\n" for name in jails), names=jails)
        for name, address in jails.items():
            self.client(f"set {name} banip {address}")
            self.until_blocked(peer, address)
        self.client(f"stop {long}a")
        self.until_unblocked(peer, "192.0.2.7")
        self.assertIs(peer.send("192.0.2.8"), DROPPED)
        self.assertNotIn("ERROR", self.log())

    def test_stock_pass2allow_jail_opens_its_ports_to_those_it_names(self):
        self.batch("create f2b-pass2allow-ftp", "attach f2b-pass2allow-ftp")
        self.serve(block("fail2ban") + "[pass2allow-ftp]\nenabled = true\nusedns = no\n"
                   f"backend = polling\nignoreself = false\nlogpath = {self.file('', 'web.log')}\n",
                   names=["pass2allow-ftp"])
        path = self.path("input")
        ftp = [frame(SRC, proto=TCP, dport=port) for port in (20, 21, 989, 990)]
        self.until(lambda: path.send(ftp[0]) is DROPPED, "FTP to close")
        self.assertDrops(path, *ftp)
        self.assertPasses(path, frame(SRC, proto=TCP, dport=80), frame(SRC, dport=21))
        self.client(f"set pass2allow-ftp banip {SRC}")
        self.until(lambda: path.send(ftp[0]) == 0, "FTP to open")
        self.assertPasses(path, *ftp, frame(SRC, proto=TCP, dport=80))
        self.assertDrops(path, frame("192.0.2.8", proto=TCP, dport=21))
        self.client(f"set pass2allow-ftp unbanip {SRC}")
        self.until(lambda: path.send(ftp[0]) is DROPPED, "FTP to close again")
