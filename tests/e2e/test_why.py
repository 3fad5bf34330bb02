# SPDX-License-Identifier: GPL-2.0
"""What "why" says, against what the kernel does."""

import collections
import contextlib
import json
import os
import socket

import frames
from frames import DMAC, SMAC, frame
from harness import TestCase, present
from integration import Integration
from netns import DROPPED, ip, nft, start_forwarding
from paths import UNSEEN, Probe, Tap
from test_xtables import Match

ROUNDS = int(os.environ.get("ROUNDS") or 5)
WHOLE = "proto,saddr,sport,daddr,dport,smac,dmac,vlan"
KEYS = ("saddr", "saddr", "daddr", "smac", "proto,saddr,sport,daddr,dport", "saddr,dport",
        "dev,saddr", "proto", "vlan,dmac")
PROTOCOLS = {"tcp": 6, "udp": 17, "sctp": 132, "icmp": 1, "gre": 47, "esp": 50}
PORTED = "tcp", "udp", "sctp"
ACTIONS = "drop", "reject", "accept", "accept", "pass", "mark=1/3", "mark=6/6", "mark=0/2"
IN, OUT = "ingress,bridge,prerouting,", "postrouting,egress"
# A way is the hooks on it, with the wire at which they see a packet.
WAYS = {"input": [(IN + "input", "wa")], "forward": [(IN + "forward", "wa"), (OUT, "wb")],
        "output": [("output," + OUT, "wb")]}
TTL = 9  # tells the test's packets from the host's answers


