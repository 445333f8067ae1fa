"""The cases of inspect-secrets.bats. TOKEN is for api.test and SECOND for a.wild.test; other.test is only allowed."""

import base64
import contextlib
import ctypes
import json
import os
import zlib
from pathlib import Path
from urllib.parse import quote

from ends import Link, assert_refused, assert_second_refused, attempt, each, exchange, main, sandbox, server
from peer import CHUNKED, CLOSE, LAST_CHUNK, OK, Cut, chunk, head, read_until, request, response

VALUE = os.environb[b"TOKEN"]
TOKEN = sandbox.variables["TOKEN"].encode()
BEARER = b"Authorization: Bearer " + TOKEN
SIGNED = request(b"GET /", BEARER)


def basic(credentials):
    return b"Basic " + base64.b64encode(credentials)


def in_headers():
    def check(name, sent, expected):
        seen, _ = exchange(request(b"GET /", name + b": " + sent))
        assert seen.all(name) == [expected], seen

    forms = [(b"Authorization", b"Bearer %s"), (b"X-Api-Key", b"%s"), (b"Cookie", b"a=1; token=%s; b=2"), (b"X-Glued", b"a%sb")]
    each([
        *((name, form % TOKEN, form % VALUE) for name, form in forms),
        *((b"Authorization", basic(form % TOKEN), basic(form % VALUE)) for form in (b"u:%s", b"us:%s", b"use:%s", b"%s:")),
        (b"X-Twice", TOKEN * 2, VALUE * 2),
        (b"X-Short", TOKEN[:-1], TOKEN[:-1]),
        (b"Authorization", basic(b"my:own"), basic(b"my:own")),
        (b"Authorization", b"Basic !?", b"Basic !?"),
    ], check)


def nowhere_else():
    start = b"POST /%s?token=%s" % (TOKEN, TOKEN)
    for data in (request(start, TOKEN + b": name", body=TOKEN), request(start, CHUNKED) + chunk(TOKEN) + LAST_CHUNK):
        with Link() as link:
            seen, _ = link.exchange(data)
            assert (seen.line, seen.body) == (start + b" HTTP/1.1", TOKEN), seen
            assert VALUE not in link.server.received


def only_its_host():
    second = sandbox.variables["SECOND"].encode()

    def check(name, port, *expected):
        host = name.encode() + (b"" if port == 443 else b":%d" % port)
        seen, _ = exchange(request(b"GET /", b"X-Key: " + TOKEN, b"X-Key: " + second, host=host), name=name, port=port)
        assert tuple(seen.all(b"X-Key")) == expected, seen

    each([
        ("api.test", 443, VALUE, second),
        ("api.test", 8443, TOKEN, second),
        ("a.wild.test", 443, TOKEN, os.environb[b"SECOND"]),
        ("other.test", 443, TOKEN, second),
    ], check)


def mismatched_host():
    def check(name, port, host):
        assert_refused(request(b"GET /", BEARER, host=host), 421, name=name, port=port)

    each([("api.test", 443, host) for host in (b"other.test", b"a.wild.test", b"api.test:8443", b"api.test.other.test")], check)
    each([("a.wild.test", 443, b"api.test"), ("api.test", 8443, b"api.test:443")], check)
    for host in (b"API.test", b"api.test:443"):
        assert exchange(request(b"GET /", BEARER, host=host))[0].get(b"Authorization") == b"Bearer " + VALUE
    assert_second_refused(SIGNED, request(b"GET /", BEARER, host=b"other.test"), 421)


def redirect():
    for place in (b"https://other.test/", b"https://a.wild.test/", b"/moved"):
        with Link() as link:
            link.ask(SIGNED)
            with server.recording() as record, contextlib.closing(link.client):
                link.server.send(response(b"", b"Location: " + place, status=b"307 Moved"))
                answer = link.client.read()
            assert (answer.status, answer.get(b"Location"), record.received) == (307, place, b""), answer


