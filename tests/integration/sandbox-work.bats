#!/usr/bin/env bats
# Ordinary tools work in a sandbox, and meet no denial.
# bats file_tags=host-tools

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox

# works EXPECTED COMMAND: it prints that last, under agent for root and under strict for the user. Its input
# is in the workspace as the file `source`.
works() {
	local pair source
	IFS= read -rd '' source || :
	delegate_cgroup
	for pair in root:agent user:strict; do
		be_caller "${pair%:*}"
		printf '%s' "$source" >"$WS/source"
		own_files
		run sandbox --profile "${pair#*:}" --workspace "$WS" -c "$2" </dev/null
		assert_success
		assert_equal "${lines[-1]}" "$1"
		assert_report '"denials":[]'
	done
}

@test "CPython: threads, asyncio, subprocesses, multiprocessing and TLS" {
	require program:python3
	works 'runa 14 hello 6 True' '/usr/bin/python3 source' <<'PY'
import asyncio, concurrent.futures, getpass, multiprocessing, os, ssl

async def child():
    process = await asyncio.create_subprocess_exec("echo", "hello", stdout=asyncio.subprocess.PIPE)
    return (await process.communicate())[0].decode().strip()

with concurrent.futures.ThreadPoolExecutor(4) as threads, multiprocessing.Pool(2) as processes:
    print(getpass.getuser(), sum(threads.map(lambda n: n * n, range(4))), asyncio.run(child()),
          sum(processes.map(abs, [-1, -2, -3])), os.path.isdir(ssl.get_default_verify_paths().capath))
PY
}

@test "a venv gets pip, and runs Python" {
	heavy
	require program:python3
	works /workspace/venv '/usr/bin/python3 -m venv venv && venv/bin/pip --version && venv/bin/python source' \
		<<<'import sys; print(sys.prefix)'
}

@test "pandas writes and reads a workbook" {
	heavy
	require program:python3
	works "{'a': 4, 'b': 2}" '/usr/bin/python3 source' <<'PY'
import pandas
pandas.DataFrame({"key": list("aba"), "value": [1, 2, 3]}).to_excel("book.xlsx", engine="openpyxl")
print(pandas.read_excel("book.xlsx").groupby("key")["value"].sum().to_dict())
PY
}

@test "Node: asynchronous files, workers, children and network interfaces" {
	require program:node
	works '42 true child object' 'UV_USE_IO_URING=1 node source' <<'JS'
const { Worker } = require('worker_threads');
new Worker('require("worker_threads").parentPort.postMessage(42)', { eval: true }).on('message', async answer => {
	const text = await require('fs').promises.readFile('source', 'utf8');
	const child = require('child_process').execSync('printf child').toString();
	console.log(answer, text.length > 0, child, typeof require('os').networkInterfaces());
});
JS
}

@test "LibreOffice turns a document into a PDF" {
	heavy
	require program:soffice
	works %PDF- 'cp source note.txt && soffice --headless --convert-to docx note.txt &&
		soffice --headless --convert-to pdf note.docx && grep -qa /FontFile note.pdf && head -c 5 note.pdf' <<<'A note.'
}

@test "git commits, clones and packs" {
	require program:git
	works first 'git config --global user.name Tester && git config --global user.email tester@example.org &&
		git init -q repo && cp source repo && git -C repo add . && git -C repo commit -qm first &&
		git clone -q "file://$PWD/repo" copy && cd copy && git gc -q && git fsck && git log --format=%s' <<<'content'
}

@test "make builds with gcc, and the program runs" {
	require program:make program:gcc
	works built 'cp source main.c && make -sj2 main CFLAGS=-O2 && ./main' <<'C'
#include <stdio.h>
int main(void) { return puts("built") < 0; }
C
}

@test "Java compiles and runs" {
	heavy
	require program:javac
	works 'runa 4950 0' 'cp source Main.java && javac Main.java && java Main' <<'JAVA'
public class Main {
	public static void main(String[] args) throws Exception {
		javax.net.ssl.SSLContext.getDefault();
		new java.security.SecureRandom().nextInt();
		java.nio.file.Files.createTempFile("java", null);
		System.out.println(System.getProperty("user.name") + " " + java.util.stream.IntStream.range(0, 100).parallel().sum()
			+ " " + new ProcessBuilder("true").start().waitFor());
	}
}
JAVA
}

@test "under agent, a server and its client meet on the private loopback" {
	require program:python3
	be_caller root
	echo served >"$WS/page"
	run sandbox --workspace "$WS" /usr/bin/python3 -c '
import http.server, threading, urllib.request
server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f"http://localhost:{server.server_port}/page").read().decode())'
	assert_success
	assert_line served
	assert_report '"denials":[]'
}

# bats test_tags=host-only
@test "the example gives an agent a shell tool" {
	require program:python3
	be_caller root
	PATH=${RUNA%/*}:$PATH PYTHONPATH=$BATS_TEST_DIRNAME/../../contrib/examples run python3 -Buc '
from shell_tool import shell
print(shell("echo kept >file; cat file; exit 3", "ws"))
print(shell("cat file; sleep 30", "ws", timeout="'"$SHORT_TIMEOUT"'"))
shell("true", "missing")'
	assert_equal "${lines[*]:0:3}" 'kept [exited, exit code 3] kept'
	assert_line --regexp '^\[timeout: .*--timeout\]$'
	assert_line '[timeout, exit code 124]'
	assert_line --regexp '^RuntimeError: runa: --project'
}
