# SPDX-License-Identifier: GPL-2.0
"""apply: a file describes the firewall, and the namespace converges on it."""

import collections
import json
import os
import re
import subprocess

from docs import block
from firewalls import HOSTS, describe, random_firewall
from frames import TCP, frame
from harness import TestCase
from integration import needs_daemons
from process import addresses

EXAMPLE, PLAYBOOK = block("apply-example"), block("apply-playbook")
ROUNDS = int(os.environ.get("ROUNDS") or 8)


class Case(TestCase):
    def apply(self, text, options="", **expected):
        return self.ctl(f"apply {self.file(text, 'cuckoo.conf')} {options}", **expected)

    def state(self, unfilled=()):
        """The sets, and each chain's attachments in order, less what depends on the clock."""
        sets, chains = {}, collections.defaultdict(list)
        for line in self.ctl("save").splitlines():
            words = re.sub(r"expires=\S+", "expires", line).split()
            if words[0] == "set":
                name, entries = words[1], set()
                sets[name] = line, entries
            elif words[0] == "entry" and name not in unfilled:
                entries.add(" ".join(words))
            elif words[0] == "attach":
                chains[tuple(re.findall(r"(?:hook|priority)=\S+", line))].append(line)
        return sets, chains


class Apply(Case):
    def test_the_example_is_applied_once_and_checked_without_a_change(self):
        self.file("203.0.113.7\n", "blocklist.txt")
        self.assertIn("blocklist", self.apply(EXAMPLE, "--check", status=1))
        self.assertEqual(self.show(), [])
        self.assertIn("blocklist", self.apply(EXAMPLE))
        self.assertEqual(self.ctl("list blocklist"), "203.0.113.7\n")
        self.ctl("add bans 203.0.113.9")
        for options in "", "--check", "--prune":
            self.assertEqual(self.apply(EXAMPLE, options) + self.stderr, "")
        self.ctl("get bans 203.0.113.9")

    def test_a_filter_and_a_list_with_timeouts_are_no_change_the_second_time(self):
        self.file("\n".join(HOSTS) + "\n")
        text = ("create f --filter --capacity 100\nload f list.txt\n"
                "create t --timeout 1h --counters\nload t list.txt\nattach t\n")
        self.assertNotEqual(self.apply(text), "")
        self.assertDrops(self.path(), frame(HOSTS[0]))
        self.assertEqual(self.apply(text), "")
        self.assertIn("packets=1 ", self.ctl(f"get t {HOSTS[0]}"))

    def test_one_file_and_then_another_equals_the_second_alone(self):
        chance = self.random()
        for _ in range(ROUNDS):
            first, second = random_firewall(chance), random_firewall(chance)
            unfilled = [name for name, s in second[0].items() if s.entries is None]
            with self.subTest(first=describe(*first), second=describe(*second)):
                with self.namespace():
                    self.apply(describe(*second), "--force")
                    wanted = self.state(unfilled)
                with self.namespace():
                    self.apply(describe(*first), "--force")
                    self.apply(describe(*second), "--force --prune")
                    self.assertEqual(self.state(unfilled), wanted)
                    self.assertEqual(self.apply(describe(*second), "--force --prune"), "")

    def test_an_accept_stays_ahead_of_the_sets_of_others(self):
        def order():
            return [a.set.name.decode() for a in self.dev.attachments()]

        office = "create office --action accept\nadd office 192.0.2.7\nattach office"
        self.batch("create early", "attach early")
        self.apply(f"create feed\n{office}\n")
        self.batch("create f2b", "attach f2b")
        self.apply(f"create feed\nattach feed\n{office} --proto udp\nadd office 192.0.2.8\n")
        self.assertEqual(order(), ["early", "feed", "office", "f2b"])
        first = f"create feed\nattach feed\n{office} --first\n"
        self.assertIn("move 'early'", self.apply(first))
        self.assertEqual(order(), ["office", "early", "feed", "f2b"])
        self.assertEqual(self.apply(first), "")

    def test_an_accept_that_gets_a_device_or_a_name_keeps_its_place(self):
        office = "create office --action accept\nadd office 192.0.2.7\nattach office"
        self.apply(office)
        self.batch("create f2b", "attach f2b")
        for options in "--dev wan0", "--name lan":
            self.apply(f"{office} {options}\n")
            self.assertEqual(re.findall(r"^attach (\S+)", self.ctl("save"), re.M),
                             ["office", "f2b"])

    def test_a_list_that_fails_does_not_turn_its_old_entries_around(self):
        self.file("192.0.2.7\n")
        self.apply("create geo\nload geo list.txt\nattach geo\n")
        before = self.state()
        self.apply("create geo --action pass\nload geo absent.txt\nattach geo --miss drop\n",
                   status=2, warning="opposite action")
        self.assertEqual(self.state(), before)

    def test_force_on_one_list_leaves_the_others_guarded(self):
        self.file("192.0.2.7\n", "feed.txt")
        self.file("192.0.2.8\n", "mine.txt")
        text = "create s\nload s mine.txt --force\nload s feed.txt\n"
        self.apply(text)
        self.file("0.0.0.0/1\n", "feed.txt")
        self.apply(text, error="vast")
        self.assertEqual(self.ctl("list s --sort"), "192.0.2.7\n192.0.2.8\n")

    def test_each_change_is_told_alike_when_checked_and_when_made(self):
        self.apply("create s\nadd s 192.0.2.1 192.0.2.2\nattach s\nattach s --hook input\n"
                   "create old\ncreate bans\n")
        text = ("create s\nadd s 192.0.2.2 --comment x\nadd s 192.0.2.3\nattach s --syn\n"
                "create bans --limit 9\nattach bans\n")
        before = self.state()
        checked = self.apply(text, "--prune --check", status=1)
        reply = json.loads(self.apply(text, "--prune --check --json", status=1))
        self.assertEqual(self.state(), before)
        self.assertEqual(checked.splitlines(), [
            "fill 's': 1 added, 1 removed, 1 changed",
            "change 'bans': key=ip action=drop limit=9; was key=ip action=drop",
            "reattach 's' at prerouting: syn; was the defaults", "attach 'bans' at prerouting",
            "detach 's' at input", "destroy 'old'"])
        self.assertEqual([f"{c['change']} '{c['set']}'" for c in reply["changes"]],
                         re.findall(r"^\w+ '\w+'", checked, re.M))
        self.assertEqual((reply["changed"], self.apply(text, "--prune")), (True, checked))
        self.assertEqual(json.loads(self.apply(text, "--json")),
                         {"changed": False, "changes": [], "failed": []})

    def test_lists_add_up_an_add_line_overrides_them_and_each_run_renews_them(self):
        self.file("192.0.2.1\n192.0.2.2\n", "a"), self.file("192.0.2.3\n", "b")
        text = ("add s 192.0.2.2 --action pass --timeout 0\nload s a\nload s b --comment b\n"
                "create s --timeout 1h\n")
        self.apply(text)
        self.ctl("add s 192.0.2.1 --timeout 1m")
        self.assertEqual(self.apply(text), "")
        self.assertEqual([(e["action"], (e["timeout"] or 0) > 3000, e["comment"]) for e in
                          map(json.loads, self.ctl("list s --sort --json").splitlines())],
                         [("drop", True, None), ("pass", False, None), ("drop", True, "b")])
        self.assertEqual(self.show("s")["source"], f"{self.tmp}/a {self.tmp}/b")

    def test_a_set_that_packets_write_keeps_its_keys_and_can_stop_being_one(self):
        path = self.path()
        text = ("create bans --limit 9 --timeout 1h\nadd bans 192.0.2.1 --timeout 0\n"
                "create m --rate 1/h\nattach bans --learn --proto tcp\n"
                "attach m --name a --add-to bans\nattach m --name b --proto sctp\n")
        self.apply(text)
        self.assertDrops(path, frame("192.0.2.7", proto=TCP))
        self.assertEqual(self.apply(text), "")
        self.assertEqual(self.apply(text + "add bans 192.0.2.2\n"),
                         "fill 'bans': 1 added, 0 removed\n")
        self.apply(text + f"load bans {self.file('192.0.2.3')}\n", error=":7: packets write")
        self.apply("create bans\nattach bans\ncreate m --rate 2/h\n"
                   "attach m --name a --dry-run\nattach m --name b --dry-run\n")
        self.assertEqual(self.ctl("list bans --sort").count("192.0.2."), 3)
        self.assertEqual([(s["limit"], s["rate"]) for s in self.show()],
                         [(None, None), (1000000, "2/h")])

    def test_a_file_that_would_drop_the_session_changes_nothing(self):
        self.peer()
        session = {"SSH_CONNECTION": "192.0.2.7 40000 198.51.100.1 22"}
        self.batch("create kept --action pass", "add kept 192.0.2.7")
        self.apply("create office --action accept\nadd office 192.0.2.7\nattach office\n"
                   "create s\nadd s 192.0.2.0/24\nattach s\n", env=session)
        before = self.state()
        for text in ("create s\nadd s 192.0.2.0/24\nattach s\n", "create kept\nattach kept\n",
                     "create new --action pass\nattach new --miss drop\n"):
            self.apply(text, "--prune", env=session, error="SSH")
            self.assertEqual(self.state(), before)

    def test_a_list_that_shrinks_to_little_is_one_that_fails(self):
        self.file(addresses(200))
        self.apply("create s\nload s list.txt\n")
        self.file(addresses(2))
        reply = self.apply("create s\nload s list.txt\ncreate t\n", "--json", error="shrink")
        self.assertEqual(json.loads(reply)["failed"], ["s"])
        self.assertEqual([s["entries"] for s in self.show()], [200, 0])
        self.assertIn("198 removed", self.apply("create s\nload s list.txt --force\n"))

    def test_a_definition_that_cannot_hold_the_live_entries_is_refused(self):
        self.batch("create s", "add s 192.0.2.1 192.0.2.2", "create f --filter --capacity 9")
        self.apply("create new\ncreate s --limit 1\n", error=[":2:", "2 entries"])
        self.apply("create new\ncreate f --filter --capacity 99\n", error="--capacity")
        self.assertEqual(self.dev.names(), ["s", "f"])
        self.apply("create s --limit 1\nadd s 192.0.2.2\n"
                   "create f --filter --capacity 99\nadd f 192.0.2.1 192.0.2.1\n")
        self.assertEqual([s["entries"] for s in self.show()], [1, 1])

    def test_a_file_from_another_editor_or_a_pipe_is_the_same(self):
        text = "create s  # ours\n\nadd s 192.0.2.7 --comment 'a # b'\nattach s\n"
        self.ctl("apply -", input=text)
        for encoding in "utf-8-sig", "utf-16":
            self.assertEqual(self.apply(text.rstrip().replace("\n", "\r\n").encode(encoding)), "")

    def test_prune_spares_the_sets_of_others_across_a_reboot_too(self):
        self.batch("create f2b", "attach f2b")
        self.apply("create old\nattach old\ncreate kept\n")
        saved = self.ctl("save")
        with self.namespace():
            self.ctl("restore", input=saved)
            self.apply("create kept\n")
            self.assertEqual([(s["name"], len(s["attachments"])) for s in self.show()],
                             [("f2b", 1), ("old", 0), ("kept", 0)])
            self.assertIn("old", self.apply("create kept\n", "--prune"))
            self.assertEqual([s["name"] for s in self.show()], ["f2b", "kept"])

    def test_a_fault_in_the_file_changes_nothing(self):
        self.apply("create s\nadd s 192.0.2.7\nattach s\n")
        before = self.state()
        for line in ("add s 192.0.2.942", "add none 192.0.2.8", "attach s --hook ingress",
                     "flush s", "attach s --bogus", "create s --action pass", "add s '192.0.2.8",
                     "load s absent --append", "load s absent --columns 1,2",
                     "attach s --add-to none", "attach s --miss drop"):
            self.apply(f"create new\ncreate s\nadd s 192.0.2.9\n{line}\n", error="cuckoo.conf:4")
            self.assertEqual(self.state(), before, line)
        for option in "--key mac", "--netmask 24,64", "--filter --capacity 9":
            self.apply(f"create new\ncreate s {option}\n", error="'s'")
            self.assertEqual(self.state(), before, option)
        self.apply("create s\nattach s --proto tcp\nattach s --proto udp\n", error="--name")
        self.apply("create new\ncreate s\nadd s 198.51.100.0/2", error="cuckoo.conf:3")
        self.assertEqual(self.state(), before)

    def test_a_list_that_fails_keeps_its_entries_and_the_rest_is_applied(self):
        self.file("192.0.2.7\n")
        self.apply("create s\nload s list.txt\n")
        self.file("192.0.2.8\n192.0.2.942\n")
        self.apply("create s\nload s list.txt\nattach s\ncreate t\nadd t 192.0.2.9\n",
                   status=2, warning="192.0.2.942")
        self.assertEqual(self.batch("list s", "list t"), "192.0.2.7\n192.0.2.9\n")
        self.assertDrops(self.path(), frame("192.0.2.7"))

    def test_an_allowlist_that_fails_while_empty_changes_nothing(self):
        for action, miss in ("accept", "pass"), ("pass", "drop"):
            self.apply(f"create s --action {action}\nload s absent.txt\nattach s --miss {miss}\n"
                       "create t\n", status=2, warning="absent.txt")
            self.assertEqual(self.show(), [])


