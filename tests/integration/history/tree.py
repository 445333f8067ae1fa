"""Reads and edits a directory tree, the same way on the host and in a sandbox.

A tree maps each relative path to (kind, mode, content). An edit is a list of calls, each (name, path, argument...).
As a program it takes an edit and the paths not to look at from stdin, and prints the working directory's tree.
"""

import errno
import marshal
import os
import stat
import sys

# A directory that only makes the workspace large. Its name sorts first, so runa lists no other before the start.
PADDING = "\x01"


def read(top, unread=(), prefix=""):
    found = {}
    for name in os.listdir(f"{top}/{prefix}"):
        path = prefix + name
        if path in unread or path == PADDING:
            continue
        mode = os.lstat(f"{top}/{path}").st_mode
        if stat.S_ISDIR(mode):
            found[path] = ("directory", stat.S_IMODE(mode), None)
            found.update(read(top, unread, f"{path}/"))
        elif stat.S_ISLNK(mode):
            found[path] = ("symlink", 0, os.readlink(f"{top}/{path}"))
        elif stat.S_ISREG(mode):
            with open(f"{top}/{path}", "rb") as file:
                found[path] = ("file", stat.S_IMODE(mode), file.read())
        else:
            found[path] = ("other", mode, None)
    return found


def write(path, flags, content):
    with open(os.open(path, flags | os.O_WRONLY | os.O_NOFOLLOW, 0o644), "wb") as file:
        file.write(content)


def rename(source, target):
    """Where an unprivileged overlay cannot rename a directory, its entries move one by one."""
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        os.mkdir(target)
        os.chmod(target, stat.S_IMODE(os.lstat(source).st_mode))
        for name in os.listdir(source):
            rename(f"{source}/{name}", f"{target}/{name}")
        os.rmdir(source)


CALLS = {
    "create": lambda path, content: write(path, os.O_CREAT | os.O_EXCL, content),
    "overwrite": lambda path, content: write(path, os.O_TRUNC, content),
    "append": lambda path, content: write(path, os.O_APPEND, content),
    "symlink": lambda path, target: os.symlink(target, path),
    "chmod": os.chmod,
    "mkdir": os.mkdir,
    "rmdir": os.rmdir,
    "unlink": os.unlink,
    "rename": rename,
}


def apply(top, edit):
    for name, path, *arguments in edit:
        if name == "rename":
            arguments = [f"{top}/{arguments[0]}"]
        CALLS[name](f"{top}/{path}", *arguments)


def is_directory(entry):
    return entry is not None and entry[0] == "directory"


def is_file(entry):
    return entry is not None and entry[0] == "file"


def parents(path):
    return [path[:index] for index, letter in enumerate(path) if letter == "/"]


def within(path, tops):
    """Whether it is one of them, or beneath one."""
    return path in tops or any(parent in tops for parent in parents(path))


def related(path, others):
    """Whether it is one of them, or beneath or above one."""
    return within(path, others) or any(other.startswith(f"{path}/") for other in others)


def removal(tree, paths):
    """The edit that removes exactly these paths."""
    return [("rmdir" if is_directory(tree[path]) else "unlink", path) for path in sorted(paths, reverse=True)]


def lay_out(top, tree):
    """Makes a scratch directory hold that tree."""
    old = read(top)
    gone = {path for path in old if old[path] != tree.get(path)}
    gone = {path for path in old if within(path, gone)}
    apply(top, removal(old, gone))
    for path in sorted(path for path in tree if path in gone or path not in old):
        kind, mode, content = tree[path]
        if kind == "symlink":
            apply(top, [("symlink", path, content)])
        else:
            apply(top, [("mkdir", path) if kind == "directory" else ("create", path, content), ("chmod", path, mode)])


if __name__ == "__main__":
    os.umask(0o022)
    calls, hidden = marshal.load(sys.stdin.buffer)
    apply(".", calls)
    marshal.dump(read(".", hidden), sys.stdout.buffer)
