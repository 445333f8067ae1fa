"""cases.py NAME...: runs those cases of mcp-http.bats."""

import ctypes
import os
import signal
import socket
import subprocess
import sys

from wire import (
    ANN,
    BOB,
    LISTING,
    URL,
    ask,
    assert_refused,
    assert_served,
    dial,
    head,
    is_closed,
    new_sandbox,
    receive,
    result,
    secure,
    send,
    tool_call,
    wait_until,
)

MAX_MESSAGE = 8 << 20
MAX_POSTS, MAX_TENANT_CONNECTIONS, MAX_STRANGERS = 64, 128, 512
HEADER_MISMATCH = -32020
CHUNKED = {"Content-Length": None, "Transfer-Encoding": "chunked"}


def chunks(body):
    pieces = [body[start : start + 50000] for start in range(0, len(body), 50000)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


def tokens():
    """No body is sent, so each answer has come without one."""
    for value in None, "", "Bearer", ANN, f"Basic {ANN}":
        response = ask(head({"Authorization": value}))
        assert response.headers["WWW-Authenticate"] == 'Bearer realm="runa"'
        assert_refused(response, 401, "has no token")
    for token in ANN[:-1], ANN + "0", ANN.upper(), f"ann:{ANN}", f"{ANN} {BOB}":
        response = ask(head(token=token))
        assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]
        assert_refused(response, 401, "not known")
    for line in "GET /mcp", "GET /", "POST /health", "GET /health/x", f"POST /mcp?access_token={ANN}":
        assert_refused(ask(head({"Authorization": None}, f"{line} HTTP/1.1")), 401, "has no token")

    link = secure(dial())
    assert_served(link=link)
    assert_refused(receive(send(head({"Authorization": None}), link)), 401, "has no token")


def shared_connection():
    """As from a reverse proxy. Each request is the tenant's whose token it has."""
    link = secure(dial())
    sandbox = result(receive(send(tool_call("sandbox_create"), link)))["structuredContent"]["sandbox"]
    bobs = receive(send(tool_call("shell", BOB, sandbox=sandbox, command="true"), link)).read()
    assert b'"isError":true' in bobs, bobs
    result(receive(send(tool_call("shell", ANN, sandbox=sandbox, command="true"), link)))
    assert_served(BOB, link)


def accepted_heads():
    for changes in (
        {"Authorization": f"bearer   {BOB} "},
        {"Host": "localhost"},
        {"Host": "[::1]:1", "Origin": "http://localhost:6274"},
        {"Content-Type": "Application/JSON; charset=utf-8"},
        {"Accept": None},
        {"Accept": "*/*"},
        {"Accept": ["text/event-stream;q=0.5", "application/json"]},
        {"Accept": "*/*;q=0, application/json; q=0.001, text/*"},
        {"Mcp-Method": " tools/list\t "},
    ):
        assert result(ask(head(changes) + LISTING))["tools"], changes
    assert result(ask(head({"Host": "other.test"}, "POST HTTP://localhost:1/mcp?a HTTP/1.1") + LISTING))["tools"]
    assert result(ask(tool_call("sandbox_create", changes={"Mcp-Name": "=?base64?c2FuZGJveF9jcmVhdGU=?="})))


