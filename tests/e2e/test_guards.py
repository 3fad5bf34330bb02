# SPDX-License-Identifier: GPL-2.0
"""The guards against locking yourself out."""

import os
import socket
import subprocess

from frames import ICMP6, ether, frame, ipv6
from harness import HAS_EGRESS, TestCase
from integration import Integration
from netns import DROPPED, close_abruptly, datagram, delivered, ip, sysctl
from process import addresses
from test_xtables import Match

SSH = {"SSH_CONNECTION": "192.0.2.7 40000 192.0.2.1 22"}
REFUSED = ["would drop your SSH connection from 192.0.2.7", "--force"]


class Connected(Integration):
    """Each test has a real connection, which must outlive all that is not forced."""

    vrf = b""

    def setUp(self):
        self.client_host = self.peer()
        self.connect()

    def connect(self):
        with socket.socket() as listener, self.client_host:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, self.vrf)
            listener.bind(("192.0.2.1", 22))
            listener.listen()
            self.client = self.closing(socket.create_connection(("192.0.2.1", 22), 30,
                                                                ("192.0.2.7", 40000)))
            self.server = self.closing(listener.accept()[0])
        for end in self.client, self.server:
            end.setblocking(False)
            close_abruptly(end)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def alive(self):
        with delivered():
            self.client.send(b"?")
            self.server.send(b"!")
        try:
            return self.server.recv(9) + self.client.recv(9) == b"?!"
        except BlockingIOError:
            return False

    def allowed(self, *commands):
        self.batch(*commands, env=SSH | self.environment)
        self.assertTrue(self.alive())

    def refused(self, *commands):
        """All are refused, and with --force the last does cut the connection."""
        self.batch(*commands, env=SSH | self.environment, status=2)
        self.assertEqual(self.stderr.count(REFUSED[0]), len(commands), self.stderr)
        self.assertTrue(self.alive())
        self.batch(f"{commands[-1]} --force", env=SSH)
        self.assertFalse(self.alive())


