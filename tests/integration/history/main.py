"""Draws a history of edits, snapshots, rollbacks, forks and commits, and compares runa with the model at each step."""

import argparse
import collections
import glob
import marshal
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time

import edits
import model
import tree

MAX_SANDBOXES = 4
INSIDE = ["/usr/bin/python3", "-IS", "-Xutf8", "/tree.py"]


class Mismatch(Exception):
    pass


def brief(value):
    text = ascii(value)
    return text if len(text) <= 100 else f"{text[:80]}...{text[-17:]}"


def compare(what, found, expected, allowed={}, unknown=()):
    """A path of `allowed` may have any of those entries."""
    lines = []
    for path in sorted({*found, *expected, *allowed}):
        entries = allowed.get(path, {expected.get(path)})
        if found.get(path) not in entries and not tree.within(path, unknown):
            lines.append(f"  {path!a} is {brief(found.get(path))}, not {' or '.join(map(brief, entries))}")
    if lines:
        raise Mismatch("\n".join([f"{what} differs:", *lines]))


def meet(paths, others):
    return any(tree.related(path, others) for path in paths)


def pad(workspace):
    os.mkdir(f"{workspace}/{tree.PADDING}")
    for number in range(600):
        os.mkfifo(f"{workspace}/{tree.PADDING}/{number}")


def await_listers():
    """The model knows no doubts."""
    deadline = time.monotonic() + 60
    while glob.glob(f"{os.environ['RUNA_STORE']}/*/*/listing"):
        if time.monotonic() > deadline:
            raise Mismatch("a lister does not finish")
        time.sleep(0.002)


def as_git_sees(files):
    """A patch has no directories, and of a mode only whether the owner may execute."""
    return {path: (kind, mode & 0o100, content) for path, (kind, mode, content) in files.items() if kind != "directory"}


