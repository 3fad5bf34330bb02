# SPDX-License-Identifier: GPL-2.0
"""The iptables match and target, through both back ends, and the nftables recipe."""

import os
import subprocess

import abi
from docs import block
from frames import DST, SMAC, SRC, TCP, UDP, ether, frame, ipv4, transport
from harness import try_rmmod, wait_until
from integration import Integration
from monitor import Monitor
from netns import DROPPED
from test_import import XTABLES

LISTED = "192.0.2.7", "2001:db8::7"
OTHERS = "198.51.100.7", "3fff::7"


class Backend:
    environment = XTABLES

    def setUp(self):
        # Where xtables is a module, so is the match. It pins cuckoo.ko, which
        # other tests unload.
        module = f"{os.environ['MODULES']}/xt_cuckoo.ko"
        if os.path.exists(module):
            subprocess.run(["insmod", module], check=True)
            self.addCleanup(wait_until, lambda: not abi.libc.delete_module(b"xt_cuckoo", 0),
                            "xt_cuckoo to unload")
        self.addCleanup(self.both, "-F")
        self.batch("create s", "add s " + " ".join(LISTED))

    def shell(self, script, **options):
        aliases = "".join(f'{tool}{suffix}() {{ {tool}-{self.backend}{suffix} "$@"; }}\n'
                          for tool in ("iptables", "ip6tables")
                          for suffix in ("", "-save", "-restore"))
        return super().shell(aliases + script, **options)

    def both(self, arguments):
        return self.shell(f"iptables {arguments}\nip6tables {arguments}")


class Match(Backend):
    def test_documented_example_drops_both_families(self):
        self.shell(block("iptables"))
        path = self.path("input")
        self.assertDrops(path, *map(frame, LISTED))
        self.assertPasses(path, *map(frame, OTHERS))

    def test_inverted_match_drops_the_rest(self):
        self.both("-A INPUT -m cuckoo ! --match-cuckoo s src -j DROP")
        path = self.path("input")
        self.assertPasses(path, *map(frame, LISTED))
        self.assertDrops(path, *map(frame, OTHERS))

    def test_dst_swaps_the_whole_key(self):
        self.batch("create ends --key saddr,sport", "add ends 192.0.2.7,53 2001:db8::7,53")
        self.both("-A INPUT -m cuckoo --match-cuckoo ends dst -j DROP")
        path = self.path("input")
        for listed, other in zip(LISTED, OTHERS):
            self.assertDrops(path, frame(other, listed, dport=53))
            self.assertPasses(path, frame(listed, other, sport=53), frame(other, listed, sport=53))

    def test_pass_entry_is_a_hole_and_a_rule_follows_a_reload(self):
        self.both("-A INPUT -m cuckoo --match-cuckoo s src -j DROP")
        self.batch("load s " + self.file("198.51.100.0/24\n"), "add s 198.51.100.8 --action pass")
        path = self.path("input")
        self.assertDrops(path, frame("198.51.100.7"))
        self.assertPasses(path, frame("198.51.100.8"), *map(frame, LISTED))

    def test_a_set_whose_action_becomes_pass_has_no_holes_before_or_after_a_restore(self):
        self.both("-A INPUT -m cuckoo --match-cuckoo s src -j DROP")
        self.batch("add s 198.51.100.8 --action pass", "change s --action pass")
        path, saved = self.path("input"), self.tmp / "saved"
        self.assertDrops(path, frame("198.51.100.8"))
        self.batch(f"save {saved}", f"restore {saved}")
        self.assertDrops(path, frame("198.51.100.8"))

    def test_one_missing_set_fails_the_restore_of_a_whole_table(self):
        rules = "".join(f"-A INPUT -m cuckoo --match-cuckoo {name} src -j DROP\n"
                        for name in ("s", "missing"))
        self.shell("iptables-restore", input=f"*filter\n{rules}COMMIT\n", error="")
        self.assertNotIn("cuckoo", self.shell("iptables-save"))

    def test_rules_survive_save_and_restore(self):
        rules = ["-A INPUT -m cuckoo --match-cuckoo s src -m cuckoo ! --match-cuckoo s dst -j DROP",
                 "-A OUTPUT -m cuckoo --match-cuckoo s dst -j DROP"]
        for tool in "iptables", "ip6tables":
            saved = self.shell("".join(f"{tool} {rule}\n" for rule in rules) +
                               f"{tool}-save\n{tool} -F")
            again = self.shell(f"{tool}-restore\n{tool}-save", input=saved)
            self.assertEqual([line for line in again.splitlines() if line[0] == "-"], rules)
        path = self.path("input")
        self.assertDrops(path, *map(frame, LISTED, OTHERS))
        self.assertPasses(path, *map(frame, OTHERS, LISTED), *map(frame, LISTED, LISTED))

    def test_rule_is_listed_and_deleted_by_its_text(self):
        rule = "INPUT -m cuckoo --match-cuckoo s src -j DROP"
        listing = self.shell(f"iptables -A {rule}\niptables -nL INPUT")
        self.assertIn(" match-cuckoo s src", listing)
        self.shell(f"iptables -D {rule.replace('src', 'dst')}", error="Bad rule")
        self.shell(f"iptables -D {rule}")
        self.assertPasses(self.path("input"), frame(LISTED[0]))

    def test_rule_holds_its_set_and_the_module(self):
        self.shell("iptables -A INPUT -m cuckoo --match-cuckoo s src -j DROP")
        self.ctl("destroy s", error="iptables")
        self.assertRaises(OSError, try_rmmod)
        self.shell("iptables -F")
        # nf_tables lets go of a deleted rule in the background.
        wait_until(lambda: not subprocess.run(["cuckooctl", "destroy", "s"],
                                              capture_output=True).returncode)

    def test_mistakes_are_named_and_add_no_rule(self):
        for options, error in (("", "needs --match-cuckoo"),
                               ("--match-cuckoo s", "needs src or dst"),
                               ("--match-cuckoo s src,dst", '"src,dst"'),
                               ("--match-cuckoo absent src", 'no set is called "absent"'),
                               (f"--match-cuckoo {'x' * 32} src", "over 31 characters"),
                               ("--match-cuckoo s src --match-cuckoo s dst", "its own -m")):
            self.shell(f"iptables -A INPUT -m cuckoo {options}", error=error)
        self.assertNotIn("cuckoo", self.shell("iptables -S"))


