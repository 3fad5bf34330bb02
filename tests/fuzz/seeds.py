# SPDX-License-Identifier: GPL-2.0
"""usage: seeds.py FUZZER FOLDER

Writes well-formed inputs for a fuzzer to start from. Each fuzzer says what the
first bytes of its input choose.
"""

import json
import pathlib
import sys

import frames as f
import mmdb

KEYS = (
    "192.0.2.7", "198.51.100.0/255.255.255.0", "[fe80::1%eth0]:443", "2001:db8::/32",
    "::ffff:192.0.2.7", "02:00:5e:10:00:01", "0200.5e10.0001", "100,2-0-5e-10-0-1", "22",
    "tcp,192.0.2.7,40000,198.51.100.1,443", "udp [2001:db8::7]:1 -> [2001:db8::1]:2",
    "ipv4 2 tcp 6 9 CLOSE src=192.0.2.7 dst=192.0.2.1 sport=1 dport=2 packets=1 bytes=60",
    "192.0.2.7,443", "mark=0x10/0xf0", "1y4w2d1h30m5s", "vlan,mac,flow",
)
LINES = (
    '# title\n"a #1",192.0.2.7,7 ; why', '{"cidr":"192[.]0.2.0\\/24","port":443}',
    "deny 192.0.2.1 - 192.0.2.9;\nallow all;", "192.0.2.0\t192.0.2.255\t24", "192.0.2.0 / 24",
    "192.0.2.0 255.255.255.0", "::1-2001:db8::", "192.0.2.7 action=mark=1 timeout=1h",
    "\ufeff\033[1m192.0.2.1\u2013192.0.2.9\r", "0102.005e.1000.01 11.03.2026 13:07:19", "<html>",
)
# The bytes that choose options, and a list for them.
LISTS = (
    (0, 0, "2|nic|1|1|1|1|+0\nnic|ZZ|ipv4|192.0.2.0|192|1|assigned\nnic|ZZ|ipv6|2001:db8::|32|1|a"),
    (0, 16, "sshd: 198.51.100., 192.0.2.7 EXCEPT ::1\nA b:192.0.2.0-192.0.2.9\nDeny from 10."),
    (128, 3, '"3221225984",a\n192.0.2.0,192.0.2.255,ZZ\nnet,len\n192.0.2.0,24 # why'),
    (8, 0, "192.0.2.7 comment='a b' packets=1\n-A x ! -s ::1 -j ACCEPT\n0.0.0.0 a.example"),
    (0, 20, "set a {\nelements = { 192.0.2.1, ::/8 }\nchain c {\ntable <b> { ::1 }"),
    (2, 0, "Flags: X - disabled\n 0 X ::1\nadd address=::2 \\\n  list=a disabled=yes\n"),
    (0, 0, "Name: a\nType: hash:net\nHeader: netmask 24\n192.0.2.7 nomatch"),
    (0, 0, '<?xml version="1.0"?><ipset><!-- a --><entry>192.0.2.7</entry></ipset>'),
    (0, 0, '{"a":["::1",{"ip":"192.0.2.0","len":24}],"::2":1,"allowed":[["::3",22]]}'),
    (0, 13, '[{"set":"a","a":"192.0.2.7","b":443,"enabled":true,"action":"allow"}]'),
    (160, 64, 'Title\nb;a;country\n"x\n""y";192.0.2.0;DE\n;::1;\n'),
    (0, 32, '[{"c":["::1"],"a":{"b":2}},{"a":{"b":0},"c":"::2"}]'),
    (0, 0, "a b:192.0.2.0-192.0.2.9\nc:192.0.2.10-192.0.2.11\n"),
    (0, 8, '{"a":"192.0.2.7"}\n{"b":["::1"]}\n'),
)
NFT = {"nftables": [
    {"set": {"name": "a", "table": "t", "family": "ip", "type": ["ipv4_addr", "inet_service"],
             "timeout": 9, "size": 9, "flags": ["dynamic"], "stmt": [{"counter": None}],
             "elem": [{"elem": {"val": {"concat": [{"prefix": {"addr": "192.0.2.0", "len": 24}},
                                                   {"range": [1, 2]}]},
                                "expires": 5, "comment": "a", "counter": {"packets": 1}}}]}},
    {"map": {"name": "b", "type": {"typeof": {"payload": {"protocol": "ip6", "field": "daddr"}}},
             "map": "verdict", "elem": [[{"range": ["::1", "::9"]}, {"drop": None}], ["*", 7]]}},
    {"set": {"name": "c", "type": ["ifname", "inet_proto", "ether_addr"],
             "elem": [{"concat": ["lo", "tcp", "02:00:5e:10:00:01"]}]}},
    {"rule": {"table": "t", "family": "ip", "expr": [
        {"match": {"op": "!=", "right": "@a", "left": {"concat": [
            {"payload": {"protocol": "ip", "field": "daddr"}},
            {"payload": {"protocol": "th", "field": "sport"}}]}}},
        {"mangle": {"key": {"meta": {"key": "mark"}}, "value": 1}}, {"accept": None}]}},
]}
DUMPS = (
    json.dumps(NFT, separators=",:"),
    *(json.dumps({"nftables": [item]}) for item in NFT["nftables"]),
    "create a hash:ip,port,net\nadd a 192.0.2.7,tcp:1,10.0.0.0/8\n",
    "create a hash:net,iface\nadd a 0.0.0.0/0,lo\nadd a 10.0.0.0/8,e\n",
    "create b bitmap:port range 0-9\nadd b 8\n",
    "create a hash:ip netmask 24 timeout 5 counters comment skbinfo forceadd\n"
    'add a 192.0.2.0 timeout 0 packets 1 bytes 2 comment "a b" skbmark 0x1/0xf\n',
    "create a hash:net family inet6 maxelem 5\nadd a 2001:db8::/32 nomatch\n",
    "create a hash:ip bitmask 255.255.0.0\ncreate b hash:mac\nadd b 02:00:5E:10:00:01\n",
    "create a hash:ip,mac\nadd a 192.0.2.7,02:00:5E:10:00:01 -exist\nCOMMIT\n",
    "create a hash:ip,port\nadd a 192.0.2.7,gre:0\nadd a 192.0.2.7,22\n",
    "create a hash:ip,port,ip\nadd a 192.0.2.7,udp:53,192.0.2.1\n",
)
STATES = (
    "set a key=ip action=accept timeout=1h limit=9 counters\n"
    "entry 192.0.2.0/24 action=mark=1/3 expires=2031-01-31T12:00:00Z packets=1 bytes=2\n"
    "attach a hook=input match=dst miss=drop proto=tcp dport=22,80-88 priority=-5 dry-run\n",
    "set a key=flow\nentry tcp,2001:db8::7,1,2001:db8::1,2\n"
    "attach a hook=ingress dev=e\\x5ch0 malformed=pass\n",
    f"filter a key=mac capacity=1 bits=8 hash=siphash-2-4 seed={'0f' * 16} size=4\n"
    "data 0001\n# comment\ndata feff\n",
    "set a limit=9 timeout=1h evict netmask=32,64\n#note a source='x y' described\n"
    "#next 192.0.2.7 comment='z'\nentry 192.0.2.7\nset m key=dev,saddr rate=20/s burst=9\n"
    "attach m name=n syn state=new add-to=a log=5/s\nattach a learn miss=reject\n",
)