class History:
    def __init__(self, options, seed, tally):
        self.options, self.rng, self.tally = options, random.Random(seed), tally
        self.top = os.path.abspath(f"seed{seed}")
        self.workspace, self.scratch = f"{self.top}/workspace", f"{self.top}/scratch"
        self.log, self.names = [], (f"box{number}" for number in range(10**6))
        os.makedirs(self.workspace)
        os.makedirs(self.scratch)
        for _ in range(12):
            edit = edits.draw(self.rng, tree.read(self.workspace), bool, kinds=edits.Editor.ADDITIONS)
            tree.apply(self.workspace, edit)
        if seed % 2 == 0:
            pad(self.workspace)
        self.host = model.Host(tree.read(self.workspace))
        self.log.append("the host has " + " ".join(f"{path!a}:{entry[0][0]}" for path, entry in sorted(self.host.tree.items())))

    def runa(self, *words, stdin=b"", statuses=(0,), logged=True):
        """Its output goes to files, since a detached sandbox would hold a pipe open."""
        if logged:
            self.log.append("runa " + ascii(shlex.join(words))[1:-1])
        with tempfile.TemporaryFile(dir=self.top) as out, tempfile.TemporaryFile(dir=self.top) as err:
            result = subprocess.run([*self.options.runa, *words], input=stdin, stdout=out, stderr=err, timeout=120)
            out.seek(0)
            err.seek(0)
            result.stdout, result.stderr = out.read(), err.read().decode(errors="replace")
        if result.returncode not in statuses:
            raise Mismatch(f"runa {words!a} exited with {result.returncode}:\n{result.stderr}")
        await_listers()
        return result

    def flags(self, name):
        cap = ["--disk", self.options.disk] if self.options.disk else []
        return ["--name", name, "--quiet", "--ro", f"{tree.__file__}:/tree.py", *cap]

    def check_view(self, sandbox, edit=()):
        """Makes the edit first. A stopped sandbox is seen through a fork."""
        request = marshal.dumps((edit, sandbox.hidden()))
        if sandbox.running:
            output = self.runa("exec", sandbox.name, *INSIDE, stdin=request, logged=False).stdout
        else:
            fork = ["sandbox", "--from", sandbox.name, *self.flags("viewer"), "--", *INSIDE]
            output = self.runa(*fork, stdin=request, logged=False).stdout
            self.runa("delete", "viewer", logged=False)
        compare(f"the view of {sandbox.name}", marshal.loads(output), sandbox.view())

    def edit_plainly(self, who, files, edit):
        """The tree that an edit gives in a plain directory."""
        self.log.append(f"{who}: " + "; ".join(" ".join([call[0], *map(brief, call[1:])]) for call in edit))
        tree.lay_out(self.scratch, files)
        tree.apply(self.scratch, edit)
        return tree.read(self.scratch)

    def start(self, _=None):
        name = next(self.names)
        self.runa("sandbox", "--workspace", self.workspace, "--cow", "--detach", *self.flags(name))
        self.edit(model.Sandbox(self.host, name, model.Layer()))

    def edit(self, sandbox):
        calls = []
        for _ in range(self.rng.randint(1, 4)):
            view, hidden = sandbox.view(), sandbox.hidden()
            edit = edits.draw(self.rng, view, lambda paths: not meet(paths, hidden), sandbox.layer.changes)
            after = self.edit_plainly(sandbox.name, view, edit)
            sandbox.record(edit, edits.touched(view, edit), after, redirects=os.getuid() == 0)
            calls += edit
        self.check_view(sandbox, calls)

    def change_host(self, allows, favourites=()):
        edit = edits.draw(self.rng, self.host.tree, allows, favourites)
        after = self.edit_plainly("host", self.host.tree, edit)
        time.sleep(0.011)  # file times have the grain of a clock tick
        tree.apply(self.workspace, edit)
        self.host.update(after, edits.touched(self.host.tree, edit))

    def edit_host(self, _):
        held = {path for sandbox in self.host.sandboxes.values() for path in sandbox.layer.changes}
        self.change_host(lambda paths: not meet(paths, held))

    def edit_host_in_conflict(self, sandbox):
        held = sandbox.layer.changes
        self.change_host(lambda paths: meet(paths, held), held)

    def snapshot(self, sandbox):
        wanted = self.rng.choice([[], [f"at{len(self.log)}"]])
        name = self.runa("snapshot", sandbox.name, *wanted).stdout.decode().strip()
        self.log[-1] += f"  # {name}"
        if name in sandbox.snapshots or wanted not in ([], [name]):
            raise Mismatch(f"the snapshot is called {name}")
        sandbox.snapshots[name] = sandbox.layer.restore(self.host.tree)
        self.check_snapshots(sandbox)

    def delete_snapshot(self, sandbox):
        name = self.rng.choice(list(sandbox.snapshots))
        self.runa("snapshot", "--delete", sandbox.name, name)
        del sandbox.snapshots[name]
        self.check_snapshots(sandbox)

    def check_snapshots(self, sandbox):
        names = self.runa("snapshot", "--list", sandbox.name, logged=False).stdout.decode().split()
        if names != list(sandbox.snapshots):
            raise Mismatch(f"the snapshots are {names}, not {list(sandbox.snapshots)}")

    def rollback(self, sandbox):
        name = self.rng.choice(list(sandbox.snapshots))
        self.runa("rollback", sandbox.name, name)
        sandbox.layer, sandbox.stale = sandbox.snapshots[name].restore(self.host.tree), set()
        self.check_view(sandbox)

    def fork(self, parent):
        snapshot = self.rng.choice([None, self.rng.choice([None, *parent.snapshots])])
        source, layer = (f"{parent.name}:{snapshot}", parent.snapshots[snapshot]) if snapshot else (parent.name, parent.layer)
        for _ in range(min(self.rng.randint(1, 2), MAX_SANDBOXES - len(self.host.sandboxes))):
            name = next(self.names)
            self.runa("sandbox", "--from", source, "--detach", *self.flags(name))
            self.edit(model.Sandbox(self.host, name, layer.fork(self.host.tree)))

    def stop(self, sandbox):
        self.runa("kill", sandbox.name, "KILL")
        deadline = time.monotonic() + 60
        while b'"stopped"' not in self.runa("state", sandbox.name, logged=False).stdout:
            if time.monotonic() > deadline:
                raise Mismatch(f"{sandbox.name} does not stop")
            time.sleep(0.005)
        sandbox.running, sandbox.stale = False, set()

    def delete(self, sandbox):
        self.runa("delete", "--force", sandbox.name)
        del self.host.sandboxes[sandbox.name]

    def check_patch(self, patch, before, after):
        tree.lay_out(self.scratch, before)
        settings = {"GIT_CEILING_DIRECTORIES": self.top, "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
        if patch.returncode != 0:
            raise Mismatch(f"diff --patch failed, though commit did not:\n{patch.stderr}")
        if patch.stdout:
            command = ["git", "apply", "--whitespace=nowarn"]
            git = subprocess.run(command, input=patch.stdout, cwd=self.scratch, env=os.environ | settings, capture_output=True)
            if git.returncode != 0:
                raise Mismatch(f"git apply failed:\n{git.stderr.decode(errors='replace')}")
            self.tally["git apply"] += 1
        # A patch cannot remove an empty directory, and so cannot put a file in the place of one that holds it.
        holders = {parent for path in before for parent in tree.parents(path)}
        blocked = {top for path in before.keys() - holders if tree.is_directory(before[path]) for top in tree.parents(path)}
        unsaid = blocked & as_git_sees(after).keys()
        if unsaid and "in its way" not in patch.stderr:
            raise Mismatch(f"diff --patch does not say that it leaves out {unsaid!a}")
        compare("what git apply gives", as_git_sees(tree.read(self.scratch)), as_git_sees(after), unknown=unsaid)

    def commit(self, sandbox, paths=(), globs=(), keep=False):
        flags = ["--keep"] * (keep or sandbox.running) + [f"--exclude={pattern}" for pattern in globs]
        operands = [sandbox.name, *(f"./{path}" if path.startswith("-") else path for path in paths)]
        forecast, before = sandbox.forecast(paths, globs), self.host.tree
        patch = None if globs else self.runa("diff", "--patch", *operands, statuses=(0, 1), logged=False)
        statuses = {model.APPLIES: (0,), model.MAY_CONFLICT: (0, 1)}.get(forecast.verdict, (1,))
        self.log.append(f"# the next commit {forecast.verdict}")
        result = self.runa("commit", *flags, *operands, statuses=statuses)
        self.tally[f"commit that {forecast.verdict}"] += 1
        if result.returncode != 0:
            self.log.append(f"# refused: {result.stderr!a}")
            if forecast.verdict != model.INVALID and " on the host" not in result.stderr and not forecast.unknown:
                raise Mismatch("the commit failed, and named no conflict")
            self.check_view(sandbox)
            if forecast.verdict != model.INVALID and self.rng.random() < 0.6:
                self.delete(sandbox)
            return
        after = tree.read(self.workspace)
        compare("the host", after, before, forecast.entries, forecast.unknown)
        if patch:
            self.check_patch(patch, before, after)
        sandbox.committed(forecast, after, is_whole=not paths and not globs)
        if flags or paths:
            self.check_view(sandbox)
        else:
            self.runa("state", sandbox.name, statuses=(1,), logged=False)
            del self.host.sandboxes[sandbox.name]

    def commit_all(self, sandbox):
        self.commit(sandbox, keep=self.rng.random() < 0.2)

    def commit_part(self, sandbox):
        listed = [path for path in sorted(sandbox.layer.changes) if sandbox.is_listed(path)]
        candidates = sorted({part for path in listed for part in (path, *tree.parents(path))})
        paths = self.rng.sample(candidates, min(len(candidates), self.rng.choice([0, 1, 1, 2, 3])))
        literal = [path.replace("\\", "*").replace("\udcff", "*") for path in candidates if "[" not in path]
        globs = ["*.c", *literal, *(f"{path}/*" for path in literal), *(path.split("/")[-1] for path in literal)]
        globs += [path for path in literal if "/" in path and path in listed and not sandbox.layer.changes[path].entry] * 4
        count = 0 if paths and self.rng.random() < 0.7 else self.rng.randint(1, 2)
        self.commit(sandbox, paths, self.rng.choices(globs, k=count))

    def commit_no_match(self, sandbox):
        listed = [f"./{path}" for path in sorted(sandbox.layer.changes) if sandbox.is_listed(path)]
        self.runa("commit", "--keep", sandbox.name, *listed[:1], "no-such-path", statuses=(1,))
        self.check_view(sandbox)

    def step(self):
        if not self.host.sandboxes:
            return self.start()
        sandbox = self.rng.choice(list(self.host.sandboxes.values()))
        has_room, has_changes = len(self.host.sandboxes) < MAX_SANDBOXES, bool(sandbox.layer.changes)
        weights = {
            self.edit: 10 * sandbox.running,
            self.edit_host: 2,
            self.edit_host_in_conflict: 1.5 * has_changes,
            self.snapshot: 5 if has_changes else 0.5,
            self.delete_snapshot: 0.5 * bool(sandbox.snapshots),
            self.rollback: 6 * bool(sandbox.snapshots),
            self.start: 0.3 * has_room,
            self.fork: 3 * has_room,
            self.stop: 1.5 * sandbox.running,
            self.delete: 0.3,
            self.commit_all: 3 if has_changes or not sandbox.running else 0.3,
            self.commit_part: 5 * has_changes,
            self.commit_no_match: 0.3,
        }
        action = self.rng.choices(list(weights), list(weights.values()))[0]
        self.tally[action.__name__] += 1
        return action(sandbox)

    def run(self):
        for _ in range(self.options.steps):
            self.step()
            compare("the host", tree.read(self.workspace), self.host.tree)
        for sandbox in list(self.host.sandboxes.values()):
            if sandbox.running:
                self.stop(sandbox)
            self.commit(sandbox)
            if sandbox.name in self.host.sandboxes:
                self.delete(sandbox)
            compare("the host", tree.read(self.workspace), self.host.tree)

    def clean_up(self):
        for name in ("viewer", *self.host.sandboxes):
            self.runa("delete", "--force", name, statuses=range(256), logged=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", required=True, type=lambda text: [int(word) for word in text.split()])
    parser.add_argument("--steps", required=True, type=int)
    parser.add_argument("--disk", metavar="SIZE")
    parser.add_argument("runa", nargs="+", help="the program and its global options")
    options = parser.parse_args()
    os.umask(0o022)
    tally, failed = collections.Counter(), []
    for seed in options.seeds:
        history = History(options, seed, tally)
        try:
            history.run()
        except (Mismatch, subprocess.TimeoutExpired) as mismatch:
            print(f"== seed {seed}", *history.log, f"== seed {seed} FAILED: {mismatch}", sep="\n", flush=True)
            failed.append(seed)
            history.clean_up()
    print("drawn:", ", ".join(f"{name} {count}" for name, count in sorted(tally.items())))
    if failed:
        sys.exit(f"to repeat: RUNA_TEST_SEEDS='{' '.join(map(str, failed))}' RUNA_TEST_STEPS={options.steps}")


main()
