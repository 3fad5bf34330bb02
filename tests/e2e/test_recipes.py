# SPDX-License-Identifier: GPL-2.0
"""Runs the commands of the recipes and of troubleshooting as they stand, and sends packets."""

import functools
import gzip
import http.server
import json
import socket
import struct
import subprocess
import threading
import time

import frames
import mmdb
from docs import block
from harness import heavy, wait_until
from integration import Integration, installed
from monitor import Monitor
from netns import (DROPPED, connects, datagram, delivered, ip, nft, start_forwarding, sysctl,
                   udp_socket)
from server import Server, answer

BOGONS = ("0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 "
          "192.168.0.0/16 224.0.0.0/3 ::/8 fc00::/7 fe80::/10 ff00::/8").split()


def exchange(client, dev, own, asked, server, server_dev, answerer):
    """Whether a request from @own to @asked, and then an answer from @answerer, both arrive."""
    def bound(namespace, device, address, port):
        with namespace:
            made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET,
                                 socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
            for option, value in ((socket.SO_BINDTODEVICE, device.encode()),
                                  (socket.SO_BROADCAST, 1), (socket.SO_REUSEADDR, 1)):
                made.setsockopt(socket.SOL_SOCKET, option, value)
            made.bind((address, port))
            if address.startswith("ff"):
                made.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, frames.address(
                    address) + struct.pack("I", socket.if_nametoindex(device)))
        return made

    with bound(client, dev, *own) as asking, bound(server, server_dev, *asked) as listening, \
            bound(server, server_dev, answerer, asked[1]) as answering:
        for sender, to, receiver in ((asking, asked, answering if asked[0] == answerer else
                                      listening), (answering, own, asking)):
            try:
                with delivered():
                    sender.sendto(b"dhcp", to)
                receiver.recv(9)
            except (PermissionError, BlockingIOError):
                return False
    return True


class Publisher(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *message):
        """Its log would come between the results."""