class Session(Connected):
    def test_add_and_load_may_not_ban_the_client(self):
        listed = self.file(addresses(5000) + "192.0.2.6/31\n")
        self.allowed("create s", "attach s", "add s 192.0.2.8",
                     "add s 192.0.2.0/24 --action mark=1")
        self.refused("add s 192.0.2.9 192.0.2.7", "add s 192.0.2.0/24", f"load s {listed}",
                     f"load s {listed} --append")

    def test_attach_may_not_ban_the_client_at_any_hook_on_its_way(self):
        self.allowed("create s", "add s 192.0.2.7", "attach s --hook forward",
                     "attach s --hook bridge", "attach s --dev eth9", "attach s --dry-run",
                     "attach s --hook input --proto udp", "attach s --hook input --dport 80",
                     "attach s --hook output", "attach s --hook input --match dst")
        self.refused("attach s", "attach s --dev veth0", "attach s --hook ingress --dev veth0",
                     "attach s --hook xdp --dev veth0",
                     "attach s --hook input --proto tcp --dport 20-25",
                     "attach s --hook postrouting --match both",
                     *["attach s --hook egress --dev veth0 --match dst"] * HAS_EGRESS)

    def test_allowlist_may_not_lose_the_client(self):
        other = self.file("198.51.100.0/24\n")
        self.allowed("create geo --action pass", "add geo 192.0.2.0/24 192.0.2.6/31 192.0.2.7",
                     "attach geo --hook input --proto tcp --dport 22 --miss drop",
                     "del geo 192.0.2.7", "del geo 192.0.2.7", f"load geo {other} --append")
        self.refused("flush geo", f"load geo {other}", "del geo 192.0.2.0/24 192.0.2.6/31")

    def test_longer_accept_counts_until_it_is_deleted(self):
        self.allowed("create s", "attach s", "add s 192.0.2.7 --action accept",
                     "add s 192.0.2.0/24")
        self.refused("add s 192.0.2.7", "del s 192.0.2.7")

    def test_earlier_accept_counts_while_it_stays_earlier(self):
        self.allowed("create office --action accept", "add office 192.0.2.0/28", "attach office",
                     "create s", "attach s", "add s 192.0.2.7", "attach office")
        self.refused("attach s --first", "attach s --priority -309", "attach s --hook input",
                     "attach office --dry-run", "attach office --priority 0", "flush office",
                     "del office 192.0.2.0/28", "detach office")

    def test_attachment_that_changes_priority_keeps_its_seniority(self):
        self.allowed("create s", "add s 192.0.2.7", "attach s --priority 0 --dry-run",
                     "create office --action accept", "add office 192.0.2.7", "attach office")
        self.refused("attach s")

    def test_restore_may_not_ban_the_client(self):
        self.refused("restore " + self.file("cuckoo-state 1\nset s\nentry 192.0.2.7\n"
                                            "attach s\nend\n"))

    def test_flow_mac_and_filter_sets_are_guarded_too(self):
        self.allowed("create flows --key flow", "attach flows", "create f --filter --capacity 9",
                     "attach f", "add flows tcp,192.0.2.7,40001,192.0.2.1,22",
                     "create guests --key mac --action pass")
        self.refused("add flows tcp,192.0.2.7,40000,192.0.2.1,22", "add f 192.0.2.7",
                     "load f " + self.file("192.0.2.7\n"), "attach guests --miss drop")

    def test_bridge_port_of_the_client_is_found(self):
        ip(f"link add br0 address {self.client_host.host_mac} up type bridge",
           "link set veth0 master br0", "address del 192.0.2.1/24 dev veth0",
           "address add 192.0.2.1/24 dev br0",
           f"neighbour add 192.0.2.7 lladdr {self.client_host.mac} dev br0")
        self.assertTrue(self.alive())
        self.allowed("create s", "add s 192.0.2.7", "attach s --hook bridge --dev eth9")
        self.refused("attach s --dev br0", "attach s --hook ingress --dev veth0",
                     "attach s --hook bridge", "attach s --hook bridge --dev veth0")

    def test_ipv6_mapped_and_link_local_clients_are_recognised(self):
        self.batch("create s", "attach s")
        for key, connection in [("2001:db8::/32", "2001:db8::7 1 2001:db8::1 22"),
                                ("192.0.2.7", "::ffff:192.0.2.7 1 ::ffff:192.0.2.1 22"),
                                ("fe80::/10", "fe80::7%veth0 1 fe80::1%veth0 22")]:
            self.ctl(f"add s {key}", env={"SSH_CONNECTION": connection}, error="your SSH")

    def test_loopback_stale_or_garbled_connection_stands_in_no_way(self):
        self.batch("create s", "attach s", "add s 203.0.113.0/24")
        for connection in "127.0.0.1 1 127.0.0.1 22", "203.0.113.5 1 192.0.2.1 22", "what", "":
            self.ctl("add s 127.0.0.0/8 203.0.113.5", env={"SSH_CONNECTION": connection})

    def test_the_connection_is_found_under_sudo(self):
        self.batch("create s", "attach s")
        # As with sudo, only the shell that runs the command has the variable.
        done = subprocess.run(["sh", "-c", "env -u SSH_CONNECTION sh -c 'cuckooctl add s "
                               "192.0.2.7; exit'; exit"], env={**SSH, "PATH": os.environ["PATH"]},
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn(REFUSED[0], done.stderr)
        self.assertTrue(self.alive())

    def test_the_next_login_is_guarded_too(self):
        self.allowed("create s", "add s 192.0.2.7", "create idle", "attach idle --state new",
                     "attach s --hook output --match dst --state new")
        for options in "--syn", "--state new", "--state new --hook input --dport 22":
            self.ctl(f"attach s {options}", env=SSH, error=[*REFUSED, "not the next login"])
        self.allowed("attach s --syn --force", "add s 192.0.2.0/24")
        self.refused("attach s")

    def test_packets_may_not_ban_the_client(self):
        self.allowed("create bans --limit 9 --timeout 1m", "attach bans",
                     "create slow --rate 5/s --burst 1000", "create syns --rate 20/s --action pass",
                     "attach bans --name trap --proto tcp --dport 23 --learn",
                     "attach slow --syn", "attach syns --syn --add-to bans",
                     "create seen --action pass", "add seen 192.0.2.7")
        self.ctl("attach slow", env=SSH, error=[*REFUSED, "the rate 5/s", "--syn"])
        self.ctl("attach syns --add-to bans", env=SSH, error=[*REFUSED, "--add-to bans", "--syn"])
        self.ctl("attach bans --name trap --dport 22 --syn --learn", env=SSH, error=REFUSED)
        self.refused("attach seen --add-to bans --first")

    def test_apply_judges_the_whole_state(self):
        lines = ["create office --action accept", "add office 192.0.2.0/28", "create s",
                 f"load s {self.tmp / 'list'}", "attach office", "attach s"]
        self.file("192.0.2.0/24\n", "list")
        self.allowed("apply " + self.file("\n".join(lines) + "\n"))
        self.refused(*("apply " + self.file("\n".join(wanted) + "\n", str(n)) for n, wanted in
                       enumerate([lines[:4] + lines[:3:-1], [*lines[2:], "create office"],
                                  [line.replace(".0/28", ".8") for line in lines]])))

    def test_reject_is_a_drop(self):
        self.allowed("create s", "attach s", "create geo --action pass")
        self.batch("attach geo --miss reject", "add s 192.0.2.7 --action reject", env=SSH, status=2)
        self.assertEqual(self.stderr.count(REFUSED[0]), 2)

    def test_the_cure_fits_the_cause(self):
        self.allowed("create geo --action pass", "create s", "add s 192.0.2.7")
        self.ctl("attach geo --miss drop", env=SSH, error="allowlist, which is empty")
        self.allowed("add geo 198.51.100.0/24")
        self.ctl("attach geo --miss drop", env=SSH, error="have that address in the allowlist")
        self.ctl("attach geo --miss drop --hook output --match dst", env=SSH, error="--state new")
        self.ctl("attach s", env=SSH, error="accept that address in an earlier set")

    def test_the_next_hop_must_stay_within_reach(self):
        self.batch("create geo --action pass", "add geo 198.51.100.0/24 2001:db8:1::/48")
        attach = "attach geo --hook ingress --dev veth0 --miss drop"
        far4, far6 = ({"SSH_CONNECTION": f"{client} 1 {server} 22"} for client, server in (
            ("198.51.100.7", "192.0.2.1"), ("2001:db8:1::7", "2001:db8::1")))
        self.ctl(attach, env=far6, error="needs neighbour discovery with 2001:db8::7")
        self.ctl(attach, env=far4)
        self.ctl(f"{attach} --neighbours", env=far4, error="needs ARP with 192.0.2.7")
        self.batch("add geo 192.0.2.7", f"{attach} --neighbours", env=far4)
        self.ctl("del geo 192.0.2.7", env=far4, error="needs ARP")


class Stacks(Connected):
    """The host's address is on a device that stands on veth0."""

    def setUp(self):
        self.client_host = self.peer()
        self.batch("create s", "add s 192.0.2.7", "create tags --key vlan", "add tags 5")

    def move(self, dev, *commands):
        ip("address flush dev veth0", *commands, f"address add 192.0.2.1/24 dev {dev}")
        with self.client_host:
            ip("neighbour flush dev eth0 nud permanent")
            if dev.endswith(".5"):
                ip("address flush dev eth0", "link add link eth0 name eth0.5 up type vlan id 5",
                   "address add 192.0.2.7/24 dev eth0.5")
        self.connect()

    def test_vlan(self):
        self.move("veth0.5", "link add link veth0 name veth0.5 up type vlan id 5")
        self.allowed("attach s --dev veth0", "attach tags --hook ingress --dev veth0.5")
        self.refused("attach s --hook ingress --dev veth0.5", "attach s --dev veth0.5",
                     *["attach tags --hook egress --dev veth0"] * HAS_EGRESS,
                     "attach s --hook ingress --dev veth0")

    def test_vlan_on_a_bridge(self):
        self.move("br0.5", "link add br0 up type bridge", "link set veth0 master br0",
                  "link add other master br0 type dummy",
                  "link add link br0 name br0.5 up type vlan id 5")
        self.allowed("attach s --dev br0", "attach s --hook bridge --dev other")
        self.refused("attach s --hook ingress --dev br0", "attach tags --hook bridge --dev veth0",
                     "attach s --hook bridge")

    def test_vrf(self):
        self.vrf = b"red"
        self.move("veth0", "link add red up type vrf table 10", "link set veth0 master red")
        self.allowed("attach s --hook ingress --dev red")
        self.refused("attach s --dev red", "attach s --hook input --dev veth0",
                     "attach s --hook output --match dst --dev red", "attach s --dev veth0")


class Rules(Connected):
    environment, both = Match.environment, Match.both

    def setUp(self):
        Match.setUp(self)
        self.ctl("flush s")
        super().setUp()

    def test_a_set_that_a_rule_drops_by_may_not_gain_the_client(self):
        self.shell("iptables-nft -A INPUT -p tcp -m cuckoo --match-cuckoo s src -j DROP")
        self.allowed("add s 192.0.2.8", "add s 192.0.2.1")
        self.refused("load s " + self.file("192.0.2.0/24\n"), "add s 192.0.2.7")

    def test_a_set_that_a_rule_admits_by_may_not_lose_it(self):
        self.allowed("add s 192.0.2.0/24")
        self.addCleanup(self.shell, "iptables-legacy -F")
        self.shell("iptables-legacy -A INPUT -m cuckoo ! --match-cuckoo s src -j DROP")
        self.refused("flush s", "del s 192.0.2.0/24", "add s 192.0.2.7 --action pass")

    def test_a_comment_is_no_option_and_an_unreadable_rule_may_do_harm(self):
        self.shell("iptables-nft -A INPUT -m cuckoo --match-cuckoo s src -j DROP")
        saved = self.file('#!/bin/sh\nprintf "%s\\n" "$RULE"\n', "iptables-nft-save")
        os.chmod(saved, 0o755)
        env = SSH | {"PATH": f"{self.tmp}:{os.environ['PATH']}"}
        match = "-A INPUT -m cuckoo --match-cuckoo s src -m comment --comment"
        for rule in rf'{match} "a \" -p udp " -j DROP', f"{match} --dport -j DROP", "":
            self.ctl("add s 192.0.2.7", env=env | {"RULE": rule}, error=REFUSED)
        self.ctl("add s 192.0.2.7", env=env | {"RULE": f'{match} "or -j DROP"'})

    def test_rules_for_other_traffic_stand_in_no_way(self):
        self.ctl("create seen --limit 9")
        match = "-m cuckoo --match-cuckoo s src"
        self.shell(f"""ip6tables -A INPUT {match} -j DROP; iptables -A FORWARD {match} -j DROP
                       iptables -A INPUT -p udp {match} -j DROP
                       iptables -A INPUT -p tcp --dport 80:90 {match} -j DROP
                       iptables -A INPUT -p udp -j CUCKOO --add-set seen src
                       iptables -A INPUT {match} -j ACCEPT""")
        self.allowed("add seen 192.0.2.7")
        self.allowed("add s 192.0.2.7")


class Warnings(TestCase):
    """On a router, with the uplink veth0 and the LAN 198.51.100.0/24 on veth1."""

    def router(self):
        self.wan, self.lan = self.peer(0), self.peer(1)
        sysctl("net/ipv4/ip_forward", 1)

    def warns(self, command, *texts):
        self.ctl(command, warning=texts)
        self.assertEqual(self.stderr.count("\n"), 1, self.stderr)

    def is_silent(self, *commands):
        self.batch(*commands)
        self.assertEqual(self.stderr, "")

    def test_a_list_that_holds_the_lan_is_sent_to_the_uplink(self):
        self.router()
        self.batch("create s", "add s 198.51.100.0/24")
        self.warns("attach s", "own network", "--dev veth0")
        self.is_silent("detach s", "attach s --dev veth0")
        self.assertEqual(self.lan.send(), 0)

    def test_a_list_that_holds_the_uplinks_network_is_told_of_state(self):
        self.router()
        self.batch("create s", "add s 192.0.2.0/24")
        self.warns("attach s --dev veth0", "own network", "--state new")
        self.is_silent("attach s --dev veth0 --state new")

    def test_both_ends_on_the_uplink_cut_off_the_internet(self):
        self.router()
        self.batch("create s", "add s 198.51.100.0/24")
        for hook, end in ("postrouting", "dst"), ("forward", "src"):
            self.warns(f"attach s --hook {hook} --dev veth0 --match both", "off the Internet",
                       f"--match {end}")
            ways = [(self.lan, self.lan.ip4), (self.wan, self.wan.ip4)][::1 - 2 * (end == "src")]
            self.assertIs(datagram(*ways[0], *ways[1]), DROPPED)
            self.is_silent(f"attach s --hook {hook} --dev veth0 --match {end}")
            self.assertEqual(datagram(*ways[0], *ways[1]), 0)
            self.ctl("detach s")

    def test_a_bogon_list_is_known_to_drop_dhcp(self):
        path = self.path()
        self.batch("create s", "add s 0.0.0.0/8")
        self.warns("attach s", "0.0.0.0/8", "DHCP discovery", "--dev")
        self.assertDrops(path, frame("0.0.0.0", "255.255.255.255", sport=68, dport=67))
        self.warns("load s " + self.file("fe80::/10\nff00::/8\n"), "DHCPv6", "accept fe80::/10")
        self.ctl("detach s")
        self.warns("attach s --hook output --match dst", "DHCPv6 requests", "accept ff02::/16")

    def test_an_allowlist_is_known_to_drop_what_ipv6_needs(self):
        path = self.path("ingress")
        self.batch("create geo --action pass", "add geo 0.0.0.0/0")
        self.warns("attach geo --miss drop", "DHCPv6", "packet too big", "--state new")
        self.assertNotIn("neighbour", self.stderr)
        self.ctl("detach geo")
        self.warns(f"attach geo --miss drop {path.where}", "neighbour discovery", "--proto")
        solicitation = ipv6("fe80::1", "ff02::1", ICMP6, b"\x87" + bytes(23), ttl=255)
        self.assertDrops(path, ether(solicitation))
        self.is_silent(f"attach geo --miss drop {path.where} --proto tcp", "detach geo",
                       "create local --action accept", "add local fe80::/10", "attach local",
                       "attach geo --miss drop --state new")

    def test_an_empty_allowlist_is_called_empty(self):
        self.ctl("create geo --action pass")
        self.warns("attach geo --proto tcp --dport 22 --miss drop", "'geo' at prerouting is empty")
        self.assertIn("the set is empty", self.ctl("why 192.0.2.7"))
        for emptying in "flush geo", "del geo 192.0.2.7", f"load geo {self.file('')} --allow-empty":
            self.is_silent("add geo 192.0.2.7")
            self.warns(emptying, "is empty")

    def test_a_device_that_the_hook_never_sees_is_pointed_out(self):
        self.path("bridge")
        self.ctl("create s")
        self.warns("attach s --dev eth0", "--dev br0, or --hook ingress")
        self.warns("attach s --dev eth0 --hook output", "--hook egress")
        self.warns("attach s --dev br0 --hook bridge", "name a port")
        for pattern in "eth+", "'veth*'":
            self.ctl(f"attach s --dev {pattern}", error="no pattern")


class Others(TestCase):
    def test_miss_drop_is_refused_where_nothing_sensible_would_pass(self):
        self.batch("create bans", "create allowed --action pass")
        self.ctl("attach bans --miss drop", error=["every packet", "--force"])
        self.ctl("attach allowed --miss drop --match both", error=["forward", "--force"])
        self.assertEqual(self.dev.attachments(), [])
        self.batch("attach allowed --miss drop --match both --hook forward",
                   "attach allowed --miss drop --match both --hook bridge",
                   "attach allowed --miss drop --match both --force",
                   "attach bans --miss drop --force")

    def test_load_may_not_shrink_10_entries_to_under_a_tenth(self):
        def load(count):
            return f"load s {self.file(addresses(count) * 2, str(count))}"

        self.batch("create s", load(9), load(1), load(100), load(10), load(100))
        self.ctl(load(9), error=["from 100 entries to 9", "--force"])
        self.assertEqual(self.dev.info("s").entries, 100)
        self.ctl(load(9) + " --force")
        self.assertEqual(self.dev.info("s").entries, 9)

    def test_attach_and_load_warn_when_the_hosts_own_network_is_dropped(self):
        peer, bogons = self.peer(), self.file("127.0.0.0/8\n192.0.0.0/16\n")
        self.batch("create s", f"load s {bogons}", "attach s --dry-run")
        self.assertEqual(self.stderr, "")
        for command in "attach s", f"load s {bogons}":
            self.ctl(command, warning=["192.0.0.0/16", "own network", "192.0.2.1 on veth0"])
            self.assertEqual(self.stderr.count("\n"), 1)
        self.assertIsNone(peer.send())

        self.batch("create lan --action accept", "add lan 192.0.2.0/24", "attach lan --first",
                   f"load s {bogons}")
        self.assertEqual((self.stderr, peer.send()), ("", 0))

    def test_force_does_not_make_a_list_drop_loopback(self):
        ip("link set lo up")
        self.batch("create s", "add s 127.0.0.0/8", "attach s --force")
        with socket.create_server(("127.0.0.1", 22)) as listener, \
                socket.create_connection(listener.getsockname(), 30) as client:
            self.assertEqual(client.getpeername(), ("127.0.0.1", 22))