class Agreement(TestCase):
    """A router between the taps "wa" and "wb", with a stack of devices on each."""

    def build(self, layers):
        self.taps = {wire: self.closing(Tap(wire)) for wire in ("wa", "wb")}
        self.devs, self.tags = ["lo", "absent"], [5] * ("vlan" in layers)
        commands, self.vrf, self.tops = ["link set lo up"], "vrf" in layers, {}
        if self.vrf:
            commands += ["link add red up type vrf table 10"]
            self.devs += ["red"]
        for dev in ("wa", "wb"):
            commands += [f"link set {dev} address {DMAC} up"]
            self.devs += [dev]
            for layer in layers:
                if layer == "vrf":
                    commands += [f"link set {dev} master red"]
                    continue
                lower, dev = dev, f"{dev}-{layer}"
                commands += {"vlan": [f"link add {dev} link {lower} up type vlan id 5"],
                             "bridge": [f"link add {dev} address {DMAC} up type bridge "
                                        "mcast_snooping 0",
                                        f"link set {lower} master {dev}"]}[layer]
                self.devs += [dev]
            self.tops[dev[:2]] = dev
        table = " table 10" * self.vrf
        for own, local, gateway, far in (
                ("203.0.113.1/24", "198.51.100.0/30", "203.0.113.9", "198.51.100.4/30"),
                ("2001:db8:2::1/64 nodad", "2001:db8:1::/126", "2001:db8:2::9",
                 "2001:db8:1::4/126")):
            commands += [f"address add {own} dev {dev}",
                         f"neighbour add {gateway} lladdr {SMAC} dev {dev}",
                         f"route add local {local} dev {self.tops['wa']}{table}",
                         f"route add {far} via {gateway} dev {dev}{table}"]
        nft(f"""table inet quiet {{ chain out {{ type filter hook output priority -2000
            ip ttl != {TTL} drop; ip6 hoplimit != {TTL} drop; }}; }}""")
        start_forwarding()
        ip(*commands)
        while "NO-CARRIER" in ip(*(f"link show {dev}" for dev in self.devs[2:])):
            pass
        for tap in self.taps.values():  # for a bridge to learn its port from
            tap.write(frames.ether(bytes(46), 0x88b5, tags=self.tags))
        # Postrouting runs for the VRF before it runs for the member.
        self.probes = [self.closing(Probe(hook, "wb", unless="oifname red"))
                       for hook in ("input", present("postrouting", "egress")[-1])]

    def invent_packet(self, random):
        way, proto = random.choice([*WAYS]), random.choice([*PROTOCOLS, "tcp", "tcp"])
        source, target = random.choice((("192.0.2.", "198.51.100."),
                                        ("2001:db8::", "2001:db8:1::")))
        ported = proto in PORTED
        return {"way": way, "proto": proto, "saddr": f"{source}{random.randrange(4, 8)}",
                "daddr": f"{target}{random.randrange(1, 3) + 4 * (way != 'input')}",
                "sport": random.choice((22, 40000)) * ported,
                "dport": random.choice((22, 80)) * ported, "smac": SMAC, "dmac": DMAC, "vlan": 0}

    def invent_key(self, random, fields, packet):
        if random.random() < 0.3:
            packet = frames.swapped(packet)
        packet = {**packet, "dev": random.choice(self.devs), "vlan": random.choice((0, 5))}
        first = next((field for field in fields.split(",") if "addr" in field), None)
        if first and random.random() < 0.5:
            stem, last = packet[first][:-1], int(packet[first][-1]) & 6
            packet[first] = f"{stem}{last}/{127 if ':' in stem else 31}"
        return ",".join(str(packet[field]) for field in fields.split(","))

    def invent_attachment(self, random, name, fields):
        at_link = present("ingress", "egress", "bridge")
        hooks = at_link + ["prerouting", "input", "forward"] * ("vlan" not in fields)
        hooks += ["output", "postrouting"] * ("vlan" not in fields and "mac" not in fields)
        hook = random.choice(hooks)
        choices = ["--first", "--dry-run", "--priority -300", f"--miss {random.choice(ACTIONS)}",
                   f"--match {random.choice(('dst', 'both'))}",
                   random.choice(("--dport 0-79", "--proto udp,gre", "--proto tcp --dport 80",
                                  "--syn", "--proto icmp"))]
        choices += ["--state new"] * (hook not in at_link)
        options = random.sample(choices, random.randrange(3))
        if "gress" in hook or random.random() < 0.5:
            options += [f"--dev {random.choice(self.devs + self.devs[2:])}"]
        return f"attach {name} --force --hook {hook} --name n{random.randrange(99)} " + " ".join(
            options)

    def send(self, packet):
        """Returns its mark at the end of its way, or DROPPED."""
        proto = PROTOCOLS[packet["proto"]]
        data = frames.ip(packet["saddr"], packet["daddr"], proto, frames.transport(
            proto, packet["sport"] or 40000, packet["dport"] or 22), ttl=TTL)
        if packet["way"] == "output":
            family = socket.AF_INET6 if ":" in packet["saddr"] else socket.AF_INET
            with socket.socket(family, socket.SOCK_RAW, socket.IPPROTO_RAW) as raw:
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"red" * self.vrf)
                with contextlib.suppress(OSError):  # how a sender learns of a drop
                    raw.sendto(data, (packet["daddr"], 0))
        else:
            self.taps["wa"].write(frames.ether(data, tags=self.tags))
        fate = self.probes[packet["way"] != "input"].verdict()
        return DROPPED if fate == UNSEEN else fate

    def questions(self, packet):
        """For each leg of its way, one with all that can be told, and one with the flow alone."""
        for hooks, wire in WAYS[packet["way"]]:
            seen = {**packet, "smac": DMAC, "dmac": SMAC} if wire == "wb" else packet
            key = [str(seen[field]) for field in WHOLE.split(",")]
            yield f"why {','.join(key)} --json --hook {hooks} --dev {self.tops[wire]} --state new"
            yield f"why {','.join(key[:5])} --json --hook {hooks}"

    def predict(self, packet, answers, counts):
        mark = 0
        for exact, vague in [(next(answers), next(answers)) for _ in WAYS[packet["way"]]]:
            self.assertIn(exact["verdict"], ("pass", "drop", "reject"))
            if vague["verdict"] != "depends":
                self.assertEqual(vague["verdict"] == "pass", exact["verdict"] == "pass", vague)
            if mark is DROPPED:
                continue
            for step in exact["steps"]:
                if step["outcome"] in ("hit", "miss"):
                    counts[step["set"], step["hook"], step["dev"], step["name"],
                           step["outcome"]] += 1
            mark = mark & ~(exact["mask"] or 0) | (exact["mark"] or 0)
            mark = mark if exact["verdict"] == "pass" else DROPPED
        return mark

    def agrees(self, *layers):
        random, fates, sets = self.random(), set(), {f"s{n}": key for n, key in enumerate(KEYS)}
        self.build(layers)
        self.batch(f"create whole --key {WHOLE}",
                   *(f"create {name} --key {key}" for name, key in sets.items()))
        for done in range(10 * ROUNDS):
            if done >= ROUNDS and len(fates) == 2 * len(WAYS):
                break
            packets, setup = [self.invent_packet(random) for _ in range(16)], []
            for name, fields in sets.items():
                setup += [f"detach {name} --if-exists", f"flush {name}"]
                setup += [f"add {name} {self.invent_key(random, fields, packet)} "
                          f"--action {random.choice(ACTIONS)}"
                          for packet in random.sample(packets, 3)]
            setup += [self.invent_attachment(random, *random.choice([*sets.items()]))
                      for _ in range(16)]
            told = self.batch(*(f"{line} --quiet" for line in setup),
                              *(line for packet in packets for line in self.questions(packet)))
            answers, counts = map(json.loads, told.splitlines()), collections.Counter()
            for packet in packets:
                fate = self.send(packet)
                self.assertEqual(self.predict(packet, answers, counts), fate,
                                 "\n".join([str(packet), *setup]))
                fates.add((packet["way"], fate is DROPPED))
            self.assertEqual(dict(counts), {
                (shown["name"], at["hook"], at["dev"], at["name"], outcome): at[count]
                for shown in self.show() for at in shown["attachments"]
                for outcome, count in (("hit", "hits"), ("miss", "misses")) if at[count]},
                "\n".join(setup))
        self.assertEqual(len(fates), 2 * len(WAYS))

    def test_on_plain_devices(self):
        self.agrees()

    def test_on_vlans_over_bridges(self):
        self.agrees("bridge", "vlan")

    def test_on_bridges_over_vlans(self):
        self.agrees("vlan", "bridge")

    def test_in_a_vrf(self):
        self.agrees("vrf")

    def test_on_vlans_in_a_vrf(self):
        self.agrees("vlan", "vrf")


