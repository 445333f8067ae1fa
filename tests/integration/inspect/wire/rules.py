"""The cases of inspect-rules.bats, which has the rules."""

import functools

from ends import assert_refused, assert_second_refused, attempt, each, exchange, main
from peer import CHUNKED, LAST_CHUNK, chunk, head, request

GET = b"GET /repo/a"
POST = b"POST /repo/upload"
BODY = chunk(b"body") + LAST_CHUNK


@functools.cache
def assert_served(data, port=443):
    record, answer = attempt(data, port=port)
    assert len(record.requests) == 1 and answer.status == 200, (data[:200], answer)


def matching():
    each([(request(start),) for start in (GET, b"GET /repo/", b"GET /repo/a/b/c", POST, POST + b"?any", b"GET /v1/a/b/info")], assert_served)
    assert_served(request(b"PATCH /repo/upload"))
    assert_served(request(b"PUT /alt", host=b"api.test:8443"), 8443)

    def check(start, host=b"api.test", port=443):
        assert_refused(request(start, host=host), 403, port=port)

    each([
        (b"GET /",),
        (b"GET /repo",),
        (b"GET /repository/a",),
        (b"GET /REPO/a",),
        (b"GET /x/repo/a",),
        (b"GET /private?/repo/a",),
        (b"GET /v1/a/infos",),
        (b"GET /v1/a?/info",),
        (b"DELETE /repo/a",),
        (b"POST /repo/a",),
        (POST + b"/",),
        (POST + b"s",),
        (b"PUT /alt",),
        (GET, b"api.test:8443", 8443),
    ], check)


def hint():
    assert_refused(request(b"DELETE /repo/a?private-query", body=b"x" * 100000), 403, b"DELETE", b"/repo/a")


def every_request_is_judged():
    assert_second_refused(request(GET), request(b"DELETE /repo/a", body=request(b"GET /repo/inner")), 403)


def refused_before_the_body():
    assert_refused(request(b"PUT /repo/a", b"Expect: 100-continue", b"Content-Length: 1000000"), 403)


def path_sent_on():
    def check(sent, expected):
        assert (line := exchange(request(b"GET " + sent))[0].line) == b"GET %s HTTP/1.1" % expected, line

    each([
        (b"/repo/./a", b"/repo/a"),
        (b"/repo/b/../a", b"/repo/a"),
        (b"/private/../repo/a", b"/repo/a"),
        (b"/repo/a/..", b"/repo/"),
        (b"/repo//../a", b"/repo/a"),
        (b"/%72epo/%61%7e", b"/repo/a~"),
        (b"/repo/%c3%a9%20%3f%23", b"/repo/%C3%A9%20%3F%23"),
        (b"/repo/@scope%2fname", b"/repo/@scope%2Fname"),
        (b"/repo/a+b/..c/d../.e", b"/repo/a+b/..c/d../.e"),
        (b"/repo/./a?b=/../%2e%61+", b"/repo/a?b=/../%2e%61+"),
    ], check)


def check_twins(bad, good):
    record, answer = attempt(bad)
    assert not record.received, f"the server got {bytes(record.received[:200])}"
    assert not answer or answer.status >= 400, answer
    assert_served(good)


def framing():
    sized, chunked = request(POST, body=b"body"), request(POST, CHUNKED) + BODY
    lengths = (b"+4", b"-4", b"0x4", b"4, 4", b"4 4", b"4.0", b"4a", b"", b"\x0b4", b"18446744073709551620", b"18446744073709551615")
    codings = (b"gzip", b"gzip, chunked", b"chunked, gzip", b"chunked, chunked", b"identity", b"xchunked", b'"chunked"', b"chunked;a=b", b"\x0bchunked", b"")
    each([
        (request(POST, b"Content-Length: 0", body=b"body"), sized),
        (request(POST, b"Content-Length: 4", b"content-length: 0") + b"body", sized),
        (request(POST, b"Content-Length: 4", body=b"body"), sized),
        (request(POST, CHUNKED, body=BODY), chunked),
        (request(POST, b"Content-Length: 0", CHUNKED) + BODY, chunked),
        (request(POST, CHUNKED, CHUNKED) + BODY, chunked),
        (request(POST, CHUNKED, b"Transfer-Encoding: identity") + BODY, chunked),
        (chunked.replace(b"HTTP/1.1", b"HTTP/1.0"), sized.replace(b"HTTP/1.1", b"HTTP/1.0")),
        *((request(POST, b"Content-Length: " + length) + b"body", sized) for length in lengths),
        *((request(POST, b"Transfer-Encoding: " + coding) + BODY, chunked) for coding in codings),
    ], check_twins)


