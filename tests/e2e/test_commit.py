# SPDX-License-Identifier: GPL-2.0
"""A commit changes the namespace wholly or not at all, whatever happens beside it."""

import errno
import itertools
import mmap
import os
import re
import subprocess
import time

import abi
import calls
from abi import F_DESTROY, F_KEEP, F_STAGED, Call, attachment, edit
from firewalls import delicate_pair, describe
from frames import DST, SRC, TCP, frame
from harness import Child, TestCase, heavy, wait_until
from netns import nft, use_up_hook
from process import feed, kills, running, steps
from writes import source

ROUNDS = int(os.environ.get("ROUNDS") or 6)


class Ioctl(TestCase):
    def test_one_call_makes_redefines_refills_appends_destroys_and_attaches(self):
        for name in "kept", "refilled", "appended", "gone":
            self.dev.create(name, items=[SRC])
        self.dev.attach("gone")
        for name in "refilled", "appended":
            self.dev.stage(name)
            self.dev.add(name, [DST], F_STAGED)
        done = self.dev.apply(
            [edit("new"), edit("kept", F_KEEP, abi.spec(limit=9)), edit("refilled", F_STAGED),
             edit("appended", F_KEEP | F_STAGED), edit("gone", F_DESTROY)],
            [attachment("new"), attachment("kept", "input")], self.dev.generation())
        self.assertEqual(done.added, 1)
        self.assertEqual({name: sorted(self.ctl(f"list {name}").split())
                          for name in self.dev.names()},
                         {"kept": [SRC], "refilled": [DST], "appended": [SRC, DST], "new": []})
        self.assertEqual([a.set.name for a in self.dev.attachments()], [b"new", b"kept"])
        self.assertEqual(self.dev.info("kept").spec.limit, 9)

    def test_a_refusal_names_what_is_at_fault_and_changes_nothing(self):
        self.dev.create("s", items=[SRC, DST])
        self.dev.attach("s")
        before = calls.state(self.dev)
        for edits, attachments, fault in (
                ([edit("s", F_KEEP, abi.spec(limit=1))], None, (errno.EDQUOT, b"s", -1)),
                ([edit("s", F_DESTROY)], None, (errno.EBUSY, b"s", -1)),
                ([edit("s", F_STAGED)], None, (errno.ENOENT, b"s", -1)),
                ([edit("new")], None, (errno.EINVAL, b"new", -1)),
                ([], [attachment("new"), attachment("none")], (errno.ENOENT, b"none", 1)),
                ([], [attachment("new"), attachment("s", "ingress")], (errno.EINVAL, b"", 1)),
                ([], [attachment("s"), attachment("s")], (errno.EINVAL, b"", 1))):
            request = abi.commit([edit("new"), *edits], attachments)
            error = self.dev.attempt(Call.APPLY, request)
            self.assertEqual((error, request.faulty_set, request.faulty_attachment), fault)
            self.assertEqual(calls.state(self.dev), before)

    def test_it_is_stale_only_if_what_it_rests_on_has_changed(self):
        for name in "s", "other":
            self.dev.create(name)
        for meddle, error in ((lambda: self.dev.add("s", [SRC]), 0),
                              (lambda: self.dev.change("other", abi.spec(limit=5)), 0),
                              (lambda: self.dev.change("s", abi.spec(limit=5)), errno.ESTALE),
                              (lambda: self.dev.attach("other"), errno.ESTALE)):
            request = abi.commit([edit("s", F_KEEP)], [attachment("s")], self.dev.generation())
            meddle()
            self.assertEqual(self.dev.attempt(Call.APPLY, request), error)


class Case(TestCase):
    def apply(self, text, **expected):
        return self.ctl(f"apply {self.file(text, 'cuckoo.conf')} --prune --force", **expected)

    def state(self):
        """What "save" writes, less the clock, the seeds, and what packets have learnt."""
        return sorted(re.sub(r" seed=\w+", "", line) for line in self.ctl("save").splitlines()
                      if not line.startswith(("cuckoo-state", "data", "entry 10.")))