class Recipes(Integration):
    def shell(self, script, status=0, lan="veth0"):
        """Returns what a recipe prints; self.stderr keeps the rest."""
        script = installed(script).replace("lan0", lan).replace("wan0", "veth0")
        done = subprocess.run(["sh", "-ec", script], cwd=self.tmp, text=True, capture_output=True)
        self.assertEqual(done.returncode, status, done.stderr)
        self.stderr = done.stderr
        return done.stdout

    def lease(self, client, server, dev, address):
        """Has a real DHCP client get @address from a real server."""
        with server:
            self.start("busybox", "udhcpd", "-f", "-a", "1", self.file(
                f"interface {dev}\nstart {address}\nend {address}\nmax_leases 1\n"
                f"lease_file {self.file('', 'leases')}\npidfile {self.tmp}/pid\n", "udhcpd.conf"))
            self.until(lambda: ":0043 " in open("/proc/net/udp").read(), "udhcpd")
        with client:
            self.shell("busybox udhcpc -fnq -i eth0 -T 1 -t 10 -s /bin/true")
        self.assertIn(f"lease of {address} obtained", self.stderr)

    def test_nightly_blocklist_comes_by_cron_and_spares_the_office(self):
        setup, crontab = block("nightly"), block("nightly-cron")
        peer, sources = self.peer(), ("203.0.113.9", "203.0.113.10", "198.51.100.5")
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), functools.partial(
            Publisher, directory=self.tmp)))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        self.addCleanup(server.shutdown)
        nightly = installed(crontab.split(maxsplit=5)[5]).replace(
            "https://example.org", f"http://127.0.0.1:{server.server_port}")
        self.shell(setup)

        self.file("203.0.113.9\n198.51.100.5\n", "blocklist.txt")
        (self.tmp / "crontabs").mkdir()
        self.file(f"* * * * * {nightly}", "crontabs/root")
        # Cron sleeps until the next minute, so the guest's clock skips most of this one.
        time.clock_settime(time.CLOCK_REALTIME, (time.time() + 2) // 60 * 60 + 58)
        cron = self.start("env", "-i", "PATH=/usr/bin:/bin", "busybox", "crond", "-f",
                          "-L", self.tmp / "log", "-c", self.tmp / "crontabs")
        self.until(lambda: self.dev.info("blocklist").entries, "cron")
        cron.kill()
        self.assertEqual([peer.send(source) for source in sources], [DROPPED, 0, 0])

        for published, status in ("203.0.113.10\n198.51.100.5\n", 0), ("<html>Busy</html>\n", 2):
            self.file(published, "blocklist.txt")
            self.assertEqual((self.shell(nightly, status), bool(self.stderr)), ("", bool(status)))
            self.assertEqual([peer.send(source) for source in sources], [0, DROPPED, 0])

    def test_ten_feeds_and_two_countries(self):
        conf = block("ten-feeds")
        files = {f"/{n}.txt": f"203.0.113.{n}\n".encode() for n in range(1, 10)}
        files["/10.json"] = b'[{"ip":"203.0.113.10","score":90},{"ip":"203.0.113.11","score":9}]'
        files["/country.mmdb.gz"] = gzip.compress(mmdb.write(
            (f"203.0.113.{64 * n}/26", {"country": {"iso_code": code}})
            for n, code in enumerate(["AQ", "BV", "DE"], 1)))
        server = Server(self, lambda request: [answer(files[request.split()[1].decode()])])
        conf, peer = self.file(conf.replace("https://example.org", server.url)), self.peer()
        self.batch(f"apply {conf}", f"apply {conf}")
        self.assertEqual(len(server.requests), 11)
        self.assertEqual([peer.send(f"203.0.113.{n}") for n in (*range(1, 11), 70, 130, 11, 200)],
                         [DROPPED] * 12 + [0, 0])

    def test_blocking_by_asn(self):
        recipe = block("asn")
        peer = self.peer()
        self.file(mmdb.write((f"203.0.113.{n}/32", {"autonomous_system_number": 64499 + n})
                             for n in (1, 2, 3)), "asn.mmdb")
        self.shell(recipe)
        self.assertEqual([peer.send(f"203.0.113.{n}") for n in (1, 2, 3)], [DROPPED, DROPPED, 0])

    def test_feed_that_needs_a_key(self):
        recipe = block("feed-key")
        peer = self.peer()
        server = Server(self, lambda request: [answer(
            b"203.0.113.9\n", "200 OK" if b"\r\nKey: k3y\r\n" in request else "401 No")])
        self.shell("key=k3y\n" + recipe.replace("https://example.org", server.url))
        self.assertEqual([peer.send(f"203.0.113.{n}") for n in (9, 10)], [DROPPED, 0])

    def test_blocklist_in_both_directions(self):
        recipe = block("both-ways")
        listed, lan = self.peer(0), self.peer(1)
        start_forwarding()
        self.file(f"{listed.ip4}\n", "threats.txt")
        self.shell(recipe)
        self.assertEqual([connects(listed, listed.ip4, lan.ip4, 443, lan),
                          connects(lan, lan.ip4, listed.ip4, 443, listed),
                          connects(self.host, listed.host_ip4, listed.ip4, 443, listed)],
                         [False, False, True])

    def customer(self):
        """Returns a function that says whether 203.0.113.9 can connect."""
        peer = self.peer()
        with peer:
            ip("address add 203.0.113.9 dev eth0")
        self.shell(block("nightly"))
        return lambda: connects(peer, "203.0.113.9", peer.host_ip4, 443, self.host)

    def test_why_finds_all_that_blocks_a_customer(self):
        question, answer, cure = block("why"), block("why-answer"), block("why-cure")
        gets_in = self.customer()
        self.batch("add blocklist 203.0.113.0/24 --comment 'SBL 4711'", "create bans",
                   "add bans 203.0.113.9 --comment sshd", "attach bans --hook input")
        self.assertFalse(gets_in())
        self.assertEqual(self.shell(question), answer)
        self.assertRegex(self.shell(cure), "^Verdict: pass\n")
        self.assertTrue(gets_in())

    def test_a_lock_out_is_lifted_and_the_sets_are_kept(self):
        gets_in = self.customer()
        self.ctl("add blocklist 203.0.113.9")
        self.shell(block("lock-out"))
        self.assertTrue(gets_in())
        self.ctl("get blocklist 203.0.113.9")
        self.ctl(f"restore {self.tmp}/before.txt")
        self.assertFalse(gets_in())

    def cron_line(self, name):
        return block(name).split(maxsplit=5)[5].replace("\\%", "%")

    def test_morning_report_names_the_source_and_the_set(self):
        gets_in, database = self.customer(), f"--database={self.tmp}/history.db"
        self.ctl("add blocklist 203.0.113.0/24")
        record = self.closing(Monitor(database, command="record"))
        self.assertFalse(gets_in())
        record.lines()
        self.assertRegex(self.shell(f"{self.cron_line('morning-report').strip()} {database}"),
                         r"\n203.0.113.9 .* blocklist +203.0.113.0/24")

    def test_game_server_finds_its_flood_and_limits_it_at_xdp(self):
        peer, stop = self.peer(), threading.Event()
        with peer:
            ip("address add 203.0.113.9 dev eth0")
            out = self.closing(udp_socket("203.0.113.9"))

        def flood():
            while not stop.wait(0.05):
                for _ in range(500):
                    out.sendto(b"junk", (peer.host_ip4, 27015))

        self.closing(udp_socket(peer.host_ip4, 27015))
        flooder = threading.Thread(target=flood)
        flooder.start()
        self.addCleanup(flooder.join)
        self.addCleanup(stop.set)
        self.assertRegex(self.shell(block("game-look")), r"\n203.0.113.9 .* players")
        self.shell(block("game-xdp"))
        wait_until(lambda: self.show("players")["dropped"], "a drop at XDP")
        self.assertEqual([at["hook"] for at in self.show("players")["attachments"]], ["xdp"])
        self.assertNotIn(peer.ip4, self.ctl("list players"))

    @heavy
    def test_subscribers_are_billed_cut_off_and_let_in_again(self):
        home, world = self.peer(0), self.peer(1)
        start_forwarding()
        self.file(f"{home.ip4},account 4711\n" + "".join(
            f"100.64.{n >> 8}.{n & 255},account {n}\n" for n in range(49_999)), "subscribers.csv")
        self.shell(block("billing"))
        self.ctl("change subscribers --quota 50B")

        def both_ways():
            return [datagram(home, home.ip4, world, world.ip4),
                    datagram(world, world.ip4, home, home.ip4)]

        self.assertEqual(both_ways() + both_ways(), [0, 0, DROPPED, DROPPED])
        self.shell(self.cron_line("billing-cron").replace("/var/lib/cuckoo", str(self.tmp)))
        bill = [json.loads(line) for line in next(self.tmp.glob("bill-2*.json")).open()]
        self.assertEqual(len(bill), 50_000)
        self.assertEqual([(row["comment"], row["packets"]) for row in bill if row["bytes"]],
                         [("account 4711", 2)])
        self.assertEqual(both_ways(), [0, 0])

    def test_exception_outlives_loads_and_restores_and_then_ends(self):
        setup, exception = block("exceptions"), block("exception")
        gets_in, load = self.customer(), "load blocklist " + self.file("203.0.113.0/24\n")
        self.ctl(load)
        self.shell(setup)
        self.assertFalse(gets_in())
        self.shell(exception)
        self.batch(load, f"save {self.tmp}/state", "detach exceptions", "destroy exceptions",
                   f"restore {self.tmp}/state", load)
        self.assertTrue(gets_in())
        self.assertRegex(self.ctl("list exceptions"), r'^203.0.113.9 timeout=[12]h.*"ticket 4711"')
        self.shell(exception.replace("2h", "1s"))
        wait_until(lambda: not gets_in(), "the exception to end")

    def test_nat_router_keeps_bogons_out_and_in_and_dhcp_works(self):
        recipe = block("bogons")
        wan, lan = self.peer(0), self.peer(1)
        sysctl("net/ipv4/ip_forward", 1)
        ip("address flush dev veth1", "address add 192.168.1.1/24 dev veth1",
           "address add fe80::2/64 dev veth0 nodad")
        with lan:
            ip("address flush dev eth0", "address add 192.168.1.7/24 dev eth0",
               "route replace default via 192.168.1.1")
        with wan:
            ip("address add 10.0.0.1 dev eth0", "address add fd00::1 dev eth0 nodad",
               "address add fe80::1/64 dev eth0 nodad")
        self.file("\n".join(BOGONS) + "\n", "bogons.txt")
        self.shell(recipe)
        self.assertEqual(self.stderr, "")

        def dhcp():
            """A renewal, a rebinding, and a DHCPv6 solicitation."""
            return [exchange(self.host, "veth0", own, asked, wan, "eth0", answerer)
                    for own, asked, answerer in (
                        ((wan.host_ip4, 68), ("10.0.0.1", 67), "10.0.0.1"),
                        ((wan.host_ip4, 68), ("255.255.255.255", 67), "10.0.0.1"),
                        (("fe80::2", 546), ("ff02::1:2", 547), "fe80::1"))]

        self.lease(lan, self.host, "veth1", "192.168.1.50")
        for own, far, bogon in ((wan.host_ip4, wan.ip4, "10.0.0.1"),
                                (wan.host_ip6, wan.ip6, "fd00::1")):
            self.assertEqual([connects(wan, source, own, 443, self.host)
                              for source in (far, bogon)], [True, False])
            self.assertEqual([datagram(self.host, own, wan, target) for target in (far, bogon)],
                             [0, DROPPED])
        self.assertTrue(connects(lan, "192.168.1.7", wan.ip4, 443, wan))
        self.assertIs(datagram(lan, "192.168.1.7", wan, "10.0.0.1"), DROPPED)
        self.ctl("detach dhcp")
        self.assertEqual(dhcp(), [False] * 3)
        self.shell(recipe.replace("attach dhcp", "attach dhcp --first"))
        self.assertEqual(dhcp(), [True] * 3)

    def test_country_block_keeps_replies(self):
        recipe = block("country")
        abroad, lan = self.peer(0), self.peer(1)
        start_forwarding()
        self.file("192.0.2.4/30\n2001:db8::4/126\n", "xx.zone")
        self.shell(recipe)
        self.assertEqual(self.stderr, "")
        for far, own, inner in ((abroad.ip4, abroad.host_ip4, lan.ip4),
                                (abroad.ip6, abroad.host_ip6, lan.ip6)):
            for namespace, address in (self.host, own), (lan, inner):
                self.assertTrue(connects(namespace, address, far, 443, abroad), address)
                self.assertFalse(connects(abroad, far, address, 443, namespace), address)
        self.assertEqual((abroad.send(), abroad.send("203.0.113.9")), (DROPPED, 0))

    def test_guests_keep_to_their_own_addresses(self):
        recipe = block("guests")
        router, one, two = (self.namespace() for _ in range(3))
        ip("link add br0 up type bridge mcast_snooping 0")
        for n, (node, port) in enumerate(((router, "veth0"), (one, "tap1"), (two, "tap2"))):
            ip(f"link add {port} up master br0 type veth "
               f"peer name eth0 address 02:00:5e:10:00:0{n} netns {node.path}")
            with node:
                ip("link set lo up", "link set eth0 addrgenmode eui64", "link set eth0 up",
                   f"address add 192.0.2.1{n}/24 dev eth0",
                   f"address add 2001:db8:{n}::7/32 dev eth0 nodad", "link show eth0")
        wait_until(lambda: "NO-CARRIER" not in ip("link show"), "the ports")
        self.shell(recipe)
        self.assertEqual(self.stderr, "")

        def reaches(guest, source):
            """Twice, since the first may be spent on finding the neighbour."""
            target = "2001:db8::7" if ":" in source else "192.0.2.10"
            return any(connects(guest, source, target, 443, router) for _ in range(2))

        self.lease(one, router, "eth0", "192.0.2.11")
        for n, guest in (1, one), (2, two):
            self.assertTrue(reaches(guest, f"192.0.2.1{n}") and reaches(guest, f"2001:db8:{n}::7"))
        with one, delivered():
            for address in "192.0.2.12", "2001:db8:2::7":
                ip(f"address add {address} dev eth0" + " nodad" * (":" in address))
            with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
                raw.sendto(frames.arp("192.0.2.12", "192.0.2.10", dmac="ff:ff:ff:ff:ff:ff"),
                           ("eth0", 0))
        for address in "192.0.2.12", "2001:db8:2::7":
            target = "2001:db8::7" if ":" in address else "192.0.2.10"
            self.assertIs(datagram(one, address, router, target), DROPPED)
        with one:
            ip("link set eth0 address 02:00:5e:10:00:02")
        self.assertFalse(reaches(one, "192.0.2.12"))
        self.assertTrue(reaches(two, "192.0.2.12") and reaches(two, "2001:db8:2::7"))

    def test_country_allowlist_guards_ssh_alone(self):
        recipe = block("ssh-country")
        abroad, home = self.peer(0), self.peer(1)
        self.file("198.51.100.0/24\n2001:db8:1::/48\n", "de.zone")
        self.shell(recipe)
        for peer, port, expected in (home, 22, True), (abroad, 22, False), (abroad, 443, True):
            for saddr, daddr in (peer.ip4, peer.host_ip4), (peer.ip6, peer.host_ip6):
                self.assertEqual(connects(peer, saddr, daddr, port, self.host), expected, saddr)

    def test_captive_portal_holds_a_device_until_it_signs_in(self):
        setup, sign_in = block("portal"), block("portal-sign-in")
        guest, world = self.peer(0), self.peer(1)
        sysctl("net/ipv4/ip_forward", 1)
        self.shell(setup)
        self.assertEqual(guest.send(dport=53), 1)
        self.assertIs(datagram(guest, guest.ip4, world, world.ip4), DROPPED)
        self.assertTrue(connects(guest, guest.ip4, world.ip4, 80, self.host, 8080))
        self.assertRegex(self.shell(sign_in), rf"^{guest.mac} timeout=[78]h\S* packets=\d")
        self.assertEqual(datagram(guest, guest.ip4, world, world.ip4), 0)
        self.assertTrue(connects(guest, guest.ip4, world.ip4, 80, world))

    def test_marked_flow_takes_the_second_uplink_and_is_matched_before_nat(self):
        recipe = block("policy-routing")
        first, lan, second = (self.peer(n) for n in range(3))
        sysctl("net/ipv4/ip_forward", 1)
        nft("table ip nat { chain out { type nat hook postrouting priority 100; masquerade; }; }")
        with second:
            ip(f"route add local {first.ip4} dev lo")
            server = self.closing(udp_socket(first.ip4, 5060))
        self.shell(recipe, lan=lan.dev)
        self.assertEqual(datagram(lan, lan.ip4, first, first.ip4, 5061, 5060), 0)
        self.assertIs(datagram(lan, lan.ip4, first, first.ip4, 5060, 5060), DROPPED)
        self.assertEqual(server.recvfrom(16)[1][0], second.host_ip4)

    def test_dry_run_counts_and_then_enforces(self):
        setup, look, enforce = block("dry-run"), block("dry-run-look"), block("dry-run-enforce")
        peer = self.peer()
        self.file("203.0.113.9\n203.0.113.10\n", "candidates.txt")
        self.shell(setup)
        self.assertEqual(peer.send("203.0.113.9"), 0)
        report = self.shell(look)
        self.assertRegex(report, r"(?s)\(1\) +dry-run.*\n203.0.113.9 packets=1 ")
        self.assertNotIn("203.0.113.10", report)
        self.shell(enforce)
        self.assertEqual((peer.send("203.0.113.9"), peer.send()), (DROPPED, 0))
