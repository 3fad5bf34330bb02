# SPDX-License-Identifier: GPL-2.0
"""The glue for CrowdSec's custom bouncer: alone, and between a real local API and two hosts."""

import json
import os
import pathlib
import re
import shlex
import signal
import socket

from docs import block
from harness import heavy
from integration import DAEMONS, Integration, needs_daemons
from netns import DROPPED, Peer

GLUE = pathlib.Path(os.environ.get("TOOLS", ""), "crowdsec-bouncer")


class Glue(Integration):
    def decision(self, verb, value, seconds, type="ban", scope="Ip", reason="test"):
        time = f"{seconds // 3600}h{seconds // 60 % 60}m{seconds % 60}.5s" if seconds > 0 else "-1s"
        return json.dumps({"action": verb, "duration": time, "scenario": reason, "scope": scope,
                           "type": type, "value": value}) + "\n"

    def decide(self, *arguments, **members):
        self.shell(str(GLUE), input=self.decision(*arguments, **members))

    def test_a_decision_may_come_as_arguments(self):
        self.shell(shlex.join([str(GLUE), "add", "192.0.2.7", "60", "test",
                               self.decision("", "192.0.2.7", 60)]))
        self.assertIs(self.peer().send(), DROPPED)

    def test_a_bad_line_is_told_and_the_rest_apply(self):
        self.shell(str(GLUE), error="not JSON", input="{\n" + self.decision("add", "192.0.2.7", 60))
        self.assertIs(self.peer().send(), DROPPED)

    def test_a_set_that_nothing_uses_is_attached(self):
        self.ctl("create crowdsec --counters")
        self.decide("add", "192.0.2.7", 60)
        self.assertIs(self.peer().send(), DROPPED)

    def test_under_a_netmask_a_network_is_banned_until_its_last_decision_ends(self):
        self.ctl("create crowdsec --netmask 32,64")
        lines = [self.decision(*each) for each in (
            ("add", "2001:db8::1", 90000), ("add", "2001:db8::2", 2), ("del", "2001:db8::2", 0),
            ("add", "2001:db8::3", 4000), ("del", "2001:db8::1", 0), ("del", "2001:db8::3", 0))]
        for count, left in (3, "timeout=1d"), (5, "timeout=1h"), (6, r"\A\Z"):
            self.shell(str(GLUE), input="".join(lines[:count]))
            self.assertRegex(self.ctl("list crowdsec"), left)

    def test_only_bans_of_addresses_with_time_left_apply(self):
        self.decide("add", "192.0.2.1", 0)
        self.decide("add", "192.0.2.2", -1)
        self.decide("add", "192.0.2.3", 60, type="captcha", reason='"type":"ban"')
        self.decide("add", "192.0.2.4", 60, scope="Username")
        self.decide("add", "192.0.2.5", 100 * 365 * 86400)
        self.decide("del", "192.0.2.5", 60, type="captcha")
        self.assertRegex(self.ctl("list crowdsec"), r"\A192\.0\.2\.5 timeout=\w+\n\Z")

    def test_a_ban_is_lengthened_and_never_cut_short(self):
        self.batch("create crowdsec --counters", "add crowdsec 192.0.2.4")
        for value, seconds in [("192.0.2.1", 90000), ("192.0.2.1/32", 4000),
                               ("2001:db8::/32", 90000), ("2001:DB8:0::/32", 4000),
                               ("192.0.2.2", 4000), ("192.0.2.2", 90000), ("192.0.2.4", 4000),
                               ("2001:db8::7", 4000), ("2001:db8::/48", 4000)]:
            self.decide("add", value, seconds)
        left = dict(re.findall(r"^(\S+)(?: timeout=(1[dh]))?", self.ctl("list crowdsec"), re.M))
        self.assertEqual(left, {"192.0.2.1": "1d", "2001:db8::/32": "1d", "192.0.2.2": "1d",
                                "192.0.2.4": "", "2001:db8::7": "1h", "2001:db8::/48": "1h"})

    def test_existing_set_keeps_its_action(self):
        self.batch("create crowdsec --action mark=5", "attach crowdsec --hook input")
        self.decide("add", "192.0.2.7", 60)
        self.assertEqual(self.peer().send("192.0.2.7"), 5)
        self.assertEqual(len(self.show("crowdsec")["attachments"]), 1)


