# SPDX-License-Identifier: GPL-2.0
"""Lists that are packed, or come from a server of the test's own on loopback."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import ssl
import subprocess
import tarfile
import time
import zipfile

import mmdb
from harness import TestCase, heavy
from process import addresses
from server import Server, answer, redirect

OLD = "192.0.2.1"
LIST = addresses(3000).encode()


def zipped(*texts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("lists")
        for n, text in enumerate(texts):
            archive.writestr(f"lists/{n}.txt", text)
    return file.getvalue()


def zstd(text, *options):
    return subprocess.run(["zstd", *options], input=text, capture_output=True, check=True).stdout


PACKERS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstd, "bzip2": bz2.compress,
           "zip": zipped}


class Source(TestCase):
    def setUp(self):
        self.dev.create("s", items=[OLD])

    def assertLoads(self, source, **how):
        self.assertIn("loaded 3,000 keys", self.ctl("load", "s", source, **how))

    def assertRefused(self, source, error, **how):
        self.ctl("load", "s", source, "--skip-bad", "--allow-empty", error=error, **how)
        self.assertEqual([self.dev.info("s").entries, self.dev.get("s", OLD).key.family], [1, 4])


class Packed(Source):
    def test_each_format_is_known_by_its_bytes(self):
        for pack in PACKERS.values():
            self.assertLoads("-", input=pack(LIST))

    def test_joined_files_are_read_to_the_end(self):
        for pack in gzip.compress, lzma.compress, zstd, bz2.compress:
            self.assertLoads("-", input=pack(LIST[:999]) + pack(LIST[999:]))

    def test_archive_that_is_cut_or_damaged_changes_nothing(self):
        for name, pack in PACKERS.items():
            good = pack(LIST)
            middle = len(good) // 2
            bad = [good[:8], good[:middle],
                   good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1:]]
            for packed in bad + [good[:-1]] * (name != "zip"):
                with self.subTest(name=name, length=len(packed)):
                    self.assertRefused("-", "stdin", input=packed)

    def test_padding_and_a_long_window_are_no_damage(self):
        self.assertLoads("-", input=gzip.compress(LIST) + bytes(512))
        self.assertLoads("-", input=zstd(LIST, "--long=28"))

    def test_zip_of_several_files_is_refused(self):
        self.assertRefused("-", "several files", input=zipped(LIST, LIST))

    def test_bomb_is_refused(self):
        self.assertRefused("-", "400 times", input=bz2.compress((b"#" * 1023 + b"\n") * 1024) * 80)
        self.assertRefused("-", "2,048 levels", input=gzip.compress(b"[" * 3000))

    def test_file_past_the_limit_is_refused_unread(self):
        os.truncate(sparse := self.file(LIST), (16 << 30) + 1)
        self.assertRefused(sparse, "16 GiB")


class Fetched(Source):
    def setUp(self):
        super().setUp()
        self.requests = []

    def serve(self, reply, **how):
        server = Server(self, reply, **how)
        server.requests = self.requests
        return server.url

    def certificate(self):
        """A server's context, and the environment of a client that trusts it."""
        key, certificate = self.tmp / "key", self.tmp / "certificate"
        subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", "ed25519", "-subj", "/CN=a",
                        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key,
                        "-out", certificate], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        return tls, {"CURL_CA_BUNDLE": str(certificate)}

    def test_https_needs_a_trusted_certificate_and_never_leads_to_http(self):
        tls, trusting = self.certificate()
        secure = self.serve(answer(gzip.compress(LIST)), tls=tls)
        self.assertRefused(secure, "certificate")
        self.assertRefused(self.serve(redirect(self.serve(answer(LIST))), tls=tls), "scheme",
                           env=trusting)
        self.assertLoads(self.serve(redirect(secure)), env=trusting)

    def test_no_other_scheme_is_followed(self):
        for url in f"file://localhost{self.file(LIST)}", self.serve(b"").replace("http", "ftp"):
            self.assertRefused(self.serve(redirect(url)), "scheme")
            self.assertRefused(url, "only http and https")

    def test_transfer_that_fails_or_stops_short_changes_nothing(self):
        chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n10.0.0.1\n\r\n"
        for reply, error in (
                (answer(LIST, length=len(LIST) + 1), "cut short"), (chunked, "cut short"),
                (answer(LIST[:-4], length=len(LIST)), "cut short"), (b"", "cut short"),
                (answer(LIST, "404 Not Found"), "404"), (answer(status="429 No"), "--every"),
                (b"HTTP/1.0 200 OK\r\n\r\n" + LIST[:-2], "cut off"),
                (answer(LIST, "206 Partial"), "206"),
                (answer(LIST, length=1 << 40), "1 GiB"), (redirect("/again"), "too many times")):
            self.assertRefused(self.serve(reply), error)

    @heavy
    def test_transfer_that_stalls_is_given_up(self):
        start = time.monotonic()
        self.assertRefused(self.serve(answer(b"10.0.0.1\n", length=99), hang=True), "stalled")
        self.assertGreater(time.monotonic() - start, 15)

    def test_password_and_token_reach_the_server_and_nothing_else(self):
        def secret(url):
            return url.replace("//", "//me:SECRET@") + "/SECRET/list?key=SECRET"

        url = secret(self.serve(answer(b"title\n" + LIST)))
        said = self.ctl("load", "s", url, "--json") + self.ctl("load", "s", url)
        self.assertRegex(self.requests[0], rb"(?s)/SECRET/list\?key=SECRET .*Basic bWU6U0VDUkVU")
        self.assertEqual(self.show("s")["source"], "http://127.0.0.1")
        said += self.batch("show s", "show --prometheus", "save -")
        for reply in b"", answer(b"10.0.0.256\n"), answer(b"<html>No /SECRET/list</html>\n"):
            said += self.ctl("load", "s", secret(self.serve(reply)), error="http://127.0.0.1")
            said += self.stderr
        for command in (f"load {url} s", f"load s {url.replace('http', 'htp')}", f"import {url}",
                        f"load s {url.replace('SECRET@', 'SECRET/@')}", f"restore {url}",
                        f"load s --columns {url}", f"add s {url}", f"load s --url={url}"):
            said += self.ctl(command, status=2) + self.stderr
        self.assertEqual([line for line in said.splitlines() if "SECRET" in line], [])

    def test_proxy_that_wants_a_password_is_named(self):
        proxy = self.serve(answer(status="407 Who"))
        self.assertRefused("https://127.0.0.1:1/", "proxy answered with HTTP status 407",
                           env={"https_proxy": proxy, "no_proxy": ""})

    def test_missing_helper_is_named(self):
        shutil.copy(shutil.which("cuckooctl"), self.tmp)
        self.assertRefused(self.serve(answer(LIST)), "cannot run", env={"PATH": str(self.tmp)})


