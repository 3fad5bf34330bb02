# SPDX-License-Identifier: GPL-2.0
"""cuckooctl's everyday commands, and what it says to bad input."""

import os
import re
import subprocess

import harness
from frames import frame
from harness import TestCase
from netns import ip
from process import addresses, feed, running


class Sets(TestCase):
    def test_set_is_filled_applied_emptied_and_removed(self):
        path = self.path()
        self.batch("create s", "add s 192.0.2.7 192.0.2.8 2001:db8::7", "del s 192.0.2.8 192.0.2.9")
        self.assertPasses(path, frame("192.0.2.7"))
        self.assertEqual(self.batch("attach s", "check s"), "s: ok\n")
        self.assertDrops(path, frame("192.0.2.7"), frame("2001:db8::7"))
        self.assertPasses(path, frame("192.0.2.8"))
        self.ctl("flush s")
        self.assertPasses(path, frame("192.0.2.7"))
        self.batch("add s 192.0.2.7", "detach s")
        self.assertPasses(path, frame("192.0.2.7"))
        self.ctl("destroy s")
        self.assertEqual(self.dev.names(), [])

    def test_get_exits_with_1_when_nothing_matches(self):
        self.batch("create s", "add s 192.0.2.0/24 --action mark=5")
        self.assertRegex(self.ctl("get s 192.0.2.7"), r"^192.0.2.0/24 action=mark=(0x)?5\n$")
        self.assertEqual(self.ctl("get s 192.0.2.7 --quiet"), "")
        self.assertEqual(self.ctl("get s 198.51.100.1", status=1) + self.stderr, "")

    def test_list_shows_only_what_differs_from_a_plain_key(self):
        listed = self.batch("create s", "add s 2001:DB8:0::7", "add s 192.0.2.1 --action drop",
                            "add --action accept s 192.0.2.2", "list s")
        self.assertCountEqual(listed.splitlines(),
                              ["2001:db8::7", "192.0.2.1", "192.0.2.2 action=accept"])

    def test_same_create_succeeds_and_a_different_one_says_what_is_there(self):
        self.batch(*["create s --key mac --limit 5 --timeout 1h --counters"] * 2)
        self.ctl("create s", error="--key mac --action drop --timeout 1h --limit 5 --counters")

    def test_destroy_names_the_attachment_that_uses_the_set(self):
        self.batch("create s", "attach s --hook ingress --dev wan0", warning="no device 'wan0'")
        self.ctl("destroy s", error=["ingress on wan0", "cuckooctl detach s"])

    def test_attach_warns_that_an_alternative_name_is_not_matched(self):
        ip("link property add dev lo altname home")
        self.batch("create s", "attach s --dev home", warning="use --dev lo")

    def test_if_exists_forgives_what_is_not_there(self):
        self.batch("destroy s --if-exists", "detach s --if-exists", "create s",
                   "detach s --if-exists")
        self.ctl("detach s", error="no such attachment")

    def test_add_that_stops_at_the_limit_says_how_many_went_in(self):
        self.ctl("create s --limit 2")
        self.ctl("add s 192.0.2.1 192.0.2.2 192.0.2.3",
                 error=["2 of 3 keys went in", "'192.0.2.3'", "with 2 of 2 entries", "--limit"])
        self.assertEqual(self.dev.info("s").entries, 2)


