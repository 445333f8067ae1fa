"""nginx with one large file behind TLS, for the benchmarks of an inspected host."""

import contextlib
import random
import subprocess
import time

from measure import call
from stage import WORK

HOST = "bench.test"
SITE = WORK / "site"
CA = SITE / "ca.pem"
SIZE = 1000 * 1000 * 1000
CONFIG = f"""
daemon off;
master_process off;
pid {SITE}/pid;
events {{}}
http {{
    access_log off;
    {" ".join(f"{kind}_temp_path {SITE}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))}
    server {{
        listen 127.0.0.1:443 ssl;
        ssl_protocols TLSv1.3;
        ssl_certificate {SITE}/server.pem;
        ssl_certificate_key {SITE}/server.key;
        root {SITE};
    }}
}}
"""


def make_certificate(name, *more):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
    files = ["-keyout", f"{SITE}/{name}.key", "-out", f"{SITE}/{name}.pem"]
    subprocess.run([*new, "-subj", f"/CN={name}", *files, *more], check=True, capture_output=True)


def make_site():
    SITE.mkdir(exist_ok=True)
    make_certificate("ca", "-addext", "keyUsage=keyCertSign")
    make_certificate("server", "-CA", CA, "-CAkey", SITE / "ca.key", "-addext", f"subjectAltName=DNS:{HOST}")
    (SITE / "nginx.conf").write_text(CONFIG)
    # Random bytes, like an archive's: the search for a secret would have an easy time with zeros.
    block = random.randbytes(SIZE // 1000)
    with open(SITE / "large", "wb") as large:
        large.writelines([block] * 1000)


@contextlib.contextmanager
def serving():
    make_site()
    call(["ip", "link", "set", "lo", "up"])
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", SITE / "nginx.conf"]) as server:
        try:
            while server.poll() is None and not subprocess.check_output(["ss", "-Hltn", "sport = 443"]):
                time.sleep(0.01)
            yield
        finally:
            server.terminate()
            (SITE / "large").unlink()


def download(flags=""):
    """A shell command that prints the rate in bytes a second."""
    request = f'-H "Authorization: Bearer $TOKEN" https://{HOST}/large'
    return f"curl -fsS --noproxy '*' -o /dev/null -w '%{{speed_download}}' {flags} {request}"
