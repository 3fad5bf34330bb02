# SPDX-License-Identifier: GPL-2.0
"""Lists that are packed, or come from a server of the test's own on loopback."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
import zipfile

from harness import TestCase, heavy
from netns import ip
from process import addresses

OLD = "192.0.2.1"
LIST = addresses(3000).encode()


def zipped(*texts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("lists")
        for n, text in enumerate(texts):
            archive.writestr(f"lists/{n}.txt", text)
    return file.getvalue()


def zstd(text):
    return subprocess.run(["zstd"], input=text, capture_output=True, check=True).stdout


PACKERS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstd, "bzip2": bz2.compress,
           "zip": zipped}


def answer(body=b"", status="200 OK", length=None, **headers):
    headers["Content-Length"] = length or len(body)
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status}\r\nConnection: close\r\n{lines}\r\n".encode() + body


def redirect(url):
    return answer(status="302 Found", Location=url)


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

    def test_zip_of_several_files_is_refused(self):
        self.assertRefused("-", "several files", input=zipped(LIST, LIST))

    def test_limits_count_what_is_unpacked(self):
        self.assertRefused("-", "64 MiB", input=gzip.compress(b'["' + b"a" * 2**20) * 65)
        self.assertRefused("-", "2,048 levels", input=gzip.compress(b"[" * 3000))

    def test_file_past_the_limit_is_refused_unread(self):
        os.truncate(sparse := self.file(LIST), (16 << 30) + 1)
        self.assertRefused(sparse, "16 GiB")


class Fetched(Source):
    def setUp(self):
        super().setUp()
        ip("link set lo up")
        self.requests = []

    def serve(self, reply, tls=None, hang=False):
        """Starts a server that gives every client @reply, and returns its URL."""
        listener = socket.create_server(("127.0.0.1", 0))

        def attend():
            while True:
                try:
                    client = listener.accept()[0]
                except OSError:
                    return
                with contextlib.suppress(OSError), \
                        tls.wrap_socket(client, server_side=True) if tls else client as client:
                    self.requests.append(client.recv(4096))
                    client.sendall(reply)
                    if hang:
                        client.recv(1)

        thread = threading.Thread(target=attend)
        thread.start()
        self.addCleanup(listener.close)
        self.addCleanup(thread.join)
        self.addCleanup(listener.shutdown, socket.SHUT_RDWR)
        return f"http{'s' * bool(tls)}://127.0.0.1:{listener.getsockname()[1]}"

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
        secure = self.serve(answer(gzip.compress(LIST)), tls)
        self.assertRefused(secure, "certificate")
        self.assertRefused(self.serve(redirect(self.serve(answer(LIST))), tls), "scheme",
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
                (answer(LIST, "404 Not Found"), "404"), (answer(LIST, "206 Partial"), "206"),
                (answer(LIST, length=1 << 40), "16 GiB"), (redirect("/again"), "too many times")):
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

    def test_missing_curl_is_named(self):
        (self.tmp / "cuckooctl").symlink_to(shutil.which("cuckooctl"))
        self.assertRefused(self.serve(answer(LIST)), "cannot run curl", env={"PATH": str(self.tmp)})
