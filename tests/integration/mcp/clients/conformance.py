"""Runs the official conformance suite in each revision, and judges the checks that apply to any server.

usage: conformance.py URL      the token is $TOKEN
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

# The other scenarios need the suite's sample tools, a tool with x-mcp-header, or what runa does not declare:
# resources, prompts, completion, logging, tasks and skills.
HANDSHAKE = ["server-initialize", "server-session-lifecycle", "ping", "tools-list"]
TRANSPORT = ["server-sse-multiple-streams", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-06-18": HANDSHAKE,
    "2025-11-25": HANDSHAKE + TRANSPORT,
    "2026-07-28": ["server-stateless", "tools-list", "caching", "http-header-validation"] + TRANSPORT,
}

# The checks of those scenarios that do not apply. Every other must succeed, with no warning.
EXCEPTIONS = {
    # These call the suite's sample tools.
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
    # runa's list of tools never changes, so it offers no subscription.
    "sep-2575-server-sends-subscription-ack",
    "sep-2575-server-tags-subscription-id",
    "sep-2575-server-honors-notification-filter",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
    # It has no prompts and no resources.
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2549-resources-read-caching-hints",
    # It answers DELETE with 405, as the specification allows.
    "server-session-delete-accepted",
    "server-session-terminated-returns-404",
}


async def relay(reader, writer, edit):
    try:
        while chunk := await reader.read(1 << 16):
            writer.write(edit(chunk))
    except ConnectionError:
        pass
    writer.close()


async def start_forwarder(port):
    """The suite cannot send a token. This adds one after each request line, and parses nothing, so that odd
    headers arrive as they were sent."""
    line_end = b" HTTP/1.1\r\n"
    with_token = line_end + f"Authorization: Bearer {os.environ['TOKEN']}\r\n".encode()

    async def forward(from_suite, to_suite):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(relay(from_suite, to_server, lambda chunk: chunk.replace(line_end, with_token)),
                             relay(from_server, to_suite, bytes))

    return await asyncio.start_server(forward, "127.0.0.1", 0)


def judge(revision, scenario, results):
    [path] = Path(results).glob(f"server-{scenario}-20*/checks.json")
    checks = json.loads(path.read_text())
    passed = sum(check["status"] == "SUCCESS" for check in checks)
    wrong = [check for check in checks if check["status"] not in ("SUCCESS", "INFO") and check["id"] not in EXCEPTIONS]
    print(f"{revision} {scenario}: {passed} passed")
    for check in wrong:
        print(f"  {check['status']} {check['id']}: {check.get('errorMessage')} {check.get('details')}")
    return passed and not wrong


async def conforms(url, revision):
    """Runs every scenario in one process, which is quicker than a process for each that applies."""
    with tempfile.TemporaryDirectory(dir=".") as results:
        suite = await asyncio.create_subprocess_exec(
            "node", f"{os.environ['NODE_PATH']}/.bin/conformance", "server", "--url", url, "--suite", "all",
            "--spec-version", revision, "--output-dir", results, stdout=asyncio.subprocess.DEVNULL)
        await suite.wait()
        return all([judge(revision, scenario, results) for scenario in SCENARIOS[revision]])


async def main(url):
    forwarder = await start_forwarder(urlsplit(url).port)
    url = f"http://127.0.0.1:{forwarder.sockets[0].getsockname()[1]}/mcp"
    return all(await asyncio.gather(*(conforms(url, revision) for revision in SCENARIOS)))


sys.exit(not asyncio.run(main(sys.argv[1])))
