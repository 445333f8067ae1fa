#!/usr/bin/env bats
# The archive of make dist, unpacked on an old host: a root that has glibc 2.34, busybox and no other library.

bats_require_minimum_version 1.5.0
load ../lib/helpers
load ../lib/inspect
load ../lib/installed

TOP=$(readlink -f "$BATS_TEST_DIRNAME/../../..")
SYSROOT=$RUNA_TEST_CACHE/sysroot/x86_64-conda-linux-gnu/sysroot

# It shares the test's files, /run and network. pivot_root and not chroot, under which no user namespace can be made.
start_old_host() {
	local archive
	read -r _ archive <"$TOP/build/SHA256SUMS"
	OLD=$TEST_DIR/old-host
	mkdir -p "$OLD"/{usr/local,etc,tmp,var/lib}
	chmod 1777 "$OLD/tmp"
	cp -a "$RUNA_TEST_BUNDLE/rootfs/bin" "$SYSROOT/lib64" "$OLD/usr"
	ln -s -t "$OLD" usr/bin usr/lib64
	cp /etc/{passwd,group,subuid,subgid} "$OLD/etc"
	echo 'hosts: files' >"$OLD/etc/nsswitch.conf"
	echo '127.0.0.1 localhost site.test system.test' >"$OLD/etc/hosts"
	tar -xf "$TOP/build/$archive" -C "$OLD/usr/local" --strip-components=1 --no-overwrite-dir

	background unshare --mount bash -ec '
		mount --bind "$1" "$1"
		for dir in /proc /sys /dev /run "$2"; do mount --mkdir --rbind "$dir" "$1$dir"; done
		cd "$1"
		pivot_root . .
		/bin/busybox umount -l .
		exec /bin/sleep 1000' - "$OLD" "$TEST_DIR" </dev/null >old-host.log 2>&1
	OLD_HOST=$BACKGROUND_PID
	wait_until file_contains "/proc/$OLD_HOST/comm" sleep || fail "$(<old-host.log)"
}

on_old_host() {
	nsenter --target "$OLD_HOST" --mount --wdns="$PWD" "$@" 3>&- 4>&-
}

# In place of the library's, so that all of its helpers call the archive's program on the old host.
runa() {
	on_old_host /usr/local/bin/runa --root "$STATE_ROOT" "${RUNA_FLAGS[@]}" "$@"
}

runa_as_user() (
	enter_cgroup "$USER_CGROUP/shell"
	XDG_RUNTIME_DIR=/run/user/$TEST_UID on_old_host --setuid "$TEST_UID" --setgid "$TEST_GID" /usr/local/bin/runa "$@"
)

setup() {
	setup_test
	start_old_host
	# shellcheck disable=SC2034 # assert_nothing_left knows runa's processes by them.
	RUNA=$OLD/usr/local/bin/runa RUNA_HTTP=$OLD/usr/local/libexec/runa/runa-http
}

@test "the checksums cover both archives, and the binary one has the program and its licences" {
	local name doc=$OLD/usr/local/share/doc/runa
	cd "$TOP/build"
	run sha256sum --check --strict SHA256SUMS
	assert_success
	assert_line --index 0 --regexp '^runa-[0-9.]+-linux-x86_64.tar.gz: OK$'
	assert_line --index 1 --regexp '^runa-[0-9.]+.tar.gz: OK$'

	cmp dist/runa "$OLD/usr/local/bin/runa"
	assert_equal "$(readlink "$OLD"/usr/local/bin/runa-{service,strict})" $'runa\nruna'
	test -s "$OLD/usr/local/share/man/man1/runa.1"
	cmp "$TOP/LICENSE" "$doc/LICENSE"
	grep -q 'Version 3, 29 June 2007' "$doc/licenses/LGPL-3"
	grep -q 'Version 2.1, February 1999' "$doc/licenses/LGPL-2.1"
	for name in libseccomp libmnl libcap2 yajl libmicrohttpd curl gnutls28 openssl nettle krb5; do
		grep -qE "^    $name=[0-9]" "$doc/NOTICE"
		grep -qi copyright "$doc/licenses/$name.copyright"
	done
}

