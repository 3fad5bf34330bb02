# SPDX-License-Identifier: GPL-2.0
"""monitor --changes: every change of an entry, by whomever."""

import json
import os
import signal

import abi
from frames import SRC, SRC6, frame
from harness import PARAMETERS, Child, TestCase, wait_until
from monitor import Monitor


class Changes(TestCase):
    def monitor(self, *words):
        return self.closing(Monitor("--changes", *words))

    def keys(self):
        return {line.split()[0] for line in self.ctl("list s").splitlines()}

    def test_each_kind_of_change_is_told_once(self):
        path, monitor = self.path(), self.monitor("--json")
        self.batch("create s --timeout 1h --limit 1 --evict", "create m --rate 1/s")
        text = self.monitor("s")
        self.batch("add s 10.0.0.0/8 --timeout 1m --comment why", f"add s {SRC6}", "attach m",
                   "attach s --learn", "create f --filter --capacity 9", f"add f {SRC}")
        path.inject(frame())
        self.batch(f"del s {SRC}", "add s 192.0.2.8 --timeout 1")
        wait_until(lambda: not self.dev.info("s").entries)
        self.batch("flush s", f"del f {SRC}", "flush f", "destroy f")
        events = monitor.events("change", "set", "key", "timeout")
        self.assertEqual([event[:3] for event in events], [
            ("replace", "s", None), ("replace", "m", None), ("add", "s", "10.0.0.0/8"),
            ("evict", "s", "10.0.0.0/8"), ("add", "s", SRC6), ("replace", "f", None),
            ("add", "f", SRC), ("evict", "s", SRC6), ("add", "s", SRC), ("delete", "s", SRC),
            ("add", "s", "192.0.2.8"), ("expire", "s", "192.0.2.8"), ("replace", "s", None),
            ("delete", "f", SRC), ("replace", "f", None), ("destroy", "f", None)])
        self.assertEqual((events[2][3] in (59, 60), events[6][3], events[11][3]),
                         (True, None, None))
        self.assertRegex(text.lines()[0], r"Z add s 10.0.0.0/8 timeout=(1m|59s) # why$")

    def test_a_replay_holds_the_keys_of_the_set(self):
        path, random = self.path(), self.random()
        self.batch("create s --action pass --timeout 2 --limit 60 --evict", "attach s --learn")

        def key():
            return random.choice([f"10.0.0.{random.randrange(150)}"] * 4
                                 + [f"2001:db8::{random.randrange(1, 50)}"])

        def learn():
            for _ in range(500):
                path.inject(frame(key()))

        told = set()
        for _ in range(3):
            monitor = self.monitor("--json")
            loaded = {key() for _ in range(20)}
            self.ctl("load s - --force", input="\n".join(loaded) + "\n")
            child = Child(learn)
            for _ in range(300):
                request = abi.batch("s", abi.entries([abi.entry(key(), timeout=2)]))
                self.dev.attempt(random.choice([abi.Call.ADD, abi.Call.DEL]), request)
            child.join()
            self.batch(f"add s {key()} {key()} 11.0.0.0/24 --timeout 1h")
            wait_until(lambda: all(entry.timeout > 60 for entry in self.dev.list("s")))
            self.dev.info("s")
            held = None
            for change, changed in monitor.events("change", "key"):
                told.add(change)
                if change == "replace":
                    held = loaded
                elif held is not None:
                    (held.add if change == "add" else held.remove)(changed)
            self.assertEqual(held, self.keys())
        self.assertEqual(told, {"replace", "add", "delete", "evict", "expire"})

    def test_an_add_that_fails_is_taken_back(self):
        self.fresh_module(megabytes=8)
        self.batch("create s", f"add s {SRC}", "create large --filter --capacity 2000000")
        (PARAMETERS / "max_memory_mb").write_text("1")
        monitor = self.monitor("--json")
        for key in SRC, SRC6:
            self.ctl(f"add s {key} --action mark=1", error="max_memory_mb")
        held = {SRC: "drop"}
        for change, key, action in monitor.events("change", "key", "action"):
            held[key] = action if change == "add" else None
        self.assertEqual({key: action for key, action in held.items() if action}, {SRC: "drop"})

    def test_a_listener_that_falls_behind_is_told_how_many_it_lost(self):
        self.ctl("create s")
        monitor = self.monitor("--json")
        monitor.process.send_signal(signal.SIGSTOP)
        os.waitpid(monitor.process.pid, os.WUNTRACED)
        self.dev.add("s", abi.hosts(20000))
        events = [json.loads(line) for line in monitor.lines()]
        lost = sum(event.get("lost", 0) for event in events)
        self.assertGreater(lost, 0)
        self.assertEqual(lost + sum("change" in event for event in events), 20000)
