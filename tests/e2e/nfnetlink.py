# SPDX-License-Identifier: GPL-2.0
"""The user's end of netfilter's queue."""

import socket
import struct

from paths import NETLINK_NETFILTER, attributes

QUEUE, VERDICT, CONFIG = 3 << 8, 1, 2


class Queue:
    """Holds the packets that a rule sends to queue @number."""

    def __init__(self, number):
        self.number = number
        self.socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER)
        self.socket.settimeout(20)
        self.send(CONFIG, 1, struct.pack("Bxxx", 1))  # bind
        self.send(CONFIG, 2, struct.pack("!IBxxx", 0, 1))  # copy only the metadata

    def send(self, message, attribute, data):
        self.socket.send(struct.pack("IHH8x", 24 + len(data), QUEUE | message, 1)
                         + struct.pack("!xxH", self.number)
                         + struct.pack("HH", 4 + len(data), attribute) + data)

    def accept_one(self):
        header = dict(attributes(self.socket.recv(4096)[20:]))[1]
        self.send(VERDICT, 2, struct.pack("!I", 1) + header[:4])

    def close(self):
        self.socket.close()