def bad_certificates():
    """A good connection comes first, whose session or verdict must not be used again."""

    def check(certificate):
        assert VALUE in attempt(SIGNED)[0].received
        server.present(certificate)
        try:
            assert_refused(SIGNED, 502, b"certificate")
        finally:
            server.present("server")

    each([("unknown-ca",), ("other-name",), ("expired",)], check)


def echo(answer, data=SIGNED):
    """Everything that the client gets of this answer."""
    with Link() as link:
        link.ask(data)
        link.server.send(answer)
        link.server.finish()
        try:
            message = link.client.read()
        except Cut:
            message = None
        return message, bytes(link.client.received)


def echo_in_head():
    answer, _ = echo(response(b"", b"X-Echo: Bearer " + VALUE, b"Set-Cookie: a=%s; b=%s" % (VALUE, VALUE)))
    assert answer.get(b"X-Echo") == b"Bearer " + TOKEN and answer.get(b"Set-Cookie") == b"a=%s; b=%s" % (TOKEN, TOKEN), answer

    def check(answer):
        assert value.lower() not in echo(answer)[1].lower()

    value = os.environb[b"SECOND"]  # it can be a header's name
    each([
        (response(b"", value + b": 1"),),
        (response(b"", b"X-%s-Y: 1" % value),),
        (response(b"", value),),
        (response(b"", b"X-Folded: a", b" " + value),),
        (response(b"", b"Content-Encoding: " + value),),
        (response(b"x", b"Content-Encoding: " + value),),
        (head(OK, b"Transfer-Encoding: " + value) + b"x",),
        (head(OK, b"Content-Length: " + value),),
        (response(b"", status=b"401 " + value),),
        (value + b"\r\n\r\n",),
        (head(b"HTTP/1.1 103 Early Hints", b"Link: " + value) + response(),),
        (head(OK, CHUNKED) + chunk(b"x") + b"0\r\nX-Trailer: %s\r\n\r\n" % value,),
        (head(OK, CHUNKED) + b"1;%s\r\nx\r\n" % value + LAST_CHUNK,),
        (head(OK, CHUNKED) + value + b"\r\n",),
    ], check)


def brotli(data):
    packed, size = ctypes.create_string_buffer(4096), ctypes.c_size_t(4096)
    assert ctypes.CDLL("libbrotlienc.so.1").BrotliEncoderCompress(5, 22, 0, ctypes.c_size_t(len(data)), data, ctypes.byref(size), packed)
    return packed[: size.value]


def zstd(data):
    packed = ctypes.create_string_buffer(4096)
    return packed[: ctypes.CDLL("libzstd.so.1").ZSTD_compress(packed, ctypes.c_size_t(4096), data, ctypes.c_size_t(len(data)), 3)]


def gzip(data):
    return zlib.compress(data, wbits=31)


def echo_in_body():
    def check(text, coding=None, pack=bytes):
        answer, _ = echo(response(pack(text), *([b"Content-Encoding: " + coding] if coding else [])))
        assert answer.body == text.replace(VALUE, TOKEN) and answer.get(b"Content-Encoding") in (b"", b"identity"), answer

    text = b"<%s> " % VALUE * 20
    each([
        (VALUE,),
        (VALUE * 3,),
        (VALUE[:-1] + VALUE,),
        (b"ends with " + VALUE[:-1],),
        ((b"x" * 997 + VALUE) * 300,),
        (text, b"identity"),
        (text, b"gzip", gzip),
        (text, b"X-GZIP", gzip),
        (text, b"deflate", zlib.compress),
    ], check)
    assert echo(response(VALUE), request())[0].body == TOKEN, "without the token in the request"


