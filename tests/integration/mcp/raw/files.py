import base64
import os
from pathlib import Path

from server import WS, Stdio, text_of


def read_and_write():
    with Stdio("--workspace", WS) as s:
        for name in "plain", "-n", "new/deep/a b'$(x)\n", "é":
            s.do("write_file", path=name, content=f"{name}\r\n")
            assert (WS / name).read_bytes() == f"{name}\r\n".encode() and s.do("read_file", path=name)["content"] == f"{name}\r\n"
        s.sh("cd new; seq 3000 >lines; : >empty; mkfifo fifo; head -c 9M /dev/zero >big; printf 'a\\0' >binary; yes é | head -200000 | tr -d '\\n' >wide")
        assert (WS / "plain").stat().st_mode & 0o777 == 0o644
        s.do("write_file", path="~/in-home", content="home")
        assert s.sh("cat ~/in-home") == "home"
        assert s.do("read_file", path="lines", offset=2, limit=2) == {"content": "2\n3\n", "totalLines": 3000, "truncated": True}
        assert s.do("read_file", path="/workspace/new/lines", offset=3000) == {"content": "3000\n", "totalLines": 3000, "truncated": False}
        for arguments, note in ({"path": "lines"}, "go on with offset 2001"), ({"path": "lines", "offset": 3001}, "only 3000"), \
                ({"path": "empty"}, "empty"), ({"path": "wide"}, "é\n[line 1 of 1 is cut"):
            assert note in text_of(s.call("read_file", **arguments))
        for path, why in ("missing", "No such file"), (".", "directory"), ("fifo", "regular"), ("/dev/zero", "regular"), ("big", "8 MiB"), ("binary", "binary"), ("", "path"):
            assert why in s.refused("read_file", path=path), path
        assert "directory" in s.refused("write_file", path="deep", content="") and "regular" in s.refused("write_file", path="fifo", content="")
        assert "[denied, filesystem: " in s.refused("write_file", path="/usr/new", content="")
        for extra in range(3):
            image = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + b"x" * extra
            (WS / "new/image").write_bytes(image)
            assert s.call("read_file", path="image")["content"] == [{"type": "image", "mimeType": "image/png", "data": base64.b64encode(image).decode()}]
        large = "0123456789abcde\n" * 400000
        s.do("write_file", path="large", content=large)
        assert (WS / "new/large").read_text() == large


def edit():
    with Stdio("--workspace", WS) as s:
        s.sh(r"printf 'one\r\n\377aaa\r\n' >script; chmod 751 script; ln -s script link; seq -f 'line %g.' 12 >many")
        for old, why in ("two", "read_file"), ("aa", "more than once"), ("", "write_file"), ("one\n", r"\r\n"):
            assert why in s.refused("edit_file", path="script", old=old, new="x")
        s.do("edit_file", path="link", old="one", new="$1 & \\1")
        assert (WS / "script").read_bytes() == b"$1 & \\1\r\n\xffaaa\r\n" and (WS / "link").is_symlink() and (WS / "script").stat().st_mode & 0o777 == 0o751
        for call in [s.begin("edit_file", path="many", old=f"line {n}.", new=f"{n}") for n in range(1, 13)]:
            assert s.result(call)["isError"] is False
        assert (WS / "many").read_text().split() == [str(n) for n in range(1, 13)]
        s.sh("chmod 444 many")
        assert "Permission denied" in s.refused("write_file", path="many", content="")
        assert sorted(os.listdir(WS)) == ["link", "many", "script"]


def full_disk():
    with Stdio("--tmp-size", "1M") as s:
        s.do("write_file", path="/tmp/file", content="kept")
        for path in "/tmp/file", "/tmp/new":
            assert "No space" in s.refused("write_file", path=path, content="x" * 2000000)
        assert s.sh("cat /tmp/file; ls -A /tmp") == "keptfile\n"


