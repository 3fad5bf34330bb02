# SPDX-License-Identifier: GPL-2.0
"""save always works, and what it wrote always restores, whatever goes on meanwhile."""

import contextlib
import errno
import itertools
import os
import re
import signal
import subprocess
import time

import abi
import harness
from frames import frame
from harness import TestCase, heavy, wait_until
from process import running, steps
from test_save import state

# The first calls of a save are spread out, so that writers get in between them.
SLOWLY = "strace", "-o/dev/null", "-etrace=ioctl", "-einject=ioctl:delay_enter=3000:when=1..150"


class Swapper:
    """Keeps a full set full: its last keys give way to new ones, over and over."""

    STEP = 50

    def __init__(self, dev, name, limit):
        self.dev, self.name = dev, name
        self.steady = limit // 2
        self.oldest, self.next = self.steady, limit

    def __call__(self):
        self.dev.delete(self.name, abi.hosts(self.STEP, self.oldest))
        self.dev.attempt(abi.Call.ADD, abi.batch(self.name, abi.hosts(self.STEP, self.next)))
        self.oldest += self.STEP
        self.next += self.STEP


class Busy(TestCase):
    def save_during(self, *writers):
        """Returns the path of a state that was saved while the writers took turns."""
        saved = self.tmp / "state"
        with running(f"save {saved}", *SLOWLY) as process:
            for writer in itertools.cycle(writers):
                if process.poll() is not None:
                    break
                writer()
                time.sleep(0.001)
            self.assertEqual((process.returncode, process.stderr.read()), (0, b""))
        return saved

    def assertHolds(self, name, count):
        """The first @count of abi.hosts() are there: deleting them finds them all."""
        found = sum(self.dev.delete(name, abi.hosts(min(count - first, 50000), first)).changed
                    for first in range(0, count, 50000))
        self.assertEqual(found, count, name)

    def fill(self, dev, name, count):
        """Adds hosts until there are @count or the memory is used up; returns how many."""
        for first in range(0, count, 5000):
            batch = abi.batch(name, abi.hosts(min(5000, count - first), first))
            if error := dev.attempt(abi.Call.ADD, batch):
                self.assertEqual(error, errno.ENOBUFS)
                return first + batch.done
        return count

    @heavy
    def test_full_set_whose_keys_are_swapped_is_saved_within_its_limit(self):
        self.dev.create("s", abi.spec(limit=60000))
        self.fill(self.dev, "s", 60000)
        swapper = Swapper(self.dev, "s", 60000)
        for _ in range(3):
            saved = self.save_during(swapper)
            self.assertLessEqual(saved.read_text().count("\nentry "), 60000)
        self.batch("destroy s", f"restore {saved}")
        self.assertHolds("s", swapper.steady)

    def test_file_with_more_entries_than_the_limit_restores(self):
        self.ctl("restore", input=state("set s limit=1", "entry 192.0.2.1", "entry 192.0.2.2"))
        self.assertEqual(self.dev.info("s").entries, 2)
        self.ctl("add s 192.0.2.3", error="with 2 of 1 entries")
        self.ctl("restore", input=self.ctl("save"))
        self.assertEqual(self.dev.info("s").entries, 2)

    def test_set_that_goes_or_comes_back_with_another_key_does_not_spoil_the_file(self):
        self.dev.create("first", items=abi.hosts(20000))
        self.batch("create gone", "attach gone", "create again", "attach again --hook output",
                   "create last", "add last 192.0.2.7", "attach last")
        with running("save") as process:
            text = process.stdout.read1(100)  # and it waits, as the pipe is full
            self.batch("detach gone", "destroy gone", "detach again", "destroy again",
                       "create again --key mac", "add again 02:00:5e:10:00:01")
            text += process.stdout.read()
            self.assertEqual(process.wait(), 0, process.stderr.read())
        with self.namespace():
            self.ctl("restore", input=text)
            self.assertEqual([(s["name"], len(s["attachments"])) for s in self.show()],
                             [("first", 0), ("again", 0), ("last", 1)])
            self.assertEqual(self.ctl("list again"), "02:00:5e:10:00:01\n")

    def test_set_that_is_made_again_while_the_sets_are_read_is_saved_once(self):
        saved = self.tmp / "state"
        self.batch("create again", "create last")
        for n, _ in enumerate(steps(f"save {saved}", abi.Call.INFO)):
            if not n:
                self.batch("destroy again", "create again", "add again 192.0.2.7", "attach again")
        with self.namespace():
            self.ctl(f"restore {saved}")
            self.assertEqual({s["name"]: (s["entries"], len(s["attachments"]))
                              for s in self.show()}, {"again": (1, 1), "last": (0, 0)})

    def random_state(self, random, dev):
        """Returns how many hosts each table keeps throughout, the filters, and the writers."""
        kept, filters, writers = {}, {}, []
        for n in range(random.randint(1, 2)):
            limit = random.randint(20000, 50000)
            dev.create(f"full{n}", abi.spec(limit=limit, timeout=random.choice((0, 86400))))
            self.assertEqual(self.fill(dev, f"full{n}", limit), limit)
            writers.append(Swapper(dev, f"full{n}", limit))
            kept[f"full{n}"] = writers[-1].steady
            dev.attach(f"full{n}", random.choice(("input", "forward")))
        for n in range(random.randint(1, 2)):
            capacity = random.randint(1000, 400000)
            dev.create(f"filter{n}", abi.filter_spec(capacity, bits=random.choice((8, 12, 16))),
                       abi.hosts(500))
            filters[f"filter{n}"] = dev.image(f"filter{n}")

        def come_and_go():
            name = f"guest{random.randrange(3)}"
            with contextlib.suppress(OSError):
                dev.detach(name)
            if dev.attempt(abi.Call.DESTROY, abi.target(name)):
                with contextlib.suppress(OSError):
                    dev.create(name, abi.spec(random.choice(("saddr", "smac", "dport"))))
                    dev.attach(name)

        for n in range(3):
            dev.create(f"guest{n}")
        for n in itertools.count():
            wanted = random.randint(5000, 30000)
            define = abi.Define(abi.target(f"bulk{n}"), abi.spec(flags=abi.SET_COUNTERS))
            if dev.attempt(abi.Call.CREATE, define):
                break
            kept[f"bulk{n}"] = self.fill(dev, f"bulk{n}", wanted)
            if kept[f"bulk{n}"] < wanted:
                break
        return kept, filters, [*writers, come_and_go]

    def written_by_packets(self, random):
        """Sets that a flood writes to, and comments. Returns the writer."""
        path, sources = self.path(), itertools.count()
        listed = "".join(f"10.0.{n >> 8}.{n & 255},c{random.randrange(500)}\n" for n in range(2000))
        self.batch(f"create bans --timeout 1d --limit {random.randint(50, 500)} --evict",
                   "create learnt --limit 100000", "create meter --rate 1/h", "create noted",
                   f"load noted {self.file(listed)} --comment-column 2",
                   "attach meter --add-to learnt", "attach bans --learn")

        def flood():
            for n in itertools.islice(sources, 10):
                for _ in range(2):
                    path.send(frame(f"198.18.{n >> 8 & 255}.{n & 255}"))

        for _ in range(50):
            flood()
        return flood

    @heavy
    def test_random_states_at_the_memory_cap_come_back_after_rmmod(self):
        self.save_unload_and_restore(with_packets=False)

    @heavy
    def test_states_that_packets_write_to_come_back_too(self):
        self.save_unload_and_restore(with_packets=True)

    def save_unload_and_restore(self, with_packets):
        random = self.random()
        self.addCleanup(self.fresh_module)
        for _ in range(int(os.environ.get("ROUNDS") or 1)):
            with self.namespace():
                self.one_round(random, with_packets)

    def one_round(self, random, with_packets):
        cap = f"max_memory_mb={random.randint(4, 5) + with_packets}"
        harness.rmmod()
        harness.insmod(cap)
        floods = [self.written_by_packets(random)] if with_packets else []
        listed = self.batch("list learnt", "list noted").splitlines() if floods else []
        with abi.Device() as dev:
            kept, filters, writers = self.random_state(random, dev)
            saved = self.save_during(*writers, *floods)
        harness.rmmod()
        harness.insmod(cap)
        self.ctl(f"restore {saved}")
        if floods:
            self.assertGreater(len(listed), 2400)
            after = self.batch("list learnt", "list noted").splitlines()
            self.assertEqual(set(listed) - set(after), set())
        with abi.Device() as self.dev:
            for name, image in filters.items():
                self.assertTrue(self.dev.image(name) == image, name)
            for name, count in kept.items():
                self.assertEqual(self.dev.info(name).attachments, name.startswith("full"))
                self.assertHolds(name, count)