class Tool(Case):
    TRAP = "create trap --limit 999 --timeout 1h\nattach trap --learn --proto tcp\n"

    def test_what_two_files_agree_on_holds_between_any_two_calls(self):
        chance, path = self.random(), self.path()
        for _ in range(ROUNDS):
            (before, after), dropped, passed = delicate_pair(chance)
            self.apply(describe(*before))
            file = self.file(describe(*after), "cuckoo.conf")
            for _ in steps(f"apply {file} --force --prune -q", *Call):
                self.assertDrops(path, *map(frame, dropped))
                self.assertPasses(path, *map(frame, passed))
            self.assertCountEqual(self.dev.names(), after[0])

    def test_keys_that_are_learnt_or_added_while_a_trap_changes_stay(self):
        path, count = self.path(), itertools.count()
        self.apply(self.TRAP)
        file = self.file(self.TRAP.replace("1h", "2h --counters").replace("tcp", "tcp,sctp"))
        for _ in steps(f"apply {file} -q", *Call):
            self.assertDrops(path, frame(source(next(count)), proto=TCP))
            self.dev.add("trap", [source(next(count))])
        self.assertEqual(self.dev.info("trap").entries, next(count))

    def test_killed_at_any_call_it_leaves_one_state_or_the_other(self):
        before = "create s --action pass\nattach s --miss drop\ncreate old\n"
        after = "create s\nattach s\ncreate t\nadd t 192.0.2.9\n"
        states, seen = [], set()
        for text in after, before:
            self.apply(text)
            states.append(self.state())
        for _ in kills(
                f"apply {self.file(after, 'after.conf')} --prune --as {self.tmp}/cuckoo.conf"):
            self.assertIn(self.state(), states)
            seen.add(states.index(self.state()))
            self.apply(before)
        self.assertEqual(seen, {0, 1})

    def test_a_meter_whose_action_and_attachment_change_together_has_no_gap(self):
        path = self.path()
        self.apply("create m --rate 1/h\nattach m\n")
        self.assertPasses(path, frame())
        file = self.file("create m --rate 1/h --burst 999 --action pass\nattach m --miss drop\n")
        for _ in steps(f"apply {file} -q", *Call):
            self.assertDrops(path, frame())
        self.assertDrops(path, frame())

    def test_a_refused_attachment_is_named_and_nothing_changes(self):
        text = "create s --counters\nattach s\ncreate t\nattach t --hook forward\n"
        with self.namespace():
            self.apply(text)
            saved = self.ctl("save")
        self.apply("create s\nattach s --proto udp\n")
        before = self.state()
        use_up_hook("forward")
        self.apply(text, error=["'t' at forward", "no room"])
        self.ctl("restore", input=saved, error=["'t' at forward", "no room"])
        self.assertEqual(self.state(), before)

    def test_it_plans_again_after_another_program_has_attached(self):
        self.dev.create("theirs")
        for _ in steps(f"apply {self.file(self.TRAP)} -q", Call.GENERATION, Call.INFO):
            if self.dev.generation() < 12:
                self.dev.attach("theirs", priority=self.dev.generation())
        self.assertCountEqual([(a.set.name, a.priority) for a in self.dev.attachments()],
                              [(b"trap", abi.PRIORITY_DEFAULT), (b"theirs", 11)])

    def test_one_that_cannot_print_holds_up_no_other(self):
        with self.namespace(), abi.Device() as other, running("apply -") as stuck:
            feed(stuck, "".join(f"create {n:031} --counters --limit 999999 --timeout 1h\n"
                                for n in range(900)))
            stuck.stdin.close()
            wait_until(lambda: other.attempt(Call.INFO, abi.Info(abi.target(f"{899:031}"))) == 0)
            with self.host:
                subprocess.run(["cuckooctl", "apply", "-q", self.file(self.TRAP)], check=True,
                               timeout=60)
            self.assertIsNone(stuck.poll())


