"""The cases of inspect-http.bats."""

import contextlib
import ctypes
import random
import ssl
import time
import socket
import zlib

from ends import SANITIZED, Link, assert_bounded, assert_refused, attempt, each, exchange, in_background, main, sandbox, server
from peer import CHUNKED, CLOSE, LAST_CHUNK, OK, Cut, Peer, chunk, head, read_until, request, response

MB = 1000 * 1000
LARGE = 15 if SANITIZED else 70  # megabytes: more than the bound on memory, where that is checked
BLOCK = random.Random(0).randbytes(MB)
EXPECT = b"Expect: 100-continue"
DECODES = "TOKEN" in sandbox.variables


def length(size):
    return b"Content-Length: %d" % size


class Flood:
    """Sends a body of so many megabytes from a thread."""

    def __init__(self, peer, count, chunked):
        self.sent = self.checksum = 0
        self.job = in_background(self.send, peer, count, chunked)

    def send(self, peer, count, chunked):
        for self.sent in range(count):
            block = b"%8d" % self.sent + BLOCK[8:]
            self.checksum = zlib.crc32(block, self.checksum)
            peer.send(chunk(block) if chunked else block)
        if chunked:
            peer.send(LAST_CHUNK)

    def wait_until_stalled(self):
        """If runa-http did not push back, it would have swallowed the whole body by then."""
        before = None
        while before != self.sent:
            before = self.sent
            time.sleep(0.1)

    def assert_arrives(self, pieces):
        checksum = 0
        for piece in pieces:
            checksum = zlib.crc32(piece, checksum)
        self.job.result()
        assert checksum == self.checksum


def upload_to_slow_server():
    for framing in (length(LARGE * MB), CHUNKED):
        with Link() as link:
            link.client.send(request(b"PUT /", framing))
            flood = Flood(link.client, LARGE, framing == CHUNKED)
            seen = link.next_head()
            assert framing == CHUNKED or seen.get(b"Content-Length") == b"%d" % (LARGE * MB), seen
            flood.wait_until_stalled()
            flood.assert_arrives(link.server.pieces(seen))
            link.server.send(response())
            assert link.client.read().body == b"served"
        assert_bounded()


def download_to_slow_reader():
    for count, framing in ((3 * LARGE, length(3 * LARGE * MB)), (LARGE, CHUNKED)):
        with Link() as link:
            link.ask(request())
            link.server.send(head(OK, framing))
            flood = Flood(link.server, count, framing == CHUNKED)
            flood.wait_until_stalled()
            flood.assert_arrives(link.client.pieces(link.client.read_head()))
        assert_bounded()


def compressible_download():
    """Packed twice, it takes less than one TLS record."""
    packed = zlib.compress(b"\n" * (LARGE * MB), wbits=31)
    for coding, body in ((b"gzip", packed), (b"gzip, gzip", zlib.compress(packed, wbits=31))):
        with Link() as link:
            link.ask(request(b"GET /", b"Accept-Encoding: gzip"))
            link.server.send(response(body, b"Content-Encoding: " + coding))
            answer = link.client.read_head()
            if answer.status == 502:
                assert coding != b"gzip", link.client.read_body(answer)
            else:
                assert sum(map(len, link.client.pieces(answer))) == LARGE * MB, answer
        assert_bounded()


def untouched_download():
    body = zlib.compress(BLOCK[:100000], wbits=31)
    for coding in (b"gzip", b"unheard-of"):
        _, answer = exchange(request(), response(body, b"Content-Encoding: " + coding))
        assert (answer.get(b"Content-Encoding"), answer.get(b"Content-Length")) == (coding, b"%d" % len(body)), answer.fields
        assert answer.body == body


def events():
    """The server sends nothing more until the client has the head, and then each event."""
    for chunked in (True, False):
        with Link() as link:
            link.ask(request())
            link.server.send(head(OK, b"Content-Type: text/event-stream", CHUNKED if chunked else CLOSE))
            pieces = link.client.pieces(link.client.read_head())
            for number in range(5):
                event = b"data: %d\n\n" % number
                link.server.send(chunk(event) if chunked else event)
                assert read_until(pieces, b"\n\n") == event
            if chunked:
                link.server.send(LAST_CHUNK)
            link.server.finish()
            assert b"".join(pieces) == b""


def upload_in_steps():
    with Link() as link:
        seen = link.begin(request(b"POST /", CHUNKED) + chunk(b"first\n"))
        pieces = link.server.pieces(seen)
        assert read_until(pieces, b"\n") == b"first\n"
        link.client.send(chunk(b"second\n"))
        assert read_until(pieces, b"\n") == b"second\n"
        link.client.send(LAST_CHUNK)
        assert b"".join(pieces) == b""


