#!/usr/bin/env bats
# bats file_tags=host-only
# Building and installing as a user would: from a clone of the last commit, into overlays that only this file sees.

BATS_TEST_TIMEOUT=600
load lib/helpers
load lib/installed

TOP=$(readlink -f "$BATS_TEST_DIRNAME/../..")

setup() {
	if [[ ${RUNA_TEST_SANITIZED-} ]]; then skip 'it builds a runa of its own, which is not sanitized'; fi
	[[ -e $TOP/.git ]] || skip 'needs a git checkout'
	require program:git
	setup_test
	unset MAKEFLAGS MAKELEVEL SANITIZE TESTS
	CLONE=$TEST_DIR/clone
	printf '[safe]\ndirectory = *\n' >"$TEST_DIR/gitconfig"
	GIT_CONFIG_GLOBAL=$TEST_DIR/gitconfig git clone -q --depth 1 "file://$TOP" "$CLONE"
}

# overlay DIR...: what is written there is gone after the test.
overlay() {
	local dir layers
	for dir; do
		layers=/run/$TEST_ID$dir
		mkdir -p "$layers"/{upper,work}
		mount -t overlay -o "lowerdir=$dir,upperdir=$layers/upper,workdir=$layers/work" overlay "$dir"
		defer umount --lazy "$dir"
	done
}

quietly() {
	run "$@"
	assert_success
}

# assert_works BINDIR
assert_works() {
	RUNA=$1/runa run_sh 'id -u; df -m /tmp'
	assert_output --regexp '^1001.* 256 '
	RUNA=$1/runa-strict run runa run "$ID"
	assert_output --regexp '^1001.* 32 '
	RUNA=$1/runa run runa sandbox -c 'id -u; pwd'
	assert_output $'1001\n/workspace'
	RUNA=$1/runa assert_takes_secret runa
}

# assert_manual PREFIX: it renders with no warning, and has every command and flag of --help.
assert_manual() {
	local page command flag
	page=$(MANWIDTH=80 LC_ALL=C.UTF-8 man --warnings=w -M "$1/share/man" runa 2>"$TEST_DIR/warnings")
	assert_equal "$(<"$TEST_DIR/warnings")" ''
	for command in '' $("$1/bin/runa" --help | sed -n '/^COMMANDS/,/^$/s/^   \([a-z]*\).*/\1/p'); do
		assert_equal "$page" --partial "   runa $command"
		for flag in $("$1/bin/runa" ${command:+"$command"} --help 2>&1 | grep -oP '^  (-., |    )\K--\S+'); do
			assert_equal "$page" --partial "$flag"
		done
	done
}

# assert_completes SHELL SETUP: types each line and a tab into a real shell.
assert_completes() {
	local strict="runa-strict --root $STATE_ROOT"
	run "$BATS_TEST_DIRNAME/install/press-tab" "$@" 'runa sandb' 'runa --log-f' 'runa --log-format j' \
		'runa --debug --profile=si' 'runa sandbox --waive limits,secc' 'runa create --pid-f' 'runa run -b root' \
		'runa exec --process conf' "$strict state t" "$strict kill --a"
	assert_output "$(printf '%s\n' sandbox --log-format json --profile=sidecar limits,seccomp --pid-file rootfs \
		config.json "$ID" --all)"
}

@test "configure honours the compiler, its flags and the prefix, and names what is missing" {
	cd "$CLONE"
	run make
	assert_error 'run ./configure first'
	run ./configure CC=no-such-cc
	assert_error 'install gcc'
	run ./configure LDFLAGS=-lno-such-library
	assert_error 'cannot build'
	run ./configure --prefx=/usr
	assert_error 'unknown option --prefx'

	mkdir pc
	for name in libseccomp libcap libmnl libsystemd; do cp "$(pkg-config --path "$name")" pc; done
	PKG_CONFIG_LIBDIR=$PWD/pc run ./configure
	assert_error 'install libyajl-dev libmicrohttpd-dev'
	PKG_CONFIG_LIBDIR=$PWD/pc run ./configure --without-http
	assert_error 'install libyajl-dev (Fedora: yajl-devel)'
	cp "$(pkg-config --path yajl)" pc
	PKG_CONFIG_LIBDIR=$PWD/pc run ./configure --with-http
	assert_error 'install libmicrohttpd-dev libcurl4-openssl-dev libgnutls28-dev zlib1g-dev (Fedora: '
	refute test -e config.mk

	PKG_CONFIG_LIBDIR=$PWD/pc quietly ./configure
	assert_line --regexp 'runa-http is left out, .* install libmicrohttpd-dev '
	quietly make -n install
	assert_line --partial ' -o build/runa '
	refute_output --regexp 'src/http|microhttpd'

	CC='cc -DFROM_CC' LDFLAGS=-Wl,-O1 ./configure --prefix /opt/here CFLAGS=-DFROM_CFLAGS
	quietly make -n install
	assert_line --regexp '^cc -DFROM_CC .* -DFROM_CFLAGS .* src/cli/main.c$'
	assert_line --regexp '^cc -DFROM_CC .* -Wl,-O1 -o build/runa '
	assert_line --partial '"/opt/here/bin/runa"'
	assert_line --regexp ' -o build/runa .* -l:libyajl_s.a '

	./configure --shared-libraries
	quietly make -n install
	assert_line --regexp ' -o build/runa .* -lyajl '
	refute_output --partial -l:lib
}

