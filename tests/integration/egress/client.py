"""Clients for egress.bats, run inside: client.py FUNCTION,ARG,... prints what each call returns."""

import hashlib
import os
import socket
import ssl
import sys
import time


def connect(name, port):
    return socket.create_connection((name, int(port)), timeout=30)


def finish(connection, reader, data):
    connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)
    assert reader.read().decode().strip() == hashlib.sha256(data).hexdigest()


def digest(name, port=7000, size=1):
    """The server speaks first, and answers only after a half-close. Returns its name."""
    connection = connect(name, port)
    reader = connection.makefile("rb")
    greeting = reader.readline().decode().strip()
    finish(connection, reader, os.urandom(int(size)))
    return greeting


def crowd(name, count):
    """Every connection has reached the server before the first one ends."""
    connections = [connect(name, 7000) for _ in range(int(count))]
    readers = [connection.makefile("rb") for connection in connections]
    greetings = [reader.readline() for reader in readers]
    for connection, reader in zip(connections, readers):
        finish(connection, reader, os.urandom(70000))
    return sum(map(bool, greetings))


def with_extension(hello, kind):
    """Adds an empty extension to a hello that fills one record."""
    hello = bytearray(hello + int(kind, 16).to_bytes(2, "big") + bytes(2))
    at = 43
    for width in (1, 2, 1):
        at += width + int.from_bytes(hello[at : at + width], "big")
    for length in (3, 7, at):
        hello[length : length + 2] = (len(hello) - length - 2).to_bytes(2, "big")
    return bytes(hello)


def tls(name, claimed, extension=None):
    """Sends the hello in records of 100 bytes, a few bytes at a time. Returns the type of the answer's record."""
    outgoing = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    try:
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=claimed or None).do_handshake()
    except ssl.SSLWantReadError:
        hello = with_extension(outgoing.read(), extension) if extension else outgoing.read()
    parts = [hello[at : at + 100] for at in range(5, len(hello), 100)]
    stream = b"".join(hello[:3] + len(part).to_bytes(2, "big") + part for part in parts)
    connection = connect(name, 443)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for at in range(0, len(stream), 37):
        connection.sendall(stream[at : at + 37])
        time.sleep(0.001)
    return connection.recv(1)[0]


def plain(name):
    connection = connect(name, 443)
    connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
    return connection.recv(1)


def serve(port):
    with socket.create_server(("127.0.0.1", int(port))) as server, connect("127.0.0.1", port):
        return server.accept()[1][0]


for call in sys.argv[1:]:
    function, *args = call.split(",")
    try:
        print(call, "=", globals()[function](*args))
    except OSError as error:
        print(call, "=", "unknown" if isinstance(error, socket.gaierror) else "failed")