def expect_continue():
    """Either runa or the server may be the one to say Continue."""

    def serve(link):
        seen = link.next_head()
        if seen.get(b"Expect"):
            link.server.send(head(b"HTTP/1.1 100 Continue"))
        link.server.send(response(link.server.read_body(seen).body))

    with Link() as link:
        link.client.send(request(b"POST /", EXPECT, length(4)))
        job = in_background(serve, link)
        assert link.client.read_head().status == 100
        link.client.send(b"body")
        answer = link.client.read()
        assert (answer.status, answer.body) == (200, b"body"), answer
        job.result()


def early_answer():
    """To a client that reads only when it has sent everything, as Python's does."""
    with Link() as link:
        link.client.send(request(b"PUT /", length(30 * MB)))
        flood = Flood(link.client, 30, False)
        link.next_head()
        link.server.send(response(b"too large", CLOSE, status=b"413 Too Large"))
        in_background(link.server.read_to_end)
        flood.job.exception()
        answer = link.client.read()
        assert (answer.status, answer.body) == (413, b"too large"), answer


def expectation_failed():
    with Link() as link:
        link.begin(request(b"PUT /", EXPECT, length(4)))
        link.server.send(response(b"no", status=b"417 Expectation Failed"))
        assert (answer := link.client.read()).status == 417, answer


def key_update():
    """Python has no call for it. The request is in the same segment, so the socket is reported ready only once."""
    with Link() as link:
        link.exchange(request())
        after_header_and_socket = id(link.client.socket._sslobj) + 3 * ctypes.sizeof(ctypes.c_void_p)
        link.client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        assert ctypes.CDLL("libssl.so.3").SSL_key_update(ctypes.c_void_p.from_address(after_header_and_socket), 0) == 1
        link.client.send(request(b"GET /next"))
        link.client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)
        assert link.next_head().line == b"GET /next HTTP/1.1"


def largest_heads():
    with Link() as link:
        value = b"x" * 60000
        seen, answer = link.exchange(request(b"GET /", b"Cookie: a=" + value), response(b"ok", b"X: " + value, length(2)))
        assert (seen.get(b"Cookie"), answer.get(b"X"), answer.body) == (b"a=" + value, value, b"ok")
        for body in b"", b"short":
            seen, _ = link.exchange(request(b"POST /", b"Cookie: a=" + value, length(len(body))) + body)
            assert (seen.get(b"Cookie"), seen.get(b"Content-Length"), seen.body) == (b"a=" + value, b"%d" % len(body), body)


def keep_alive():
    """One connection on each side carries them all, and nothing of one request is left for the next."""
    with Link() as link:
        for number in range(3):
            seen, answer = link.exchange(request(b"POST /", b"X-Once: 1", body=b"%d" % number), response(b"%d" % number, b"Set-Cookie: a=1"))
            assert seen.body == answer.body == b"%d" % number
            seen, answer = link.exchange(request())
            assert (seen.line, seen.fields, answer.all(b"Set-Cookie")) == (b"GET / HTTP/1.1", [(b"Host", b"api.test")], []), seen


def pipelining():
    with Link() as link:
        link.client.send(request(b"GET /0") + request(b"POST /1", body=b"1") + request(b"PUT /2", CHUNKED) + chunk(b"2") + LAST_CHUNK + request(b"GET /3"))
        for _ in range(4):
            seen = link.ask(b"")
            link.server.send(response(seen.line.split()[1] + seen.body))
        assert [link.client.read().body for _ in range(4)] == [b"/0", b"/11", b"/22", b"/3"]


def idle_upstream_closes():
    with Link() as link:
        for end in (Peer.finish, Peer.close, Peer.finish):
            seen, answer = link.exchange(request(b"POST /", body=b"body"))
            assert (seen.body, answer.body) == (b"body", b"served"), answer
            end(link.server)
            link.server = None


def unanswered_post_is_not_repeated():
    """The server may have acted on it."""
    for body in (b"", b"body"):
        with Link() as link:
            link.exchange(request())
            link.ask(request(b"POST /pay", body=body))
            with server.recording() as record, contextlib.closing(link.client), contextlib.suppress(Cut):
                link.server.finish()
                link.client.read()
            assert not record.received, record.received