class BadInput(TestCase):
    CASES = {
        "frob": "'frob' is not a command",
        "add": "write 'cuckooctl add SET KEY...'",
        "flush s t": "'t' is an operand too many",
        "add s 192.0.2.1 192.0.2.942": "'192.0.2.942'",
        "del s 192.0.2.7 example.org": "'example.org'",
        "add m 192.0.2.0/24": "'192.0.2.0/24'",
        "add nothing 192.0.2.1": "no set 'nothing'",
        "load nothing /dev/null": "no set 'nothing'",
        "show nothing": "no set 'nothing'",
        "load s /no/such/file": "'/no/such/file'",
        "load s /": "is a directory",
        "load s /dev/null --columns 1,2": "one column for each",
        "load s /dev/null --columns 0": "'0'",
        "create a/b": "'a/b' is not a set name",
        f"create {'n' * 32}": "is not a set name",
        "create -- -n": "'-n' is not a set name",
        "create n --key saddr,colour": "'saddr,colour'",
        "create n --action refuse": "'refuse'",
        "create n --limit -1": "'-1'",
        "create n --limit": "'--limit' needs a value",
        "create n --counters=yes": "'--counters=yes'",
        "create n --hook input": "'--hook' is not an option of create",
        "create n -zy": "'-z' is not an option",
        "create n --capacity 5": "add --filter",
        "create n --filter": "--capacity",
        "create n --filter --capacity 0": "'0'",
        "create n --filter --capacity 4000000001": "'4000000001'",
        "create n --filter --capacity 9 --bits 10": "'10'",
        "create n --filter --capacity 9 --timeout 1h": "'--timeout'",
        "attach s --hook raw": "'raw' is not a hook",
        "attach s --hook ingress": "--dev",
        "attach s --hook egress": "--dev",
        "attach s --dev a/b": "'a/b'",
        f"attach s --dev {'d' * 16}": "is not a device name",
        "attach s --dport 22,": "'22,'",
        "attach s --dport 65536": "'65536'",
        "attach s --dport 9-8": "'9-8'",
        f"attach s --dport {','.join(['1'] * 33)}": "over 32",
        "attach s --proto icmp --dport 22": "no ports",
        "attach s --priority 2147483648": "'2147483648'",
        "attach s --match either": "'either'",
        "attach s --malformed accept": "'accept'",
        "attach m --hook output": "--hook egress",
        "attach v": "--hook ingress",
        "show --json --prometheus": "choose one",
        "why 192.0.2.0/24": "'192.0.2.0/24'",
        "add s 'open": "quote",
        "batch": "inside a batch",
        "load s -": "holds this batch",
    }

    def test_each_gets_one_sentence_and_changes_nothing(self):
        self.batch("create s", "add s 192.0.2.7", "create m --key mac", "create v --key vlan")
        before = self.show()
        self.assertEqual(self.batch(*self.CASES, status=2), "")
        errors = self.stderr.splitlines()
        self.assertEqual(len(errors), len(self.CASES), self.stderr)
        for number, (error, expected) in enumerate(zip(errors, self.CASES.values()), 1):
            self.assertRegex(error, rf"^cuckooctl: stdin:{number}: .*; ")
            self.assertIn(expected, error)
        self.assertEqual(self.show(), before)

    def test_no_permission_is_named(self):
        with running("create s", "setpriv", "--bounding-set=-net_admin") as process:
            printed, said = process.communicate()
        self.assertRegex(said, b"^cuckooctl: no permission; .*root.*CAP_NET_ADMIN.*\n$")
        self.assertEqual((process.returncode, printed), (2, b""))
        self.assertEqual(self.dev.names(), [])

    def test_no_memory_is_named_and_the_old_contents_stay(self):
        self.batch("create s", "add s 192.0.2.7")
        self.tune(harness.PARAMETERS / "max_memory_mb", 1)
        self.ctl("create f --filter --capacity 1000000", error="max_memory_mb")
        self.ctl("load s - --timeout 1h", input=addresses(150000), error="max_memory_mb")
        self.assertEqual(self.ctl("list s"), "192.0.2.7\n")
        self.assertEqual(self.dev.names(), ["s"])

    def test_output_that_cannot_be_written_is_an_error(self):
        self.batch("create s", "add s 192.0.2.7")
        for command in "list s", "save":
            with open("/dev/full", "w") as full, running(command, stdout=full) as process:
                self.assertRegex(process.stderr.read(), b"^[^\n]*No space left[^\n]*\n$")
                self.assertEqual(process.wait(), 2)

    def test_no_control_character_of_a_file_reaches_the_terminal(self):
        nasty = b"\x1b]0;owned\x07\x1b[2J\xc2\x9b\x7f\x08"
        state = b"cuckoo-state 1\nset t\n%s\nend\n"
        self.ctl("create s")
        for command, contents in [
            ("load s", b"title " + nasty + b"\n192.0.2.7\n"),
            ("load s", b"192.0.2.942 " + nasty + b"\n"),
            ("load s --strict", nasty + b"\n"),
            ("load s --skip-bad", b"192.0.2.1\n192.0.2.942" + nasty + b"\n"),
            ("load s", b"192.0.2.1/24 " + nasty + b"\n"),
            ("batch", b"add s " + nasty + b"\n" + nasty + b"\nshow --" + nasty + b"\n"),
            ("restore", nasty + b"\n"),
            *(("restore", state % (line + nasty)) for line in (
                b"", b"set ", b"entry ", b"entry 192.0.2.1 ", b"entry 192.0.2.1 action=",
                b"data ", b"attach ", b"attach t hook=")),
            ("restore", state % b"attach t dev=\x1b[2J\xc2\x9b\x07"),
        ]:
            done = subprocess.run(["cuckooctl", *command.split(), self.file(contents, "a\x1b[2J")],
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            self.assertRegex(done.stdout, rb"\A[ -~\n]+\Z", contents)
        shown = self.batch("show", "show --json", "show --prometheus", "why 192.0.2.7", "save")
        self.assertRegex(shown, r"\A[ -~\n]+\Z")
        self.assertIn(r"prerouting on \x1b[2J\xc2\x9b\x07", shown)


class Help(TestCase):
    def test_every_command_has_help_that_fits_a_terminal(self):
        usage = self.ctl("--help")
        commands = re.findall(r"^  (?!cuckooctl)(\w+) ", usage, re.M)
        self.assertGreaterEqual(len(commands), 17)
        commands.remove("batch")
        helps = self.batch(*(f"{name} --help" for name in commands)) + self.ctl("help batch")
        self.assertEqual(re.findall(r"^Usage: cuckooctl (\w+)", helps, re.M), [*commands, "batch"])
        for option in "--force", "--quiet":
            self.assertEqual(helps.count(f"\n  {option} "), len(commands) + 1)
        self.assertEqual([line for line in (usage + helps).splitlines() if len(line) > 80], [])

    def test_options_may_follow_operands_even_when_posixly_correct(self):
        self.ctl("create s --limit 7", env={"POSIXLY_CORRECT": "1"})
        self.assertEqual(self.dev.info("s").spec.limit, 7)

    def test_version_shows_the_tool_and_the_module(self):
        release = (harness.TOP / "VERSION").read_text().strip()
        self.assertEqual(self.ctl("--version"), f"cuckooctl {release}\nmodule {release}\n")


class MissingModule(TestCase):
    def show_with(self, setup):
        """Runs "show" where /dev, /sys and /lib/modules hold only what @setup puts there."""
        script = f"""set -e
            cd $(mktemp -dp {self.tmp})
            mkdir real fake
            mount --bind /lib/ real
            ln -s $PWD/real/* fake
            rm -f fake/modules
            mount --bind fake /lib/
            mount -t tmpfs none /sys
            mount -t tmpfs none /dev
            kernel=/lib/modules/$(uname -r)
            mkdir -p $kernel/build /sys/kernel/security
            {setup}
            exec cuckooctl show"""
        done = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (2, 1), done.stderr)
        return done.stderr

    def test_unloaded_module_is_named(self):
        harness.rmmod()
        self.ctl("create s", error=["not loaded", "insmod cuckoo.ko"])
        self.assertIn("module not loaded", self.ctl("--version"))

    def test_message_names_the_likely_cause(self):
        installed = "echo updates/dkms/cuckoo.ko.xz: >$kernel/modules.dep"
        self.assertIn(f"install linux-headers-{os.uname().release} ", self.show_with(""))
        self.assertIn("nor installed for kernel", self.show_with(": >$kernel/build/Makefile"))
        self.assertRegex(self.show_with(installed), "not loaded; run 'modprobe cuckoo'$")
        self.assertRegex(self.show_with(
            f"{installed}; echo 'none [integrity]' >/sys/kernel/security/lockdown"),
            "Secure Boot.*mokutil")
        self.assertIn("in a container", self.show_with("mkdir -p /sys/module/cuckoo"))