class Files(TestCase):
    @contextlib.contextmanager
    def stopped_save(self, path):
        """A save that has read the sets, and stops as it syncs its file."""
        log = self.tmp / "log"
        with running(f"save {path}", "strace", "-f", f"-o{log}", "-etrace=fsync",
                     "-einject=fsync:signal=STOP:when=1") as process:
            pid = wait_until(lambda: log.exists() and re.search(r"(\d+) +--- stopped",
                                                                log.read_text()))[1]
            yield
            os.kill(int(pid), signal.SIGCONT)
            self.status = process.wait()
        log.unlink()

    def test_a_second_save_waits_for_the_first(self):
        saved = self.tmp / "state"
        self.ctl("create old")
        with contextlib.ExitStack() as stack:
            with self.stopped_save(saved):
                self.ctl("create new")
                second = stack.enter_context(running(f"save {saved}"))
                wait_until(lambda: "->" in open("/proc/locks").read(), "the second to wait")
            self.assertEqual(second.wait(), 0)
        self.assertEqual((self.status, os.listdir(self.tmp)), (0, ["state"]))
        self.assertIn("set new ", saved.read_text())

    def test_file_dated_in_the_future_is_replaced(self):
        saved = self.file("old")
        os.utime(saved, (time.time() + 86400,) * 2)
        self.ctl(f"save {saved}")
        self.assertIn("cuckoo-state", (self.tmp / "list.txt").read_text())

    def test_the_next_save_tidies_after_a_kill(self):
        saved = self.tmp / "state"
        for name in "HUP", "INT", "TERM", "KILL":
            with running(f"save {saved}", "env", "--default-signal", "strace", "-o/dev/null",
                         f"-einject=fsync:signal={name}:when=1") as process:
                self.assertEqual(process.wait(), -getattr(signal, f"SIG{name}"))
            self.assertEqual(os.listdir(self.tmp), ["state.saving"])
        self.ctl(f"save {saved}")
        self.assertEqual(os.listdir(self.tmp), ["state"])

    def test_open_descriptor_is_written_to_where_it_stands(self):
        subprocess.run("""echo a >log; cuckooctl save /dev/stdout >>log
            cuckooctl save /dev/fd/5 5>>log
            { echo a; cuckooctl save /dev/stdout; echo b; } >other""",
                       shell=True, cwd=self.tmp, check=True)
        self.assertRegex((self.tmp / "log").read_text(), r"^a\n(cuckoo-state.*\nend\n){2}$")
        self.assertRegex((self.tmp / "other").read_text(), r"^a\ncuckoo-state.*\nend\nb\n$")

    def test_link_to_nothing_is_followed_and_the_owner_stays(self):
        real, link = self.tmp / "real", self.tmp / "link"
        link.symlink_to("real")
        self.ctl(f"save {link}")
        self.assertTrue(link.is_symlink())
        os.chown(real, 12, 34)
        self.ctl(f"save {link}")
        self.assertEqual((real.stat().st_uid, real.stat().st_gid), (12, 34))
