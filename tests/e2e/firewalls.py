# SPDX-License-Identifier: GPL-2.0
"""Random files for "apply", and what they do with a packet."""

import collections

from frames import DST

HOSTS = [f"192.0.2.{n}" for n in range(10, 16)]

# A set's entries map a host to its options, and are None if the file does not fill it.
Set = collections.namedtuple("Set", "action options entries")
Attach = collections.namedtuple("Attach", "set name miss options")


def random_firewall(chance):
    def some(*choices):
        return " ".join(c for c in choices if chance.random() < 0.3)

    sets = {name: Set(chance.choice(["drop", "drop", "pass", "accept"]),
                      some("--counters", "--limit 50", "--timeout 1d"),
                      {host: some("--action mark=7", "--comment 'a b'", "--timeout 1h")
                       for host in chance.sample(HOSTS, chance.randint(1, 4))}
                      if chance.random() < 0.8 else None)
            for name in chance.sample("abcd", chance.randint(2, 4))}
    places = [(name, label) for name in sets for label in ("x", "y")]
    return sets, [Attach(name, label, chance.choice(["pass", "drop"]),
                         some("--hook input", "--dev wan0", "--proto tcp,udp", "--priority 5",
                              "--dry-run", "--first"))
                  for name, label in chance.sample(places, chance.randint(1, len(places)))]


def judging_firewall(chance):
    """One whose verdicts actions() can tell. Its set "f" is a filter."""
    def action():
        return chance.choice(["drop", "drop", "pass", "pass", "accept"])

    sets = {name: Set(action(), "--filter --capacity 999" if name == "f" else "",
                      {host: "" if name == "f" or chance.random() < 0.7 else f"--action {action()}"
                       for host in chance.sample([*HOSTS, DST], chance.randint(1, 4))})
            for name in chance.sample("abf", chance.randint(2, 3))}
    places = [(name, label) for name in sets for label in ("x", "y")]
    return sets, [Attach(name, label, chance.choice(["pass", "drop"]),
                         chance.choice(["", "", "--match dst", "--proto tcp", "--priority 5"]))
                  for name, label in chance.sample(places, chance.randint(1, 3))]


def describe(sets, attachments):
    lines = [f"create {name} --action {s.action} {s.options}" for name, s in sets.items()]
    lines += [f"add {name} {host} {options}" for name, s in sets.items()
              for host, options in (s.entries or {}).items()]
    lines += [f"attach {a.set} --name {a.name} --miss {a.miss} {a.options}" for a in attachments]
    return "\n".join(lines) + "\n"


def drops(firewall, host):
    """Whether a judging_firewall() drops a UDP packet from @host."""
    sets, attachments = firewall
    for later in False, True:
        for a in attachments:
            if (a.options == "--priority 5") != later or a.options == "--proto tcp":
                continue
            entry = sets[a.set].entries.get(DST if a.options == "--match dst" else host)
            action = (a.miss if entry is None
                      else entry.removeprefix("--action ") or sets[a.set].action)
            if action == "drop":
                return True
            if action == "accept":
                break
    return False


def delicate_pair(chance):
    """Two firewalls, the hosts that both drop, and those that both pass.

    Some of those would fare otherwise if the sets changed ahead of the attachments.
    """
    while True:
        pair = before, after = judging_firewall(chance), judging_firewall(chance)
        agreed = {host: drops(before, host) for host in HOSTS
                  if drops(before, host) == drops(after, host)}
        dropped = [host for host in agreed if agreed[host]]
        passed = [host for host in agreed if not agreed[host]]
        halfway = before[0] | after[0], before[1]
        if dropped and passed and any(drops(halfway, host) != agreed[host] for host in agreed):
            return pair, dropped, passed
