"""Tries what its arguments name, and prints the error of each try, or "ok"."""

import errno
import fcntl
import os
import socket
import sys
import termios


def attempt(kind: str, what: str) -> None:
    if kind == "read":
        os.close(os.open(what, os.O_RDONLY))
    elif kind == "write":
        os.close(os.open(what, os.O_WRONLY | os.O_CREAT))
    elif kind == "move":
        os.rename(what, what + ".moved")
    elif kind == "port":
        socket.create_connection(("127.0.0.1", int(what))).close()
    elif kind == "unix":
        socket.socket(socket.AF_UNIX).connect(what)
    elif kind == "pair":
        socket.socketpair(socket.AF_UNIX, getattr(socket, what))
    elif kind == "type":
        fcntl.ioctl(0, termios.TIOCSTI, what.encode())
    elif kind == "fd":
        os.fstat(int(what))
    else:
        raise ValueError(kind)


for argument in sys.argv[1:]:
    try:
        attempt(*argument.split(":", 1))
        print("ok")
    except OSError as error:
        print(errno.errorcode[error.errno or 0])
