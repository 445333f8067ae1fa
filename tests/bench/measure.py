"""Timing commands fairly, and printing the result."""

import os
import random
import statistics
import sys
import time

WARM_UP = 2
QUIET = [
    (os.POSIX_SPAWN_OPEN, 0, "/dev/null", os.O_RDONLY, 0),
    (os.POSIX_SPAWN_OPEN, 1, "/dev/null", os.O_WRONLY, 0),
]


def spawn(command, silent=False):
    actions = QUIET + ([(os.POSIX_SPAWN_DUP2, 1, 2)] if silent else [])
    return os.posix_spawnp(command[0], command, os.environ, file_actions=actions)


def succeeds(command, silent=False):
    return os.waitpid(spawn(command, silent), 0)[1] == 0


def call(*commands, silent=False):
    for command in commands:
        if not succeeds(command, silent):
            sys.exit(f"bench: failed: {' '.join(command)}")


def milliseconds(*commands, silent=False):
    start = time.perf_counter()
    call(*commands, silent=silent)
    return (time.perf_counter() - start) * 1000


def medians(rounds, contenders):
    """Takes one sample of each contender in turn, so that a change in the machine's load touches all alike.

    The order is shuffled, since the kernel's clearing up after one contender slows the next.
    """
    samples = {name: [] for name in contenders}
    for _ in range(WARM_UP + rounds):
        for name in random.sample(list(contenders), len(contenders)):
            samples[name].append(contenders[name]())
    return {name: statistics.median(values[WARM_UP:]) for name, values in samples.items()}


def race(rounds, commands):
    """commands maps each contender to the list of commands that make one sample."""
    return medians(rounds, {name: lambda steps=steps: milliseconds(*steps) for name, steps in commands.items()})


def rate(count, width, command_for):
    """Commands finished per second, with width of them running at any time."""
    start = time.perf_counter()
    for number in range(count + width):
        if number >= width and os.wait()[1] != 0:
            sys.exit(f"bench: failed: {' '.join(command_for(number))}")
        if number < count:
            spawn(command_for(number))
    return count / (time.perf_counter() - start)


def report(case, unit, figures, at_most=None, at_least=None):
    """Prints a row. The ratio is of the first figure to the second."""
    values = list(figures.values())
    ratio = values[0] / values[1]
    target = ""
    if at_most:
        target = f"at most {at_most:.2f}: {'met' if ratio <= at_most else 'MISSED'}"
    if at_least:
        target = f"at least {at_least:.2f}: {'met' if ratio >= at_least else 'MISSED'}"
    shown = ", ".join(f"{name} {value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}" for name, value in figures.items())
    print(f"| {case:<37} | {shown + ' ' + unit:<68} | {ratio:5.2f} | {target:<21} |", flush=True)


def heading():
    print(f"| {'Case':<37} | {'Median':<68} | Ratio | {'Target':<21} |")
    print(f"|{'-' * 39}|{'-' * 70}|-------|{'-' * 23}|", flush=True)
