"""What sandboxes should show, and what their commits should do, path by path. It knows nothing of overlays.

An entry is a value of a tree (tree.py), or None where there is no such path. Where the manual leaves an
outcome open, the model gives each one that loses no work, and the test goes on from the one that occurred.
"""

import dataclasses
import fnmatch
from collections import namedtuple

from tree import is_directory, is_file, parents, related, within

APPLIES, MAY_CONFLICT, CONFLICTS, INVALID = "applies", "may conflict", "conflicts", "is invalid"
SEVERITY = [APPLIES, MAY_CONFLICT, CONFLICTS, INVALID]

# writer is a sandbox's name, or None for an edit on the host. origin is that of the change that was committed.
Write = namedtuple("Write", "time path entry writer origin")

# entries has the allowed outcomes of each chosen path. Nothing is predicted within the paths of unknown.
Forecast = namedtuple("Forecast", "verdict entries unknown")


@dataclasses.dataclass(frozen=True)
class Change:
    base: tuple  # the host's entry when the sandbox first touched the path
    since: int  # the time of that
    entry: tuple = None
    edited: int = 0  # the time of the last edit
    own: bool = True  # edited since the last fork
    remade: bool = False  # not only written to, or given a mode
    late: bool = False  # the host had changed it, or a relative, between the sandbox's start and an edit
    inherited: tuple = ()  # its entry at each fork, snapshot and rollback
    forked: tuple = ()  # its entry at each fork
    dropped: bool = False  # the host already had the entry when it was inherited, so it need not be held any more
    origin: int = 0  # `edited` at the last fork

    @property
    def is_as_inherited(self):
        return self.entry in self.inherited[-1:]


class Host:
    def __init__(self, tree):
        self.tree, self.writes, self.time, self.sandboxes = tree, [], 0, {}

    def update(self, tree, paths, writer=None):
        """The paths may have been written, even those whose entry is the same."""
        self.time += 1
        paths = {path for path in {*tree, *self.tree} if path in paths or tree.get(path) != self.tree.get(path)}
        for path in sorted(paths):
            change = writer and writer.layer.changes.get(path)
            self.writes.append(Write(self.time, path, tree.get(path), writer and writer.name, change and change.origin))
        self.tree = tree
        for sandbox in self.sandboxes.values():
            if sandbox is not writer:
                sandbox.stale |= paths
                sandbox.disturbed |= paths
                for layer in (sandbox.layer, *sandbox.snapshots.values()):
                    layer.notice(paths)

    def writes_since(self, change):
        return [write for write in self.writes if write.time > change.since]


@dataclasses.dataclass
class Layer:
    """Held-back changes, of a sandbox or of a snapshot."""

    changes: dict = dataclasses.field(default_factory=dict)
    moved: frozenset = frozenset()  # both names of each directory that root has renamed
    unknown: frozenset = frozenset()

    def restore(self, tree):
        """The copy that a snapshot or a rollback makes."""
        changes = {
            path: dataclasses.replace(
                change,
                inherited=(*change.inherited, change.entry),
                dropped=change.entry == tree.get(path) or (change.dropped and change.is_as_inherited),
            )
            for path, change in self.changes.items()
        }
        return Layer(changes, self.moved, self.unknown)

    def fork(self, tree):
        changes = {
            path: dataclasses.replace(change, own=False, forked=(*change.forked, change.entry), origin=change.edited)
            for path, change in self.restore(tree).changes.items()
        }
        return Layer(changes, unknown=self.unknown)

    def notice(self, written):
        """What the host does in a directory that root has renamed may or may not move along with it."""
        if any(related(path, self.moved) for path in written):
            self.unknown |= self.moved


def is_excluded(path, globs):
    def matches(candidate, glob):
        names = candidate.split("/") if "/" in glob else candidate.split("/")[-1:]
        return len(names) == glob.count("/") + 1 and all(map(fnmatch.fnmatchcase, names, glob.split("/")))

    return any(matches(candidate, glob) for candidate in (*parents(path), path) for glob in globs)


