# SPDX-License-Identifier: GPL-2.0
"""The manual, --help, the reference pages and bash completion, against the real tool."""

import os
import re
import subprocess

from docs import FENCES, PAGES, block
from harness import TOP, TestCase, heavy
from netns import DROPPED, connects, datagram, ip
from test_import import XTABLES, load_modules

MANUAL = (TOP / "docs/cuckooctl.8").read_text().replace("\\-", "-")
FILES = {
    "ipsum.txt": "# IP\tlists\n203.0.113.7\t10\n198.51.100.7\t3\n",
    "de.zone": "192.0.2.0/25\n",
    "servers.csv": '"seen","address","port"\n"2026-05-23","203.0.113.9","1194"\n',
    "countries.csv": "203.0.113.128,203.0.113.191,DE\n203.0.113.192,203.0.113.255,FR\n",
}
IPSETS = "ipset create spam hash:net\nipset add spam 203.0.113.64/26\n"


def page(name):
    return (TOP / "docs" / name).read_text()


def table(name, heading):
    """For each row of the table under a heading, what each of its cells has in backquotes."""
    section = page(name).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [[re.findall("`(.*?)`", cell) for cell in row.split(" | ")]
            for row in re.findall(r"^\| (`.*) \|$", section, re.M)]


class Manual(TestCase):
    def setUp(self):
        load_modules(self)

    def shell(self, script):
        for name, text in FILES.items():
            self.file(text, name)
        done = subprocess.run(
            ["bash", "-exo", "pipefail", "-c", script], cwd=self.tmp, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env={**os.environ, **XTABLES})
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def test_each_command_has_a_section_with_exactly_its_options(self):
        sections = dict(re.findall(r"^\.SS (.*)\n((?:(?!\.S[SH] ).*\n)*)", MANUAL, re.M))
        self.assertEqual(len(sections),
                         len(re.findall(r"(?m)^  (?!cuckooctl)", self.ctl("--help"))))
        for usage, section in sections.items():
            command = usage.split()[0]
            text = self.ctl(f"{command} --help")
            self.assertIn(f"Usage: cuckooctl {usage} [OPTION...]", text)
            self.assertEqual(
                {*re.findall(r"^\.T[PQ]\n\.B\w? (--[\w-]+)", section, re.M),
                 "--force", "--quiet", "--help",
                 *["--json"] * (command not in ("save", "record", "explain"))},
                set(re.findall(r"^  (--[\w-]+)", text, re.M)), usage)

    def test_some_test_names_each_block_of_commands(self):
        tests = "".join(path.read_text() for path in (
            *(TOP / "tests/e2e").glob("*.py"), TOP / "tests/packages/job"))
        named = re.findall(r'(?:block|recipe|cron_line)(?:\(["\']| )([\w-]+)', tests)
        # These are the commands that run the tests.
        self.assertCountEqual([name for language, name, _ in FENCES if name not in named
                               and language in ("sh", "c", "conf", "crontab", "ini", "yaml")],
                              ["make", "deb", "contributing"])

    def test_every_link_leads_to_a_file_and_a_heading(self):
        for path, text in PAGES.items():
            for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
                target = (path.parent / file).resolve() if file else path
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                self.assertIn(anchor, ["", *(re.sub(r"[^\w -]", "", heading.lower()).replace(
                    " ", "-") for heading in headings)], f"{path.name}: {file}")

    def test_the_example_on_xdp_drops_its_prefix(self):
        peer = self.peer()
        self.assertRegex(self.shell(block("xdp").replace("wan0", peer.dev)), r"xdp on \w+ \(")
        self.assertEqual([peer.send("203.0.113.7"), peer.send()], [0, DROPPED])

    def test_the_manuals_examples_run_as_written(self):
        examples = "".join(re.findall(r"^\.EX\n(.*?)^\.EE", MANUAL, re.S | re.M))
        output = self.shell(examples.replace("\\(aq", "'").replace("\\e", "\\"))
        self.assertIn("Verdict: pass", output)
        peer = self.peer()
        self.assertEqual([peer.send(f"203.0.113.{host}") for host in (7, 9)], [DROPPED, 0])
        self.assertEqual(peer.send("198.51.100.7"), 0)

    def test_the_example_in_the_usage_drops_a_list(self):
        example = re.findall(r"^  (cuckooctl .*\n)", self.ctl("--help"), re.M)
        self.shell("".join(example).replace("FILE", "ipsum.txt"))
        peer = self.peer()
        self.assertEqual([peer.send("203.0.113.7"), peer.send("203.0.113.8")], [DROPPED, 0])

    def test_the_attachments_on_packets_run_in_the_order_told(self):
        self.batch("create blocklist", "add blocklist 203.0.113.0/24", "create home --action pass",
                   "add home 192.0.2.9", "create office --action accept", "add office 203.0.113.7")
        peer = self.peer()
        self.shell(block("order") + block("named-attachments"))
        self.assertEqual([peer.send("203.0.113.7"), peer.send("203.0.113.8")], [0, DROPPED])
        self.assertEqual([peer.send(dport=51820), peer.send("192.0.2.9", dport=51820)],
                         [DROPPED, 0])
        self.assertEqual([connects(peer, peer.ip4, peer.host_ip4, port, self.host)
                          for port in (22, 443)], [False, True])

    def test_a_limit_that_adds_to_the_trap_bans_a_scanner_and_a_flooder(self):
        peer = self.peer()
        with peer:
            ip("address add 192.0.2.8 dev eth0")

        def gets_in(source, port=443):
            return connects(peer, source, peer.host_ip4, port, self.host)

        self.shell((block("trap") + block("syn-limit").rstrip() + " --add-to bans").replace(
            "wan0", peer.dev))
        self.assertEqual([gets_in(peer.ip4, port) for port in (443, 23, 443)], [True, False, False])
        self.ctl("change syns --rate 1/h --burst 2")
        self.assertEqual([gets_in("192.0.2.8") for _ in range(3)], [True, True, False])
        self.assertEqual(re.findall(r"^\S+", self.ctl("list bans --sort"), re.M),
                         [peer.ip4, "192.0.2.8"])

    def test_the_commands_on_lists_run_as_written(self):
        self.shell(block("lists"))
        self.assertEqual(sorted(self.ctl("list blocklist").split()),
                         ["192.0.2.0/25", "198.51.100.7", "203.0.113.128/26", "203.0.113.7"])
        self.assertEqual(self.ctl("list servers"), "203.0.113.9,1194\n")

    def test_each_sample_line_gives_the_keys_shown(self):
        rows = re.findall(r"^\| `([a-z,]+)` \| `(.*)` \| `(.*)` \|$", page("lists.md"), re.M)
        self.assertGreater(len(rows), 10)
        for key, line, keys in rows:
            line += "\n"
            listed = self.batch(f"create s --key {key}", f"load -q s {self.file(line)}", "list s",
                                "destroy s")
            self.assertEqual(sorted(listed.split()), keys.split("` `"), line)

    def test_the_move_from_ipset_runs_as_written(self):
        self.shell(IPSETS + "ipset create services hash:ip,port\n"
                   "iptables -A INPUT -m set --match-set spam src -j DROP\n"
                   + block("ipset-move") + block("ipset-attach")
                   + block("ipset-services") + block("nft-import"))
        peer = self.peer()
        self.assertEqual([peer.send("203.0.113.63"), peer.send("203.0.113.64")], [0, None])
        self.assertEqual(self.show("services")["key"], "daddr,proto,dport")

    @heavy
    def test_each_command_beside_one_of_ipset_makes_the_set_that_import_does(self):
        pairs = [(command, ours[0]) for theirs, ours in table("ipset.md", "Commands")
                 for command in theirs if ours and ours[0].startswith(("create", "add", "del"))]
        self.assertGreater(len(pairs), 8)
        # import makes no limit of maxelem, and dates differ.
        script = ["state() { cuckooctl save | sed -E '1d; /^#note/d; s/ limit=[0-9]+//;"
                  "s/expires=[^ ]+/expires/'; cuckooctl destroy s; }",
                  "copy() { ipset save | cuckooctl import -q -; }"]
        for theirs, ours in pairs:
            if ours.startswith("del"):
                script += "ipset create s hash:ip", "ipset add s 192.0.2.7", "copy"
            elif ours.startswith("add"):
                kind = "hash:ip,port" if "tcp" in ours else "hash:net"
                script += f"ipset create s {kind} timeout 0 comment", "copy"
            script += (f"cuckooctl {ours}", "state >ours", f"ipset {theirs}", "copy",
                       "state | diff ours -", "ipset destroy s")
        self.shell("\n".join(script))

    @heavy
    def test_each_rule_and_attachment_beside_a_rule_of_ipset_does_as_it_does(self):
        peer = self.peer()
        with peer:
            ip("address add 192.0.2.8 dev eth0")

        def effect(commands, members):
            self.shell("\n".join(commands).replace("eth0", peer.dev))
            fates = [(peer.send(host), datagram(self.host, peer.host_ip4, peer, host),
                      connects(peer, host, peer.host_ip4, 22, self.host))
                     for host in (peer.ip4, "192.0.2.8")]
            return fates, "192.0.2.8" in self.shell(f"""iptables -t mangle -F; {members}
                ipset flush; cuckooctl detach s || true; cuckooctl destroy s || true""")

        def rule(text):
            return f"iptables -t mangle {'' if '-A' in text else '-A INPUT'} {text}"

        filled = "cuckooctl add s 192.0.2.7"
        idle = effect(["ipset create s hash:ip skbinfo"], "ipset list s")
        rows = table("ipset.md", "Rules")
        self.assertGreater(len(rows), 6)
        for (theirs,), ours, commands in rows:
            with self.subTest(theirs):
                want = effect(["ipset add s 192.0.2.7 skbmark 0x7", rule(theirs)], "ipset list s")
                self.assertNotEqual(want, idle)
                create = commands.pop(0) if commands[0].startswith("create") else "create s"
                script = [f"cuckooctl {create}", filled]
                self.assertEqual(effect(script + [f"cuckooctl {line}" for line in commands],
                                        "cuckooctl list s"), want)
                if "--map-set" not in theirs:
                    text = (re.split("-m set|-j SET", theirs)[0] + ours[0] if ours else
                            theirs.replace("set --match-set", "cuckoo --match-cuckoo"))
                    self.assertEqual(effect(script + [rule(text)], "cuckooctl list s"), want)


