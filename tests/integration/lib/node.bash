# shellcheck shell=bash disable=SC2034,SC2154 # run sets output
# A node for the installer, loaded after lib/helpers. Its /etc, /opt, /var/lib and /run are the test's own, and the
# programs of tests/integration/node come first in its PATH.

CONTRIB=$(readlink -f "${BASH_SOURCE[0]%/*}/../../../contrib")
CONFIG=/etc/containerd/config.toml
CRI1='plugins."io.containerd.grpc.v1.cri"'
CRI2='plugins."io.containerd.cri.v1.runtime"'

_cover() {
	mount -t "$1" "${@:3}" "$1" "$2"
	defer umount --lazy "$2"
}

# setup_node: in setup, after setup_test. The installer is in $TEST_DIR/installer, as in its image.
setup_node() {
	local directory unit
	require program:containerd program:python3 "program:$RUNA_TEST_CACHE/containerd2/usr/bin/containerd"
	"$CONTRIB/kubernetes/installer/lay-out" "$RUNA" "$RUNA_HTTP" "$TEST_DIR/installer"
	_cover tmpfs /usr/local/sbin
	cp "${BASH_SOURCE[0]%/*}"/../node/* /usr/local/sbin/
	mkdir "$TEST_DIR/etc"
	_cover tmpfs "$TEST_DIR/etc"
	mkdir -m 755 "$TEST_DIR"/etc/{upper,work}
	_cover overlay /etc -o "lowerdir=/etc,upperdir=$TEST_DIR/etc/upper,workdir=$TEST_DIR/etc/work"
	for directory in /etc/{containerd,crio,runa}; do
		if [[ -e $directory ]]; then mv "$directory" "$directory.machine"; fi
	done
	mkdir -p /etc/containerd /run/{units,containerd,k3s,runa-crio}
	for directory in /opt /var/lib /run/{units,containerd,k3s,runa-crio}; do _cover tmpfs "$directory" -o mode=755; done
	for unit in containerd k3s k3s-agent crio; do defer /usr/local/sbin/systemctl stop $unit; done
	PATH=/usr/local/sbin:$PATH
	cd "$TEST_DIR" || return
}

# Sets CONTAINERD to the program of this major version.
_choose_containerd() {
	CONTAINERD=$(type -P containerd)
	if (($1 == 2)); then CONTAINERD=$RUNA_TEST_CACHE/containerd2/usr/bin/containerd; fi
}

_start_unit() {
	systemctl restart "$1" || fail "$(<"/run/units/$1.log")"
	: >"/run/units/$1.starts"
}

# The installer takes a directory there for a pod.
add_pod() {
	mkdir -p "$1/io.containerd.runtime.v2.task/k8s.io/pod"
}

# start_containerd 1|2 [FLAG...]
start_containerd() {
	_choose_containerd "$1"
	echo "exec ${CONTAINERD@Q} ${*:2}" >/run/units/containerd.exec
	_start_unit containerd
}

# start_k3s 1|2 UNIT: with the template "base" on stdin.
start_k3s() {
	_choose_containerd "$1"
	mkdir -p /var/lib/rancher/k3s/{data/current/bin,agent/etc/containerd}
	ln -sf "$CONTAINERD" "${CONTAINERD%/*}/ctr" /var/lib/rancher/k3s/data/current/bin/
	cat >/run/units/k3s.base
	echo 'exec /usr/local/sbin/k3s' >"/run/units/$2.exec"
	_start_unit "$2"
}

# As CRI-O's own packages lay it out, with conmon outside PATH.
start_crio() {
	mkdir -p /etc/crio/crio.conf.d /var/lib/crio
	touch /var/lib/crio/{crun,conmon,conmonrs}
	cat >/etc/crio/crio.conf.d/10-crio.conf <<-END
		[crio.runtime]
		default_runtime = "pods"
		[crio.runtime.runtimes.pods]
		runtime_path = "/var/lib/crio/crun"
		runtime_type = "pod"
		monitor_path = "/var/lib/crio/conmonrs"
		[crio.runtime.runtimes.crun]
		runtime_path = "/var/lib/crio/crun"
		monitor_path = "/var/lib/crio/conmon"
	END
	echo 'exec /usr/local/sbin/crio' >/run/units/crio.exec
	_start_unit crio
}

# sabotage UNIT COMMAND: the unit runs this first whenever its config names runa.
sabotage() {
	sed -i "1i if grep -Rqs 'runtimes.runa' /etc/containerd /etc/crio /var/lib/rancher/k3s/agent/etc; then $2; fi" \
		"/run/units/$1.exec"
}

# installer VERB [VARIABLE=VALUE...]: through run.
installer() {
	run env "${@:2}" "$RUNA_TEST_BUSYBOX" sh "${INSTALLER:-$TEST_DIR/installer}/install" "$1"
}

# runa check would need a real systemd for the systemd driver, so this stands in for runa.
pass_every_check() {
	printf '#!/bin/sh\necho "$*" >>/run/units/checks\n' >installer/bin/runa
}

# The variables of the installer's pod.
IN_POD=(NODE_NAME=node KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=1)

assert_label() {
	assert_equal "$(</run/units/label)" "$1"
}

# assert_restarts UNIT COUNT: since the test started it.
assert_restarts() {
	assert_equal "$(wc -l <"/run/units/$1.starts")" "$2"
}

# Prints every file that the installer could have touched, with its mode, owner and checksum.
node_files() {
	local places=(/etc/{containerd,crio,runa} /opt/runa* /var/lib/{runa-node,rancher/k3s/agent/etc} /run/runa-installer.*)
	{
		find "${places[@]}" -printf '%p %M %U:%G %l\n' -type f -exec md5sum {} + || :
	} 2>/dev/null | sort
}

remember_node() {
	node_files >"$TEST_DIR/node-files"
}

assert_node_as_it_was() {
	node_files | diff "$TEST_DIR/node-files" -
}

as_json() {
	python3 -c 'import json, sys, tomllib; json.dump(tomllib.load(sys.stdin.buffer), sys.stdout)'
}

# handlers [CONFIG]: prints those that the real containerd finds.
handlers() {
	"${CONTAINERD:-containerd}" --config "${1:-$CONFIG}" config dump | as_json |
		jq '.plugins | (.["io.containerd.cri.v1.runtime"] // .["io.containerd.grpc.v1.cri"]).containerd.runtimes'
}

# assert_handlers [CONFIG [PREFIX]]
assert_handlers() {
	local prefix=${2:-/opt/runa}
	assert_json 'keys == ["runa", "runa-strict", "runc"], (.runa, .["runa-strict"]).pod_annotations == ["io.runa.*"],
		.runa.options.BinaryName == "'"$prefix"'/bin/runa", .["runa-strict"].options.BinaryName == "'"$prefix"'/bin/runa-strict"' \
		"$(handlers "${1-}")"
	cmp "$RUNA" "$prefix/bin/runa-strict"
}