class Sandbox:
    def __init__(self, host, name, layer):
        self.host, self.name, self.layer = host, name, layer
        self.running, self.snapshots = True, {}
        self.stale = set()  # written on the host since the workspace was mounted
        self.disturbed = set()  # written on the host since the sandbox started
        host.sandboxes[name] = self

    def has_landed(self, path):
        """Whether the host has what a fork inherited, or what this sandbox committed before it was rolled back."""
        change, now = self.layer.changes.get(path), self.host.tree.get(path)
        writers = [write.writer for write in self.host.writes if write.path == path]
        return change and (now in change.forked or (now in change.inherited and writers[-1:] == [self.name]))

    def foreign(self, paths):
        return {path for path in paths if not self.has_landed(path)}

    def hidden(self):
        """The paths within which the sandbox may show either its own or the host's."""
        changes = self.layer.changes
        hidden = set(self.layer.unknown)
        for path in self.stale:
            change = changes.get(path)
            if not (change and is_file(change.entry) and change.entry != change.base):
                hidden.add(path)
        for path, change in changes.items():
            now = self.host.tree.get(path)
            if change.late and change.entry is None:
                hidden.add(path)  # what the host added to a directory that was made anew shows after a fork or a commit
            for write in self.host.writes_since(change):
                if write.path not in changes:
                    if write.path in parents(path) or (change.remade and path in parents(write.path)):
                        hidden.add(write.path)
                elif write.path == path and now != change.entry and (change.is_as_inherited or not self.has_landed(path)):
                    if change.entry == change.base or (change.is_as_inherited and (change.dropped or write.writer != self.name)):
                        hidden.add(path)
        return hidden

    def view(self):
        """What the sandbox shows, apart from what is hidden."""
        merged = {**self.host.tree, **{path: change.entry for path, change in self.layer.changes.items()}}
        hidden = self.hidden()
        return {
            path: entry
            for path, entry in merged.items()
            if entry and not within(path, hidden) and all(is_directory(merged.get(parent)) for parent in parents(path))
        }

    def record(self, edit, paths, after, redirects):
        """Takes note of an edit that touched these paths, and gave the view `after`."""
        self.host.time += 1
        in_place = all(call[0] in ("append", "overwrite", "chmod") for call in edit)
        disturbed = self.foreign(self.disturbed)
        for path in paths:
            change = self.layer.changes.get(path) or Change(self.host.tree.get(path), self.host.time)
            self.layer.changes[path] = dataclasses.replace(
                change,
                entry=after.get(path),
                edited=self.host.time,
                own=True,
                remade=change.remade or not in_place,
                late=change.late or related(path, disturbed),
            )
        for call in edit:
            if redirects and call[0] == "rename" and is_directory(after[call[2]]):
                self.layer.moved |= set(call[1:])

    def judge(self, path):
        """The verdict on one path, and the entries that the host may have there after a commit."""
        change, now = self.layer.changes[path], self.host.tree.get(path)
        writes = [write for write in self.host.writes_since(change) if write.path == path]
        if not writes or (self.has_landed(path) and (now == change.entry or not change.is_as_inherited)):
            return APPLIES, {change.entry}
        if all(write.writer == self.name for write in writes):  # it has committed, and was rolled back
            return APPLIES, {change.entry, now} if change.dropped or change.entry == change.base else {change.entry}
        if now == change.entry:
            return MAY_CONFLICT, {now}
        may_have_landed = any(
            write.entry in change.inherited or write.writer == self.name or (write.writer and change.entry in change.forked)
            for write in writes
        )
        if change.is_as_inherited and may_have_landed:
            if now == change.base or now in change.inherited or writes[-1].writer == self.name:
                return MAY_CONFLICT, {change.entry, now}
            by_siblings = not change.own and change.origin and all(write.origin == change.origin for write in writes)
            return APPLIES if by_siblings and is_file(now) and is_file(change.entry) else MAY_CONFLICT, {now}
        if now == change.base or now in change.inherited or writes[-1].writer == self.name:
            return MAY_CONFLICT, {change.entry}
        if change.remade and is_directory(now) and any(map(is_directory, (change.base, *change.inherited))):
            # A new mode does not save a directory from removal.
            return MAY_CONFLICT, {change.entry, now} if is_directory(change.entry) else {change.entry}
        if change.entry == change.base:
            return MAY_CONFLICT, {now}
        return CONFLICTS, {now}

    def is_listed(self, path):
        """Whether diff is sure to list it."""
        change = self.layer.changes[path]
        if within(path, self.hidden()) or change.late or change.entry in (change.base, self.host.tree.get(path)):
            return False
        return self.judge(path) in ((APPLIES, {change.entry}), (CONFLICTS, {self.host.tree.get(path)}))

    def choose(self, paths, globs):
        """The changes that a commit takes, and whether it can: a file cannot replace a directory that stays."""
        changes, tree = self.layer.changes, self.host.tree
        chosen = {path for path in changes if (not paths or within(path, paths)) and not is_excluded(path, globs)}
        for path in [path for path in chosen if changes[path].entry]:
            chosen |= {parent for parent in parents(path) if parent in changes and not is_directory(tree.get(parent))}
        spared = [path for path in tree if path not in chosen and (path in changes or is_excluded(path, globs))]
        staying = {parent for path in spared for parent in parents(path)}
        staying = {path for path in staying & chosen if not is_directory(changes[path].entry)}
        return chosen - staying, not any(changes[path].entry for path in staying)

    def judge_relatives(self, path, entries):
        """The verdict on what the host has done above and beneath a path, and the paths that this leaves unknown."""
        change, tree = self.layer.changes[path], self.host.tree
        writes = [write for write in self.host.writes_since(change) if write.path != path]
        others = self.foreign(write.path for write in writes if related(write.path, {path}))
        if not change.remade or (not change.own and change.entry == tree.get(path)):
            others &= set(parents(path))
        if not change.own and entries[path] == {tree.get(path)} and not change.remade:
            others = set()
        if not others:
            return MAY_CONFLICT if change.late else APPLIES, set()

        def may_be(other, fits):
            return any(map(fits, entries.get(other, {tree.get(other)})))

        orphans = {
            other
            for other in others
            if (other in parents(path) and may_be(path, bool) and may_be(other, lambda entry: not is_directory(entry)))
            or (path in parents(other) and may_be(other, bool) and may_be(path, lambda entry: not is_directory(entry)))
        }
        if not orphans:
            all_own = all(write.writer == self.name for write in writes if write.path in others)
            return APPLIES if all_own and not change.late else MAY_CONFLICT, set()
        is_plain = not change.inherited and change.entry != change.base and entries[path] == {change.entry}
        if is_plain and any(other not in self.layer.changes for other in orphans):
            return CONFLICTS, set()
        return MAY_CONFLICT, {path, *orphans}

    def forecast(self, paths, globs):
        chosen, is_valid = self.choose(paths, globs)
        unknown = {top for top in self.layer.unknown if not paths or related(top, paths)}
        verdicts = [MAY_CONFLICT if unknown else APPLIES]
        judged = {path: self.judge(path) for path in chosen}
        entries = {path: allowed for path, (_, allowed) in judged.items()}
        for path in [path for path in chosen if not within(path, self.layer.unknown)]:
            verdict, more = self.judge_relatives(path, entries)
            verdicts += [judged[path][0], verdict]
            unknown |= more
        return Forecast(max(verdicts, key=SEVERITY.index) if is_valid else INVALID, entries, unknown)

    def committed(self, forecast, tree, is_whole):
        """Takes note of a commit that left the host with that tree."""
        changes = self.layer.changes
        applied = {path for path in forecast.entries if changes[path].entry == tree.get(path)}
        self.disturbed -= {path for path in applied if changes[path].entry != changes[path].base}
        self.host.update(tree, applied, self)
        rest = {path: change for path, change in changes.items() if path not in forecast.entries}
        self.layer = Layer() if is_whole else Layer(rest, unknown=self.layer.unknown | forecast.unknown)
        self.stale = set()