@test "a clone installs with its manual and completions, runs, and uninstalls" {
	require program:man program:zsh
	local stage="$TEST_DIR/a stage"
	cd "$CLONE"
	./configure CFLAGS=-O0
	quietly make -j2 install DESTDIR="$stage" PREFIX=/opt/runa
	run find "$stage" ! -type d -printf '%P %m\n'
	assert_equal "$(sort <<<"${output//opt\/runa\//}")" "$(printf '%s\n' 'bin/runa 755' bin/runa-{service,strict}' 777' \
		'lib/systemd/system/runa-mcp.service 644' 'libexec/runa/runa-http 755' \
		share/{bash-completion/completions/runa,man/man1/runa.1,runa/apparmor/runa}' 644' \
		share/{runa/policy.schema.json,zsh/site-functions/_runa}' 644')"
	grep -q '^profile runa /opt/runa/bin/runa ' "$stage/opt/runa/share/runa/apparmor/runa"
	grep -q '^ExecStart=/opt/runa/bin/runa ' "$stage/opt/runa/lib/systemd/system/runa-mcp.service"
	quietly ldd "$stage/opt/runa/bin/runa"
	refute_output --regexp 'lib(microhttpd|curl|gnutls|ssl|crypto)'
	quietly make uninstall DESTDIR="$stage" PREFIX=/opt/runa
	assert_equal "$(find "$stage" ! -type d -o -path '*/libexec/*')" ''

	# As where configure has left runa-http out.
	quietly make install DESTDIR="$stage" PREFIX= HTTP_LIBS=
	assert_line --partial 'runa is installed alone'
	RUNA=$stage/bin/runa runa sandbox true
	RUNA=$stage/bin/runa with_secret runa
	assert_error 'need the program runa-http'

	overlay /usr
	quietly make install
	make -s clean
	cd "$BUNDLE"
	assert_works /usr/local/bin
	assert_manual /usr/local
	start_sh 'exec sleep 1000'
	assert_completes bash '. /usr/share/bash-completion/bash_completion'
	assert_completes zsh 'autoload compinit; compinit -u -D'
}

@test "the package builds from the archive, installs, runs, and is removed" {
	require program:dh program:man
	cd "$CLONE"
	./configure
	touch untracked
	DEB_BUILD_OPTIONS='noopt nostrip parallel=2' quietly make deb
	assert_equal "$(tar -tf build/runa-*.tar.gz | cut -d/ -f2-)" "$(git -c core.quotePath=false ls-files)"

	overlay /usr /var
	quietly dpkg --no-triggers --install build/runa_*.deb
	cd "$BUNDLE"
	assert_equal "$(/usr/bin/runa --version)" --partial "version $(dpkg-query -W -f '${Version}' runa | cut -d- -f1)"
	run dpkg-query -W -f '${Depends}' runa
	assert_equal "$(grep -oP '(^|, )\K[^ ]+' <<<"$output" | xargs)" \
		'libc6 libcap2 libcurl4 libgnutls30 libmicrohttpd12 libmnl0 libseccomp2 libyajl2 zlib1g'
	assert_works /usr/bin
	assert_manual /usr
	test -f /usr/share/zsh/vendor-completions/_runa
	grep -q '^ExecStart=/usr/bin/runa ' /usr/lib/systemd/system/runa-mcp.service
	refute test -L /etc/systemd/system/multi-user.target.wants/runa-mcp.service
	quietly dpkg --no-triggers --purge runa
	refute test -e /usr/bin/runa -o -e /usr/libexec/runa -o -e /usr/share/runa
}
