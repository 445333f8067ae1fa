"""The sites of the inspect-*.bats files, in the caller's network namespace: server.py DIRECTORY [MODULE...].

Ports 443 and 8443 speak HTTP/1.1 over TLS, with DIRECTORY/NAME.pem for a TLS name that has one and with
server.pem for any other. Port 80 has no TLS. Every request line and header goes to DIRECTORY/log:

    api.test:443 GET /private HTTP/1.1
    api.test:443 > Authorization: Bearer ...
    api.test:443 > (Basic) user:password

where the name is the one from the TLS hello, or "-". A MODULE lies beside this file, and its ROUTES come before
those below. A route is a path, or a prefix that ends with "*", and a function that takes the Handler.
"""

import base64
import http.server
import importlib
import json
import os
import socketserver
import ssl
import subprocess
import sys
import threading
from pathlib import Path

DIRECTORY = Path(sys.argv[1])


class Handler(http.server.BaseHTTPRequestHandler):
    """A route also finds here: directory, tls_name, bare_path and query."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    directory = DIRECTORY

    def setup(self):
        if self.server.server_address[1] != 80:
            self.request = TLS.wrap_socket(self.request, server_side=True)
        self.tls_name = getattr(self.request, "tls_name", None) or "-"
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def log_message(self, *_):
        pass

    def note(self, *lines):
        """Appends to the log, in one write."""
        site = f"{self.tls_name}:{self.server.server_address[1]}"
        with open(DIRECTORY / "log", "ab", buffering=0) as log:
            log.write("".join(f"{site} {line}\n" for line in lines).encode("latin-1"))

    def parse_request(self):
        """Logs a request before it is judged, so that a malformed one shows too."""
        self.note(self.raw_requestline.decode("latin-1").rstrip("\r\n"))
        if not super().parse_request():
            return False
        self.note(*(f"> {name}: {value}" for name, value in self.headers.items()))
        if self.basic():
            self.note(f"> (Basic) {self.basic()}")
        return True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.dispatch
        raise AttributeError(name)

    def dispatch(self):
        self.bare_path, _, self.query = self.path.partition("?")
        self.unread = self.read_chunks()
        for pattern, route in ROUTES:
            if self.bare_path == pattern or (pattern.endswith("*") and self.bare_path.startswith(pattern[:-1])):
                route(self)
                break
        else:
            self.reply(404, "no such page\n")
        if not self.close_connection:
            for _ in self.unread:
                pass

    def read_exactly(self, left):
        while left:
            data = self.rfile.read1(min(left, 1 << 16))
            if not data:
                raise EOFError
            left -= len(data)
            yield data

    def read_chunks(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            yield from self.read_exactly(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline().split(b";")[0], 16):
            yield from self.read_exactly(size)
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass

    def chunks(self):
        """The request's body as it arrives. A route that reads rfile itself must set close_connection."""
        return self.unread

    def body(self):
        return b"".join(self.unread)

    def reply(self, status, body=b"", headers=None):
        body = body.encode("latin-1") if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def token(self):
        """The real value, which a test may change."""
        return (DIRECTORY / "token").read_text().strip()

    def basic(self):
        scheme, _, encoded = self.headers.get("Authorization", "").partition(" ")
        try:
            return base64.b64decode(encoded).decode("latin-1") if scheme == "Basic" else ""
        except ValueError:
            return ""

    def is_authorized(self):
        token = self.token()
        return self.headers.get("Authorization") == f"Bearer {token}" or token in self.basic().split(":", 1)


def private(route):
    def guarded(request):
        if request.is_authorized():
            route(request)
        else:
            request.body()
            request.reply(401, "unauthorized\n", {"WWW-Authenticate": 'Basic realm="test"'})

    return guarded


def echo(request):
    request.reply(200, "".join(f"{name}: {value}\n" for name, value in request.headers.items()))


def git(request):
    body = request.body()
    variables = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(DIRECTORY / "site"),
        "GIT_HTTP_EXPORT_ALL": "1",
        "REMOTE_USER": "test",
        "REQUEST_METHOD": request.command,
        "PATH_INFO": request.bare_path,
        "QUERY_STRING": request.query,
        "CONTENT_LENGTH": str(len(body)),
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
    }
    answer = subprocess.run(["git", "http-backend"], input=body, env=variables, stdout=subprocess.PIPE).stdout
    head, _, content = answer.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    headers.pop("Content-Length", None)
    request.reply(int(headers.pop("Status", "200")[:3]), content, headers)


def download(request):
    request.reply(200, (DIRECTORY / "site" / Path(request.bare_path).name).read_bytes())


def pip_index(request):
    request.reply(200, '<a href="page-1-py3-none-any.whl">page</a>\n', {"Content-Type": "text/html"})


def npm_package(request):
    tarball = f"https://{request.headers['Host']}{request.bare_path.split('@')[0]}@scope/page/-/page-1.0.0.tgz"
    version = {"name": "@scope/page", "version": "1.0.0", "dist": {"tarball": tarball}}
    package = {"name": "@scope/page", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    request.reply(200, json.dumps(package), {"Content-Type": "application/json"})


def both(table):
    """Each route as it is beneath /public, and with a demand for the token at its own path."""
    return [row for path, route in table.items() for row in ((f"/public{path}", route), (path, private(route)))]


ROUTES = [row for name in sys.argv[2:] for row in importlib.import_module(name).ROUTES.items()] + [
    ("/page", lambda request: request.reply(200, "served\n")),
    ("/private", private(lambda request: request.reply(200, "authorized\n"))),
    ("/echo", echo),
    *both(
        {
            "/repo.git/*": git,
            "/simple/page/": pip_index,
            "/simple/page/page-1-py3-none-any.whl": download,
            "/npm/@scope%2fpage": npm_package,
            "/npm/@scope%2Fpage": npm_package,
            "/npm/@scope/page/-/page-1.0.0.tgz": download,
        }
    ),
]


def load_context(name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(DIRECTORY / f"{name}.pem", DIRECTORY / f"{name}.key")
    return context


def choose_certificate(connection, name, _):
    connection.tls_name = name
    if name and (DIRECTORY / f"{name}.pem").exists():
        connection.context = load_context(name)


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    allow_reuse_address = True

    def handle_error(self, *arguments):
        if not isinstance(sys.exc_info()[1], (ConnectionError, EOFError, ssl.SSLError)):
            super().handle_error(*arguments)


TLS = load_context("server")
TLS.sni_callback = choose_certificate
for port in 443, 8443, 80:
    threading.Thread(target=Server(("127.0.0.1", port), Handler).serve_forever).start()
(DIRECTORY / "ready").touch()
threading.Event().wait()