@test "the program asks for libc alone and is hardened, and runs where an ordinary build cannot" {
	run readelf --wide --dynamic --program-headers "$OLD/usr/local/bin/runa"
	assert_equal "$(grep -oP '\((NEEDED|RPATH|RUNPATH)\).*\[\K[^]]*' <<<"$output")" libc.so.6
	assert_line --regexp 'FLAGS_1.* NOW PIE'
	assert_line --regexp 'GNU_STACK.* RW '

	run on_old_host /lib64/libc.so.6
	assert_line --index 0 --partial 'version 2.34.'
	cp "$TOP/build/runa" "$TEST_DIR/ordinary-build"
	run -127 on_old_host "$TEST_DIR/ordinary-build" --version
	assert_error 'cannot open shared object file'
	run runa check
	assert_success
}

@test "a container is created, confined, entered, timed and deleted" {
	set_script 'id -u; probe syscall ptrace 0; ip -o link show up | cut -d: -f2; touch /new; echo end; exec sleep 1000'
	edit_config '.annotations["io.runa.timeout"] = "1h"'
	create_container
	runa start "$ID"
	wait_for_output end
	assert_equal "$(<"$CONTAINER_OUTPUT")" --regexp $'^1001\n.*EPERM.*\n lo\n.*Read-only file system\nend$'
	exec_sh 'grep CapEff /proc/self/status; exit 7'
	assert_failure 7
	assert_output --regexp '0{16}$'
	runa verify "$ID"
	runa delete --force "$ID"
	assert_nothing_left
}

@test "under none, where runa restarts itself, a container is root and has the bundle's filter" {
	RUNA_FLAGS+=(--profile none)
	edit_config '.linux.seccomp = { defaultAction: "SCMP_ACT_ALLOW",
		syscalls: [{ names: ["mkdir", "mkdirat"], action: "SCMP_ACT_ERRNO", errnoRet: 28 }] }'
	run_sh 'id -u; touch /new && mkdir /dir'
	assert_error 'No space left on device'
	assert_line --index 0 0
}

@test "a sandbox holds changes back, and reaches an allowed host through the old resolver" {
	mkdir site ws
	echo served >site/page
	background "$RUNA_TEST_BUSYBOX" httpd -f -p 127.0.0.1:7000 -h "$PWD/site"
	wait_until "$RUNA_TEST_BUSYBOX" wget -Y off -qO /dev/null http://127.0.0.1:7000/page

	run runa sandbox --name held --workspace ws --cow --allow-host site.test:7000 --allow-address 127.0.0.1 \
		-c '/lib64/libc.so.6 | head -n 1; wget -qO page http://site.test:7000/page'
	assert_success
	assert_line --partial 'version 2.34.'
	refute test -e ws/page
	runa commit held
	assert_equal "$(<ws/page)" served
}

@test "an unprivileged user runs a sandbox" {
	delegate_cgroup
	run runa_as_user sandbox -c 'id -u; pwd'
	assert_output $'1001\n/workspace'
}

@test "runa-http brings its libraries, finds the roots where RHEL has them, and puts a secret into a request" {
	BATS_TEST_DIRNAME=$TOP/tests/integration prepare_sites
	serve_sites
	cd "$TEST_DIR"
	with_secret runa
	assert_error 'the host has no CA certificates'

	install -D -m 644 "$SITES/roots.pem" "$OLD/etc/pki/tls/certs/ca-bundle.crt"
	cp "$(type -P curl)" "$OLD/usr/bin"
	run runa sandbox --secret "name=TOKEN,host=system.test,file=$TOKEN_FILE" --allow-address 127.0.0.1 -c \
		'LD_LIBRARY_PATH=/usr/local/libexec/runa/lib curl -fsS --oauth2-bearer $TOKEN https://system.test/private'
	assert_success
	assert_logged "Authorization: Bearer $VALUE"
	delegate_cgroup
	assert_takes_secret runa_as_user
	assert_nothing_left

	rm "${RUNA_HTTP%/*}"/lib/libmicrohttpd.so.*
	with_secret runa
	assert_error 'libmicrohttpd.so.12: cannot open shared object file'
	runa sandbox true
}