def packets():
    link_local = "fe80::1", "ff02::1"
    chain = f.extension(f.FRAGMENT) + f.fragment(f.DESTINATION) + f.extension(f.TCP, 16)
    for packet in (f.ipv4(f.SRC, f.DST, f.UDP, f.transport()),
                   f.ipv4(f.SRC, f.DST, f.TCP, f.transport(f.TCP), options=bytes(8)),
                   f.ipv6(f.SRC6, f.DST6, f.UDP, f.transport()),
                   f.ipv6(f.SRC6, f.DST6, f.HOP, chain + f.transport(f.TCP)),
                   f.ipv6(f.SRC6, f.DST6, f.DESTINATION, f.extension(f.DESTINATION) * 17),
                   f.ipv6(*link_local, f.ICMP6, bytes([135, 0, 0, 0]), ttl=255),
                   f.ipv6(*link_local, f.ICMP6, bytes([130, 0, 0, 0]), ttl=1)):
        for link in {}, {"tags": [0, 5]}, {"tags": [1] * 8, "pppoe": True}:
            for layer in range(3):
                yield bytes([255, 16, layer, layer, 0, 30, 40]) + f.ether(packet, **link) + b"pad"


def texts(lines, options):
    return (bytes([kind, *options]) + line.encode() for line in lines for kind in range(11))


def lists():
    yield from texts(KEYS + LINES, [0, 0])
    for *options, text in LISTS:
        yield from texts([text], options)
    yield bytes([0, 0, 64]) + mmdb.write(
        [("192.0.2.0/24", {"country": "b"}), ("2001:db8::/32", {})])


SEEDS = {
    "key": texts(KEYS, [0]),
    "list": lists(),
    "dump": (dump.encode() for dump in DUMPS),
    "saved": (f"cuckoo-state 1 date=2030-01-31T12:00:00Z\n{state}end\n".encode()
              for state in STATES),
    "packet": packets(),
}

if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[sys.argv[1]]):
        (folder / f"seed{number}").write_bytes(seed)