class Answers(TestCase):
    def why(self, question):
        return json.loads(self.ctl(f"why {question} --json"))

    def test_a_mark_on_one_device_is_not_lost(self):
        path = self.path()
        self.batch("create s --action mark=4", "add s 192.0.2.7", "attach s --dev eth0")
        self.assertPasses(path, frame(), mark=4)
        self.assertIn("Verdict: pass, with mark=0x4 by s at prerouting on eth0",
                      self.ctl("why 192.0.2.7"))
        self.assertEqual([self.why(f"192.0.2.7 --dev {dev}")["mark"] for dev in ("eth0", "eth1")],
                         [4, None])

    def test_a_bridge_port_at_an_ip_hook_drops_nothing(self):
        path = self.path("bridge")
        self.batch("create s", "add s 192.0.2.7", "attach s --dev eth0")
        self.assertPasses(path, frame())
        self.assertRegex(self.ctl("why 192.0.2.7"), "(?s)^Verdict: pass\n.*eth0 is a port of br0\n")

    def test_a_waiting_attachment_drops_nothing(self):
        self.batch("create s", "add s 192.0.2.7", "attach s --dev eth9")
        self.assertRegex(self.ctl("why 192.0.2.7"),
                         "(?s)^Verdict: pass\n.*waiting for its device\n")
        self.batch("create d --key dev,saddr", "add d eth9,192.0.2.7")
        self.assertEqual(self.why("eth9,192.0.2.7")["verdict"], "pass")

    def test_a_vrf_stands_for_any_of_its_members(self):
        ip("link add red type vrf table 10", "link add in master red type dummy",
           "link add out type dummy")
        self.batch("create s", "add s 192.0.2.7")
        for dev, verdict in ("out", "pass"), ("in", "depends"), ("red", "drop"):
            self.ctl(f"attach s --dev {dev}")
            self.assertEqual(self.why("192.0.2.7 --dev red")["verdict"], verdict)

    def test_every_set_that_holds_the_key_is_named_with_its_comment(self):
        self.batch("create first", "create late", "create idle --action pass", "create other",
                   "add first 192.0.2.0/24 --comment 'ticket 7'", "add late 192.0.2.7",
                   "add idle 192.0.0.0/16 --comment spare", "attach first", "attach late")
        self.assertRegex(self.ctl("why 192.0.2.7"),
                         r'(?s)first +192.0.2.0/24 +- +drop  comment="ticket 7"\n.*Other sets.*'
                         r'late +192.0.2.7 +- +drop \(not reached\)\n'
                         r' +idle +192.0.0.0/16 +- +pass \(not attached\)  comment="spare"\n$')
        self.assertEqual([(held["name"], held["entry"]["comment"], held["attachments"])
                          for held in self.why("192.0.2.7")["sets"]],
                         [("first", "ticket 7", 1), ("late", None, 1), ("idle", "spare", 0)])

    def test_a_key_of_several_fields_is_read_as_the_set_that_holds_it(self):
        self.batch("create from --key saddr,sport", "create to --key saddr,dport", "attach to",
                   "add to 192.0.2.0/24,443", "attach from --hook output --match dst",
                   "add from 192.0.2.9,53")
        self.assertIn("Verdict: drop by to at prerouting", self.ctl("why 192.0.2.7,443"))
        self.assertEqual(self.why("192.0.2.9,53")["to"]["verdict"], "drop")

    def test_a_drop_is_not_sure_behind_an_accept_that_cannot_be_told(self):
        self.batch("create dns --key proto,dport --action accept", "add dns udp,53", "attach dns",
                   "create s", "add s 192.0.2.7", "attach s")
        self.assertEqual([self.why(key)["verdict"] for key in (
            "192.0.2.7", "udp,192.0.2.7,1,192.0.2.1,53", "udp,192.0.2.7,1,192.0.2.1,54")],
            ["depends", "pass", "drop"])

    def test_state_settles_what_is_judged_only_when_new(self):
        self.batch("create s --action reject", "add s 192.0.2.7", "attach s --state new --log")
        self.assertRegex(self.ctl("why 192.0.2.7"), "(?s)^Verdict: reject by s at prerouting if "
                         "new; otherwise pass\n.*reject if new, logged\n")
        self.assertEqual([self.why(f"192.0.2.7 --state {state}")["verdict"]
                          for state in ("new", "established")], ["reject", "pass"])

    def test_it_tells_what_packets_would_write_and_writes_nothing(self):
        path, flow = self.path(), "udp,192.0.2.7,40000,198.51.100.1,443"
        self.batch("create bans --limit 9 --timeout 1m", "create m --rate 1/h --burst 2",
                   "attach m --add-to bans", "attach bans --hook input --dport 23 --learn")
        told = self.batch(*["why 192.0.2.7"] * 3)
        self.assertRegex(told, r"m +none \(within 1/h\) +- +pass\n"
                               r".* 192.0.2.7 \(would be added\) +1m +drop to port 23\n")
        self.assertEqual(self.ctl("list bans"), "")
        self.assertEqual([path.send(frame()) for _ in range(3)], [0, 0, None])
        self.assertRegex(self.ctl(f"why {flow}"), r"\(over 1/h\) .* drop, adds it to bans\n")

    def test_names_and_comments_stay_text(self):
        dev = b'\x1b[2J"\xff\\'
        ip_link = ["ip", "link", "add", dev, "type", "dummy"]
        self.assertEqual(os.spawnvp(os.P_WAIT, "ip", ip_link), 0)
        name = os.fsdecode(dev)
        self.batch("create s", "create d --key dev,saddr", "add s 192.0.2.7 --comment '\"é$(x)'")
        self.ctl("attach", "s", "--dev", name)
        self.ctl("attach", "s", "--dev", name + "2", warning=r"\x1b[2J")
        self.ctl("add", "d", r'\x1b[2J"\xff\x5c,192.0.2.7')
        told = self.ctl("why", "192.0.2.7", "--dev", name)
        self.assertEqual(told.count(r'\x1b[2J"\xff\x5c'), 4, told)
        self.assertNotIn("\x1b", told)
        step = json.loads(self.ctl("why", "192.0.2.7", "--dev", name, "--json"))["steps"][0]
        self.assertEqual((step["dev"], step["entry"]["comment"]), (r'\x1b[2J"\xff\x5c', '"é$(x)'))

    def test_bad_questions_get_one_sentence(self):
        cases = {"192.0.2.7 --dev eth9": "no device", "192.0.2.7 --hook input,": "not a hook",
                 "192.0.2.7 --state old": "new or established", "192.0.2.7,1": "nor a key",
                 "192.0.2.7 --dev lo --dev a": "second"}
        self.assertEqual(self.batch(*(f"why {case}" for case in cases), status=2), "")
        for error, expected in zip(self.stderr.splitlines(), cases.values(), strict=True):
            self.assertIn(expected, error)