class Databases(Source):
    DATABASE = mmdb.write([
        ("192.0.2.0/24", {"country": {"iso_code": "DE"}, "autonomous_system_number": 64500}),
        ("198.51.100.0/25", {"country": "FR", "asn": "AS64501"}),
        ("2001:db8::/32", {"country_code": "DE", "traits": {"score": 7}})])

    def keys(self, *options, database=DATABASE):
        self.assertIn("format mmdb", self.ctl("load", "s", "-", *options, input=database))
        return sorted(self.ctl("list s").split())

    def test_networks_are_chosen_by_their_records_and_aliases_give_none(self):
        self.assertEqual(self.keys(), ["192.0.2.0/24", "198.51.100.0/25", "2001:db8::/32"])
        self.assertEqual(self.keys("--where", "country=DE"), ["192.0.2.0/24", "2001:db8::/32"])
        self.assertEqual(self.keys("--where", "asn=64501"), ["198.51.100.0/25"])
        self.assertEqual(self.keys("--where", "traits.score>=5"), ["2001:db8::/32"])
        self.ctl("load s - --where country=DE,UK", input=self.DATABASE, error="'UK'")

    def test_archive_as_maxmind_packs_it_is_read_and_checked(self):
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
            for name, text in ("d/LICENSE.txt", b"192.0.2.9\n"), ("d/a.mmdb", self.DATABASE):
                archive.add(self.file(text), name)
        self.assertEqual(len(self.keys(database=file.getvalue())), 3)
        self.ctl("load s -", input=file.getvalue()[:-8] + bytes(8), error="damaged")

    def test_damaged_database_changes_nothing(self):
        for damaged in (self.DATABASE[:-9], self.DATABASE[:999],
                        self.DATABASE[:8] + b"\0\0\0\1" * 2 + self.DATABASE[16:]):
            self.assertRefused("-", "damaged", input=damaged)
