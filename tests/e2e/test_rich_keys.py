# SPDX-License-Identifier: GPL-2.0
"""Prefixes beside other fields, --netmask, and the dev field."""

import ipaddress

import frames
from frames import SMAC, SRC, SRC6, TCP, UDP, frame
from harness import TestCase, present
from netns import ip, nft
from outcomes import HIT, MISS, OutcomeCase
from test_prefixes import NFT_MARK, some_addresses, some_prefix

PROTOS, PORTS = {"tcp": TCP, "udp": UDP}, (22, 443, 444)


class PrefixAndPort(TestCase):
    def agree(self, key, match="src"):
        """@key has the fields of a packet's address and service, in some order."""
        random, path, model = self.random(), self.path(), {}
        addresses, fields = list(some_addresses(random, 40)), key.split(",")
        leading = next(field for field in fields if field.endswith("addr"))

        def service(address):
            return (random.choice(list(PROTOS)), random.choice(PORTS),
                    "2001:db8:ffff::1" if address.version == 6 else "198.51.100.1")

        def text(prefix, proto, port, other):
            values = {"saddr": other, "daddr": other, leading: prefix, "proto": proto}
            return ",".join(str(values.get(field, port)) for field in fields)

        self.batch(f"create s --key {key}", f"attach s --match {match}")
        for _ in range(2):
            commands = []
            for _ in range(120):
                prefix = some_prefix(random, addresses)
                entry, mark = (prefix, *service(prefix)), random.randint(1, 999)
                if model and random.random() < 0.2:
                    entry = random.choice(list(model))
                    commands.append(f"del s {text(*entry)}")
                    del model[entry]
                else:
                    commands.append(f"add s {text(*entry)} --action mark={mark}")
                    model[entry] = mark
            self.batch(*commands)
            for address in addresses * 2:
                proto, port, other = rest = service(address)
                best = max((entry for entry in model if entry[1:] == rest and address in entry[0]),
                           key=lambda entry: entry[0].prefixlen, default=None)
                inbound = (leading == "saddr") == (match == "src")
                ends = [str(address), other][::1 if inbound else -1]
                ports = [40000, port][::1 if match == "src" else -1]
                self.assertEqual(path.send(frame(*ends, PROTOS[proto], *ports)), model.get(best, 0),
                                 (address, rest))
        self.assertEqual(len(self.ctl("list s").splitlines()), len(model))
        self.ctl("check s")

    def test_the_longest_prefix_with_the_same_service_wins(self):
        self.agree("saddr,proto,dport")

    def test_the_first_address_takes_the_prefixes_wherever_it_stands(self):
        self.agree("dport,daddr,proto,saddr")

    def test_match_dst_swaps_them_all(self):
        self.agree("saddr,daddr,proto,dport", "dst")

    def test_matches_agree_with_an_nftables_set(self):
        random, path, entries = self.random(), self.path(), []
        addresses = list(some_addresses(random, 200))
        for _ in range(80):
            new = some_prefix(random, addresses), random.choice(list(PROTOS)), random.choice(PORTS)
            # nftables refuses elements that overlap.
            if not any(old[1:] == new[1:] and old[0].overlaps(new[0]) for old in entries):
                entries.append(new)
        for version, family, proto in (4, "ip", "ip protocol"), (6, "ip6", "ip6 nexthdr"):
            elements = ", ".join(" . ".join(map(str, entry)) for entry in entries
                                 if entry[0].version == version)
            nft(f"""table {family} peer {{
                set s {{ type ipv{version}_addr . inet_proto . inet_service; flags interval
                         elements = {{ {elements} }}; }}
                chain c {{ type filter hook prerouting priority -400
                           {family} saddr . {proto} . th dport @s meta mark set {NFT_MARK}; }}
            }}""")
        self.batch("create s --key saddr,proto,dport --action mark=1/1", "attach s",
                   *("add s " + ",".join(map(str, entry)) for entry in entries))
        probes = [(edge, proto, port) for p, proto, port in entries
                  for edge in (p[0] - 1, p[0], p[-1], p[-1] + 1)]
        probes += [(p[0], random.choice(list(PROTOS)), random.choice(PORTS)) for p, *_ in entries]
        marks = {(edge, proto, port): path.send(frame(str(edge), None, PROTOS[proto], 1, port))
                 for edge, proto, port in probes}
        self.assertEqual(set(marks.values()), {0, NFT_MARK | 1}, marks)


