"""Servers on single addresses of the caller's network namespace: stalled.py PORT READY-FILE [!]ADDRESS...

Each answers as port 7000 of servers.py does, with its address for a name. One marked with "!" has a full queue,
so the kernel drops every SYN, as for a dead address. SIGUSR1 revives the first.
"""

import hashlib
import signal
import socket
import sys
import threading
from pathlib import Path

PORT = int(sys.argv[1])


def serve(listener):
    while True:
        with listener.accept()[0] as connection:
            connection.sendall(f"{listener.getsockname()[0]}\n".encode())
            digest = hashlib.sha256(connection.makefile("rb").read()).hexdigest()
            connection.sendall(f"{digest}\n".encode())


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
stalled = []
for word in sys.argv[3:]:
    address = word.lstrip("!")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server = socket.create_server((address, PORT), family=family, backlog=0 if word != address else 16)
    if word == address:
        threading.Thread(target=serve, args=[server]).start()
    else:
        stalled.append((server, socket.create_connection((address, PORT))))
Path(sys.argv[2]).touch()
signal.sigwait([signal.SIGUSR1])
stalled[0][0].accept()
serve(stalled[0][0])
