"""A network namespace with only a loopback interface, so that a host can reach only the scripted model.

This file also runs as the process that keeps the namespace alive. It passes a listening socket
to the tests: a socket stays in the namespace where it was created, whichever process accepts on it.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import warnings

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class NetworkNamespace:
    """`listener` is the model's socket; a command that starts with `command_prefix` can reach it."""

    def __init__(self):
        self.command_prefix = []
        self._holder_process = None
        self.listener = self._create_namespace()
        if not self.listener:
            warnings.warn("cannot create a network namespace: the hosts are not isolated", stacklevel=2)
            self.listener = socket.create_server(("127.0.0.1", 0))

    def _create_namespace(self):
        unshare, nsenter = shutil.which("unshare"), shutil.which("nsenter")
        if not (unshare and nsenter):
            return None
        is_root = os.geteuid() == 0
        unshare_command = [unshare, "--net", *([] if is_root else ["--map-root-user"])]
        self._channel, child_socket = socket.socketpair()
        with child_socket:
            self._holder_process = subprocess.Popen(
                [*unshare_command, sys.executable, "-I", __file__], stdin=child_socket, stderr=subprocess.DEVNULL
            )
        _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            return None
        user_options = [] if is_root else ["--user", "--preserve-credentials"]
        self.command_prefix = [nsenter, f"--target={self._holder_process.pid}", "--net", *user_options]
        return socket.socket(fileno=descriptors[0])

    def close(self):
        if self._holder_process:
            self._channel.close()
            self._holder_process.wait()


def hold_namespace():
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    with socket.socket(fileno=0) as channel, socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(channel, [b"."], [listener.fileno()])
        channel.recv(1)  # Returns when the tests close their end, or die.


if __name__ == "__main__":
    hold_namespace()