def header_syntax():
    fields = (b"X-A : 1", b"X-A\t: 1", b"Content-Length : 0", b"X-A: 1\r\n 2", b"X-A: 1\r\n\t2", b"X-A:\r\n X-B: 2", b"X-A: 1\rX-B: 2",
              b"X-A: 1\nX-B: 2", b"X-A: 1\r", b"X-A: 1\x002", b"X-\0A: 1", b"\0X-A: 1", b"X A: 1", b"X-\xe9: 1", b"X-A: 1\x7f", b"X-A", b": 1")
    clean = request(GET, b"X-A: 1", b"X-B: 2")
    each([
        *((request(GET, field, b"X-Last: 1"), clean) for field in fields),
        (head(GET + b" HTTP/1.1", b" X-A: 1", b"Host: api.test"), clean),
        (clean.replace(b"\r\n", b"\n"), clean),
        (clean.replace(b"\r\n", b"\n", 1), clean),
        (request(GET, b"X-A: " + b"x" * 300000), request(GET, b"X-A: " + b"x" * 4000)),
        (request(GET, *[b"X-A: 1"] * 30000), request(GET, *[b"X-A: 1"] * 50)),
        (request(GET + b"a" * 9000), request(GET + b"a" * 4000)),
        (request(GET + b"?" + b"a" * 300000), request(GET + b"?" + b"a" * 4000)),
    ], check_twins)


def hosts_and_targets():
    hosts = (b"", b"other.test", b"api.test, other.test", b"api.test other.test", b"other.test@api.test", b"api.test/a",
             b"api.test:443x", b"api.test:65979", b"api.test\0.other.test")
    starts = (b"GET https://other.test/repo/a", b"GET https://api.test@other.test/repo/a", b"GET http://api.test/repo/a", b"GET repo/a",
              b"GET *", b"GET /repo/a b", b"GET /repo/a\tb", b"GET /repo/a?b c", b"GET  /repo/a", b"GET /repo/a ", b"GET\t/repo/a", b"GET /repo/a#b",
              b"GET /repo/a?b#c", b"GET /repo/a\0b", b"GET /repo/a?b\0c", b"GET /repo/a\rb", b"GET /repo/a?b\rc", b"GET\0X /repo/a", b"get /repo/a")
    clean = request(GET)
    each([
        (head(GET + b" HTTP/1.1"), clean),
        (request(GET, b"Host: other.test"), clean),
        (request(GET, b"host: api.test"), clean),
        *((request(GET, host=host), clean) for host in hosts),
        *((request(start), clean) for start in starts),
        *((clean.replace(b"HTTP/1.1", version), clean) for version in (b"HTTP/2.0", b"HTTP/1.1x", b"HTTP/1.1\0x")),
    ], check_twins)


def paths_that_leave():
    steps = (b"../", b"%2e%2e/", b".%2E/", b"..%2f", b"%2e%2e%2F", b"%252e%252e/", b"..%252f", b"%25%32%65%25%32%65/", b"..\\",
             b"..%5c", b"..%255c", b"..;/", b"..;a=b/", b"%c0%ae%c0%ae/", b"%u002e%u002e/", b"..%00/", b"a\\")
    each([
        *((request(b"GET /repo/%sprivate" % step), request(b"GET /repo/private")) for step in steps),
        *((request(GET + escape), request(GET + b"%20")) for escape in (b"%", b"%2", b"%zz", b"%00", b"%0d%0a")),
    ], check_twins)


def overrides():
    names = (b"X-HTTP-Method-Override", b"x-http-method", b"X-Method-Override", b"X_HTTP_Method_Override")
    each([
        *((request(POST, name + b": DELETE"), request(POST, b"X-Other: DELETE")) for name in names),
        *((request(GET, name + b": /private"), request(GET, b"X-Other: /private")) for name in (b"X-Original-URL", b"X-Rewrite-URL")),
    ], check_twins)


def chunk_syntax():
    """The head may have been sent on by then."""

    def check(body):
        record, answer = attempt(request(POST, CHUNKED) + chunk(b"first") + body + LAST_CHUNK)
        assert not record.requests and (not answer or answer.status >= 400), (record.requests, answer)

    sizes = (b"zz", b"-4", b"+4", b"0x4", b" 4", b"4 4", b"4\0", b"", b"3", b"10000000000000004", b"4;a\nb")
    each([*((size + b"\r\nbody\r\n",) for size in sizes), (b"4\rbody\r\n",), (b"4\r\nbody",)], check)
    for body in (BODY, b"04\r\nbody\r\n" + LAST_CHUNK, b"4;a=b\r\nbody\r\n" + LAST_CHUNK):
        assert exchange(request(POST, CHUNKED) + body)[0].body == b"body"
    # libmicrohttpd takes a bare LF here. The server cannot read it otherwise, since it gets chunks of runa's making.
    for body in (b"4\nbody\r\n", b"4\r\nbody\n"):
        record, _ = attempt(request(POST, CHUNKED) + body + LAST_CHUNK)
        assert [seen.body for seen in record.requests] in ([], [b"body"]) and body not in record.received, record.received


main(globals())
