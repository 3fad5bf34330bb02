# SPDX-License-Identifier: GPL-2.0
"""Ways to run cuckooctl that TestCase.ctl() does not cover."""

import contextlib
import itertools
import os
import pty
import re
import signal
import subprocess
import tty


def addresses(count, first=0):
    """A list of @count addresses from 10.0.0.0 + @first on."""
    return "".join(f"{10 + (n >> 24)}.{n >> 16 & 255}.{n >> 8 & 255}.{n & 255}\n"
                   for n in range(first, first + count))


def address_blocks(count):
    """As addresses(), quickly and in pieces of bytes."""
    block = addresses(min(count, 1 << 16)).replace("10.0.", "@").encode().splitlines(True)
    whole = b"".join(block)
    for n in range(0, count, 1 << 16):
        lines = whole if count - n >= len(block) else b"".join(block[:count - n])
        yield lines.replace(b"@", b"%d.%d." % (10 + (n >> 24), n >> 16 & 255))


@contextlib.contextmanager
def running(command, *wrapper, **streams):
    """cuckooctl with pipes on all three streams. It is killed if it outlives the block."""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    with subprocess.Popen([*wrapper, "cuckooctl", *command.split()], **streams) as process:
        try:
            yield process
        finally:
            process.kill()
            if process.stdin:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.close()


def feed(process, text):
    process.stdin.write(text.encode() if isinstance(text, str) else text)
    process.stdin.flush()


@contextlib.contextmanager
def terminal():
    """A terminal's descriptor, and a function that returns all that it has been sent."""
    reader, writer = pty.openpty()
    tty.setraw(writer)
    os.set_blocking(reader, False)
    seen = bytearray()

    def screen():
        with contextlib.suppress(BlockingIOError):
            while True:
                seen.extend(os.read(reader, 1 << 16))
        return seen.decode()

    try:
        yield writer, screen
    finally:
        os.close(reader)
        os.close(writer)


def kills(command):
    """Runs a command again and again, killed at its first ioctl, its second, and so on.

    Yields after each run, the last of which is not killed.
    """
    for call in itertools.count(1):
        with running(command, "strace", "-o/dev/null", "-etrace=ioctl",
                     f"-einject=ioctl:signal=KILL:when={call}") as process:
            _, errors = process.communicate()
        if process.returncode not in (0, -signal.SIGKILL):
            raise AssertionError(f"status {process.returncode}: {errors.decode()}")
        yield call
        if not process.returncode:
            return


def steps(command, *calls):
    """Runs a quiet command, and holds it after each of these ioctls.

    Yields its process id meanwhile. If it is let run to the end, it must succeed.
    """
    wanted, call = {call.nr for call in calls}, None
    with running(command, "strace", "-f", "-Xraw", "-o/dev/stdout", "-etrace=ioctl",
                 "-einject=ioctl:signal=STOP") as process:
        for line in process.stdout:
            if b" ioctl(" in line:
                call = re.search(rb"ioctl\(\d+, 0x\w*cc(..)\b", line)
            elif b"--- stopped" in line:
                pid = int(line.split()[0])
                try:
                    if call and int(call[1], 16) in wanted:
                        yield pid
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGCONT)
        if process.wait():
            raise AssertionError(f"status {process.returncode}: {process.stderr.read().decode()}")
