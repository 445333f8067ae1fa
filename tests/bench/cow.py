"""The start, diff and commit of --cow over a large workspace, beside a small one. Workspace and store are on the disk."""

import contextlib
import os
import time

import repository
import stage
from measure import call, medians, milliseconds, report, succeeds
from stage import container_id, runtime

# The first five files of repository.populate, which both workspaces have.
EDIT = "for file in source-0.c directory-[0-3]/source-[1-4].c; do date +%N >>$file; done"


@contextlib.contextmanager
def workspaces(*sizes):
    """Yields one for each number of files, by a label. They are flushed and a few seconds old, like a checkout."""
    with stage.on_disk() as scratch:
        made = {f"{files:,} files": scratch / f"workspace-{files}" for files in sizes}
        for files, top in zip(sizes, made.values()):
            top.mkdir()
            repository.populate(top, repository.DEEP, files)
        call(["sync", "--file-system", os.fspath(scratch)])
        time.sleep(3)
        yield made


def sandbox(workspace, script):
    return runtime("runa", "sandbox", "--workspace", workspace, "--cow", "--name", container_id(), "-c", script)


def time_after(preparation, command):
    """Only the command is timed. Whatever is still held back is then discarded, and runa's note of it is not shown."""
    try:
        call(*preparation, silent=True)
        return milliseconds(command, silent=True)
    finally:
        succeeds(runtime("runa", "delete", "--force", container_id()), silent=True)


def case_start(rounds):
    with workspaces(repository.FILES, 0) as made:
        samples = {label: lambda top=top: time_after([], sandbox(top, "true")) for label, top in made.items()}
        report("sandbox --cow", "ms", medians(rounds, samples), at_most=2)


def case_commit(rounds):
    with workspaces(repository.FILES, 5) as made:
        for verb in ("diff", "commit"):
            command = runtime("runa", verb, container_id())
            samples = {label: lambda top=top: time_after([sandbox(top, EDIT)], command) for label, top in made.items()}
            report(f"{verb}, 5 changed files", "ms", medians(min(rounds, 9), samples))