def refused_heads():
    for changes, status, words in (
        ({"Origin": "http://other.test"}, 403, "Origin"),
        ({"Origin": "https://localhost.other.test"}, 403, "Origin"),
        ({"Origin": "null"}, 403, "Origin"),
        ({"Host": f"other.test:{URL.port}"}, 403, "Host"),
        ({"Host": "a b"}, 400, "Host"),
        ({"Origin": ["http://localhost", "http://other.test"]}, 400, "more than one"),
        ({"Authorization": [f"Bearer {ANN}", f"Bearer {BOB}"]}, 400, "more than one"),
        ({"Transfer-Encoding": "chunked"}, 400, "more than one"),
        ({"Content-Length": None, "Transfer-Encoding": "gzip"}, 400, "Transfer-Encoding"),
        ({"X-Note": "one\nX-Other: two"}, 400, "bare line feed"),
        ({"Content-Type": None}, 415, "Content-Type: application/json"),
        ({"Content-Type": "text/plain; application/json"}, 415, "Content-Type: application/json"),
        ({"Content-Encoding": "gzip"}, 415, "uncompressed"),
        ({"Accept": "application/json"}, 406, "text/event-stream"),
        ({"Accept": "text/event-stream"}, 406, "application/json"),
        ({"Accept": "application/json;q=0, text/event-stream"}, 406, "application/json"),
        ({"Accept": "*/*, text/event-stream; Q=0.00"}, 406, "text/event-stream"),
    ):
        assert_refused(ask(head(changes) + LISTING), status, words)
    for name, value, words in (
        ("MCP-Protocol-Version", ["2026-07-28"] * 2, "repeated"),
        ("Mcp-Session-Id", "a" * 64, "at most 63 bytes"),
        ("Mcp-Method", "a" * 256, "at most 255 bytes"),
        ("Mcp-Name", "é", "beyond ASCII"),
        ("Mcp-Name", "=?base64?c2hl!Gw=?=", "base64"),
        ("Mcp-Name", "=?base64?c2hlbGwAeA==?=", "base64"),  # with a NUL
    ):
        assert assert_refused(ask(head({name: value}) + LISTING), 400, words) == HEADER_MISMATCH
    for target, status, words in (
        ("/other", 404, "/mcp"),
        ("http://localhost?/mcp", 404, "/mcp"),
        ("http://other.test/mcp", 403, "Host"),
        ("http://localhost@other.test/mcp", 400, "Host"),
    ):
        assert_refused(ask(head(line=f"POST {target} HTTP/1.1") + LISTING), status, words)
    for method in "GET", "DELETE":
        response = ask(head(line=f"{method} /mcp HTTP/1.1", length=None))
        assert response.headers["Allow"] == "POST"
        assert_refused(response, 405, "POST")
    assert ask(head({"X-Note": "a" * 65536})).status == 431


def sizes():
    largest = LISTING.ljust(MAX_MESSAGE)
    assert result(ask(head(length=MAX_MESSAGE) + largest))["tools"]
    assert result(ask(head(CHUNKED) + chunks(largest)))["tools"]
    assert_refused(ask(head(length=MAX_MESSAGE + 1)), 413, "8 MiB")
    assert_refused(ask(head(length=MAX_MESSAGE + 1) + largest + b" "), 413, "8 MiB")
    assert_refused(ask(head(CHUNKED) + chunks(largest * 2)), 413, "8 MiB")


def begin_post(token=ANN):
    link = send(head({"Expect": "100-continue"}, token=token))
    assert link.recv(100).startswith(b"HTTP/1.1 100 ")
    return link


def open_requests():
    links = [begin_post() for _ in range(MAX_POSTS)]
    response = ask(head())
    assert response.headers["Retry-After"] == "1"
    assert_refused(response, 429, "64 requests")
    assert_served(BOB)

    assert result(receive(send(LISTING, links[0])))["tools"]
    links.append(begin_post())
    assert ask(head()).status == 429
    send(LISTING[:9], links[1]).close()
    wait_until(lambda: ask(head() + LISTING).status == 200)


def idle_connections():
    bobs = secure(dial())
    assert_served(BOB, bobs)
    links = [secure(dial()) for _ in range(MAX_TENANT_CONNECTIONS + 1)]
    for link in links:
        assert_served(link=link)
    wait_until(lambda: is_closed(links[0]))
    assert_served(link=links[1])
    assert_served(BOB, bobs)


