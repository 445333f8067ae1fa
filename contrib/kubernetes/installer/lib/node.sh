# shellcheck shell=dash
# Reaching the node from a pod: its files, its programs, its units and its label.
# A path is the node's own, and $node goes before it when this script opens it.

node=${NODE_ROOT-}
work=

say() {
	printf 'runa installer: %s\n' "$*" >&2
}

die() {
	say "$@"
	exit 1
}

on_node() {
	set -- /usr/bin/env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin "$@"
	if [ "$node" ]; then nsenter -t 1 -m -- "$@"; else "$@"; fi 9<&-
}

# resolve PATH: with no symlink among its directories. Beneath $node, an absolute one would lead out of the node.
resolve() {
	printf '%s/%s\n' "$(on_node readlink -m "${1%/*}")" "${1##*/}"
}

# Waits for any other installer, and makes $work. That is in /run, since an engine's config can hold passwords.
open_node() {
	exec 9<"$node/etc"
	flock 9
	work=$(mktemp -d "$node/run/runa-installer.XXXXXX")
}

close_node() {
	[ "$work" ] || return 0
	rm -f "${work:?}"/*
	rmdir "$work"
}

# put FILE PATH MODE [UID:GID]: replaces it, unless it has that content.
put() {
	cmp -s "$1" "$node$2" || replace "$@"
}

# replace FILE PATH MODE [UID:GID]: a reader sees the old file or the new, and a running program keeps the old.
replace() {
	if mkdir -p "$node${2%/*}" && (umask 077 && cat "$1" >"$node$2.new") &&
		{ [ -z "${4-}" ] || chown "$4" "$node$2.new"; } && chmod "$3" "$node$2.new" &&
		sync "$node$2.new" && mv -f "$node$2.new" "$node$2" && sync "$node${2%/*}"; then
		say "wrote $2"
	else
		rm -f "$node$2.new"
		say "cannot write $2"
		return 1
	fi
}

# any_exists FILE...: for the result of a pattern.
any_exists() {
	[ -e "$1" ]
}

# is_there PATH: also for a symlink, which may lead nowhere from here.
is_there() {
	[ -e "$node$1" ] || [ -L "$node$1" ]
}

unit_is_installed() {
	[ "$(on_node systemctl show --property LoadState --value "$1")" = loaded ]
}

# unit_started UNIT: prints when its main process did, to within a second. Field 22 of stat is in 1/100 s since boot.
unit_started() {
	local pid
	pid=$(on_node systemctl show --property MainPID --value "$1")
	[ -e "/proc/$pid/stat" ] || return
	sed 's/.*) //' /proc/uptime "/proc/$pid/stat" |
		awk -v now="$(date +%s)" 'NR == 1 { up = $1 } NR == 2 { print now - int(up - $20 / 100) }'
}

unit_is_active() {
	on_node systemctl is-active --quiet "$1"
}

# read_daemon UNIT NAME: if the unit's main process is the program NAME, sets daemon to its path, and daemon_pid.
read_daemon() {
	daemon_pid=$(on_node systemctl show --property MainPID --value "$1")
	daemon=$(on_node readlink "/proc/$daemon_pid/exe") || :
	daemon=${daemon% (deleted)} # by an upgrade of its package
	[ "${daemon##*/}" = "$2" ] || daemon=$2 daemon_pid=''
}

# daemon_flag NAMES: prints the value of its flag, such as 'c|config'. Go takes one dash or two, and = or a word.
daemon_flag() {
	[ "$daemon_pid" ] || return 0
	tr '\0' '\n' <"/proc/$daemon_pid/cmdline" | awk -v flag="^--?($1)" '
		follows { value = $0; follows = 0; next }
		$0 ~ flag "$" { follows = 1 }
		sub(flag "=", "") { value = $0 }
		END { print value }'
}

# set_label JSON. A restart of k3s takes the API server with it, hence the retries.
set_label() {
	local account=/var/run/secrets/kubernetes.io/serviceaccount host=${KUBERNETES_SERVICE_HOST-}
	[ "${NODE_NAME-}" ] || return 0
	case $host in *:*) host="[$host]" ;; esac
	# On stdin, since every process of the node can read our arguments.
	echo "Authorization: Bearer $(cat $account/token)" |
		curl --silent --show-error --fail --retry 7 --retry-connrefused --max-time 60 --output /dev/null \
			--cacert $account/ca.crt --header @- --header 'Content-Type: application/merge-patch+json' --request PATCH \
			--data "{\"metadata\":{\"labels\":{\"io.runa.ready\":$1}}}" \
			"https://$host:$KUBERNETES_SERVICE_PORT/api/v1/nodes/$NODE_NAME" ||
		die "cannot set the label io.runa.ready of $NODE_NAME to $1"
	say "label io.runa.ready of $NODE_NAME is $1"
}
