"""Starts on an overlay root, as an engine gives, with many files in the working directory."""

import contextlib
import os

import stage
from measure import call, medians, milliseconds, report
from stage import WORK, bundle, container_id, runtime

# Each of a thousand owners has too few files for an idmapped view, so the last row is the cost of the walk.
IMAGES = [
    ("run with writable layers, no files", 0, 1),
    ("the same, 100,000 files of root's", 100000, 1),
    ("the same, changing owner one by one", 100000, 1000),
]


@contextlib.contextmanager
def image(count, owners):
    """Yields a function that times one run under a profile. Each run has a fresh overlay, with cold caches of its own."""
    store = WORK / "layers"
    call(["mount", "-t", "tmpfs", "-o", "nr_inodes=0,X-mount.mkdir", "tmpfs", str(store)])
    for name in ("image/app", "upper", "work", "root"):
        (store / name).mkdir(parents=True)
    for number in range(count):
        path = store / "image/app" / str(number)
        path.write_bytes(b"x")
        os.chown(path, number % owners, 0)

    def edit(config):
        config["root"] = {"path": str(store / "root")}
        config["process"]["cwd"] = "/app"

    directory = bundle("layered", ["/bin/true"], edit)
    options = f"lowerdir={store}/image:{stage.ROOTFS},upperdir={store}/upper,workdir={store}/work"

    def start(profile):
        call(["mount", "-t", "overlay", "-o", options, "overlay", str(store / "root")])
        try:
            return milliseconds(runtime("runa", "--profile", profile, "run", "--bundle", directory, container_id()))
        finally:
            call(["umount", str(store / "root")])

    try:
        yield start
    finally:
        call(["umount", str(store)])


def case_layers(rounds):
    for case, count, owners in IMAGES:
        with image(count, owners) as start:
            samples = {profile: lambda profile=profile: start(profile) for profile in ("service", "agent")}
            report(case, "ms", medians(min(rounds, 3), samples))