def odd_codings():
    """Each is decoded in full or fails. None reaches the client in a form that it could decode."""

    def check(answer):
        message, _ = echo(answer)
        assert not message or message.status == 502 or message.body == text.replace(VALUE, TOKEN), message

    text = b"<%s>" % VALUE
    each([
        (response(gzip(gzip(text)), b"Content-Encoding: gzip, gzip"),),
        (response(gzip(gzip(text)), b"Content-Encoding: gzip", b"Content-Encoding: gzip"),),
        (response(gzip(text), b"Content-Encoding: identity", b"Content-Encoding: gzip"),),
        (response(gzip(text), b"Content-Encoding:", b" gzip"),),
        (response(gzip(text[:9]) + gzip(text[9:]), b"Content-Encoding: gzip"),),
        (response(text, b"Content-Encoding: gzip"),),
        (response(zlib.compress(text, wbits=-15), b"Content-Encoding: deflate"),),
        (response(brotli(text), b"Content-Encoding: br"),),
        (response(zstd(text), b"Content-Encoding: zstd"),),
        (head(OK, b"Transfer-Encoding: gzip, chunked") + chunk(gzip(text)) + LAST_CHUNK,),
        (head(OK, b"Transfer-Encoding: gzip") + gzip(text),),
    ], check)
    answer, _ = echo(response(text[::-1], b"Content-Encoding: reversed"))
    assert answer.status == 502 and answer.body.startswith(b"runa: "), answer


def answered_before_a_bad_chunk():
    """The server has acted, so the workload must not be able to have the request logged as refused."""
    with Link() as link:
        link.begin(request(b"DELETE /acted", CHUNKED))
        link.server.send(response(b"deleted", CLOSE))
        link.client.send(chunk(b"so that an upload which waits for data goes on"))
        link.server.read_to_end()
        link.client.send(b"zz\r\n")
        assert link.client.read_head().status == 400


def many_long_paths():
    with Link() as link:
        for number in range(800):
            link.exchange(request(b"GET /%0690d" % number), response(b""))


def two_in_one_login():
    sent = basic(b"%s:%s" % (TOKEN, sandbox.variables["SECOND"].encode()))
    real = basic(b"%s:%s" % (VALUE, os.environ["SECOND"].encode()))
    seen, answer = exchange(request(b"GET /", b"Authorization: " + sent), response(real))
    assert (seen.get(b"Authorization"), answer.body) == (real, sent), answer


def other_ranges():
    with Link() as link:
        fields = (b"Authorization: " + TOKEN, b"Range: items=10-19", b"X-Ms-Range: bytes=0-9", b"Request-Range: bytes=0-9")
        seen, _ = link.exchange(request(b"GET /", *fields))
        assert [name for name, _ in seen.fields] == [b"Host", b"Authorization", b"Range"], seen


def echo_in_other_forms():
    def check(form):
        answer, received = echo(response(b"<%s>" % form, b"X-Echo: " + form))
        assert answer.status == 200 and form not in received, answer

    escaped = json.dumps(VALUE.decode())[1:-1]
    by_go = escaped.replace("&", "\\u0026").replace(">", "\\u003e")
    each([(form.encode(),) for form in (escaped, escaped.replace("/", "\\/"), by_go, quote(VALUE, safe=""), quote(VALUE))], check)

    for user in (b"", b"u:", b"us:", b"use:"):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            form = encode(user + VALUE + b"tail")
            assert form[8:-12] not in echo(response(form))[1], form

    for credentials in (b"u:%s", b"us:%s", b"use:%s", b"%s:"):
        sent, real = basic(credentials % TOKEN), basic(credentials % VALUE)
        answer, _ = echo(response(real, b"X-Echo: " + real), request(b"GET /", b"Authorization: " + sent))
        assert answer.body == answer.get(b"X-Echo") == sent, answer


def echo_split():
    """The second part is sent only when the client has what came before the first."""

    def check(coding, bits):
        packer = zlib.compressobj(wbits=bits)

        def send(data):
            link.server.send(chunk(packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH) if coding else data))

        with Link() as link:
            link.ask(SIGNED)
            link.server.send(head(OK, CHUNKED, *([b"Content-Encoding: " + coding] if coding else [])))
            pieces = link.client.pieces(link.client.read_head())
            for offset in range(1, len(VALUE)):
                send(b"before\n" + VALUE[:offset])
                got = read_until(pieces, b"before\n")
                send(VALUE[offset:] + b" after\n")
                assert got + read_until(pieces, b"after\n") == b"before\n%s after\n" % TOKEN, offset
            for byte in VALUE:
                send(bytes([byte]))
            link.server.send((chunk(packer.flush()) if coding else b"") + LAST_CHUNK)
            assert b"".join(pieces) == TOKEN

    each([(None, 15), (b"gzip", 31), (b"deflate", 15)], check)


