"""Running --cow sandboxes with 100 changed files, over workspaces of any size. Workspace and store are on the disk."""

import contextlib

import stage
from measure import call, medians, milliseconds, report, succeeds
from stage import container_id, runtime

FILES_PER_DIRECTORY = 100

# Ten files in each of ten directories, which every workspace has.
EDIT = "for file in directory-[0-9]/source-[0-9].c; do head -c 4096 /dev/urandom >$file; done"


class Sandbox:
    def __init__(self, scratch, files):
        self.id, self.workspace = container_id(f"-{files}"), scratch / f"workspace-{files}"
        for number in range(files):
            directory, file = divmod(number, FILES_PER_DIRECTORY)
            if file == 0:
                (self.workspace / f"directory-{directory}").mkdir(parents=True)
            (self.workspace / f"directory-{directory}/source-{file}.c").write_text(f"{number}\n")

    def start(self):
        call(runtime("runa", "sandbox", "--workspace", self.workspace, "--cow", "--detach", "--quiet", "--name", self.id))
        self.edit()
        call(runtime("runa", "snapshot", self.id, "first"))

    def edit(self):
        """Then flushes, so that no sample pays for the writes of another."""
        call(runtime("runa", "exec", self.id, "/bin/sh", "-ec", EDIT))
        call(["sync", "--file-system", str(self.workspace)])

    def time_snapshot(self):
        self.edit()
        elapsed = milliseconds(runtime("runa", "snapshot", self.id, "timed"))
        call(runtime("runa", "snapshot", "--delete", self.id, "timed"))
        return elapsed

    def time_rollback(self):
        self.edit()
        return milliseconds(runtime("runa", "rollback", self.id, "first"))


@contextlib.contextmanager
def sandboxes(*sizes):
    """Yields one for each number of files, by a label."""
    with stage.on_disk() as scratch:
        made = {f"{files:,} files": Sandbox(scratch, files) for files in sizes}
        try:
            for sandbox in made.values():
                sandbox.start()
            yield made
        finally:
            for sandbox in made.values():
                succeeds(runtime("runa", "delete", "--force", sandbox.id))


def case_snapshot(rounds):
    with sandboxes(100000, 1000) as made:
        for verb, sample in (("snapshot", Sandbox.time_snapshot), ("rollback", Sandbox.time_rollback)):
            samples = {label: lambda sandbox=sandbox: sample(sandbox) for label, sandbox in made.items()}
            report(f"{verb}, 100 changed files", "ms", medians(rounds, samples), at_most=2)
