# SPDX-License-Identifier: GPL-2.0
"""The base of the tests that run other programs as docs/integrations.md says."""

import os
import pathlib
import shutil
import subprocess

from harness import TestCase, given, wait_until
from netns import DROPPED

DAEMONS = pathlib.Path(os.environ.get("DAEMONS", ""))
needs_daemons = given("DAEMONS")  # by "make test-integrations"


def installed(script):
    """A script that names the installed tool, for the one that was built."""
    return script.replace("/usr/sbin/cuckooctl", shutil.which("cuckooctl"))


class Integration(TestCase):
    environment = {}

    def shell(self, script, error=None, input=""):
        """Returns what a script prints. With @error it must fail and say that."""
        done = subprocess.run(["bash", "-ec", installed(script)], input=input, capture_output=True,
                              text=True, env={**os.environ, **self.environment})
        self.assertEqual(done.returncode != 0, error is not None, f"{script}\n{done.stderr}")
        self.assertIn(error or "", done.stderr)
        return done.stdout

    def start(self, *command):
        """Runs a daemon until the end of the test. Its output goes to self.log()."""
        with open(self.tmp / "log", "a") as log:
            daemon = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.tmp,
                                      env={**os.environ, **self.environment})
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.kill)
        return daemon

    def log(self):
        return (self.tmp / "log").read_text()

    def until(self, condition, what):
        try:
            return wait_until(condition, what)
        except AssertionError as error:
            raise AssertionError(f"{error}; the daemons said:\n{self.log()[-4000:]}") from None

    def until_blocked(self, peer, address):
        self.until(lambda: peer.send(address) is DROPPED, f"{address} to be blocked")

    def until_unblocked(self, peer, address):
        self.until(lambda: peer.send(address) == 0, f"{address} to be unblocked")