class Target(Backend):
    def setUp(self):
        super().setUp()
        self.ctl("create t --limit 4 --timeout 1h")

    def keys(self, name="t"):
        return sorted(line.split()[0] for line in self.ctl(f"list {name}").splitlines())

    def test_documented_target_bans_a_scanner_in_both_families(self):
        self.shell(block("iptables-bans"))
        path, monitor = self.path("input"), self.closing(Monitor("--json"))
        self.assertPasses(path, *map(frame, LISTED))
        self.assertDrops(path, *(frame(source, proto=TCP, dport=23) for source in LISTED * 2),
                         *map(frame, LISTED), frame("2001:db8::8"))
        self.assertPasses(path, *map(frame, OTHERS))
        self.assertEqual(monitor.events("verdict", "set", "key", "hook", "dport"),
                         [("add", "scanners", key, "input", 23)
                          for key in (LISTED[0], "2001:db8::/64")])

    def test_packets_add_and_delete_and_go_on(self):
        self.both("-A INPUT -p udp --dport 1 -j CUCKOO --add-set t src")
        self.both("-A INPUT -p udp --dport 2 -j CUCKOO --del-set t dst")
        path = self.path("input")
        self.ctl(f"add t {LISTED[0]} --timeout 1m")
        self.assertPasses(path, *(frame(source, dport=1)
                                  for source in (*LISTED, *OTHERS, "192.0.2.99")))
        self.assertEqual(self.keys(), sorted(LISTED + OTHERS))
        self.assertGreater(self.dev.get("t", LISTED[0]).timeout, 3000)
        self.assertPasses(path, *(frame(*ends, dport=2) for ends in zip(LISTED, OTHERS)))
        self.assertEqual(self.keys(), sorted(LISTED))

    def test_apply_keeps_what_a_rule_added_and_prunes_no_set_in_use(self):
        text = f"create t --limit 4 --timeout 1h\nadd t {LISTED[0]}\n"
        self.both("-A INPUT -j CUCKOO --add-set t src")
        self.assertPasses(self.path("input"), frame(OTHERS[0]))
        self.ctl("apply -", input=text)
        self.ctl("apply -", input=text + "load t list.txt\n", error="packets write")
        self.ctl("apply - --prune --force", error="an iptables rule uses it")
        self.assertEqual(self.keys(), [LISTED[0], OTHERS[0]])

    def test_a_packet_without_the_key_writes_nothing(self):
        self.ctl("create ends --key smac,daddr,dport --limit 9")
        self.shell("iptables -t raw -A PREROUTING -j CUCKOO --add-set ends src")
        self.addCleanup(self.shell, "iptables -t raw -F")
        self.assertPasses(self.path(), ether(ipv4(SRC, DST, UDP, transport(UDP, 1, 1), offset=8)),
                          ether(ipv4(SRC, DST, UDP, b"\0")), frame())
        self.assertEqual(self.keys("ends"), [f"{SMAC},{DST},443"])

    def test_a_rule_spends_a_meters_tokens_and_the_target_gives_them_back(self):
        self.ctl("create m --rate 2/h")
        self.both("-A INPUT -p tcp -j CUCKOO --del-set m src")
        self.both("-A INPUT -p udp -m cuckoo --match-cuckoo m src -j DROP")
        path = self.path("input")
        for source in LISTED:
            self.assertEqual([path.send(frame(source, proto=proto))
                              for proto in (UDP, UDP, UDP, TCP, UDP)], [0, 0, DROPPED, 0, 0])

    def test_targets_survive_save_restore_and_a_reload_and_hold_their_set(self):
        rules = ["-A INPUT -m cuckoo --match-cuckoo s src -j CUCKOO --add-set t src",
                 "-A OUTPUT -j CUCKOO --del-set s dst"]
        saved = self.shell("".join(f"iptables {rule}\n" for rule in rules) +
                           "iptables-save\niptables -F")
        again = self.shell("iptables-restore\niptables-save\niptables -nL", input=saved)
        self.assertEqual([line for line in again.splitlines() if line[:1] == "-"], rules)
        self.assertIn(" add-set t src", again)
        self.ctl("load t " + self.file(OTHERS[0] + "\n"))
        self.ctl("destroy t", error="iptables")
        self.ctl("change t --limit 0", status=2)
        self.assertPasses(self.path("input"), frame())
        self.assertEqual(self.keys(), [SRC, OTHERS[0]])
        self.shell("".join(f"iptables -D {rule[3:]}\n" for rule in rules))
        wait_until(lambda: not self.dev.info("t").rules + self.dev.info("s").rules)
        self.batch("change t --limit 0", "destroy t", "destroy s")

    def test_mistakes_with_the_target_are_named_and_add_no_rule(self):
        self.batch("create f --filter --capacity 9", "create m --rate 1/s",
                   "create v --key vlan --limit 9", "create macs --key mac --limit 9")
        for options, error in (("", "needs --add-set or --del-set"),
                               ("--add-set t", "needs src or dst"),
                               ("! --add-set t src", "cannot be inverted"),
                               ("--add-set t src --del-set s src", "its own rule"),
                               ("--del-set absent src", 'no set is called "absent"'),
                               ("--add-set s src", "a set with a limit"),
                               ("--del-set f src", "is a filter"),
                               ("--add-set m src", "is a meter"),
                               ("--add-set v src", "has a VLAN"), ("--add-set macs src", "")):
            self.shell(f"iptables -A OUTPUT -j CUCKOO {options}", error=error)
        self.assertNotIn("CUCKOO", self.shell("iptables -S"))


class Legacy(Match, Target, Integration):
    backend = "legacy"


class Nft(Match, Target, Integration):
    backend = "nft"


class Marks(Integration):
    def test_documented_nftables_rule_acts_on_the_mark(self):
        self.shell(block("nftables"))
        peer = self.peer()
        for listed, other in zip(LISTED, OTHERS):
            self.assertIs(peer.send(listed, dport=5060), DROPPED)
            self.assertEqual(peer.send(listed, dport=5061), 0)
            self.assertEqual(peer.send(other, dport=5060), 0)
