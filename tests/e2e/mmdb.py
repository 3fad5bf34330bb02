# SPDX-License-Identifier: GPL-2.0
"""Writes MaxMind databases, by version 2.0 of the format's specification."""

import ipaddress
import struct

STRING, UINT16, UINT32, MAP, UINT64, ARRAY = 2, 5, 6, 7, 9, 11
ALIASES = "::ffff:0:0/96", "2001::/32", "2002::/16"


def field(kind, size, payload):
    assert size < 29
    return (bytes([kind << 5 | size]) if kind < 8 else bytes([size, kind - 7])) + payload


def encode(value):
    if isinstance(value, dict):
        return field(MAP, len(value), b"".join(encode(x) for pair in value.items() for x in pair))
    if isinstance(value, str):
        return field(STRING, len(value), value.encode())
    return value if isinstance(value, bytes) else field(UINT32, 4, struct.pack(">I", value))


def write(networks):
    """@networks are pairs of a prefix and its record. None may hold another."""
    nodes, records, data = [[None, None]], {}, b""

    def place(bits, length):
        """The node and the side at which a prefix ends."""
        node = 0
        for depth in range(length - 1):
            side = bits >> (127 - depth) & 1
            if nodes[node][side] is None:
                nodes[node][side] = len(nodes)
                nodes.append([None, None])
            node = nodes[node][side]
        return nodes[node], bits >> (128 - length) & 1

    for prefix, record in networks:
        network, encoded = ipaddress.ip_network(prefix), encode(record)
        if encoded not in records:
            records[encoded] = -1 - len(data)
            data += encoded
        node, side = place(int(network.network_address),
                           network.prefixlen + 96 * (network.version == 4))
        node[side] = records[encoded]
    four = place(0, 96)[0][0]
    for alias in map(ipaddress.ip_network, ALIASES):
        node, side = place(int(alias.network_address), alias.prefixlen)
        node[side] = four

    count = len(nodes)
    tree = b"".join(struct.pack(">I", count if link is None else link if link >= 0
                                else count + 15 - link) for node in nodes for link in node)
    short = {name: field(UINT16, 1, bytes([value])) for name, value in (
        ("record_size", 32), ("ip_version", 6), ("binary_format_major_version", 2),
        ("binary_format_minor_version", 0))}
    return tree + bytes(16) + data + b"\xab\xcd\xefMaxMind.com" + encode({
        "node_count": count, "database_type": "test", "description": {}, **short,
        "languages": field(ARRAY, 0, b""), "build_epoch": field(UINT64, 1, b"\1")})
