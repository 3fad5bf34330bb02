# SPDX-License-Identifier: GPL-2.0
"""URLs as feeds: the cache, the last good copy, and headers that stay secret."""

import gzip
import itertools
import json
import os
import pathlib
import subprocess
import threading

from harness import TestCase
from server import Server, answer, redirect

DOWN = answer(status="404 Not Found")


def hosts(network, count=20):
    return "".join(f"10.{network}.0.{n}\n" for n in range(count)).encode()


class Feeds(TestCase):
    def setUp(self):
        self.cache = pathlib.Path(os.environ["CUCKOO_CACHE"])
        self.one, self.two = Server(self, answer(hosts(1))), Server(self, answer(hosts(2)))
        self.conf = self.tmp / "conf"
        self.conf.write_text(f"create s\nload s {self.one.url} {self.two.url}\n")

    def apply(self, **how):
        return self.ctl("apply", self.conf, **how)

    def assertHolds(self, *texts, stale=False):
        self.assertEqual(sorted(self.ctl("list s").split()),
                         sorted(b"".join(texts).decode().split()))
        self.assertEqual(self.show("s")["stale"], stale)

    def test_url_is_fetched_once_for_all_sets_conditionally_and_packed(self):
        old = "Wed, 01 Jan 2020 00:00:00 GMT"
        self.one.reply = answer(gzip.compress(hosts(1)), ETag='"v1"',
                                **{"Last-Modified": old, "Content-Encoding": "gzip"})
        self.conf.write_text("".join(f"create {s}\nload {s} {self.one.url}\n" for s in "st"))
        self.apply()
        self.one.reply = answer(status="304 Not Modified")
        self.ctl("destroy s")
        self.apply()
        self.assertHolds(hosts(1))
        first, second = (request.decode() for request in self.one.requests)
        self.assertIn("Accept-Encoding: gzip", first)
        self.assertIn(f'If-None-Match: "v1"\r\nIf-Modified-Since: {old}', second)
        self.assertEqual([path.stat().st_mode & 0o77
                          for path in (self.cache, *self.cache.iterdir())], [0, 0])

    def test_urls_are_fetched_side_by_side(self):
        together = threading.Barrier(10, timeout=60)

        def reply(request):
            together.wait()
            yield answer(hosts(1))

        self.batch("create s", "load s " + " ".join(Server(self, reply).url for _ in range(10)))
        self.assertHolds(hosts(1))

    def test_every_spares_the_server(self):
        self.ctl("create s")
        for options in "--every 1h --dry-run", "--every 1h", "--every 1h":
            self.ctl(f"load s {self.one.url} {options}")
        self.assertHolds(hosts(1))
        self.ctl(f"load s {self.one.url}")
        self.assertEqual(len(self.one.requests), 2)

    def test_bad_source_fails_alone_and_never_becomes_the_copy(self):
        def endless(request):
            return itertools.chain([b"HTTP/1.0 200 OK\r\n\r\n"], itertools.repeat(b"a" * 2**16))

        self.apply()
        for n, (reply, error) in enumerate((
                (DOWN, "404"), (answer(b"<html>Try later</html>\n"), "web page"),
                (answer(hosts(9), length=999), "cut short"), (answer(hosts(9, 1)), "shrink"),
                (answer(hosts(9) + b"0.0.0.0/0\n"), "vast"), (answer(), "no line has"),
                (answer(hosts(9) + b"10.0.0.256\n"), "not an IP"), (endless, "64 KiB"),
                (answer(b"\0\0\1" + bytes(99)), "damaged")), 10):
            self.one.reply, self.two.reply = reply, answer(hosts(n))
            self.apply(error=error)
            self.assertHolds(hosts(1), hosts(n), stale=True)
        self.assertIn('cuckoo_stale{set="s"} 1', self.ctl("show --prometheus"))
        self.one.reply = answer(hosts(3))
        self.apply()
        self.assertHolds(hosts(3), hosts(n))

    def test_load_takes_a_copy_too_and_says_so(self):
        self.apply()
        self.one.reply, self.two.reply = DOWN, answer(hosts(3))
        said = self.ctl("load", "s", "--json", self.one.url, self.two.url, error="404")
        self.assertTrue(json.loads(said)["stale"])
        self.assertHolds(hosts(1), hosts(3), stale=True)

    def test_set_whose_sources_all_fail_keeps_its_entries(self):
        self.apply()
        self.ctl("add s 192.0.2.1")
        self.one.reply = self.two.reply = DOWN
        for command in f"load s {self.one.url} {self.two.url}", f"apply {self.conf}":
            self.ctl(command, status=2)
            self.assertHolds(hosts(1), hosts(2), b"192.0.2.1", stale=True)

    def test_boot_with_no_server_and_no_state_fills_the_sets_from_the_cache(self):
        self.apply()
        loaded = self.show("s")["loaded"]
        self.one.stop()
        self.two.stop()
        self.ctl("destroy s")
        self.apply(status=2)
        self.assertHolds(hosts(1), hosts(2), stale=True)
        self.assertAlmostEqual(self.show("s")["loaded"], loaded, delta=5)
        self.ctl("restore", self.file(self.ctl("save -")))
        self.assertRegex(self.ctl("show"), r"ago, stale")

    def test_source_with_no_copy_takes_nothing_away(self):
        self.one.reply = DOWN
        self.apply(error="404")
        self.assertHolds(hosts(2), stale=True)
        self.two.reply = answer(hosts(3))
        self.ctl("load", "s", self.one.url, self.two.url, error="404")
        self.assertHolds(hosts(2), stale=True)
        self.apply(error="404")
        self.assertHolds(hosts(2), hosts(3), stale=True)

    def test_damaged_copy_is_never_loaded(self):
        self.one.reply = answer(hosts(1), ETag='"v1"')
        self.apply()
        for copy in self.cache.iterdir():
            copy.write_bytes(copy.read_bytes().replace(b"10.1.0.7", b"10.9.0.7"))
        self.one.reply = DOWN
        self.ctl("destroy s")
        self.apply(error="cache is damaged")
        self.assertHolds(hosts(2), stale=True)
        self.assertNotIn(b"v1", self.one.requests[-1])

    def test_loading_works_without_a_cache_or_with_a_full_one(self):
        self.apply(env={"CUCKOO_CACHE": "/proc/none"})
        self.assertHolds(hosts(1), hosts(2))
        self.cache.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "full", self.cache], check=True)
        self.addCleanup(subprocess.run, ["umount", self.cache], check=True)
        self.one.reply = answer(hosts(3) * 99)
        self.apply()
        self.assertHolds(hosts(3), hosts(2))

    def test_failure_is_tried_again_but_never_before_retry_after(self):
        replies = iter([answer(status="503 Busy"), answer(hosts(1))])
        self.one.reply = lambda request: [next(replies)]
        self.apply()
        self.one.reply = answer(status="429 Slow down", **{"Retry-After": 3600})
        self.apply(error="429")
        self.apply(error="left alone")
        self.assertEqual(len(self.one.requests), 3)

    def test_header_reaches_its_origin_and_nothing_else(self):
        self.one.reply = lambda request: [redirect(self.two.url if b"/on" in request else "/on")]
        self.file("\ufeff# ours\r\nKey: SECRET\r\n", "key")
        self.conf.write_text(f"create s\nload s {self.one.url} --header @key "
                             "--header 'Other: SECRET'\n")
        said = self.apply() + self.batch("show s", "show --json", "show --prometheus", "save -")
        self.assertHolds(hosts(2))
        self.assertEqual([request.count(b": SECRET\r\n") for request in self.one.requests], [2, 2])
        said += self.two.requests[0].decode() + "".join(
            copy.name + copy.read_text(errors="replace") for copy in self.cache.iterdir())
        for options in ("--header Key: SECRET", "--header SECRET", "--heder='Key: SECRET'",
                        "--header 'Key: SECRET", f"--header @{self.file('SECRET')}"):
            self.conf.write_text(f"create s\nload s {self.one.url} {options}\n")
            said += self.apply(status=2) + self.stderr
        self.assertNotIn("SECRET", said)