def no_ranges():
    """A client could fetch an echo in parts too short to recognise."""
    seen, _ = exchange(request(b"GET /", BEARER, b"Range: bytes=0-3"))
    assert not seen.all(b"Range"), seen


def sent_value(link):
    return link.exchange(SIGNED)[0].get(b"Authorization").removeprefix(b"Bearer ")


def rotation():
    """The file is a link to ..data/token, as in a Kubernetes Secret's volume."""
    volume = Path(os.environ["VOLUME"])
    values = [VALUE, b"rewritten-in-place-1", b"rewritten-in-place-2", b"swapped-by-the-kubelet"]
    with Link() as link:
        assert sent_value(link) == VALUE
        for value in values[1:3]:
            (volume / "token").write_bytes(value)
            assert sent_value(link) == value
        (volume / "..2").mkdir()
        (volume / "..2/token").write_bytes(values[3])
        (volume / "..new").symlink_to("..2")
        (volume / "..new").rename(volume / "..data")
        (volume / "..1/token").unlink()
        (volume / "..1").rmdir()
        assert sent_value(link) == values[3]
    assert echo(response(b" ".join(values)))[0].body == b" ".join([TOKEN] * 4)


def rotation_during_a_response():
    file = Path(os.environ["VOLUME"], "token")
    file.write_bytes(b"before-the-response")
    with Link() as link:
        link.ask(SIGNED)
        link.server.send(head(OK, CHUNKED) + chunk(b"start\nbefore-the"))
        pieces = link.client.pieces(link.client.read_head())
        got = read_until(pieces, b"\n")
        file.write_bytes(b"a-longer-value-during-the-response")
        assert exchange(SIGNED)[0].get(b"Authorization").endswith(b"during-the-response")
        link.server.send(chunk(b"-response a-longer-value-during-the-response") + LAST_CHUNK)
        assert (body := got + b"".join(pieces)) == b"start\n%s %s" % (TOKEN, TOKEN), body


def file_forms():
    file = Path(os.environ["VOLUME"], "token")

    def check(content, value):
        file.write_bytes(content)
        with Link() as link:
            assert sent_value(link) == value

    forms = (b"%s\n", b"%s\r\n", b"  %s \n\n", b'"%s"\n', b"'%s'", b"\xef\xbb\xbf%s\r\n")
    each([(form % (value := b"form-number-%d" % number), value) for number, form in enumerate(forms)] + [(b"L" * 8192,) * 2], check)


def file_goes_bad():
    """No earlier value is sent in its place, and a FIFO does not stop runa-http."""
    file = Path(os.environ["VOLUME"], "token")

    def check(content):
        file.unlink(missing_ok=True)
        if content == "fifo":
            os.mkfifo(file)
        elif content is not None:
            file.write_bytes(content)
        assert_refused(SIGNED, 502, b"TOKEN")
        file.unlink(missing_ok=True)
        file.write_bytes(VALUE)
        assert VALUE in attempt(SIGNED)[0].received

    each([(None,), (b"",), (b"one-line\r\nX-Injected: 1",), (b"with\0a-nul",), (b"x" * 8193,), ("fifo",)], check)


def logged():
    data = request(b"POST /logged?private-query", BEARER, b"X-Private: private-header", body=b"private-body")
    for _ in range(2):
        assert exchange(data, response(b"private-answer", b"X-Private: private-header", status=b"201 Created"))[1].status == 201
    exchange(request(b"GET /port", host=b"api.test:8443"), port=8443)
    assert_refused(request(b"GET /a\\b?private-query", b"X-Private: private-header"), 400)
    assert_refused(request(b"GET /a?private-query", b"Upgrade: private-header", b"Connection: upgrade"), 501)


main(globals())
