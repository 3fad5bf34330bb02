# SPDX-License-Identifier: GPL-2.0
"""Other people's XDP programs, through libbpf."""

import ctypes
import functools
import os
import socket
import struct

XDP_PASS, PROG_TYPE_XDP = 2, 6


@functools.cache
def library():
    return ctypes.CDLL("libbpf.so.1")


def checked(result):
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return result


def constant(verdict):
    """Loads a program that only returns @verdict, and gives its descriptor."""
    code = struct.pack("=BBhiBBhi", 0xb7, 0, 0, verdict, 0x95, 0, 0, 0)
    return checked(library().bpf_prog_load(PROG_TYPE_XDP, b"constant", b"GPL", code,
                                           ctypes.c_size_t(2), None))


def attach(dev, verdict):
    program = constant(verdict)
    checked(library().bpf_xdp_attach(socket.if_nametoindex(dev), program, 0, None))
    os.close(program)
