"""One end of an HTTP/1 connection, which sends exactly the bytes that it is given and reads strictly."""

import dataclasses
import os
import socket
import ssl

PATIENCE = int(os.environ["RUNA_TEST_WAIT"])


class Cut(Exception):
    """The connection ended in the middle of a message, or before one."""


@dataclasses.dataclass
class Message:
    line: bytes
    fields: list
    body: bytes = b""

    @property
    def status(self):
        return int(self.line.split()[1])

    def all(self, name):
        return [value for key, value in self.fields if key.lower() == name.lower()]

    def get(self, name):
        return b", ".join(self.all(name))


def head(line, *fields):
    return b"\r\n".join([line, *fields, b"", b""])


def request(start=b"GET /", *fields, body=None, host=b"api.test"):
    length = [] if body is None else [b"Content-Length: %d" % len(body)]
    return head(start + b" HTTP/1.1", b"Host: " + host, *fields, *length) + (body or b"")


def response(body=b"served", *fields, status=b"200 OK"):
    return head(b"HTTP/1.1 " + status, *fields, b"Content-Length: %d" % len(body)) + body


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


OK = b"HTTP/1.1 200 OK"
CHUNKED = b"Transfer-Encoding: chunked"
CLOSE = b"Connection: close"
LAST_CHUNK = chunk(b"")


class Peer:
    def __init__(self, connection):
        self.socket = connection
        self.buffer = bytearray()
        self.received = bytearray()  # its first megabyte
        connection.settimeout(PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data):
        self.socket.sendall(data)

    def close(self):
        self.socket.close()

    def finish(self):
        """Closes with TLS's close_notify, which marks the end of a body that has no length."""
        self.socket.setblocking(False)
        try:
            self.socket.unwrap()
        except OSError:
            pass
        self.close()

    def fill(self):
        """False at an orderly end of the stream."""
        try:
            data = self.socket.recv(1 << 16)
        except (ConnectionError, ssl.SSLError) as error:
            raise Cut(error) from None
        self.buffer += data
        if len(self.received) < 1 << 20:
            self.received += data
        return bool(data)

    def take(self, most):
        if not self.buffer and not self.fill():
            raise Cut()
        data = bytes(self.buffer[:most])
        del self.buffer[:most]
        return data

    def read_line(self):
        while (end := self.buffer.find(b"\r\n")) < 0:
            if not self.fill():
                raise Cut()
        return self.take(end + 2)[:-2]

    def read_fields(self):
        pairs = (line.split(b":", 1) for line in iter(self.read_line, b""))
        return [(name, value.strip(b" \t")) for name, value in pairs]

    def read_head(self):
        return Message(self.read_line(), self.read_fields())

    def counted(self, length):
        while length:
            data = self.take(length)
            length -= len(data)
            yield data

    def pieces(self, message):
        """The body, as it arrives."""
        assert len(message.all(b"Transfer-Encoding") + message.all(b"Content-Length")) < 2, message
        if message.get(b"Transfer-Encoding"):
            while length := int(self.read_line(), 16):
                yield from self.counted(length)
                assert self.read_line() == b""
            message.fields += self.read_fields()
        elif message.get(b"Content-Length"):
            yield from self.counted(int(message.get(b"Content-Length")))
        elif message.line.startswith(b"HTTP/"):
            while self.buffer or self.fill():
                yield self.take(len(self.buffer))

    def read_body(self, message):
        message.body = b"".join(self.pieces(message))
        return message

    def read(self):
        return self.read_body(self.read_head())

    def read_to_end(self):
        try:
            while self.fill():
                pass
        except Cut:
            pass
        return bytes(self.buffer)


def read_until(pieces, ending):
    data = b""
    while ending not in data:
        data += next(pieces)
    return data
