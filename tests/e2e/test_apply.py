# SPDX-License-Identifier: GPL-2.0
"""apply: a file describes the firewall, and the namespace converges on it."""

import collections
import os
import re
import subprocess

from frames import frame
from harness import TOP, TestCase, heavy
from integration import needs_daemons
from netns import DROPPED
from process import running

PAGE = (TOP / "docs/apply.md").read_text()
EXAMPLE, PLAYBOOK = re.findall(r"^```\w*\n(.*?)^```$", PAGE, re.S | re.M)
HOSTS = [f"192.0.2.{n}" for n in range(10, 16)]

# A set's entries are None if the file does not fill it.
Set = collections.namedtuple("Set", "action options entries")
Attach = collections.namedtuple("Attach", "set name miss options")


def random_firewall(chance, plain=False):
    """With @plain, every set is filled and every attachment sees every packet."""
    def some(*choices):
        return "" if plain else " ".join(c for c in choices if chance.random() < 0.3)

    sets = {name: Set(chance.choice(["drop", "drop", "pass", "accept"]),
                      some("--counters", "--limit 50", "--timeout 1d"),
                      {host: some("--action mark=7", "--comment 'a b'")
                       for host in chance.sample(HOSTS, chance.randint(1, 4))}
                      if plain or chance.random() < 0.8 else None)
            for name in chance.sample("abcd", chance.randint(2, 4))}
    places = [(name, label) for name in sets for label in ("x", "y")]
    return sets, [Attach(name, label, chance.choice(["pass", "drop"]),
                         some("--hook input", "--dev wan0", "--proto tcp,udp", "--priority 5",
                              "--dry-run"))
                  for name, label in chance.sample(places, chance.randint(1, len(places)))]


def describe(sets, attachments):
    lines = [f"create {name} --action {s.action} {s.options}" for name, s in sets.items()]
    lines += [f"add {name} {host} {options}" for name, s in sets.items()
              for host, options in (s.entries or {}).items()]
    lines += [f"attach {a.set} --name {a.name} --miss {a.miss} {a.options}" for a in attachments]
    return "\n".join(lines) + "\n"


def actions(firewall, host):
    sets, attachments = firewall
    return {(a.set, a.name): sets[a.set].action if host in sets[a.set].entries else a.miss
            for a in attachments}


def stays_dropped(before, after, host):
    old, new = actions(before, host), actions(after, host)
    return ("accept" not in (*old.values(), *new.values())
            and any(old[at] == new.get(at) == "drop" for at in old))


class Apply(TestCase):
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
        for _ in range(15):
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

    @heavy
    def test_what_is_dropped_before_and_after_is_dropped_between_any_two_calls(self):
        chance, path, sent = self.random(), self.path(), 0
        for _ in range(20):
            hosts = []
            while not hosts:
                before, after = random_firewall(chance, True), random_firewall(chance, True)
                hosts = [host for host in HOSTS if stays_dropped(before, after, host)]
            self.apply(describe(*before), "--force --prune")
            file = self.file(describe(*after), "cuckoo.conf")
            with running(f"apply {file} --force --prune -q", "strace", "-o/dev/null",
                         "-etrace=ioctl", "-einject=ioctl:delay_exit=5000") as process:
                while process.poll() is None:
                    for host in hosts:
                        sent += 1
                        self.assertIs(path.send(frame(host)), DROPPED,
                                      f"{host} between\n{describe(*before)}and\n{describe(*after)}")
                self.assertEqual(process.returncode, 0, process.stderr.read())
        self.assertGreater(sent, 0)

    def test_prune_spares_the_sets_of_others_across_a_reboot_too(self):
        self.batch("create f2b", "attach f2b")
        self.apply("create old\nattach old\ncreate kept\n")
        saved = self.ctl("save")
        with self.namespace():
            self.ctl("restore", input=saved)
            self.apply("create kept\n")
            self.assertEqual([s["name"] for s in self.show()], ["f2b", "old", "kept"])
            self.assertIn("old", self.apply("create kept\n", "--prune"))
            self.assertEqual([s["name"] for s in self.show()], ["f2b", "kept"])

    def test_a_fault_in_the_file_changes_nothing(self):
        self.apply("create s\nadd s 192.0.2.7\nattach s\n")
        before = self.state()
        for line in ("add s 192.0.2.942", "add none 192.0.2.8", "attach s --hook ingress",
                     "flush s", "attach s --bogus", "create s --action pass", "add s '192.0.2.8"):
            self.apply(f"create new\ncreate s\nadd s 192.0.2.9\n{line}\n", error="cuckoo.conf:4")
            self.assertEqual(self.state(), before, line)
        for option in "--key mac", "--netmask 24,64", "--filter --capacity 9":
            self.apply(f"create new\ncreate s {option}\n", error="'s'")
            self.assertEqual(self.state(), before, option)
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
