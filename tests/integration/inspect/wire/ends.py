"""Both ends of the connections through runa-http, in one process, so that a case can take turns between them.

The client's sockets come from dialer.py, in the running sandbox $ID. The server listens on this namespace's loopback.
"""

import concurrent.futures
import contextlib
import json
import os
import queue
import re
import socket
import ssl
import subprocess
import sys
import threading
import traceback
from pathlib import Path

from peer import CLOSE, PATIENCE, Cut, Peer, response

PORTS = (443, 8443)
CERTIFICATES = Path(os.environ["SITES"])
INSPECTOR = Path("/proc", os.environ["INSPECTOR_PID"])
SANITIZED = b"__asan_init" in (INSPECTOR / "exe").read_bytes()


def in_background(function, *arguments):
    future = concurrent.futures.Future()

    def work():
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def strict(context):
    """An end of the stream without close_notify is an error."""
    context.options &= ~getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
    return context


class Sandbox:
    def __init__(self):
        path = Path(os.environ["WIRE_SHARE"], "socket")
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.settimeout(PATIENCE)
            listener.bind(str(path))
            listener.listen()
            path.chmod(0o666)
            runa = [os.environ["RUNA"], "--root", os.environ["STATE_ROOT"]]
            script = Path(__file__).with_name("dialer.py").read_text()
            self.dialer = subprocess.Popen([*runa, "exec", os.environ["ID"], "/usr/bin/python3", "-Ic", script])
            self.channel = listener.accept()[0]
            path.unlink()
        description, (store,), _, _ = socket.recv_fds(self.channel, 1 << 16, 1)
        self.variables = json.loads(description)
        with open(store) as file:
            self.roots = file.read()
        self.context = self.new_context()

    def new_context(self):
        return strict(ssl.create_default_context(cadata=self.roots))

    def dial(self, name="api.test", port=443):
        self.channel.send(json.dumps([name, port]).encode())
        connection = socket.socket(fileno=socket.recv_fds(self.channel, 16, 1)[1][0])
        connection.settimeout(PATIENCE)
        return connection

    def connect(self, name="api.test", port=443, context=None):
        return Peer((context or self.context).wrap_socket(self.dial(name, port), server_hostname=name, suppress_ragged_eofs=False))

    def close(self):
        self.channel.close()
        return self.dialer.wait()


class Server:
    def __init__(self):
        self.arrivals = queue.Queue()
        self.handle = self.arrivals.put
        self.jobs = []
        self.lock = threading.Lock()
        self.present("server")
        for port in PORTS:
            in_background(self.listen, socket.create_server(("127.0.0.1", port), backlog=256))

    def present(self, certificate):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(CERTIFICATES / f"{certificate}.pem", CERTIFICATES / f"{certificate}.key")

    def listen(self, listener):
        while True:
            connection, _ = listener.accept()
            with self.lock:
                self.jobs.append(in_background(self.greet, connection, self.handle))

    def greet(self, connection, handle):
        connection.settimeout(PATIENCE)
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            handle(Peer(self.context.wrap_socket(connection, server_side=True)))

    def accept(self):
        return self.arrivals.get(timeout=PATIENCE)

    @contextlib.contextmanager
    def recording(self):
        """Answers every request. What it yields is complete after the block, in which the clients must close."""
        record = Record()
        self.handle, self.jobs = record.serve, []
        try:
            yield record
            with self.lock:
                for job in self.jobs:
                    job.result()
        finally:
            self.handle = self.arrivals.put


class Record:
    def __init__(self):
        self.requests = []  # those that came whole
        self.received = b""

    def serve(self, peer):
        try:
            while True:
                self.requests.append(peer.read())
                peer.send(response(b"served", CLOSE))
        except Cut:
            pass
        finally:
            self.received += peer.received
            peer.close()


class Link:
    """A client's connection, and the one that runa makes for it."""

    def __init__(self, name="api.test", port=443):
        self.client = sandbox.connect(name, port)
        self.server = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        if self.server:
            self.server.close()

    def begin(self, data):
        """Sends it, and returns the head that the server gets."""
        self.client.send(data)
        return self.next_head()

    def next_head(self):
        self.server = self.server or server.accept()
        return self.server.read_head()

    def ask(self, data):
        seen = self.begin(data)
        return self.server.read_body(seen)

    def exchange(self, data, answer=response()):
        """Returns what the server got, and what the client got."""
        seen = self.ask(data)
        self.server.send(answer)
        return seen, self.client.read()


def exchange(data, answer=response(), name="api.test", port=443):
    with Link(name, port) as link:
        return link.exchange(data, answer)


def attempt(data, name="api.test", port=443):
    """For a request that may be refused. Returns the server's record, and the answer, or None after a cut."""
    with server.recording() as record, contextlib.closing(sandbox.connect(name, port)) as client:
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            client.send(data)
        try:
            return record, client.read()
        except Cut:
            return record, None


def assert_refused(data, status, *words, name="api.test", port=443):
    record, answer = attempt(data, name, port)
    assert not record.received, record.received
    assert answer and answer.status == status and answer.body.startswith(b"runa: "), answer
    assert all(word in answer.body for word in words), answer


def assert_second_refused(first, second, status):
    """On one connection of the client's."""
    with server.recording() as record, contextlib.closing(sandbox.connect()) as client:
        client.send(first + second)
        assert (client.read().status, client.read().status) == (200, status)
    assert len(record.requests) == record.received.count(b" HTTP/1.1\r\n") == 1, record.received


def assert_bounded():
    """runa-http has never had 50 MB resident. A sanitizer's own memory would hide the figure."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", (INSPECTOR / "status").read_text())[1]) * 1024
    assert peak < 50e6 or SANITIZED, peak


def each(rows, check):
    """Checks every row of a table, and then fails with all that failed."""
    failures = []
    for row in rows:
        try:
            check(*row)
        except Exception as error:
            failures.append(f"{row!r:.200}: {error!r:.600}")
    assert not failures, "\n".join(["", *failures])


def main(cases):
    """Runs the functions that the command line names."""
    failed = False
    for name in sys.argv[1:]:
        try:
            cases[name]()
            print("passed:", name, flush=True)
        except Exception:
            failed = True
            print("FAILED:", name, traceback.format_exc(), flush=True)
            server.arrivals.queue.clear()
    sys.exit(sandbox.close() or failed)


server = Server()
sandbox = Sandbox()