class Netmask(OutcomeCase):
    def test_it_cuts_every_add_delete_and_lookup(self):
        path = self.path()
        for key, rest in ("saddr", ""), ("saddr,dport", ",443"):
            self.watch(path, f"{key} --netmask 24,64",
                       *(address + rest for address in (SRC, SRC6, "10.1.2.64/26")))
            self.expect(HIT, *map(frame, ("192.0.2.0", "192.0.2.255", "10.1.2.3", "2001:db8::",
                                          "2001:db8::ffff:ffff:ffff:ffff")))
            self.expect(MISS, *map(frame, ("192.0.1.255", "192.0.3.0", "2001:db8:0:1::7")))
            self.assertCountEqual(self.ctl("list watched").split(), [
                prefix + rest for prefix in ("192.0.2.0/24", "10.1.2.0/24", "2001:db8::/64")])
            self.assertIn("192.0.2.0/24", self.ctl(f"get watched 192.0.2.200{rest}"))
            self.batch(f"del watched 192.0.2.99{rest}", f"del watched 2001:db8::99{rest}")
            self.expect(MISS, frame(SRC), frame(SRC6))

    def test_a_load_cuts_too_and_shorter_prefixes_stay(self):
        self.watch(self.path(), "ip --netmask 24,64")
        self.ctl("load", "watched", self.file("192.0.2.1\n192.0.2.2\n10.0.0.0/15\n2001:db8::/47\n"))
        self.assertCountEqual(self.ctl("list watched").split(),
                              ["192.0.2.0/24", "10.0.0.0/15", "2001:db8::/47"])
        self.expect(HIT, *map(frame, ("192.0.2.77", "10.1.255.255", "2001:db8:1:ffff::1")))
        self.expect(MISS, *map(frame, ("10.2.0.0", "2001:db8:2::")))

    def test_each_length_matches_up_to_its_edges(self):
        path = self.path()
        for four, six in (8, 31), (15, 32), (20, 33), (27, 63), (28, 65), (29, 96), (32, 127):
            self.watch(path, f"ip --netmask {four},{six}", "45.90.165.85", "2a5a:a5a5:5a5a::a5:5a")
            for prefix in map(ipaddress.ip_network, self.ctl("list watched").split()):
                self.assertEqual(prefix.prefixlen, four if prefix.version == 4 else six)
                self.expect(HIT, frame(str(prefix[0])), frame(str(prefix[-1])))
                self.expect(MISS, frame(str(prefix[0] - 1)), frame(str(prefix[-1] + 1)))

    def test_a_filter_and_a_leading_destination_are_cut(self):
        path = self.path()
        self.watch(path, "ip --netmask 24,64 --filter --capacity 10000", SRC, SRC6)
        self.expect(HIT, frame("192.0.2.200"), frame("2001:db8::200"))
        self.expect(MISS, frame("192.0.3.7"))
        self.watch(path, "daddr,saddr --netmask 24,64", f"{frames.DST},{SRC}")
        self.expect(HIT, frame(SRC, "198.51.100.200"))
        self.expect(MISS, frame("192.0.2.8"))


class Device(OutcomeCase):
    def test_it_is_the_device_that_dev_would_name_at_each_hook(self):
        for hook in present():
            with self.subTest(hook), self.namespace():
                self.__dict__.pop("dev", None)
                self.watch(self.path(hook), "dev,saddr", "eth0,192.0.2.0/25", "eth1,192.0.2.128/25",
                           "eth,192.0.2.128/25", "eth00,192.0.2.128/25")
                self.expect(HIT, frame())
                self.expect(MISS, frame("192.0.2.200"))

    def test_it_follows_a_rename_to_a_shorter_name(self):
        path = self.path()
        self.watch(path, "dev,smac,saddr", f"e,{SMAC},2001:db8::/64")
        for name, outcome in ("fifteen-letters", MISS), ("e", HIT), ("eth0", MISS):
            path.rename(name)
            self.expect(outcome, frame(SRC6))

    def test_match_dst_does_not_swap_it(self):
        self.watch(self.path("forward"), "dev,saddr", f"eth0,{frames.DST}", "eth1,198.51.100.2",
                   options="--match dst")
        self.expect(HIT, frame())
        self.expect(MISS, frame(SRC, "198.51.100.2"))

    def test_in_a_vrf_it_is_the_member(self):
        path = self.path()
        ip("link add red type vrf table 10", "link set red up", "link set eth0 master red")
        self.batch("create s --key dev,saddr", f"add s eth0,{SRC}", "add s red,192.0.2.8",
                   "attach s")
        path.inject(frame())
        path.inject(frame("192.0.2.8"))
        self.assertEqual(self.dev.attachments()[0].packets[:2], [1, 1])
        self.ctl("del s red,192.0.2.8")
        path.inject(frame())
        self.assertEqual(self.dev.attachments()[0].dropped, 2)