class Completion(TestCase):
    def assertCompletes(self, *cases):
        """Each case is a line up to the cursor, and what is offered; "default" is file names."""
        script = """. packaging/completion/cuckooctl
            compopt() { COMPREPLY+=("$2"); }
            while IFS= read -r COMP_LINE; do
                COMP_POINT=${#COMP_LINE} COMPREPLY=()
                _cuckooctl cuckooctl
                echo "${COMPREPLY[@]}"
            done"""
        done = subprocess.run(["bash", "-uc", script], cwd=TOP, text=True, capture_output=True,
                              input="".join(f"cuckooctl {line}\n" for line, _ in cases))
        self.assertEqual(done.stderr, "")
        for (line, want), got in zip(cases, done.stdout.splitlines(), strict=True):
            self.assertEqual(sorted(got.split()), sorted(want.split()), line)

    def test_commands_and_their_options(self):
        self.assertCompletes(
            ("de", "destroy del detach"), ("--quiet im", "import"), ("--v", "--version"),
            ("load s --s", "--skip-bad --strict"), ("flush --", "--force --quiet --help --json"),
            ("nonsense ", ""))

    def test_values(self):
        self.assertCompletes(
            ("attach s --hook in", "input ingress"), ("attach s --hook=e", "egress"),
            ("attach s --match ", "src dst both"), ("attach s --dev l", "lo"),
            ("create s --key vlan,sm", "vlan,smac"), ("add s --action m", "mark= nospace"),
            ("add s --timeout ", ""), ("attach s --proto tcp,ud", "tcp,udp tcp,udplite"),
            ("attach s --miss r", "reject"), ("attach s --lo", "--log --log-group"))

    def test_set_names_and_files(self):
        self.batch("create bans", "create block.v6", "create geo")
        self.assertCompletes(
            ("show ", "bans block.v6 geo"), ("add --action mark=7 b", "bans block.v6"),
            ("attach --first g", "geo"), ("attach geo --add-to ba", "bans"),
            ("create ", ""), ("add geo 2001:db8::7 ", ""),
            ("load geo a.txt ", "default"), ("restore ", "default"), ("restore a ", ""))