@heavy
@needs_daemons
class Fleet(Integration):
    def serve(self):
        """Starts a local API that reads no logs and knows no central API."""
        self.bouncers = []
        (self.tmp / "hub").mkdir()
        self.file("{}", "hub/.index.json")
        config = self.file(json.dumps({
            "common": {"log_media": "stdout", "log_level": "info"},
            "config_paths": {"config_dir": str(self.tmp), "data_dir": str(self.tmp),
                             "hub_dir": f"{self.tmp}/hub",
                             "simulation_path": f"{DAEMONS}/etc/crowdsec/simulation.yaml"},
            "db_config": {"type": "sqlite", "db_path": f"{self.tmp}/db", "use_wal": False},
            "api": {"client": {"credentials_path": self.file("", "login.yaml")},
                    "server": {"listen_uri": "0.0.0.0:8080",
                               "profiles_path": f"{DAEMONS}/etc/crowdsec/profiles.yaml"}},
        }), "config.yaml")
        self.cscli = f'cscli() {{ {DAEMONS}/usr/bin/cscli -c {config} "$@"; }}\n'
        self.shell(self.cscli + "cscli machines add test --auto --url http://127.0.0.1:8080")
        self.start(DAEMONS / "usr/bin/crowdsec", "-c", config, "-no-cs")
        self.until(self.listening, "the local API")

    def listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 8080)) == 0

    def between_polls(self, script):
        """The local API dates a decision before it stores it, so a poll in between loses it."""
        for bouncer in self.bouncers:
            bouncer.send_signal(signal.SIGSTOP)
        self.shell(self.cscli + script)
        for bouncer in self.bouncers:
            bouncer.send_signal(signal.SIGCONT)

    def decisions(self, *commands):
        self.between_polls("".join(f"cscli decisions {c}\n" for c in commands))

    def bouncer(self, host):
        """Starts the host's bouncer, with the stock configuration under ours."""
        config = self.tmp / f"{host.dev}.yaml"
        if not config.exists():
            key = self.shell(self.cscli + f"cscli bouncers add {host.dev} -o raw").strip()
            config.symlink_to(DAEMONS / "etc/crowdsec/bouncers/crowdsec-custom-bouncer.yaml")
            ours = block("crowdsec").replace("/usr/libexec/cuckoo", str(GLUE.parent))
            self.file(f"{ours}api_url: http://{host.host_ip4}:8080/\napi_key: {key}\n"
                      "update_frequency: 1s\ndaemonize: false\nlog_mode: stdout\n"
                      "prometheus:\n  enabled: false\n", f"{config.name}.local")
        with host:
            self.bouncers += [self.start(DAEMONS / "usr/bin/crowdsec-custom-bouncer", "-c", config)]

    def test_one_decision_blocks_on_two_hosts_and_a_restarted_bouncer_catches_up(self):
        hosts = self.peer(1), self.peer(2)
        first, second = (self.closing(Peer(host)) for host in map(self.make_room, hosts))
        self.serve()
        for host in hosts:
            self.bouncer(host)
        self.assertEqual([first.send("192.0.2.7"), second.send("192.0.2.7")], [0, 0])

        self.decisions("add --ip 192.0.2.9 --type captcha", "add --range 2001:db8::/64")
        self.between_polls(block("crowdsec-ban"))
        for client in first, second:
            self.until_blocked(client, "192.0.2.7")
            self.until_blocked(client, "2001:db8::7")
            self.assertEqual(client.send("192.0.2.9"), 0)

        self.bouncers[1].terminate()
        self.bouncers[1].wait()
        self.decisions("delete --ip 192.0.2.7", "add --ip 192.0.2.8")
        self.until_unblocked(first, "192.0.2.7")
        self.until_blocked(first, "192.0.2.8")
        self.assertEqual([second.send("192.0.2.7"), second.send("192.0.2.8")], [DROPPED, 0])

        self.bouncer(hosts[1])
        self.until_unblocked(second, "192.0.2.7")
        self.until_blocked(second, "192.0.2.8")

    def test_decisions_in_quick_succession_all_arrive(self):
        host = self.peer(1)
        self.serve()
        self.bouncer(host)

        def decide(command, left):
            self.decisions(command)
            with host:
                self.until(lambda: re.search(left, self.shell("cuckooctl list crowdsec || :")),
                           command)

        # A cache that is emptied every ten seconds cannot be so between all of these.
        for days in 1, 2, 3:
            decide(f"add --ip 192.0.2.7 --duration {24 * days + 12}h", f"timeout={days}d")
        decide("delete --ip 192.0.2.7", r"\A\Z")
        decide("add --ip 192.0.2.7 --duration 36h", "timeout=1d")
        self.decisions("add --ip 192.0.2.7 --duration 1s")
        decide("add --ip 192.0.2.8 --duration 5s", "192.0.2.8")
        decide("list", r"\A192.0.2.7 timeout=1d\S*\n\Z")

    def make_room(self, host):
        """Removes the host's default routes, which its own neighbour will supply."""
        with host:
            self.shell("ip route del default\nip -6 route del default")
        return host
