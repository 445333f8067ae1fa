"""Does what a model would, asked to make the tests of the repository in mcp-clients.bats pass.

usage: agent.py CLIENT COMMAND...
"""

import asyncio
import sys

from clients import Tools, connect, equal, expect

FIX = {"old": "sum(values) / (len(values) - 1)", "new": "sum(values) / len(values)"}


async def run_tests(tools, verdict):
    ran = await tools.call("shell", command="python3 -B -m unittest")
    expect(ran, exitCode=0 if verdict == "OK" else 1)
    assert "Ran 2 tests" in ran["stderr"] and ran["stderr"].endswith(f"\n{verdict}\n"), ran
    return ran["stderr"]


async def main(name, *server):
    async with connect(name, server) as client:
        tools = Tools(client)
        assert "FAIL: test_mean" in await run_tests(tools, "FAILED (failures=1)")
        path = (await tools.output("git grep -l 'def mean'")).strip()
        assert FIX["old"] in await tools.text(path)
        await tools.call("edit_file", path=path, **FIX)
        await run_tests(tools, "OK")
        await tools.call("snapshot", name="fixed")
        patch = (await tools.call("diff"))["patch"]

        await tools.call("edit_file", path=path, old="max(values) - min(values)", new="max(values)")
        await tools.call("write_file", path="plan.txt", content="simplify\n")
        await tools.output("git rm -q README && git add . && git commit -qm Simplify")
        assert "FAIL: test_spread" in await run_tests(tools, "FAILED (failures=1)")

        await tools.call("rollback", name="fixed")
        await run_tests(tools, "OK")
        equal(await tools.output("git log --format=%s"), "statistics\nfirst\n")
        expect(await tools.call("diff"), patch=patch)


asyncio.run(main(*sys.argv[1:]))
