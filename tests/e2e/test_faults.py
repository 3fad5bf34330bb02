# SPDX-License-Identifier: GPL-2.0
"""Each allocation of each call fails in turn. run.py looks for leaks afterwards."""

import errno
import itertools
import os
import sys

import abi
import calls
from abi import F_STAGED, Call, target
from frames import SRC, frame
from harness import TestCase, memory_bytes, needs_debug_kernel, wait_until
from netns import ip

# A slab that needs a new page shifts the count, so one sweep can miss an allocation.
SWEEPS = 10


@needs_debug_kernel
class Faults(TestCase):
    def setUp(self):
        self.fresh_module()
        for name, value in (("failslab/ignore-gfp-wait", "N"), ("failslab/verbose", 0),
                            ("fail_page_alloc/ignore-gfp-wait", "N"),
                            ("fail_page_alloc/ignore-gfp-highmem", "N"),
                            ("fail_page_alloc/min-order", 0), ("fail_page_alloc/verbose", 0)):
            self.tune(f"/sys/kernel/debug/{name}", value)
        self.fail_nth = os.open("/proc/thread-self/fail-nth", os.O_RDWR)
        self.addCleanup(os.close, self.fail_nth)

    def inject(self, n, function):
        """Returns the function's result, and whether it made an @n'th allocation."""
        os.pwrite(self.fail_nth, b"%d" % n, 0)
        try:
            return function(), int(os.pread(self.fail_nth, 16, 0)) == 0
        finally:
            os.pwrite(self.fail_nth, b"0", 0)

    def prepared(self, prepare):
        calls.clear(self.dev)
        calls.furnish(self.dev)
        prepare()

    def sweep(self, call, make=None, prepare=lambda: None, most=sys.maxsize):
        """Returns how many of the handler's own failures refused the call.

        It may do without the others. The first allocation is the dispatcher's, in every call.
        """
        failed = refused = 0
        for n in range(1, most + 1):
            self.prepared(prepare)
            argument = make() if make else calls.example(call)
            before = calls.state(self.dev)
            error, injected = self.inject(n, lambda: self.dev.attempt(call, argument))
            after, story = calls.state(self.dev), f"allocation {n} of {call.name}"
            if not injected:
                self.assertEqual(error, 0, story)
                break
            self.assertIn(error, (0, errno.ENOMEM), story)
            failed += 1
            refused += bool(error) and n > 1
            if error and not (call in (Call.ADD, Call.DEL) and argument.done):
                self.assertEqual(after, before, story)
                continue
            # It must have done just what a call for that many entries does undisturbed.
            self.prepared(prepare)
            again = make() if make else calls.example(call)
            if error:
                again.count = argument.done
            self.dev.call(call, again)
            self.assertEqual(self.unseeded(after), self.unseeded(calls.state(self.dev)), story)
        print(f"# {call.name}: {failed} allocations failed, {refused} refused the call")
        calls.clear(self.dev)
        wait_until(lambda: memory_bytes() == 0, f"the memory of {call.name}")
        return refused

    def assertRefused(self, call, *args, **options):
        self.assertTrue(any(self.sweep(call, *args, **options) for _ in range(SWEEPS)), call.name)

    def unseeded(self, state):
        """Leaves out the images of filters, which differ from one making to the next."""
        return {key: [part for part in value if not isinstance(part, tuple)]
                for key, value in state.items()}

    def test_every_call(self):
        needy = (Call.CREATE, Call.FLUSH, Call.ADD, Call.LIST, Call.STAGE, Call.READ_IMAGE,
                 Call.ATTACH, Call.CHANGE, Call.APPLY)
        for call in needy:
            self.assertRefused(call)
        refused = {call for call in Call if call not in needy and self.sweep(call)}
        self.assertFalse({Call.VERSION, Call.DESTROY, Call.ABORT, Call.ANNOTATE} & refused)

    def test_making_flushing_and_explaining_a_filter(self):
        self.assertRefused(Call.CREATE, lambda: abi.Define(target("new"), abi.filter_spec(20_000)))
        self.assertFalse(self.sweep(Call.FLUSH, lambda: target("filter")))
        self.sweep(Call.ADD, lambda: abi.batch("filter", abi.hosts(198)))
        self.sweep(Call.EXPLAIN, lambda: abi.Explain(target("filter"), abi.key(SRC)))

    def test_adds_that_grow_and_widen_shards(self):
        entries = abi.entries([
            abi.entry(SRC, abi.mark(1)), abi.entry("10.0.0.1", timeout=3600), *abi.hosts(25, 600),
            "2001:db8::1", "2001:db8::/32", "172.16.0.0/12", abi.entry("0.0.0.0/0", abi.PASS),
            abi.long_entry("10.0.0.2", comment="one"), abi.long_entry("10.0.0.2", comment="two")])
        self.assertRefused(Call.ADD, lambda: abi.batch("spare", entries),
                           lambda: self.dev.add("spare", abi.hosts(400)))

    def test_deletes_that_shrink_shards(self):
        entries = abi.hosts(1500)
        self.sweep(Call.DEL, lambda: abi.batch("spare", entries),
                   lambda: self.dev.add("spare", entries), most=12)  # the other shards repeat these

    def test_adds_that_rebuild_the_index_of_prefixes(self):
        entries = abi.entries([f"172.{n}.0.0/16" for n in range(70)])
        self.assertRefused(Call.ADD, lambda: abi.batch("spare", entries), most=30)

    def test_a_commit_of_several_sets(self):
        def stage():
            self.dev.stage("table")
            self.dev.add("table", abi.hosts(20), F_STAGED)
            self.dev.call(Call.DESTROY, target("spare", F_STAGED))
            self.dev.stage("spare", abi.spec("smac"))
            for name in "new", "newer":
                self.dev.stage(name, abi.spec())

        self.sweep(Call.COMMIT, prepare=stage)

    def test_attaching_moving_and_detaching(self):
        def neighbours():
            self.dev.attach("filter")
            self.dev.attach("spare")

        ip("link add eth0 type dummy")
        for options in (dict(hook="ingress", dev="eth0"), dict(hook="bridge"), dict(priority=5),
                        dict(flags=abi.ATTACH_FIRST), dict(miss=abi.ACCEPT)):
            self.assertRefused(Call.ATTACH, lambda: abi.attachment("spare", **options), neighbours)
        self.sweep(Call.DETACH, prepare=neighbours)

    def test_a_commit_that_fails_at_a_set_or_an_attachment_names_it(self):
        named, wanted = set(), {b"new", b"spare", b"table", 0, 1, 2}
        for _ in range(SWEEPS):
            for n in itertools.count(1):
                self.prepared(lambda: None)
                request = calls.example(Call.APPLY)
                error, injected = self.inject(n, lambda: self.dev.attempt(Call.APPLY, request))
                if not injected:
                    break
                if error:
                    named |= {request.faulty_set, request.faulty_attachment}
            if wanted <= named:
                break
        self.assertLessEqual(wanted, named)

    def test_a_failed_move_of_an_attachment_leaves_it_at_work(self):
        path = self.path()
        self.dev.create("s", items=[SRC])
        for n in itertools.count(1):
            self.dev.attach("s")
            moved = abi.attachment("s", priority=5)
            _, injected = self.inject(n, lambda: self.dev.attempt(Call.ATTACH, moved))
            self.assertDrops(path, frame())
            if not injected:
                break
        self.assertGreater(n, 2)

    def test_opening_the_device(self):
        def opens():
            try:
                abi.Device().close()
            except OSError as error:
                return error.errno
            return 0

        results = []
        while not results or results[-1][1]:
            results.append(self.inject(len(results) + 1, opens))
        self.assertEqual({error for error, _ in results}, {0, errno.ENOMEM})


class Exhaustion(Faults):
    """The same, with every later allocation failing too, so that no fallback helps.

    While fail-nth counts down the kernel ignores failslab's probability, and then it obeys it.
    """

    def setUp(self):
        super().setUp()
        for name, value in ("task-filter", "Y"), ("times", -1), ("probability", 100):
            self.tune(f"/sys/kernel/debug/failslab/{name}", value)
        self.make_it_fail = os.open("/proc/thread-self/make-it-fail", os.O_WRONLY)
        self.addCleanup(os.close, self.make_it_fail)

    def inject(self, n, function):
        def exhausted():
            os.pwrite(self.make_it_fail, b"1", 0)
            try:
                return function()
            finally:
                os.pwrite(self.make_it_fail, b"0", 0)

        return super().inject(n, exhausted)
