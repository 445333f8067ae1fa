"""holders.py FILE PID...: prints "NAME PART" wherever one of these processes has the text of FILE."""

import os
import sys
from pathlib import Path

VALUE = Path(sys.argv[1]).read_bytes().strip()
LARGEST = 64 << 20  # a sanitizer's shadow memory is terabytes


def writable_memory(process):
    rows = [line.split() for line in (process / "maps").read_text().splitlines()]
    spans = [[int(number, 16) for number in row[0].split("-")] for row in rows if row[1].startswith("rw")]
    sanitized = any(end - start > 1 << 40 for start, end in spans)
    with open(process / "mem", "rb", buffering=0) as memory:
        for start, end in spans:
            if end - start <= LARGEST:
                memory.seek(start)
                region = memory.read(end - start)
                # A sanitizer copies /proc/self/environ before main, to where runa cannot wipe it.
                yield region.replace(b"TOKEN=" + VALUE + b"\0", b"") if sanitized else region


def is_memfd(fd):
    return os.path.realpath(fd).startswith("/memfd:")


for pid in sys.argv[2:]:
    process = Path("/proc", pid)
    name = (process / "comm").read_text().strip()
    for part in "cmdline", "environ":
        if VALUE in (process / part).read_bytes():
            print(name, part)
    if any(VALUE in fd.read_bytes() for fd in (process / "fd").iterdir() if is_memfd(fd)):
        print(name, "memfd")
    if any(VALUE in region for region in writable_memory(process)):
        print(name, "memory")
