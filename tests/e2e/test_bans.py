# SPDX-License-Identifier: GPL-2.0
"""Runs the commands of docs/bans.md as they stand there, and makes connections."""

import socket
import time

from docs import block
from harness import heavy, wait_until
from integration import Integration
from netns import DROPPED, connects, datagram, ip, sysctl, udp_socket

# For each family: two addresses of one client, another client, and a trusted one.
CLIENTS = (("203.0.113.9", "203.0.113.9", "203.0.113.10", "198.51.100.5"),
           ("3fff::9", "3fff::1:9", "3fff:0:0:1::9", "2001:db8:1::5"))


class Recipe(Integration):
    def recipe(self, name):
        self.shell(block(name).replace("wan0", "veth0").replace("lan0", "veth0"))


class Uplink(Recipe):
    def setUp(self):
        self.world = self.peer()
        with self.world:
            ip(*(f"route add local {network} dev lo" for network in (
                "203.0.113.0/24", "198.51.100.0/24", "3fff::/20", "2001:db8:1::/48")))
            sysctl("net/ipv6/ip_nonlocal_bind", 1)
        self.recipe("trusted")

    def own(self, source):
        return self.world.host_ip6 if ":" in source else self.world.host_ip4

    def connects(self, source, port):
        return connects(self.world, source, self.own(source), port, self.host)

    def session(self, source, port):
        """Opens a connection, and returns a check that it still carries data."""
        family = socket.AF_INET6 if ":" in source else socket.AF_INET
        with socket.create_server(("", port), family=family) as listener:
            with self.world:
                near = self.closing(socket.create_connection((self.own(source), port), 20,
                                                             (source, 0)))
            far = self.closing(listener.accept()[0])
        far.settimeout(20)
        return lambda: self.assertEqual((near.send(b"?"), far.recv(1)), (1, b"?"))

    def assertLimited(self, sources, port, burst, rate):
        """Connections from @sources get through until their one bucket is empty."""
        start, passed = time.monotonic(), 0
        for source in sources:
            if not self.connects(source, port):
                break
            passed += 1
        else:
            self.fail(f"all {passed} connections were made")
        self.assertLessEqual(burst, passed)
        self.assertLessEqual(passed, burst + (time.monotonic() - start) * rate + 1)

    def test_a_trap_bans_a_scanner_and_keeps_its_replies(self):
        self.recipe("trap")
        for scanner, alias, other, trusted in CLIENTS:
            still_open = self.session(scanner, 443)
            self.assertEqual([self.connects(source, port) for source, port in (
                (scanner, 445), (scanner, 80), (alias, 80), (other, 80), (trusted, 23),
                (trusted, 80))], [False, False, False, True, True, True])
            still_open()
            self.assertTrue(connects(self.host, self.own(scanner), scanner, 53, self.world))
            self.ctl(f"del bans {scanner}")
            self.assertTrue(self.connects(scanner, 80))

    def test_ssh_attempts_are_limited_and_then_banned(self):
        self.recipe("ssh-limit")
        for guesser, alias, other, trusted in CLIENTS:
            still_open = self.session(guesser, 22)
            self.assertLimited([guesser, alias] * 10, 22, 3, 4 / 60)
            self.ctl("flush ssh-tries")
            self.assertEqual([self.connects(guesser, 22), self.connects(guesser, 80),
                              self.connects(other, 22)], [False, True, True])
            self.assertTrue(all(self.connects(trusted, 22) for _ in range(8)))
            still_open()

    @heavy
    def test_syns_are_limited_for_each_client(self):
        self.recipe("syn-limit")
        for flooder, _, other, _ in CLIENTS:
            self.assertLimited((f"3fff::{n:x}:1" if ":" in flooder else flooder
                                for n in range(1, 2000)), 80, 200, 20)
            self.assertTrue(self.connects(other, 443))
            wait_until(lambda: self.connects(flooder, 443), "a token")

    def test_a_customer_downloads_a_burst_and_then_at_the_rate(self):
        self.recipe("speed-limit")
        self.ctl("change speeds --rate 1kbit/s")
        with udp_socket(self.world.host_ip4) as out, self.assertRaises(PermissionError):
            for sent in range(1000):
                out.sendto(bytes(1222), (self.world.ip4, 9))
        self.assertAlmostEqual(sent, 800, delta=5)

    def test_two_knocks_in_order_open_ssh(self):
        self.recipe("knocking")
        for client, _, other, trusted in CLIENTS:
            for port in 3271, 7913:
                self.world.send(client, dport=port)
                self.assertFalse(self.connects(client, 22))
            for source in other, client:
                self.world.send(source, dport=3271)
            still_open = self.session(client, 22)
            self.assertEqual([self.connects(other, 22), self.connects(trusted, 22)], [False, True])
            self.assertLessEqual(self.dev.get("admitted", client).timeout, 31)
            self.ctl(f"add admitted {client} --timeout 1s")
            wait_until(lambda: not self.connects(client, 22), "the door to close")
            still_open()


class Lan(Recipe):
    def test_a_port_serves_its_first_two_stations(self):
        station = self.peer()
        macs = [f"02:00:5e:10:00:0{n}" for n in (1, 2, 3)]

        def served(mac):
            with station:
                ip(f"link set eth0 address {mac}",
                   *(f"neighbour replace {address} lladdr {station.host_mac} dev eth0"
                     for address in (station.host_ip4, station.host_ip6)))
            ip(*(f"neighbour replace {address} lladdr {mac} dev veth0"
                 for address in (station.ip4, station.ip6)))
            return [connects(station, own, host, 80, self.host) for own, host in (
                (station.ip4, station.host_ip4), (station.ip6, station.host_ip6))]

        self.recipe("port-security")
        self.assertEqual([served(mac) for mac in (*macs, macs[0])],
                         [[True] * 2, [True] * 2, [False] * 2, [True] * 2])
        self.ctl(f"add stations {macs[1]} --timeout 1s")
        wait_until(lambda: served(macs[2]) == [True] * 2, "the silent station's place")
        self.assertEqual(served(macs[1]), [False] * 2)

    def test_a_portal_holds_a_device_again_once_it_has_been_idle(self):
        guest, world = self.peer(0), self.peer(1)
        sysctl("net/ipv4/ip_forward", 1)

        def assertHeld():
            self.assertIs(datagram(guest, guest.ip4, world, world.ip4), DROPPED)
            self.assertTrue(connects(guest, guest.ip4, world.ip4, 80, self.host, 8080))

        def time_left():
            return [entry.timeout for entry in self.dev.list("guests")]

        def has_expired():
            """The guest's own ARP and discovery may restart the timeout meanwhile."""
            left = time_left()
            if left and left[0] > 2:
                self.ctl(f"add guests {guest.mac} --timeout 1s")
            return not left

        self.recipe("portal")
        self.recipe("idle-portal")
        assertHeld()
        self.recipe("portal-sign-in")
        self.assertTrue(connects(guest, guest.ip4, world.ip4, 80, world))
        self.ctl(f"add guests {guest.mac} --timeout 1m")
        self.assertEqual(datagram(guest, guest.ip4, world, world.ip4), 0)
        self.assertAlmostEqual(time_left()[0], 15 * 60, delta=60)
        wait_until(has_expired, "the entry to expire")
        assertHeld()
