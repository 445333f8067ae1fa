"""Both ends for egress-update.bats: peer.py FUNCTION,ARG,... prints what each call returns, or its errno."""

import contextlib
import errno
import signal
import socket
import socketserver
import sys
import time
from pathlib import Path

PORT = 7000


def outcome(function, *args):
    try:
        return function(*args)
    except socket.gaierror:
        return "unknown"
    except OSError as error:
        return errno.errorcode.get(error.errno, "timeout")


def echo(ready):
    class Echo(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                while data := self.request.recv(100):
                    self.request.sendall(data)

    socketserver.ThreadingTCPServer.allow_reuse_address = True
    with socketserver.ThreadingTCPServer(("127.0.0.1", PORT), Echo) as server:
        Path(ready).touch()
        server.serve_forever()


def exchange(connection):
    connection.sendall(b"x")
    return "echoed" if connection.recv(1) == b"x" else "closed"


def ask(name):
    return exchange(socket.create_connection((name, PORT), timeout=30))


def later(name):
    Path("later").write_text(outcome(ask, name))


def hold(*names):
    """Connects, makes the file "open", awaits the file "go", and writes to "held" what became of each."""
    connections = [socket.create_connection((name, PORT), timeout=30) for name in names]
    assert all(exchange(connection) == "echoed" for connection in connections)
    Path("open").touch()
    while not Path("go").exists():
        time.sleep(0.01)
    Path("held").write_text(" ".join(outcome(exchange, connection) for connection in connections))


def listen(port):
    with socket.create_server(("0.0.0.0", int(port))):
        Path("open").touch()
        signal.pause()


def bind(address, port, protocol="tcp"):
    with socket.socket(type=socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind((address, int(port)))
    return "bound"


def write(path):
    return Path(path).write_text("")


for call in sys.argv[1:]:
    name, *words = call.split(",")
    print(call, "=", outcome(globals()[name], *words))
