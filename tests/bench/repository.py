"""Git repositories of 30,000 files, on the disk, as a developer's are."""

import contextlib
import itertools
import os
import time

import stage
from measure import call, race, report
from stage import runtime

FILES = 30000

# How many directories each level has in every directory of the level above. The files are spread over all of them.
DEEP = (15, 10, 20)
SHAPES = [
    ("--project, 30,000 files", DEEP, 2),
    ("the same, all within the search", (15, 10), None),
]


def directories(top, widths):
    for depth in range(len(widths) + 1):
        for numbers in itertools.product(*map(range, widths[:depth])):
            yield top.joinpath(*(f"directory-{number}" for number in numbers))


def populate(top, widths, files):
    for number, place in zip(range(files), itertools.cycle(directories(top, widths))):
        place.mkdir(exist_ok=True)
        (place / f"source-{number}.c").write_text(f"{number % 100}\n")


@contextlib.contextmanager
def repository(widths):
    """Yields its path. It has an editor's settings, two .env files that git ignores, and a caller with a name."""
    with stage.on_disk() as scratch:
        top = scratch / "project"
        populate(top, widths, FILES)
        (top / ".vscode").mkdir()
        for name, text in ((".gitignore", ".env\n"), (".env", "A=1\n"), ("directory-0/directory-0/.env", "B=2\n")):
            (top / name).write_text(text)
        (top / ".vscode/settings.json").write_text("{}\n")
        os.environ["GIT_CONFIG_GLOBAL"] = f"{scratch}/gitconfig"
        (scratch / "gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.org\n[init]\ndefaultBranch = main\n")
        call(*(["git", "-C", str(top), *words.split()] for words in ("init -q", "add .", "commit -qm first")))
        time.sleep(3)  # runa searches again after a command if the tree has only just changed
        yield top


def case_project(rounds):
    for case, widths, target in SHAPES:
        with repository(widths) as top:
            commands = {flag: [runtime("runa", "sandbox", f"--{flag}", top, "-c", "true")] for flag in ("project", "workspace")}
            report(case, "ms", race(rounds, commands), at_most=target)