class Rules(Integration):
    environment, backend = Match.environment, "nft"
    setUp, both = Match.setUp, Match.both

    def why(self, question):
        return self.ctl(f"why {question}", env=self.environment)

    def test_a_rule_that_matches_decides(self):
        self.both("-A INPUT -p tcp -m cuckoo --match-cuckoo s src -j DROP")
        told = self.why("192.0.2.7")
        self.assertIn("Verdict: up to the iptables rules that use s\n", told)
        self.assertRegex(told, ":\n  iptables -A INPUT -p tcp .* s src -j DROP\n$")
        for key in "192.0.2.8", "udp,192.0.2.7,1,192.0.2.1,2":
            self.assertIn("Verdict: pass", self.why(key))

    def test_an_inverted_rule_decides_what_the_set_lacks(self):
        self.both("-A INPUT -m cuckoo ! --match-cuckoo s src -j DROP")
        self.assertIn("Verdict: up to the iptables rules", self.why("2001:db8::8"))
        listed, other = (json.loads(self.why(f"2001:db8::{n} --json")) for n in (7, 8))
        self.assertEqual((listed["verdict"], other["verdict"]), ("pass", "depends"))
        self.assertEqual(other["iptables"], [{"set": "s", "family": 6, "rule":
                                              "-A INPUT -m cuckoo ! --match-cuckoo s src -j DROP"}])
