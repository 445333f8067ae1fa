"""Requests to the gateway at $URL, byte for byte. $ANN and $BOB are two tenants' tokens, and $CA certifies https."""

import http.client
import json
import os
import socket
import ssl
import time
from urllib.parse import urlsplit

URL = urlsplit(os.environ["URL"])
ANN, BOB = os.environ["ANN"], os.environ["BOB"]
VERSION = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": VERSION, "io.modelcontextprotocol/clientCapabilities": {}}


def message(method="tools/list", **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": META, **params}}).encode()


LISTING = message()


def head(changes=None, line="POST /mcp HTTP/1.1", length=len(LISTING), token=ANN):
    """That of a good tools/list. In changes, None leaves a header out, and a list repeats it."""
    fields = {
        "Host": URL.netloc,
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": VERSION,
        "Mcp-Method": "tools/list",
        "Content-Length": length,
        **(changes or {}),
    }
    lines = [line]
    for name, values in fields.items():
        lines += [f"{name}: {value}" for value in (values if isinstance(values, list) else [values]) if value is not None]
    return "\r\n".join([*lines, "", ""]).encode()


def tool_call(name, token=ANN, changes=None, **arguments):
    body = message("tools/call", name=name, arguments=arguments)
    return head({"Mcp-Method": "tools/call", "Mcp-Name": name, **(changes or {})}, length=len(body), token=token) + body


def dial(source=None):
    return socket.create_connection((URL.hostname, URL.port), 30, source and (source, 0))


def secure(link):
    if URL.scheme == "http":
        return link
    return ssl.create_default_context(cafile=os.environ["CA"]).wrap_socket(link, server_hostname=URL.hostname)


def send(request, link=None):
    link = link or secure(dial())
    link.sendall(request)
    return link


def receive(link):
    response = http.client.HTTPResponse(link)
    response.begin()
    return response


def ask(request):
    return receive(send(request))


def result(response):
    """That of the last message, whether it came as JSON or in a stream."""
    text = response.read().decode()
    assert response.status == 200, (response.status, text)
    if response.headers["Content-Type"] == "text/event-stream":
        text = [line for line in text.splitlines() if line.startswith("data: ")][-1].removeprefix("data: ")
    found = json.loads(text)["result"]
    assert not found.get("isError"), found
    return found


def new_sandbox(token=ANN):
    return result(ask(tool_call("sandbox_create", token)))["structuredContent"]["sandbox"]


def assert_served(token=ANN, link=None):
    assert result(receive(send(head(token=token) + LISTING, link)))["tools"]


def assert_refused(response, status, words):
    text = response.read()
    assert response.status == status, (response.status, status, words, text)
    assert response.headers["Content-Type"] == "application/json"
    answer = json.loads(text)
    assert "id" not in answer and words in answer["error"]["message"], (words, answer)
    return answer["error"]["code"]


def is_closed(link):
    """For one with nothing left to read."""
    link.setblocking(False)
    try:
        return link.recv(1) == b""
    except (BlockingIOError, ssl.SSLWantReadError):
        return False
    except OSError:
        return True
    finally:
        link.settimeout(30)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