def bodiless_responses():
    def check(start, status, *fields):
        with Link() as link:
            link.ask(request(start))
            link.server.send(head(b"HTTP/1.1 %d Any" % status, b'ETag: "1"', *fields))
            answer = link.client.read_head()
            assert (answer.status, answer.get(b"ETag")) == (status, b'"1"'), answer
            if length(123456) in fields:
                assert answer.get(b"Content-Length") in ([b"123456"] if status == 200 else [b"123456", b""]), answer
            if start == b"HEAD /" and length(123456) not in fields:
                assert answer.get(b"Connection") == b"close", answer
                return
            assert (line := link.exchange(request())[1].line) == OK, line

    each([(b"HEAD /", 200, length(123456)), (b"HEAD /", 200, CHUNKED), (b"HEAD /", 404), (b"DELETE /", 204), (b"GET /", 304),
          (b"GET /", 304, length(123456)), (b"GET /", 304, b"Content-Encoding: gzip")], check)


def early_hints():
    with Link() as link:
        link.ask(request())
        link.server.send(head(b"HTTP/1.1 103 Early Hints", b"Link: </style>") + response())
        while (answer := link.client.read_head()).status == 103:
            pass
        assert (answer.status, answer.all(b"Link"), link.client.read_body(answer).body) == (200, [], b"served"), answer


def statuses():
    def check(status):
        _, answer = exchange(request(), response(b"why", b'WWW-Authenticate: Basic realm="x"', status=b"%d Any" % status))
        assert (answer.status, answer.body, answer.get(b"WWW-Authenticate")) == (status, b"why", b'Basic realm="x"'), answer

    each([(status,) for status in (201, 301, 401, 407, 417, 429, 499, 500, 599)], check)


def partial_content():
    partial = response(b"rve", b"Content-Range: bytes 2-4/6", status=b"206 Partial Content")
    seen, answer = exchange(request(b"GET /", b"Range: bytes=2-4"), partial)
    assert seen.get(b"Range") == b"bytes=2-4", seen
    assert (answer.status, answer.get(b"Content-Range"), answer.body) == (206, b"bytes 2-4/6", b"rve"), answer


def lowered(fields):
    return [(name.lower(), value) for name, value in fields]


def response_headers():
    fields = [(b"Set-Cookie", b"a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT"), (b"Set-Cookie", b"b=2"), (b"Set-Cookie", b"b=2"),
              (b"X-Empty", b""), (b"X-Text", "é\tx".encode()), (b"X-Long", b"x " * 8000 + b"x"), (b"Date", b"Mon, 01 Jan 2001 00:00:00 GMT")]
    _, answer = exchange(request(), response(b"served", *map(b": ".join, fields)))
    got = [field for field in lowered(answer.fields) if field[0] not in (b"content-length", b"connection")]
    assert sorted(got) == sorted(lowered(fields)), f"{answer!r:.600}"
    assert answer.all(b"Set-Cookie") == [value for _, value in fields[:3]]


def requests_arrive_as_sent():
    def check(start, body, *fields):
        data = request(start, *fields, body=body)
        seen, answer = exchange(data)
        sent = [(name, value.strip()) for name, value in (line.split(b":", 1) for line in data.split(b"\r\n\r\n")[0].split(b"\r\n")[1:])]
        assert (seen.line, seen.body, answer.status) == (start + b" HTTP/1.1", body or b"", 200), seen
        assert sorted(lowered(seen.fields), key=lambda field: field[0]) == sorted(lowered(sent), key=lambda field: field[0]), seen

    each([
        (b"GET /", None),
        (b"POST /", None),
        (b"POST /", b""),
        (b"PUT /", b""),
        (b"POST /", b"a=1"),
        (b"POST /", b"a=1&b=%zz", b"Content-Type: application/x-www-form-urlencoded"),
        (b"PATCH /", b"\0\r\n\xff"),
        (b"GET /", b"query"),
        (b"DELETE /", b"reason"),
        (b"DELETE /", None),
        (b"OPTIONS /", None),
        (b"PROPFIND /", b"<all/>"),
        (b"GET /?", None),
        (b"GET /a?b=c+d&e=%2f%2E&&f&g=/../[1]{2}|", None),
        (b"GET /", None, b"X-Empty:", b"Accept:", b"X-Twice: 2", b"X-Twice: 1", b"X-Semicolon: ;"),
        (b"GET /", None, b"Cookie: a=1; b=\"2\"; c", b"User-Agent: mine", b"Accept: text/plain", b"Accept-Encoding: gzip"),
        (b"GET /", None, "X-Text: é\tx".encode(), b"X-Long: " + b"x" * 8000),
    ], check)


