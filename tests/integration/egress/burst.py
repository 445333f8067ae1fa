"""Run inside: burst.py NAME COUNT sends COUNT TLS hellos, prints "sent", and then counts the requests served."""

import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

NAME, COUNT = sys.argv[1], int(sys.argv[2])
TLS = ssl.create_default_context()


def greet():
    connection = TLS.wrap_socket(socket.create_connection((NAME, 443)), server_hostname=NAME, do_handshake_on_connect=False)
    connection.setblocking(False)
    try:
        connection.do_handshake()
    except ssl.SSLWantReadError:
        pass
    connection.settimeout(60)
    return connection


def fetch(connection):
    with connection:
        connection.do_handshake()
        connection.sendall(f"GET /none HTTP/1.1\r\nHost: {NAME}\r\n\r\n".encode())
        return connection.recv(4096).startswith(b"HTTP/1.1 404")


connections = [greet() for _ in range(COUNT)]
print("sent", flush=True)
with ThreadPoolExecutor(8) as pool:
    print(sum(pool.map(fetch, connections)))
