import json
import subprocess

from server import MODERN, PATIENCE, RUNA, SLEEP, WS, Stdio, runa, sleepers, text_of, wait_until


def eras():
    with Stdio() as s:
        for asked, given in ("2025-06-18",) * 2, ("2025-11-25",) * 2, ("2024-11-05", "2025-11-25"), ("2026-07-28", "2025-11-25"):
            result = s.ask("initialize", protocolVersion=asked, capabilities={})["result"]
            assert (result["protocolVersion"], result["capabilities"], result["serverInfo"]["name"]) == (given, {"tools": {}}, "runa")
        assert s.ask("ping")["result"] == {}
        found = s.ask("server/discover", _meta=MODERN)["result"]
        assert found["supportedVersions"] == ["2026-07-28", "2025-11-25", "2025-06-18"] and found["resultType"] == "complete"
        assert s.ask("tools/call", name="shell", arguments={"command": "true"}, _meta=MODERN)["result"]["resultType"] == "complete"
        error = s.ask("tools/list", _meta=MODERN | {"io.modelcontextprotocol/protocolVersion": "1900-01-01"})["error"]
        assert (error["code"], error["data"]) == (-32022, {"supported": found["supportedVersions"], "requested": "1900-01-01"})
        for method, params, code in [
            ("server/discover", {}, -32602), ("tools/list", {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}, -32602),
            ("ping", {"_meta": MODERN}, -32601), ("resources/list", {}, -32601), ("initialize", {}, -32602),
            ("tools/call", {}, -32602), ("tools/call", {"name": "commit"}, -32602), ("tools/call", {"name": "diff"}, -32602),
            ("tools/call", {"name": "shell", "arguments": []}, -32602), ("tools/call", {"name": 7}, -32602),
        ]:
            assert s.ask(method, **params)["error"]["code"] == code, (method, params)


def tool_list():
    usual = {"shell", "job_output", "job_input", "job_stop", "read_file", "write_file", "edit_file", "reset"}
    for options, names in ((), usual), (("--workspace", WS, "--cow"), usual | {"diff", "snapshot", "rollback"}):
        with Stdio(*options) as s:
            tools = {tool["name"]: tool for tool in s.ask("tools/list")["result"]["tools"]}
            assert set(tools) == names
            assert {name for name, tool in tools.items() if tool["annotations"]["readOnlyHint"]} == names & {"job_output", "read_file", "diff"}
            schema = tools["shell"]["inputSchema"]
            assert schema["required"] == ["command"]
            assert {key: value["type"] for key, value in schema["properties"].items()} == {"command": "string", "timeout": "number", "background": "boolean"}
    assert runa("diff") == ""


def bad_messages():
    deep = b"[" * 100 + b"]" * 100
    with Stdio() as s:
        for line, number, code, why in [
            (b"nonsense", None, -32700, "line 1"), (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', None, -32600, "batches"),
            (b'{"id":"a","method":"ping"}', "a", -32600, "jsonrpc"), (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', None, -32600, "id must"),
            (b'{"jsonrpc":"2.0","id":2,"method":3}', 2, -32600, "method"), (b'{"jsonrpc":"2.0","id":3}', 3, -32600, "method"),
            (b'{"method":"ping","params":{"id":0,"x":' + deep + b'},"jsonrpc":"2.0","id":4}', 4, -32700, "64 levels"),
            (b'{"method":"ping","params":{"x":"\\ud800"},"jsonrpc":"2.0","id":"5"}', "5", -32700, "surrogate"),
            (b'{"method":"ping","params":{"x":"\xff"},"jsonrpc":"2.0","id":6}', 6, -32700, "UTF-8"),
            (b'{"method":"ping","params":{"x":"' + b"x" * (8 << 20) + b'"},"jsonrpc":"2.0","id":7}', 7, -32600, "8 MiB"),
        ]:
            s.write(line + b"\n")
            answer = s.read()
            assert (answer["id"], answer["error"]["code"]) == (number, code) and why in answer["error"]["message"], (line[:60], answer)
        s.write(b'\n \r\n{"jsonrpc":"2.0","method":"notifications/other"}\n{"jsonrpc":"2.0","id":1,"result":{}}\n')
        s.write(b'{"jsonrpc":"2.0","id":"\\u00e9","method":"ping"}\r\n')
        assert s.read() == {"jsonrpc": "2.0", "id": "é", "result": {}}


def bad_arguments():
    with Stdio() as s:
        for arguments, why in [
            ({}, "command: required"), ({"command": "true", "timeuot": 1}, '"timeout"'), ({"command": 1}, "a string"),
            ({"command": "true", "timeout": 0}, "above 0"), ({"command": "true", "timeout": -1}, "seconds"),
            ({"command": "true", "timeout": 3601}, "background"), ({"command": "a\0"}, "NUL"), ({"command": "#" * 123000}, "write_file"),
        ]:
            assert why in s.refused("shell", **arguments), arguments
        assert s.sh("echo " + "x" * 122000 + " | wc -c", timeout="5", background=None) == "122001\n"


def overlap_cancel_and_progress():
    with Stdio() as s:
        slow = s.send("tools/call", name="shell", arguments={"command": f"(setsid {SLEEP} &); {SLEEP}"}, _meta={"progressToken": "p"})
        wait_until(lambda: len(sleepers()) == 2)
        assert s.sh("echo quick") == "quick\n"
        first = s.notifications[0] if s.notifications else s.read()
        assert (first["method"], first["params"]["progressToken"], first["params"]["progress"]) == ("notifications/progress", "p", 1)
        s.write({"method": "notifications/cancelled", "params": {"requestId": str(slow)}})
        assert s.sh("true") == "" and len(sleepers()) == 2
        s.write({"method": "notifications/cancelled", "params": {"requestId": slow}})
        wait_until(lambda: not sleepers() and not s.child("runa-worker"))
        s.ask("ping")
        assert slow not in s.early


def too_many_calls():
    with Stdio() as s:
        job = s.do("shell", command=SLEEP, background=True)["job"]
        calls = [s.begin("shell", command=SLEEP) for _ in range(32)]
        assert "32 calls" in s.refused("job_stop", job=job)
        for number in calls:
            s.write({"method": "notifications/cancelled", "params": {"requestId": number}})
        wait_until(lambda: len(s.child("runa-worker")) == 1)
        assert s.do("job_stop", job=job)["running"] is False


def through_a_pipe():
    """The last line needs no newline, and its call is answered although stdin has closed."""
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "shell", "arguments": {"command": "echo hi"}}}
    done = subprocess.run([*RUNA, "mcp"], input=json.dumps(request), capture_output=True, text=True, check=True, timeout=PATIENCE)
    assert text_of(json.loads(done.stdout)["result"]) == "hi\n[exit code 0]"


def bad_flags():
    for options, why in [
        (["--workspace", "missing"], "missing"), (["--cow"], "--workspace"), (["-c", "true"], "-c"), (["--token-file", "x"], "--listen"),
        (["--truncate-output", "2M"], "1M"), (["--env-file", "/dev/stdin"], "regular file"), (["--profile", "none"], "--waive"),
    ]:
        done = subprocess.run([*RUNA, "mcp", *options], input="", capture_output=True, text=True, check=False, timeout=PATIENCE)
        assert (done.returncode, done.stdout) == (125, "") and why in done.stderr, (options, done)
