"""The official clients behind one interface. A server is [URL], with the token in $TOKEN, or a command for stdio.

A client has `revision`, `tools` and `call`, which gives the result as JSON and is cancelled with its task. Each has
listed the tools, so it holds results to their output schemas. What it cannot parse or place fails the test.
"""

import asyncio
import contextlib
import itertools
import json
import os
from pathlib import Path


def is_http(server):
    return server[0].startswith("http://")


class TypeScriptClient:
    def __init__(self, adapter, greeting):
        self.revision, self.tools = greeting["revision"], greeting["tools"]
        self.adapter = adapter
        self.ids = itertools.count()
        self.inboxes = {}

    async def listen(self):
        async for line in self.adapter.stdout:
            message = json.loads(line)
            assert "complaint" not in message, message
            self.inboxes[message["id"]].put_nowait(message)

    def send(self, **request):
        self.adapter.stdin.write(json.dumps(request).encode() + b"\n")

    async def call(self, name, arguments, on_progress=None):
        number = next(self.ids)
        inbox = self.inboxes[number] = asyncio.Queue()
        self.send(id=number, name=name, arguments=arguments, progress=bool(on_progress))
        try:
            while "progress" in (message := await inbox.get()):
                on_progress(message["progress"])
        except asyncio.CancelledError:
            self.send(id=number, cancel=True)
            raise
        assert "result" in message, message
        return message["result"]


@contextlib.asynccontextmanager
async def connect_typescript(major, server):
    adapter = await asyncio.create_subprocess_exec(
        "node", Path(__file__).with_name("adapter.cjs"), major, *server,
        stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE, limit=1 << 24)
    client = TypeScriptClient(adapter, json.loads(await adapter.stdout.readline()))
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(client.listen())
        yield client
        adapter.stdin.close()
    assert await adapter.wait() == 0


class PythonClient:
    def __init__(self, session, revision, tools):
        self.session, self.revision, self.tools = session, revision, tools

    async def call(self, name, arguments, on_progress=None):
        from mcp import types

        async def report(progress, total, message):
            on_progress(progress)

        # This client leaves it to its user to send a cancellation, and has no public way to learn the id.
        number = self.session._request_id
        try:
            return as_json(await self.session.call_tool(name, arguments, progress_callback=on_progress and report))
        except asyncio.CancelledError:
            notice = types.CancelledNotification(params=types.CancelledNotificationParams(requestId=number))
            await self.session.send_notification(types.ClientNotification(notice))
            raise


def as_json(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


@contextlib.asynccontextmanager
async def connect_python(server):
    # Here, since they take a second to load.
    import httpx
    from mcp import ClientSession, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    complaints = []

    async def on_message(message):
        if isinstance(message, Exception):
            complaints.append(message)

    async with contextlib.AsyncExitStack() as stack:
        if is_http(server):
            http = httpx.AsyncClient(headers={"Authorization": f"Bearer {os.environ['TOKEN']}"}, timeout=60, trust_env=False)
            transport = streamable_http_client(server[0], http_client=await stack.enter_async_context(http))
        else:
            transport = stdio_client(StdioServerParameters(command=server[0], args=server[1:], env=dict(os.environ)))
        reader, writer, *_ = await stack.enter_async_context(transport)
        session = await stack.enter_async_context(ClientSession(reader, writer, message_handler=on_message))
        revision = (await session.initialize()).protocolVersion
        yield PythonClient(session, revision, as_json(await session.list_tools())["tools"])
        assert not complaints, complaints


def connect(name, server):
    """The name is python, typescript1 or typescript2."""
    return connect_python(server) if name == "python" else connect_typescript(name.removeprefix("typescript"), server)


class Tools:
    """Calls tools through a client. `fixed` is added to the arguments of each."""

    def __init__(self, client, **fixed):
        self.client, self.fixed = client, fixed
        self.used = set()

    async def result(self, tool, /, on_progress=None, **arguments):
        self.used.add(tool)
        return await self.client.call(tool, self.fixed | arguments, on_progress)

    async def call(self, tool, /, **arguments):
        """The structured content of a call that must succeed."""
        result = await self.result(tool, **arguments)
        assert not result.get("isError") and result["content"], result
        return result.get("structuredContent")

    async def refusal(self, tool, /, **arguments):
        """The text of a call that must fail."""
        result = await self.result(tool, **arguments)
        assert result.get("isError") and result["content"][0]["text"], result
        return result["content"][0]["text"]

    async def output(self, command):
        """The stdout of a command that must succeed."""
        ran = await self.call("shell", command=command)
        expect(ran, exitCode=0)
        return ran["stdout"]

    async def text(self, path, **arguments):
        return (await self.call("read_file", path=path, **arguments))["content"]


def expect(found, **members):
    assert {name: found.get(name) for name in members} == members, f"expected {members} in {found}"


def equal(found, expected):
    assert found == expected, f"expected {expected!r}, found {found!r}"