def shared_file():
    """It is a mount, and cannot be renamed over."""
    shared = WS.parent / "shared"
    shared.write_text("one")
    with Stdio("--rw", f"{shared}:/tmp/shared") as s:
        s.do("edit_file", path="/tmp/shared", old="one", new="two")
        assert shared.read_text() == "two" and s.sh("ls -A /tmp") == "shared\n"


def two_servers():
    """Their sandboxes count pids alike."""
    with Stdio("--workspace", WS) as one, Stdio("--workspace", WS) as other:
        for _ in range(5):
            calls = [(s, s.begin("write_file", path=name, content=name * 500000)) for s, name in ((one, "a"), (other, "b"))]
            assert [s.result(call)["isError"] for s, call in calls] == [False, False]
            assert {path.name: set(path.read_text()) for path in WS.iterdir()} == {"a": {"a"}, "b": {"b"}}
        one.leave()


def redacted():
    text = "TOKEN=Xk29fjs8Hq2LmZw\nother\n"
    (WS / "file").write_text(text)
    with Stdio("--workspace", WS, "--redact") as s:
        seen = s.do("read_file", path="file")["content"]
        assert "destroy" in s.refused("write_file", path="file", content=seen) and "destroy" in s.refused("edit_file", path="file", old="other", new=seen)
        assert "Xk29" not in s.refused("read_file", path="TOKEN=Xk29fjs8Hq2LmZw/missing")
    assert (WS / "file").read_text() == text


def staying_inside():
    outside = WS.parent / "outside"
    outside.mkdir()
    (outside / "file").write_text("private")
    (WS / "real").mkdir()
    (WS / "real/file").write_text("inside")
    (WS / "link").symlink_to(outside)
    (WS / "up").symlink_to("../outside")
    paths = ["../outside/file", "link/file", "up/file", f"{outside}/file", f"/proc/1/root{outside}/file", f"../../../..{outside}/file"]
    with Stdio("--workspace", WS, "--rw", outside) as s:
        assert s.do("read_file", path="link/file")["content"] == "private"
    with Stdio("--workspace", WS) as s:
        for path in paths:
            assert "private" not in s.refused("read_file", path=path)
            s.refused("edit_file", path=path, old="private", new="changed")
        for path in paths:
            s.call("write_file", path=path, content="changed")  # it may succeed, in the sandbox's own /tmp
        s.do("reset")
        s.do("shell", command=f"while :; do ln -sfn real flip; ln -sfn {outside} flip; done", background=True)
        for _ in range(15):
            assert "private" not in text_of(s.call("read_file", path="flip/file"))
            s.call("write_file", path="flip/file", content="inside")
    assert (outside / "file").read_text() == "private" and os.listdir(outside) == ["file"]


def protected():
    (WS / ".env").write_text("KEY=private")
    (WS / ".mcp.json").write_text("{}")
    (WS / "alias").symlink_to(".env")
    with Stdio("--project", WS, "--unprotect", ".env", "--unprotect", ".mcp.json") as s:
        assert s.do("read_file", path="alias")["content"] == "KEY=private"
        s.do("write_file", path=".mcp.json", content="{}")
    with Stdio("--project", WS) as s:
        for path in ".env", "alias":
            assert "private" not in text_of(s.call("read_file", path=path))
            assert "more than once" not in s.refused("edit_file", path=path, old="private", new="x")
            s.refused("write_file", path=path, content="x")
        assert s.do("read_file", path=".mcp.json")["content"] == "{}"
        assert "protected" in s.refused("edit_file", path=".mcp.json", old="{}", new="[]")
        assert "protected" in text_of(s.call("write_file", path=".envrc", content="echo"))
    assert ((WS / ".env").read_text(), (WS / ".mcp.json").read_text(), (WS / ".envrc").exists()) == ("KEY=private", "{}", False)
    (moved,) = Path(os.environ["RUNA_STORE"]).glob("moved/*/.envrc")
    moved.parent.parent.rename(WS.parent / "moved")
