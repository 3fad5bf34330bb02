# SPDX-License-Identifier: GPL-2.0
"""The base of the end-to-end tests, which all run in one process in one guest.

    make test-e2e TESTS='test_hooks reroutes'      # both kernels; parts of names
    tools/vm/run python3 tests/e2e/run.py reroutes # one kernel, quickly

A test starts in a network namespace of its own, with the module loaded:

    from frames import frame
    from harness import TestCase

    class Blocklist(TestCase):
        def test_listed_address_is_dropped(self):
            self.batch("create s", "add s 192.0.2.7", "attach s")
            self.ctl("add s 192.0.2.942", error="192.0.2.942")
            path = self.path("prerouting")           # any frame, at any hook
            self.assertDrops(path, frame("192.0.2.7"))
            self.assertPasses(path, frame("192.0.2.8"), frame("2001:db8::7"), mark=0)

self.peer() gives a neighbour with real sockets instead, and self.dev is an open
/dev/cuckoo. See frames.py, paths.py, netns.py and abi.py. Starting a process is
the dearest thing in a guest, so prefer one batch() to several ctl().

A test that needs a package or a build adds to E2E_PACKAGES or to the
prerequisites of e2e-ready in its part's rules.mk.
"""

import contextlib
import functools
import json
import os
import pathlib
import random
import shlex
import subprocess
import tempfile
import time
import traceback
import unittest

import abi
from netns import DROPPED, Namespace, Peer
from paths import Path

TOP = pathlib.Path(__file__).resolve().parents[2]
SHARED = TOP.parent / "shared" / "data"
KERNEL = os.environ.get("KERNEL", "")
MODULAR = os.path.exists("/run/share/modprobe")  # the kernel has modules of its own
HAS_EGRESS = not KERNEL or "CONFIG_NETFILTER_EGRESS=y" in pathlib.Path(
    os.environ["KDIR"], ".config").read_text()
PARAMETERS = pathlib.Path("/sys/module/cuckoo/parameters")

needs_shared = unittest.skipUnless(SHARED.is_dir(), "../shared is absent")
needs_debug_kernel = unittest.skipUnless(KERNEL == "uml-debug", "needs the uml-debug kernel")


def heavy(test):
    """Marks a test or class that is too slow or large under a sanitizer: see "run.py --heavy"."""
    test.heavy = True
    return test


def given(variable):
    """Marks a class that is selected only when its target has put this in the environment."""
    def mark(cases):
        cases.is_given = variable in os.environ
        return cases
    return mark


def present(*hooks):
    """Those of the hooks, by default all, that this kernel has."""
    return [hook for hook in hooks or abi.HOOKS if HAS_EGRESS or hook != "egress"]


def at_hooks(cases, behaviour, *hooks):
    """Gives the class @cases a test_HOOK_BEHAVIOUR for each hook, which calls that method."""
    for hook in hooks:
        setattr(cases, f"test_{hook}_{behaviour.__name__}",
                lambda self, hook=hook: behaviour(self, hook))


def require_guest():
    if not KERNEL or not os.path.exists("/run/share/job"):
        raise SystemExit("These tests load a kernel module, so they run only in a test guest: "
                         "use 'make test-e2e'.")


def insmod(*parameters, folder=None):
    require_guest()
    subprocess.run(["insmod", f"{folder or os.environ['MODULES']}/cuckoo.ko", *parameters],
                   check=True)


def try_rmmod():
    """Raises OSError when the kernel refuses."""
    abi.checked(abi.libc.delete_module(b"cuckoo", os.O_NONBLOCK))


def rmmod():
    """The kernel takes a while to free the namespaces of earlier tests, and their rules."""
    def unloaded():
        with contextlib.suppress(BlockingIOError):
            try_rmmod()
            return True

    wait_until(unloaded, "the module to be unused")


def memory_bytes():
    return int((PARAMETERS / "memory_bytes").read_text())