def http_1_0():
    for answer in (response(), head(OK, CHUNKED) + chunk(b"served") + LAST_CHUNK):
        _, got = exchange(head(b"GET / HTTP/1.0", b"Host: api.test"), answer)
        assert got.body == b"served" and not got.all(b"Transfer-Encoding"), got
    with Link() as link:
        link.ask(request())
        link.server.send(head(b"HTTP/1.0 200 OK") + b"served")
        link.server.finish()
        assert link.client.read().body == b"served"


def truncated_responses():
    def check(version, partial):
        with Link() as link, contextlib.suppress(Cut):
            link.ask(head(b"GET / HTTP/" + version, b"Host: api.test"))
            link.server.send(partial)
            link.server.finish()
            answer = link.client.read()
            assert answer.status == 502, (answer.line, answer.fields, len(answer.body))

    partials = [
        b"",
        OK + b"\r\nX-Half: ",
        OK + b"\r\nX-Whole: 1\r\n",
        response()[:-1],
        response(BLOCK[:100000])[:-1],
        head(OK, CHUNKED) + chunk(b"part\n"),
        head(OK, CHUNKED) + chunk(b"part\n")[:-4],
        head(OK, CHUNKED) + chunk(b"part\n") + b"junk\r\n\r\n",
    ]
    if DECODES:  # the client no longer has gzip's own end to go by
        partials.append(response(zlib.compress(BLOCK[:1000], wbits=31)[:500], b"Content-Encoding: gzip"))
    each([(version, partial) for version in (b"1.1", b"1.0") for partial in partials], check)


def client_leaves():
    """The server is silent meanwhile, so no failing write tells runa-http."""

    def check(data, answer, end):
        with Link() as link:
            seen = link.begin(data)
            if answer:
                link.server.send(answer)
                read_until(link.client.pieces(link.client.read_head()), b"\n")
            end(link.client)
            if seen.line.startswith(b"POST"):
                with contextlib.suppress(Cut):
                    raise AssertionError(f"the upload looks whole: {link.server.read_body(seen)}")
            link.server.read_to_end()

    moments = [(request(), b""), (request(), head(OK, CHUNKED) + chunk(b"event\n")),
               (request(b"POST /", CHUNKED) + chunk(b"part"), b""), (request(b"POST /", length(9)) + b"part", b"")]
    each([(*moment, end) for moment in moments for end in (Peer.close, Peer.finish)], check)


def hundred_connections():
    """None is answered until all have reached the server."""
    clients = [sandbox.connect() for _ in range(100)]
    for number, client in enumerate(clients):
        client.send(request(b"GET /%d" % number))
    servers = [server.accept() for _ in clients]
    for peer, seen in [(peer, peer.read()) for peer in servers]:
        peer.send(response(seen.line.split()[1]))
    assert [client.read().body for client in clients] == [b"/%d" % number for number in range(100)]
    for peer in clients + servers:
        peer.close()


def other_protocols():
    websocket = (b"Connection: Upgrade", b"Upgrade: websocket", b"Sec-WebSocket-Version: 13", b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")
    each([
        (request(b"GET /", *websocket), 501, b"WebSocket"),
        (request(b"GET /", b"Connection: Upgrade", b"Upgrade: other/1"), 501),
        (request(b"CONNECT api.test:443"), 501, b"CONNECT"),
        (request(b"TRACE /"), 501, b"TRACE"),
    ], assert_refused)
    record, answer = attempt(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
    assert not record.received and (not answer or answer.status >= 400), answer


def http_2():
    seen, answer = exchange(request(b"GET /", b"Connection: Upgrade, HTTP2-Settings", b"Upgrade: h2c", b"HTTP2-Settings: AAMAAABk"))
    assert (seen.fields, answer.status) == ([(b"Host", b"api.test")], 200), seen
    context = sandbox.new_context()
    context.set_alpn_protocols(["h2", "http/1.1"])
    with contextlib.closing(sandbox.connect(context=context)) as client:
        assert client.socket.selected_alpn_protocol() in ("http/1.1", None)
    context.set_alpn_protocols(["h2"])
    with contextlib.suppress(ConnectionError, ssl.SSLError):
        sandbox.connect(context=context)
        raise AssertionError("the handshake succeeded")


def plain_http():
    for port in (443, 8443):
        with server.recording(), contextlib.closing(Peer(sandbox.dial(port=port))) as client:
            client.send(request())
            assert client.read_to_end() == b""
            assert not server.jobs


main(globals())
