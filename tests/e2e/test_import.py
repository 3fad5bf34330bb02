# SPDX-License-Identifier: GPL-2.0
"""cuckooctl import, against the real ipset and nft: the same packets match before and after."""

import ipaddress
import itertools
import os
import subprocess
import sysconfig

import abi
from frames import DST, DST6, GRE, SCTP, SMAC, SRC, SRC6, TCP, UDP, UDPLITE, frame
from harness import KERNEL, TOP, TestCase, wait_until
from netns import DROPPED, nft

OTHER, OTHER6, OTHER_MAC = "192.0.2.200", "2001:db8:0:1::7", "02:00:5e:10:00:02"
XTABLES = {"XTABLES_LIBDIR": f"{os.environ.get('TOOLS')}:{TOP}/build:"
                             f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/xtables"}


def run(*command, input=""):
    done = subprocess.run(command, input=input, text=True, capture_output=True,
                          env={**os.environ, **XTABLES})
    if done.returncode:
        raise AssertionError(f"{command}: {done.stderr}")
    return done.stdout


def load_modules(test):
    """Loads ipset and the matches where they are modules. Ours would pin cuckoo.ko."""
    if KERNEL.startswith("uml"):
        return
    run("modprobe", "-a", "nft_compat", "xt_set", "xt_mark", *(
        f"ip_set_hash_{kind}" for kind in ("ip", "net", "mac", "ipmac", "ipport", "ipportip",
                                           "ipportnet", "netport", "netiface")),
        *(f"ip_set_bitmap_{kind}" for kind in ("ip", "ipmac", "port")))
    run("insmod", f"{os.environ['MODULES']}/xt_cuckoo.ko")
    test.addCleanup(wait_until, lambda: not abi.libc.delete_module(b"xt_cuckoo", 0),
                    "xt_cuckoo to unload")
    test.addCleanup(nft, "flush ruleset")


class Import(TestCase):
    def setUp(self):
        load_modules(self)

    def dump(self, commands):
        """Has ipset run @commands, and returns what it then saves."""
        return run("ipset", "restore", input=f"{commands}\nsave\n")

    def rules(self, *rules):
        """Replaces the raw tables of IPv4 and IPv6 with one rule each, or with none."""
        for tool, rule in itertools.zip_longest(("iptables", "ip6tables"), rules):
            line = f"-A PREROUTING {rule}\n" if rule else ""
            run(f"{tool}-nft-restore", input=f"*raw\n{line}COMMIT\n")

    def assertSameMatches(self, commands, ends, frames, matches, options="", end="src",
                          sets=("four", "six")):
        path = self.path()
        saved = self.dump(commands)
        self.rules(*(f"-m set --match-set {name} {ends} -j DROP" for name in sets))
        before = [path.send(each) for each in frames]
        self.assertEqual(before.count(DROPPED), matches)
        self.assertEqual(before.count(0), len(frames) - matches)

        self.rules()
        self.ctl(f"import - {options}", input=saved)
        self.assertPasses(path, *frames)
        self.rules(*(f"-m cuckoo --match-cuckoo {name} {end} -j DROP" for name in sets))
        self.assertEqual([path.send(each) for each in frames], before)

        self.rules()
        self.batch(*(f"attach {name} --match {end}" for name in set(sets)))
        self.assertEqual([path.send(each) for each in frames], before)

    def test_hash_ip(self):
        self.assertSameMatches(
            f"create four hash:ip\nadd four {SRC}\nadd four 203.0.113.4/31\n"
            f"create six hash:ip family inet6\nadd six {SRC6}", "src",
            [frame(a) for a in (SRC, OTHER, "203.0.113.5", "203.0.113.6", SRC6, OTHER6)], 3)

    def test_hash_ip_matched_by_destination(self):
        self.assertSameMatches(
            f"create four hash:ip\nadd four {DST}\n"
            f"create six hash:ip family inet6\nadd six {DST6}", "dst",
            [frame(SRC, DST), frame(DST, SRC), frame(SRC6, DST6), frame(DST6, SRC6)], 2,
            end="dst")

    def test_hash_ip_with_a_mask_matches_whole_networks(self):
        has_bitmask = KERNEL not in ("5.10", "6.1")
        mask = "bitmask 255.255.255.128" if has_bitmask else "netmask 25"
        self.assertSameMatches(
            f"create four hash:ip {mask}\nadd four {SRC}\n"
            f"create six hash:ip family inet6 netmask 64\nadd six {SRC6}", "src",
            [frame(a) for a in ("192.0.2.127", "192.0.2.128", "2001:db8::ffff", OTHER6)], 2)

    def test_hash_net_with_nested_exceptions(self):
        self.assertSameMatches(
            "create four hash:net\nadd four 192.0.2.0/24\nadd four 192.0.2.0/26 nomatch\n"
            "add four 192.0.2.16/28\nadd four 192.0.2.20 nomatch\n"
            "create six hash:net family inet6\nadd six 2001:db8::/32\n"
            "add six 2001:db8::/64 nomatch", "src",
            [frame(f"192.0.2.{host}") for host in (15, 16, 20, 31, 32, 63, 64, 255)]
            + [frame(a) for a in ("203.0.113.1", SRC6, OTHER6)], 5)

    def test_hash_mac(self):
        self.assertSameMatches(
            f"create macs hash:mac\nadd macs {SMAC}", "src",
            [frame(a, smac=m) for a in (SRC, SRC6) for m in (SMAC, OTHER_MAC)], 2,
            sets=("macs", "macs"))

    def test_hash_ip_mac(self):
        self.assertSameMatches(
            f"create four hash:ip,mac\nadd four {SRC},{SMAC}\n"
            f"create six hash:ip,mac family inet6\nadd six {SRC6},{SMAC}", "src,src",
            [frame(a, smac=m) for a in (SRC, OTHER, SRC6, OTHER6) for m in (SMAC, OTHER_MAC)], 2)

    def test_hash_ip_port(self):
        ports = "22", "udp:53", "sctp:22", "udplite:53", "gre:0", "ipencap:0", "253:0"
        self.assertSameMatches(
            "create four hash:ip,port\ncreate six hash:ip,port family inet6\n"
            + "\n".join(f"add four {SRC},{port}\nadd six {SRC6},{port}" for port in ports),
            "src,dst",
            [frame(a, proto=proto, sport=75 - port, dport=port)
             for a in (SRC, OTHER, SRC6) for port in (22, 53)
             for proto in (TCP, UDP, SCTP, UDPLITE, GRE, 4, 253, 254)], 20)

    def test_hash_ip_port_of_services_takes_another_key(self):
        self.assertSameMatches(
            f"create four hash:ip,port\nadd four {DST},udp:53\n"
            f"create six hash:ip,port family inet6\nadd six {DST6},udp:53", "dst,dst",
            [frame(a, b, dport=53) for a, b in ((SRC, DST), (DST, SRC), (SRC6, DST6))], 2,
            options="--key daddr,proto,dport")

    def test_hash_ip_port_ip(self):
        self.assertSameMatches(
            f"create four hash:ip,port,ip\nadd four {SRC},udp:53,{DST}\n"
            f"create six hash:ip,port,ip family inet6\nadd six {SRC6},udp:53,{DST6}",
            "src,dst,dst",
            [frame(a, b, dport=port) for port in (53, 54)
             for a, b in ((SRC, DST), (DST, SRC), (SRC, OTHER), (SRC6, DST6), (SRC6, OTHER6))], 2)

    def test_hash_net_port_with_an_exception(self):
        self.assertSameMatches(
            "create four hash:net,port\nadd four 192.0.2.0/24,udp:53-54\n"
            "add four 192.0.2.0/25,udp:54 nomatch\n"
            "create six hash:net,port family inet6\nadd six 2001:db8::/64,udp:53", "src,dst",
            [frame(a, dport=port) for a in (SRC, OTHER, DST, SRC6, OTHER6)
             for port in (53, 54, 55)], 4)

    def test_hash_net_iface_where_a_longer_prefix_hides_a_shorter_one(self):
        self.assertSameMatches(
            "create four hash:net,iface\nadd four 0.0.0.0/0,eth0\nadd four 192.0.2.0/24,eth1\n"
            "add four 192.0.2.0/25,eth0\nadd four 192.0.2.0/30,eth0 nomatch\n"
            "add four 10.0.0.0/8,eth1\nadd four 10.0.0.0/8,eth0\nadd four 10.1.1.1,eth2 nomatch\n"
            "create six hash:net,iface family inet6\n"
            "add six 2001:db8::/64,eth0\nadd six 2001:db8::/32,eth1", "src,src",
            [frame(a) for a in (SRC, OTHER, DST, "192.0.2.1", "10.1.1.1", "10.1.1.2",
                                SRC6, OTHER6)], 4)

    def test_hash_ip_port_net(self):
        self.assertSameMatches(
            f"create four hash:ip,port,net\nadd four {SRC},udp:53,192.0.0.0/4\n"
            f"add four {SRC},udp:53,{OTHER} nomatch\n"
            f"create six hash:ip,port,net family inet6\nadd six {SRC6},udp:53,{DST6}/48",
            "src,dst,dst",
            [frame(a, b, dport=port) for port in (53, 54)
             for a, b in ((SRC, DST), (DST, SRC), (SRC, OTHER), (SRC6, DST6), (SRC6, OTHER6))], 2)

    def test_bitmap_ip(self):
        self.assertSameMatches(
            f"create four bitmap:ip range 192.0.0.0/16 netmask 25\nadd four {SRC}", "src",
            [frame(a) for a in ("192.0.2.127", "192.0.2.128", DST)], 1, sets=["four"])

    def test_bitmap_ip_mac(self):
        self.assertSameMatches(
            f"create four bitmap:ip,mac range 192.0.2.0/24\nadd four {SRC},{SMAC}", "src,src",
            [frame(a, smac=m) for a in (SRC, OTHER) for m in (SMAC, OTHER_MAC)], 1, sets=["four"])

    def test_bitmap_port(self):
        self.assertSameMatches(
            "create ports bitmap:port range 1-1024\nadd ports 22-23", "dst",
            [frame(a, proto=proto, sport=22, dport=port) for a in (SRC, SRC6)
             for proto in (TCP, UDP, GRE) for port in (22, 23, 24)], 8, sets=("ports", "ports"))

    def test_netmask_also_cuts_what_is_added_later(self):
        self.ctl("import -", input=self.dump("create s hash:ip netmask 24"))
        self.assertEqual(self.batch(f"add s {SRC}", "list s"), "192.0.2.0/24\n")

    def test_forceadd_makes_room_for_a_new_key(self):
        saved = self.dump("create s hash:ip maxelem 64 timeout 600\nadd s 10.0.0.0/26")
        # ipset 7.17 leaves the option out of what it saves.
        self.ctl("import -", input=saved.replace("\n", " forceadd\n", 1))
        self.batch(f"add s {SRC}", f"get s {SRC}")
        self.assertEqual(self.show("s")["entries"], 64)
        self.ctl("import -", input="create t hash:ip forceadd\n",
                 warning="only entries with a timeout")

    def test_a_name_gives_no_action_and_the_default_is_told(self):
        said = self.ctl("import -", input=self.dump("create exclusive_bans hash:ip\n"
                                                    "create whitelist hash:ip"))
        self.assertEqual([each["action"] for each in self.show()], ["drop", "drop"])
        self.assertRegex(said, "whitelist: .*action drop .*allowlist.*--action accept")

    def test_a_name_that_no_set_can_have_is_adapted_unless_that_is_taken(self):
        self.ctl("import -", input=f"create inet6:nodes hash:ip\nadd inet6:nodes {SRC}\n",
                 warning="'inet6_nodes'")
        self.assertEqual(self.ctl("list inet6_nodes"), f"{SRC}\n")
        self.ctl("import -", input="create a_b hash:ip\ncreate a:b hash:ip\n", error="same name")

    def test_one_run_names_all_that_cannot_be_taken_and_only_leaves_it_out(self):
        saved = self.dump(f"create good hash:ip\nadd good {SRC}\n"
                          f"create pings hash:ip,port\nadd pings {SRC},icmp:8/0\n"
                          f"create ports hash:net,iface\nadd ports {SRC},physdev:eth0")
        saved = "create a/b hash:net,net\n" + saved
        self.ctl("import -", input=saved, status=2, warning=["a_b", "icmp:echo", "physdev:eth0"])
        self.assertEqual((self.stderr.count("\n"), self.show()), (3, []))
        self.ctl("import - --only good,god", input=saved, error="no set 'god'")
        self.ctl("import - --only good", input=saved)
        self.assertEqual([each["name"] for each in self.show()], ["good"])

    def test_timeouts_counters_and_comments_carry_over(self):
        self.ctl("import -", input=self.dump(
            "create s hash:ip timeout 86400 counters comment\n"
            f'add s {SRC} timeout 0 packets 5 bytes 5000000000 comment "a b"\n'
            f"add s {OTHER} timeout 7100"))
        self.assertIn(f"{SRC} timeout=0 comment=\"a b\" packets=5 bytes=5000000000",
                      self.ctl("list s"))
        self.assertRegex(self.ctl(f"get s {OTHER}"), r"timeout=1h5\dm")
        self.ctl("create s --timeout 1d --counters")  # refused unless it is the same set

    def test_skbmark_marks(self):
        path = self.path()
        self.ctl("import -", input=self.dump(
            f"create s hash:ip skbinfo\nadd s {SRC} skbmark 0x10/0xf0\nadd s {OTHER}"))
        self.ctl("attach s")
        self.assertPasses(path, frame(SRC), mark=0x10)
        self.assertPasses(path, frame(OTHER))

    def test_a_set_may_outgrow_maxelem(self):
        saved = self.dump("create s hash:ip maxelem 8192\nadd s 10.0.0.0/19")
        self.assertIn("8,192 keys", self.ctl("import -", input=saved))
        self.ctl(f"add s {SRC}")
        self.assertEqual(self.show("s")["entries"], 8193)

    def test_one_refused_entry_imports_nothing(self):
        self.batch("create old", f"add old {OTHER}")
        saved = self.dump(f"create new hash:ip\ncreate old hash:ip\nadd old {SRC}\n"
                          f"create pings hash:ip,port\nadd pings {SRC},icmp:8/0")
        self.ctl("import", self.file(saved), error=["list.txt:5", "icmp:echo-request", "ICMP"])
        self.assertEqual([each["name"] for each in self.show()], ["old"])
        self.assertEqual(self.ctl("list old"), f"{OTHER}\n")

    def test_importing_again_keeps_the_action_and_the_attachment(self):
        path = self.path()
        self.ctl("import - --action mark=7", input=f"create s hash:ip\nadd s {OTHER}\n")
        self.ctl("attach s")
        self.ctl("import -", input=f"create s hash:ip\nadd s {SRC}\n")
        self.assertPasses(path, frame(SRC), mark=7)
        self.assertPasses(path, frame(OTHER))
        self.ctl("import -", input="create s hash:mac\n", error=["'s'", "in use"])

    def test_import_keeps_the_ssh_connection(self):
        peer = self.peer()
        self.batch("create s", "attach s")
        self.ctl("import -", input=f"create s hash:ip\nadd s {peer.ip4}\n", error="--force",
                 env={"SSH_CONNECTION": f"{peer.ip4} 40000 {peer.host_ip4} 22"})
        self.assertEqual(peer.send(), 0)

    def test_mistaken_files_and_keys_are_refused(self):
        self.ctl("import -", input="", error="no set")
        self.ctl("import -", input=f"{SRC}\n", error="load reads")
        self.ctl("import - --key mac", input="create s hash:ip\n", error="fits no set")
        self.assertEqual(self.show(), [])


class Nftables(TestCase):
    def dump(self, what="ruleset"):
        return run("nft", "-j", "list", *what.split())

    def assertSameVerdicts(self, sets, rules, frames, attach=None, what="table inet t"):
        """Attaches the sets as import advises, unless @attach has the commands."""
        path = self.path()
        nft(f"table inet t {{\n{sets}\nchain c {{\ntype filter hook prerouting priority 0\n"
            f"{rules}\n}}\n}}")
        before = [path.send(each) for each in frames]
        self.assertGreater(len(set(before)), 1)
        said = self.ctl("import -", input=self.dump(what))
        nft("delete table inet t")
        self.batch(*attach or (
            f"attach {line.split(':')[0]} {line.partition('an attachment with')[2]}"
            for line in said.splitlines()[:-1]))
        self.assertEqual([path.send(each) for each in frames], before)

    def test_random_ranges_and_prefixes_of_both_families(self):
        rng, sets, frames = self.random(), "", []
        for name, kind, base in ("four", "ipv4", "10.0.0.0"), ("six", "ipv6", "2001:db8::"):
            edges = [ipaddress.ip_address(base) + n for n in sorted(rng.sample(range(9999), 40))]
            ranges = ",".join(f"{a}-{b}" for a, b in zip(edges[::2], edges[1::2]))
            sets += (f"set {name} {{ type {kind}_addr; flags interval; elements = {{ {ranges}, "
                     f"{edges[0] + 65536}, {ipaddress.ip_address(base) + 32768}/"
                     f"{edges[0].max_prefixlen - 4} }} }}\n")
            frames += [frame(str(edge + n)) for edge in edges for n in (-1, 0, 1)]
            frames += [frame(str(ipaddress.ip_address(base) + n)) for n in (32783, 32784)]
        self.assertSameVerdicts(sets, "ip saddr @four drop\nip6 saddr @six drop", frames)

    def test_sets_alone(self):
        self.assertSameVerdicts(
            f"set s {{ type ether_addr . ipv4_addr; elements = {{ {SMAC} . {SRC} }} }}",
            "ether saddr . ip saddr @s drop",
            [frame(a, smac=m) for a in (SRC, OTHER) for m in (SMAC, OTHER_MAC)],
            attach=["attach s"], what="set inet t s")

    def test_rules_give_the_actions_and_the_ends(self):
        self.assertSameVerdicts(
            f"set office {{ type ipv4_addr; elements = {{ {SRC} }} }}\n"
            f"set closed {{ type ipv4_addr; elements = {{ {DST} }} }}\n"
            f"set slow {{ type ipv4_addr; elements = {{ {OTHER} }} }}",
            "ip saddr @office accept\nip daddr @closed drop\nip saddr @slow meta mark set 7",
            [frame(a, b) for a, b in itertools.permutations((SRC, DST, OTHER), 2)])

    def test_inverted_rule_makes_an_allowlist(self):
        self.assertSameVerdicts(f"set home {{ type ipv4_addr; elements = {{ {SRC} }} }}",
                                "ip saddr != @home drop", [frame(SRC), frame(OTHER)])

    def test_a_mask_in_a_rule_is_a_netmask(self):
        self.assertSameVerdicts(
            "set s { type ipv6_addr; elements = { 2001:db8:0:7:: } }",
            "ip6 saddr & ffff:ffff:ffff:ffff:: @s drop",
            [frame(f"2001:db8:0:{n}::9") for n in (7, 8)])

    def test_a_rule_that_no_attachment_equals_gives_no_action(self):
        for rule in ("ip saddr @s limit rate over 10/second drop", "ct original ip daddr @s drop",
                     "ip saddr != @s accept"):
            with self.namespace():
                nft(f"table ip t {{ set s {{ type ipv4_addr; elements = {{ {SRC} }}; }}; "
                    f"chain c {{ {rule}; }}; }}")
                self.assertIn("action pass (since no attachment",
                              self.ctl("import -", input=self.dump()))

    def test_a_listing_without_elements_empties_nothing(self):
        self.batch("create s", f"add s {SRC}")
        head = '{"nftables": [{"metainfo": {}}, '
        bare = '{"set": {"family": "ip", "table": "t", "name": "s", "type": "ipv4_addr"}}]}'
        self.ctl("import -", input=head + bare, error="list ruleset")
        self.ctl("import -", input=head + '{"table": {}}, ' + bare, error="would empty it")
        self.assertEqual(self.ctl("list s"), f"{SRC}\n")

    def test_timeout_never_of_nft_1_1(self):
        self.ctl("import -", input='{"nftables": [{"set": {"name": "s", "type": "ipv4_addr", '
                 f'"timeout": 60, "elem": [{{"elem": {{"val": "{SRC}", '
                 '"timeout": 18446744073709551}}]}}]}')
        self.assertEqual(self.ctl("list s"), f"{SRC} timeout=0\n")

    def test_concatenation_of_ranges(self):
        self.assertSameVerdicts(
            "set s { type ipv4_addr . inet_proto . inet_service; flags interval\n"
            f"elements = {{ 198.51.100.0/24 . tcp . 22-23, {SRC}-{OTHER} . udp . 24 }} }}",
            "ip daddr . ip protocol . th dport @s drop",
            [frame(a, b, proto, dport=port) for a, b in ((SRC, DST), (DST, SRC))
             for proto in (TCP, UDP) for port in (21, 22, 23, 24)])

    def test_devices_and_ports(self):
        self.assertSameVerdicts(
            'set s { type ifname . inet_service; elements = { "eth0" . 22, "eth1" . 23 } }',
            "iifname . udp dport @s drop", [frame(dport=port) for port in (22, 23)])

    def test_maps_to_marks_and_verdicts(self):
        self.assertSameVerdicts(
            f"map marks {{ type ipv4_addr : mark; elements = {{ {SRC} : 7, {DST} : 0x80 }} }}\n"
            "map fates { type inet_service : verdict\n"
            "elements = { 1 : drop, 2 : accept, 3 : continue } }",
            "meta mark set ip daddr map @marks\nudp dport vmap @fates",
            [frame("10.0.0.1", b, dport=port) for b in (SRC, DST, OTHER) for port in range(1, 5)])

    def test_timeouts_counters_and_comments_carry_over(self):
        nft("table ip t {\nset s { type ipv4_addr; timeout 1d; counter\nelements = { "
            f'{SRC} counter packets 5 bytes 5000000000 timeout 7100s comment "a b" }} }}\n}}')
        self.ctl("import -", input=self.dump())
        self.assertRegex(self.ctl("list s"),
                         rf'^{SRC} timeout=1h5\dm\w* comment="a b" packets=5 bytes=5000000000\n$')
        self.ctl("create s --timeout 1d --counters")  # refused unless it is the same set

    def test_one_run_names_all_that_cannot_be_taken(self):
        nft(f"""table ip t {{
            set good {{ type ipv4_addr; elements = {{ {SRC} }} }}
            set marks {{ type mark; }}
            set names {{ type ifname; flags interval; elements = {{ "eth*" }} }}
            map nat {{ type ipv4_addr : ipv4_addr; }}
        }}""")
        self.ctl("import -", input=self.dump(), status=2, warning=["'marks'", "eth*", "'nat'"])
        self.assertEqual((self.stderr.count("\n"), self.show()), (3, []))
        self.ctl("import - --only good", input=self.dump())
        self.assertEqual(self.ctl("list good"), f"{SRC}\n")