def wait_until(condition, what="the condition", seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s for {what}")
        time.sleep(0.01)
    return result


class Child:
    """Runs a function in a forked process."""

    def __init__(self, function):
        self.report, writer = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                function()
            except BaseException:
                os.write(writer, traceback.format_exc().encode())
            finally:
                os._exit(0)
        os.close(writer)

    def join(self, may_be_killed=False):
        """Waits for it, and fails if it raised an exception."""
        with open(self.report) as report:
            trace = report.read()
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if trace or status and not may_be_killed:
            raise AssertionError(f"the child ended with status {status}\n{trace}")


class TestCase(unittest.TestCase):
    maxDiff = 4000

    def run(self, result=None):
        require_guest()
        if not PARAMETERS.exists():
            insmod()
        with contextlib.closing(Namespace()) as self.host, self.host, \
                tempfile.TemporaryDirectory() as cache:
            os.environ["CUCKOO_CACHE"] = f"{cache}/cuckoo"
            return super().run(result)

    def closing(self, thing):
        """Closes @thing after the test."""
        self.addCleanup(thing.close)
        return thing

    @functools.cached_property
    def dev(self):
        return self.closing(abi.Device())

    @functools.cached_property
    def tmp(self):
        """A folder that goes with the test."""
        return pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, contents, name="list.txt"):
        """Writes text or bytes to a file in self.tmp, and returns its path."""
        (self.tmp / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return str(self.tmp / name)

    def tune(self, file, value):
        """Writes to a kernel setting, and puts the old value back after the test."""
        file = pathlib.Path(file)
        self.addCleanup(file.write_text, file.read_text())
        file.write_text(str(value))

    def fresh_module(self, megabytes=None):
        """Reloads the module, so that the memory it reports is this test's alone."""
        rmmod()
        insmod()
        if megabytes:
            self.tune(PARAMETERS / "max_memory_mb", megabytes)

    def kernel_log(self):
        """Returns a function that gives the module's lines since this call."""
        subprocess.run(["nsenter", "--net=/proc/1/ns/net", "sh", "-c",
                        "echo 1 >/proc/sys/net/netfilter/nf_log_all_netns"], check=True)
        log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, log)
        os.lseek(log, 0, os.SEEK_END)

        def lines():
            found = []
            while True:
                try:
                    found.append(os.read(log, 8192).decode().split(";", 1)[1])
                except BlockingIOError:
                    return [line for line in found if line.startswith("cuckoo ")]
        return lines

    def random(self):
        """A generator seeded by $SEED, or the same on every run."""
        seed = int(os.environ.get("SEED") or 1)
        print(f"# seed {seed}")
        return random.Random(seed)

    def namespace(self):
        return self.closing(Namespace())

    def peer(self, n=0, **options):
        return self.closing(Peer(self.host, n, **options))

    def path(self, hook="prerouting", **options):
        return self.closing(Path(hook, **options))

    def ctl(self, *words, status=None, error=None, warning=None, input=None, env=None):
        """Runs cuckooctl and returns its standard output; self.stderr keeps the rest.

        A lone argument is split as a shell would. It must exit with @status, by
        default 0. With @error, a text or a list of texts, it must exit with 2
        and say those in one line. With @warning, standard error must hold those.
        """
        words = shlex.split(words[0]) if len(words) == 1 else [str(word) for word in words]
        done = subprocess.run(["cuckooctl", *words], capture_output=True,
                              input=input.encode() if isinstance(input, str) else input or b"",
                              env={**os.environ, **(env or {})})
        self.stderr = done.stderr.decode(errors="backslashreplace")
        story = f"cuckooctl {shlex.join(words)}: {self.stderr}"
        if status is None:
            status = 0 if error is None else 2
        self.assertEqual(done.returncode, status, story)
        if error is not None:
            self.assertEqual(self.stderr.count("\n"), 1, story)
        for texts in error, warning:
            for text in [texts] if isinstance(texts, str) else texts or ():
                self.assertIn(text, self.stderr, story)
        return done.stdout.decode(errors="backslashreplace")

    def batch(self, *commands, **expected):
        """Runs several commands in one cuckooctl."""
        return self.ctl("batch", input="".join(f"{line}\n" for line in commands), **expected)

    def show(self, name=""):
        return json.loads(self.ctl(f"show {name} --json"))

    @contextlib.contextmanager
    def assertErrno(self, number):
        with self.assertRaises(OSError) as caught:
            yield
        self.assertEqual(caught.exception.errno, number, caught.exception)

    def assertPasses(self, path, *frames, mark=0):
        for i, frame in enumerate(frames):
            self.assertEqual(path.send(frame), mark,
                             f"frame {i} at {path.hook} (None is dropped): {frame[:128].hex()}")

    def assertDrops(self, path, *frames):
        self.assertPasses(path, *frames, mark=DROPPED)