def strangers():
    """They come from one address of loopback, and displace neither a tenant nor a newcomer from another."""
    known = secure(dial())
    assert_served(link=known)
    newcomer = dial()
    crowd = [dial("127.0.0.2") for _ in range(MAX_STRANGERS + 8)]
    assert_served(BOB)
    assert is_closed(crowd[0]) and not is_closed(crowd[-1])
    assert_served(link=known)
    assert_served(link=secure(newcomer))


def all_at_their_limits():
    idle, busy = [], []
    crowd = [dial("127.0.0.2") for _ in range(MAX_STRANGERS)]
    for token in ANN, BOB:
        for _ in range(MAX_TENANT_CONNECTIONS - MAX_POSTS):
            idle.append(secure(dial()))
            assert_served(token, idle[-1])
        busy += [begin_post(token) for _ in range(MAX_POSTS)]
    assert not any(map(is_closed, [*idle, crowd[-1]]))
    for link in busy:
        assert result(receive(send(LISTING, link)))["tools"]


def stalled_tool_server():
    """$STALLED is the pid of Ann's."""
    pid = int(os.environ["STALLED"])
    os.kill(pid, signal.SIGSTOP)
    try:
        waiting, uploading = send(head() + LISTING), send(head(length=MAX_MESSAGE))
        uploading.settimeout(0.2)
        try:
            while True:
                uploading.send(b" " * 65536)
        except TimeoutError:
            assert_served(BOB)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert result(receive(waiting))["tools"]


def slow_reader():
    """The requests are pipelined, and their answers are more than the sockets between can hold."""
    link = socket.socket()
    link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    link.connect((URL.hostname, URL.port))
    link = secure(link)
    link.settimeout(0.2)
    try:
        while True:
            link.send((head() + LISTING) * 16)
    except TimeoutError:
        assert_served()
        assert_served(BOB)


def is_running(command):
    return subprocess.run(["pgrep", "-f", f"^{command}$"], stdout=subprocess.DEVNULL).returncode == 0


def disconnect():
    sandbox, command = new_sandbox(), f"sleep {os.environ['MARK']}"
    link = send(tool_call("shell", sandbox=sandbox, command=command))
    wait_until(lambda: is_running(command))
    assert_served()
    assert is_running(command)
    link.close()
    wait_until(lambda: not is_running(command))
    assert result(ask(tool_call("shell", sandbox=sandbox, command="echo on")))["structuredContent"]["stdout"] == "on\n"


def quiet_call():
    """It outlasts the time of a stranger, which is counted from its connect."""
    stranger = send(b"POST /mcp HTTP/1.1\r\n")
    response = ask(tool_call("shell", sandbox=new_sandbox(), command="sleep 50"))
    assert response.headers["Content-Type"] == "text/event-stream"
    assert response.headers["X-Accel-Buffering"] == "no"
    assert not is_closed(send(b"X", stranger))
    assert response.readline() == b":\n"
    assert is_closed(stranger)


def names_of_the_certificate():
    assert result(ask(head({"Host": "mcp.test", "Origin": "https://mcp.test"}) + LISTING))["tools"]
    assert_refused(ask(head({"Host": "mcp.test", "Origin": "http://mcp.test"})), 403, "Origin")
    assert_refused(ask(head({"Host": "other.test"})), 403, "its certificate")


def key_update():
    """Python has no call for it. The request is in the same segment, so the socket is reported ready only once."""
    link = secure(dial())
    assert_served(link=link)
    after_header_and_socket = id(link._sslobj) + 3 * ctypes.sizeof(ctypes.c_void_p)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
    assert ctypes.CDLL("libssl.so.3").SSL_key_update(ctypes.c_void_p.from_address(after_header_and_socket), 0) == 1
    send(head() + LISTING, link).setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)
    assert result(receive(link))["tools"]


def leave_sandboxes():
    for token in ANN, BOB:
        result(ask(tool_call("shell", token, sandbox=new_sandbox(token), command="echo changed >new")))


for case in sys.argv[1:]:
    print("--", case, flush=True)
    globals()[case]()
