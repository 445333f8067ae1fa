"""Runs in the sandbox. It describes it to ends.py, and then makes the connections that ends.py asks for."""

import json
import os
import socket

driver = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
driver.connect("/wire/socket")
with open("/dev/runa/ca-added.crt") as store:  # the whole bundle is slow to load
    socket.send_fds(driver, [json.dumps(dict(os.environ)).encode()], [store.fileno()])
while request := driver.recv(512):
    with socket.create_connection(tuple(json.loads(request))) as connection:
        socket.send_fds(driver, [b"connected"], [connection.fileno()])
