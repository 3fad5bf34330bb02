# SPDX-License-Identifier: GPL-2.0
"""A filter's hash and layout, written from docs/filter-format.md and sharing no code with C."""

import math

MASK = (1 << 64) - 1
GOLDEN = 0x9e3779b97f4a7c15
SIP_ROUND = (0, 1, 13, 32), (2, 3, 16, 0), (0, 3, 21, 0), (2, 1, 17, 32)


def siphash(seed, data):
    keys = [int.from_bytes(seed[i:i + 8], "little") for i in (0, 8)]
    constants = b"somepseudorandomlygeneratedbytes"
    v = [int.from_bytes(constants[8 * i:8 * i + 8], "big") ^ keys[i % 2] for i in range(4)]

    def rotate(word, count):
        return (word << count | word >> 64 - count) & MASK

    def rounds(count):
        for a, b, left, turn in SIP_ROUND * count:
            v[a] = v[a] + v[b] & MASK
            v[b] = rotate(v[b], left) ^ v[a]
            v[a] = rotate(v[a], turn)

    data += bytes(7 - len(data) % 8) + bytes([len(data)])
    for i in range(0, len(data), 8):
        word = int.from_bytes(data[i:i + 8], "little")
        v[3] ^= word
        rounds(2)
        v[0] ^= word
    v[2] ^= 0xff
    rounds(4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def buckets(capacity):
    count = capacity * 25 // 96 + math.isqrt(capacity) // 4 + 4
    return count + count % 2


def locate(seed, key, bits, count):
    """A key's hash, fingerprint, and first and second bucket."""
    value = siphash(seed, key)
    fingerprint = (value % 2**24) * (2**bits - 1) // 2**24 + 1
    first = value // 2**24 * count // 2**40
    mixed = fingerprint * GOLDEN & MASK
    mixed = (mixed ^ mixed >> 32) * GOLDEN & MASK
    offset = (mixed >> 32) * (count // 2) // 2**32 * 2 + 1
    return value, fingerprint, first, (offset - first) % count


def matches(seed, array, bits, key):
    size = bits // 2
    _, fingerprint, *places = locate(seed, key, bits, len(array) // size)
    words = [int.from_bytes(array[size * place:size * (place + 1)], "little") for place in places]
    return any(word >> bits * slot & 2**bits - 1 == fingerprint
               for word in words for slot in range(4))
