"""What egress.bats reaches, all in the caller's network namespace: servers.py DIRECTORY NAME.

Port 443 serves DIRECTORY/site over TLS. Port 7000 reads to the end, then answers NAME and the digest of what it
read; 7001 is the same. Port 53 knows the names that start with "known" or lie in corp.test, and notes every query
in DIRECTORY/queries.
"""

import functools
import hashlib
import http.server
import socketserver
import ssl
import sys
import threading
from pathlib import Path

DIRECTORY, NAME = Path(sys.argv[1]), sys.argv[2]
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(DIRECTORY / "server.pem", DIRECTORY / "server.key")


class Site(http.server.SimpleHTTPRequestHandler):
    def setup(self):
        self.request = TLS.wrap_socket(self.request, server_side=True)
        super().setup()

    def log_message(self, *_):
        pass


class Digest(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(f"{NAME}\n".encode())
        self.wfile.write(f"{hashlib.sha256(self.rfile.read()).hexdigest()}\n".encode())


class Resolver(socketserver.BaseRequestHandler):
    def handle(self):
        query, sender = self.request
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        with open(DIRECTORY / "queries", "a") as log:
            print(".".join(labels), file=log)
        known = labels[0].startswith("known") or labels[-2:] == ["corp", "test"]
        answered = known and query[at + 2] == 1
        header = query[:2] + bytes([0x85, 0x80 if known else 0x83, 0, 1, 0, answered, 0, 0, 0, 0])
        answer = bytes.fromhex("c00c 0001 0001 00000001 0004 7f000001") if answered else b""
        sender.sendto(header + query[12 : at + 5] + answer, self.client_address)


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    allow_reuse_address = True

    def handle_error(self, *_):
        pass


for server in (
    Server(("", 443), functools.partial(Site, directory=str(DIRECTORY / "site"))),
    Server(("", 7000), Digest),
    Server(("", 7001), Digest),
    socketserver.UDPServer(("127.0.0.1", 53), Resolver),
):
    threading.Thread(target=server.serve_forever).start()
(DIRECTORY / f"{NAME}.ready").touch()