@heavy
class Many(Case):
    def test_a_thousand_sets_change_with_their_attachments(self):
        for action, miss in ("drop", "pass"), ("pass", "drop"):
            self.apply("".join(f"create s{n} --action {action}\nadd s{n} {SRC}\n"
                               f"attach s{n} --miss {miss}\n" for n in range(1000)))
        self.assertEqual([a.miss.type for a in self.dev.attachments()], [abi.DROP] * 1000)

    def test_one_set_changes_on_600_devices(self):
        for action, miss in ("drop", "pass"), ("pass", "drop"):
            self.apply(f"create s --action {action}\n" + "".join(
                f"attach s --hook ingress --dev tap{n} --miss {miss}\n" for n in range(600)))
        self.assertEqual([a.miss.type for a in self.dev.attachments()], [abi.DROP] * 600)


class Races(Case):
    """It shows most on several CPUs: "make stress-commit"."""

    SENDERS, APPLIES = 3, 8
    TRAPS = [f"create trap --limit 1000000 {options}\n"
             f"attach trap --learn --proto tcp --priority -500 --name {name}\n"
             for name, options in (("a", "--timeout 1d"), ("b", "--timeout 2d --counters"))]

    def traffic(self, sender, dropped, passed):
        """Until it is told to stop. It counts its laps, each of which bans two keys."""
        sent = [frame(host) for host in dropped + passed]
        with abi.Device() as dev:
            while not self.shared[-1]:
                for packet in sent * 10:
                    self.tap.write(packet)
                key = (self.shared[sender] * self.SENDERS + sender) * 2
                self.tap.write(frame(source(key), proto=TCP))
                dev.add("trap", [source(key + 1)])
                self.shared[sender] += 1

    def arrivals(self):
        return {host: int(packets) for host, packets in
                re.findall(r"([\d.]+) counter packets (\d+)", nft("list set ip t seen"))}

    def apply_and_kill(self, chance, texts):
        states = []
        for text in texts:
            start = time.monotonic()
            self.apply(text)
            took = time.monotonic() - start
            states.append(self.state())
        now = 1
        for _ in range(self.APPLIES):
            file = self.file(texts[1 - now], "cuckoo.conf")
            with running(f"apply {file} --prune --force") as tool:
                time.sleep(chance.uniform(0, 1.5 * took))
                tool.kill()
                self.killed += bool(tool.wait())
            self.assertIn(self.state(), states, "the namespace is neither file")
            now = states.index(self.state())

    def test_random_files_are_applied_under_traffic_and_the_tool_is_killed(self):
        chance, self.tap, self.killed = self.random(), self.path().eth0, 0
        self.shared = memoryview(mmap.mmap(-1, 8 * (self.SENDERS + 1))).cast("q")
        for _ in range(ROUNDS):
            pair, dropped, passed = delicate_pair(chance)
            texts = [describe(*firewall) + trap for firewall, trap in zip(pair, self.TRAPS)]
            self.apply(texts[0])
            nft("""flush ruleset; table ip t {
                set seen { type ipv4_addr; flags dynamic; size 99; }
                chain c { type filter hook prerouting priority 99; ip protocol udp \
                          add @seen { ip saddr counter }; drop; }; }""")
            self.shared[-1] = 0
            laps = sum(self.shared)
            senders = [Child(lambda: self.traffic(n, dropped, passed)) for n in range(self.SENDERS)]
            try:
                self.apply_and_kill(chance, texts)
            finally:
                self.shared[-1] = 1
                for sender in senders:
                    sender.join()
            laps, arrivals = sum(self.shared[:-1]) - laps, self.arrivals()
            self.assertGreater(laps, 0)
            self.assertFalse(arrivals.keys() - passed, "packets got through\n" + "\n".join(texts))
            self.assertEqual(arrivals, dict.fromkeys(passed, 10 * laps), "packets were lost")
        info, laps = self.dev.info("trap"), sum(self.shared[:-1])
        self.assertEqual((info.entries, info.refused), (2 * laps, 0), "keys were lost")
        print(f"# {ROUNDS} pairs, {self.killed} of {ROUNDS * self.APPLIES} runs killed, "
              f"{10 * laps} packets from each host, {2 * laps} keys")
