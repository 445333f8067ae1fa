# shellcheck shell=bash
# Running checks as TAP, and asking about pods.

# shellcheck source=/dev/null
source tests/integration/lib/assert.bash
# shellcheck source=/dev/null
source tests/integration/lib/installed.bash
export RUNA_TEST_WAIT=420 RUNA_TEST_NAP=1 RUNA_TEST_DIR=/run/checks
STATE_ROOT=/run/containerd/runc/k8s.io
CHECKS=0 FAILURES=0
mkdir -p $RUNA_TEST_DIR
[[ -p $RUNA_TEST_DIR/silence ]] || mkfifo $RUNA_TEST_DIR/silence

# checks FUNCTION...: runs them side by side, each until its first failing command. Their names are their titles.
checks() {
	local name pids=()
	for name; do
		(
			set -eE
			trap 'echo "line $LINENO: $BASH_COMMAND" >&2' ERR
			"$name"
		) &>"$RUNA_TEST_DIR/$name" &
		pids+=($!)
	done
	for name; do
		if wait "${pids[0]}"; then
			echo "ok $((++CHECKS)) k8s: ${name//_/ }"
		else
			echo "not ok $((++CHECKS)) k8s: ${name//_/ }"
			sed 's/^/#   /' "$RUNA_TEST_DIR/$name"
			((++FAILURES))
		fi
		pids=("${pids[@]:1}")
	done
	echo "# $SECONDS s"
}

diagnose() {
	{
		kubectl --request-timeout 60s get pods,events --all-namespaces
		tail -n 15 /run/node/*.log /var/log/pods/runa-system_*/install/*.log
		journalctl --no-pager -n 30 -u containerd
	} 2>&1 | cut -c -500 | sed 's/^/# /'
}

# run COMMAND...: as in bats.
# shellcheck disable=SC2034
run() {
	status=0
	output=$("$@" 2>&1) || status=$?
	mapfile -t lines <<<"${output//$'\r'/}"
}

assert_lines() {
	local line
	for line; do assert_line "$line" || return; done
}

# Sets `facts` to the watch's last line about a pod.
read_pod() {
	local all line
	facts=
	mapfile -t all </run/node/pods
	for line in "${all[@]}"; do
		if [[ $line == "$1 "* ]]; then facts=$line; fi
	done
}

# pod_is POD FACT...: a fact is a phase, a true condition, DELETED, or CONTAINER.STATE or CONTAINER.REASON.
pod_is() {
	local facts fact
	read_pod "$1"
	for fact in "${@:2}"; do [[ $facts == *" $fact "* ]] || return; done
}

# pod_value POD KEY: ip, CONTAINER.id or CONTAINER.restarts.
pod_value() {
	local facts
	read_pod "$1"
	[[ $facts =~ \ $2=([^ ]+) ]] && echo "${BASH_REMATCH[1]}"
}

has_logged() {
	grep -qs "$3" /var/log/pods/*_"$1"_*/"$2"/*.log
}

# read_report POD CONTAINER [KUBECTL OPTION...]: runs kubectl logs once the container has reported.
read_report() {
	wait_until pod_is "$1" "$2.running"
	wait_until has_logged "$1" "$2" reported
	run kubectl logs "$1" -c "$2" "${@:3}"
}

# describes POD TEXT: events arrive in their own time.
describes() {
	run kubectl describe pod "$1"
	[[ $output == *"$2"* ]]
}

node_runa() {
	/opt/runa/bin/runa --root $STATE_ROOT "$@"
}

# assert_confined [PIDS]: the report in the output is that of the profile agent.
assert_confined() {
	assert_lines Uid=1001 Gid=1001 Cap{Inh,Prm,Eff,Bnd,Amb}=0000000000000000 NoNewPrivs=1 Seccomp=2 \
		links=lo, root=ro write=no token=no "pids=${1:-512}"
	refute_line Groups=0
}
