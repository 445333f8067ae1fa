"""Both ends of helper-limits.bats, on port 7002: flood.py serve READY_FILE, or flood.py FUNCTION COUNT inside."""

import contextlib
import socket
import socketserver
import sys
import time
from pathlib import Path

ADDRESS = ("site.test", 7002)


class Source(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            for _ in range(int(self.rfile.readline())):
                self.wfile.write(bytes(1024))


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    allow_reuse_address = True
    daemon_threads = True


def serve(ready):
    with Server(("127.0.0.1", ADDRESS[1]), Source) as server:
        Path(ready).touch()
        server.serve_forever()


def ask(kib, window=4096):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    connection.connect(ADDRESS)
    connection.sendall(b"%d\n" % kib)
    return connection


def unread(count):
    """Starts long downloads, and then reads no more."""
    held = [ask(16384) for _ in range(int(count))]
    print("holding", sum(len(connection.recv(1)) for connection in held), flush=True)
    time.sleep(600)


def abandoned(count):
    """Both sides finish, with the answer still in the relay. Prints how many such connections it carried."""
    held = []
    with contextlib.suppress(OSError):
        for _ in range(int(count)):
            connection = ask(24, window=1)
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
            held.append(connection)
    print("held", len(held))
    print("whole", sum(len(connection.makefile("rb").read()) == 24 * 1024 - 1 for connection in held))


def cut_short(kib):
    connection = ask(int(kib))
    connection.settimeout(20)
    try:
        connection.sendall(bytes(64 << 20))
    except ConnectionError:
        print("reset")


def queries(_):
    """One call here is 60 queries for the relay."""
    query = b"\0\x1c\0\1\1\0\0\1\0\0\0\0\0\0\5other\4test\0\0\1\0\1"
    while True:
        with contextlib.suppress(OSError), socket.create_connection(("127.88.0.53", 53)) as connection:
            connection.sendall(query * 60)
            connection.recv(len(query) * 60, socket.MSG_WAITALL)


globals()[sys.argv[1]](sys.argv[2])
