# SPDX-License-Identifier: GPL-2.0
"""Web servers of the tests' own, on the guest's loopback."""

import contextlib
import socket
import threading

from netns import ip


def answer(body=b"", status="200 OK", length=None, **headers):
    headers["Content-Length"] = length or len(body)
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status}\r\nConnection: close\r\n{lines}\r\n".encode() + body


def redirect(url):
    return answer(status="302 Found", Location=url)


class Server:
    """Gives each client .reply: bytes, or a function from the request to pieces of them."""

    def __init__(self, test, reply, tls=None, hang=False):
        ip("link set lo up")
        self.reply, self.tls, self.hang, self.requests = reply, tls, hang, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.listener.getsockname()[1]}"
        self.thread = threading.Thread(target=self.attend)
        self.thread.start()
        test.addCleanup(self.stop)

    def stop(self):
        if self.thread.is_alive():
            self.listener.shutdown(socket.SHUT_RDWR)
            self.thread.join()
            self.listener.close()

    def attend(self):
        with contextlib.suppress(OSError):
            while True:
                self.talk(self.listener.accept()[0])

    def talk(self, client):
        with contextlib.suppress(OSError), \
                self.tls.wrap_socket(client, server_side=True) if self.tls else client as client:
            self.requests.append(request := client.recv(16384))
            for piece in self.reply(request) if callable(self.reply) else [self.reply]:
                client.sendall(piece)
            if self.hang:
                client.recv(1)