class Batch(TestCase):
    def test_each_line_runs_as_it_arrives_and_a_failure_does_not_end_it(self):
        path = self.path()
        with running("batch") as process:
            feed(process, "create s\nattach s\nadd s 192.0.2.942\n")
            self.assertIn(b"stdin:3: '192.0.2.942'", process.stderr.readline())
            feed(process, "add s 192.0.2.7\nget s 192.0.2.7\n")
            self.assertEqual(process.stdout.readline(), b"192.0.2.7\n")
            self.assertDrops(path, frame("192.0.2.7"))
            process.stdin.close()
            self.assertEqual(process.wait(), 2)

    def test_failed_line_leaves_nothing_staged_for_a_later_one_to_commit(self):
        bad, good = self.file("192.0.2.1\n192.0.2.942\n", "bad"), self.file("192.0.2.2\n")
        listed = self.batch("create s", "create t", "add s 192.0.2.7", f"load s {bad}",
                            f"load t {good} --quiet", "list s", f"load s {good} --quiet", "list s",
                            error=f"stdin:4: {bad}:2: ")
        self.assertEqual(listed, "192.0.2.7\n192.0.2.2\n")

    def test_options_of_one_line_do_not_reach_the_next(self):
        self.assertEqual(self.batch("create s", "check s --quiet", "check s"), "s: ok\n")
        self.assertEqual(self.ctl("batch --quiet", input="check s\n"), "")

    def test_file_may_have_quotes_comments_crlf_and_a_byte_order_mark(self):
        script = self.file("\ufeffcreate f --key flow # bans\r\n\r\n  # more\r\n"
                           "add f 'tcp 192.0.2.7:1 -> 192.0.2.8:2'\r\n\tlist \"f\"")
        self.assertEqual(self.ctl("batch", script), "tcp,192.0.2.7,1,192.0.2.8,2\n")

    def test_a_carriage_return_starts_no_command(self):
        self.batch("create office", "add office 192.0.2.7")
        self.ctl("batch", self.file("# note\rflush office\nadd office 192.0.2.8\n"),
                 error="carriage return")
        self.assertEqual(self.ctl("list office --sort"), "192.0.2.7\n192.0.2.8\n")

    def test_overlong_or_binary_line_is_skipped_whole(self):
        self.ctl("batch", status=2,
                 input=f"{' ' * (1 << 20)} create long\ncreate a\0create b\ncreate c\n")
        self.assertRegex(self.stderr, "stdin:1: .*1 MiB.*\n.*stdin:2: .*NUL")
        self.assertEqual(self.dev.names(), ["c"])