@needs_daemons
class Ansible(TestCase):
    def play(self, *options):
        """Returns how many tasks changed something."""
        done = subprocess.run(
            ["ansible-playbook", "-i", self.file("[routers]\nlocalhost\n", "inventory"), "-c",
             "local", "-e", f"conf={self.tmp}/etc/cuckoo.conf", "-e",
             "ansible_python_interpreter=/usr/bin/python3", *options,
             self.file(PLAYBOOK, "play.yml")],
            capture_output=True, text=True, stdin=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(self.tmp), "LC_ALL": "C.UTF-8",
                 "ANSIBLE_GATHERING": "explicit", "ANSIBLE_PIPELINING": "1",
                 "ANSIBLE_REMOTE_TMP": str(self.tmp)})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return int(re.search(r"changed=(\d+)", done.stdout)[1])

    def test_the_recipe_reports_changes_and_honours_check_mode(self):
        (self.tmp / "etc").mkdir()
        self.file("203.0.113.7\n", "etc/blocklist.txt")
        self.file(EXAMPLE, "cuckoo.conf")
        self.assertEqual((self.play("--check"), self.show()), (2, []))
        self.assertEqual(self.play(), 2)
        self.assertEqual(self.ctl("list blocklist"), "203.0.113.7\n")
        self.assertEqual(self.play(), 0)
