# SPDX-License-Identifier: GPL-2.0
"""A packet that GRO or GSO has merged counts as the packets that it stands for."""

import socket

from frames import DST, DST6, SRC, SRC6, TCP, frame
from harness import TestCase
from netns import delivered, udp_socket
from paths import tcp_offload

UDP_SEGMENT = 103


class Merged(TestCase):
    def test_segments_are_counted_each_with_its_headers(self):
        path = self.path()
        self.batch("create s --counters", f"add s {SRC} {SRC6}", "attach s")
        for version, source, target, headers in (4, SRC, DST, 40), (6, SRC6, DST6, 60):
            path.inject(frame(source, target, TCP, payload=bytes(4500)),
                        offload=tcp_offload(version, 14 + headers - 20))
            entry = self.dev.get("s", source)
            self.assertEqual((entry.packets, entry.bytes), (5, 4500 + 5 * headers))
        self.assertEqual(self.dev.attachments()[0].dropped, 10)

    def test_a_meter_spends_a_token_on_each_datagram(self):
        near = self.peer()
        self.batch("create m --rate 10/h --burst 10", "attach m --hook output --proto udp")
        with near:
            server = self.closing(udp_socket(near.ip4))
        client = self.closing(udp_socket(near.host_ip4))
        client.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 100)
        with delivered():
            for _ in range(2):
                client.sendto(bytes(500), server.getsockname())
            with self.assertRaises(PermissionError):
                client.sendto(bytes(500), server.getsockname())
        self.assertEqual(self.dev.attachments()[0].packets[:2], [5, 10])
