"""Draws edits that are valid for a tree. No call goes through a symlink, and a removal lists each of its paths."""

from tree import is_directory, is_file, removal, within

PLAIN_NAMES = ["a", "b", "c", "d", "a.c", "b.c", ".e"]
ODD_NAMES = ["f g", "h\n", "-i", 'j"\\', "k\t", "é", "\udcff", "\x1b[m", "*", " l "]
LINES = [b"one\n", b"two\n", b"three\n", b"\n", b"dos\r\n", b"-- a/b\n", b"\\ x\n", b"@@ -1 +1 @@\n", b"\xe9 \n"]
MAX_DEPTH = 4

# None can become a loop, which git apply cannot replace with a directory.
TARGETS = [".", "./.", "nowhere", "no/where", "no\nwhere\n", " \udcff"]


class Editor:
    """Each method in KINDS returns an edit, or raises IndexError if the tree has nothing for it to work on."""

    def __init__(self, rng, tree, favourites):
        self.rng, self.tree, self.favourites = rng, tree, favourites

    def pick(self, fits=lambda entry: True):
        paths = sorted(path for path, entry in self.tree.items() if fits(entry))
        favourites = [path for path in paths if path in self.favourites]
        return self.rng.choice(favourites if favourites and self.rng.random() < 0.5 else paths)

    def vacancy(self, outside=()):
        places = [f"{path}/" for path in sorted(self.tree) if is_directory(self.tree[path]) and not within(path, outside)]
        place = self.rng.choice(["", *(place for place in places if place.count("/") < MAX_DEPTH)])
        names = ODD_NAMES if self.rng.random() < 0.25 else PLAIN_NAMES
        return self.rng.choice([place + name for name in names if place + name not in self.tree])

    def content(self):
        if self.rng.random() < 0.2:
            return b"\0" + self.rng.randbytes(self.rng.choice([3, 60, 5000]))
        text = b"".join(self.rng.choices(LINES, k=self.rng.choice([0, 1, 3, 20])))
        return text + self.rng.choice([b"", b"", b"no newline"])

    def remove(self, top):
        return removal(self.tree, [path for path in self.tree if within(path, {top})])

    def fill(self, top):
        names = self.rng.sample(PLAIN_NAMES, self.rng.randrange(3))
        return [("mkdir", top), *(("create", f"{top}/{name}", self.content()) for name in names)]

    def create(self):
        return [("create", self.vacancy(), self.content())]

    def mkdir(self):
        return self.fill(self.vacancy())

    def symlink(self):
        return [("symlink", self.vacancy(), self.rng.choice(TARGETS))]

    def append(self):
        return [("append", self.pick(is_file), self.content())]

    def overwrite(self):
        return [("overwrite", self.pick(is_file), self.content())]

    def change_line(self):
        path = self.pick(is_file)
        lines = self.tree[path][2].split(b"\n")
        lines[self.rng.randrange(len(lines))] = b"changed"
        return [("overwrite", path, b"\n".join(lines))]

    def chmod(self):
        path = self.pick(lambda entry: is_file(entry) or is_directory(entry))
        modes = [0o700, 0o750, 0o755] + ([0o600, 0o644] if is_file(self.tree[path]) else [])
        return [("chmod", path, self.rng.choice(modes))]

    def delete(self):
        return self.remove(self.pick())

    def remake_directory(self):
        path = self.pick(is_directory)
        return self.remove(path) + self.fill(path)

    def rename(self):
        path = self.pick()
        return [("rename", path, self.vacancy({path}))]

    def rename_directory(self):
        path = self.pick(is_directory)
        return [("rename", path, self.vacancy({path}))]

    def change_kind(self):
        path = self.pick()
        others = {
            "file": [("create", path, self.content())],
            "symlink": [("symlink", path, self.rng.choice(TARGETS))],
            "directory": self.fill(path),
        }
        del others[self.tree[path][0]]
        return self.remove(path) + self.rng.choice(list(others.values()))

    ADDITIONS = [create, create, mkdir, mkdir, symlink]
    KINDS = ADDITIONS + [append, overwrite, change_line, chmod, delete, change_kind] * 2
    KINDS += [remake_directory, rename, rename_directory]


def touched(tree, edit):
    """The paths that an edit of that tree names, or moves along with a directory."""
    paths = {call[1] for call in edit}
    for source, target in (call[1:] for call in edit if call[0] == "rename"):
        for path in (path for path in tree if within(path, {source})):
            paths |= {path, target + path[len(source) :]}
    return paths


def draw(rng, tree, allows, favourites=(), kinds=Editor.KINDS):
    """An edit of whose paths allows() approves, or an empty one. Half of them work on one of the favourites."""
    for _ in range(30):
        try:
            edit = rng.choice(kinds)(Editor(rng, tree, favourites))
        except IndexError:
            continue
        if allows(touched(tree, edit)):
            return edit
    return []
