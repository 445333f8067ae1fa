# shellcheck shell=bash disable=SC2154 # run sets output
# Checks of the installer, as the chart renders it.

# On the node itself, where it labels nothing.
run_installer() {
	run env "${@:2}" busybox sh /mnt/image/installer/install "$1"
}

node_label() {
	api /api/v1/nodes/guest | jq -r '.metadata.labels["io.runa.ready"]'
}

assert_runa_is_gone() {
	cmp "$CONTAINERD_CONFIG" /run/node/config.toml
	refute test -e /opt/runa -o -e /etc/runa -o -e "$DROP_IN" -o -e "$CONTAINERD_CONFIG.before-runa"
}

has_ended() {
	pod_is "$1" install.Completed || pod_is "$1" install.Error
}

wait_for_installer() {
	wait_until has_ended "$1"
	pod_is "$1" install.Completed || fail "$(cat /var/log/pods/*_"$1"_*/install/*.log)"
}

# The others are needed by systemd and ip, so a later check asks the loader which ones it takes.
the_node_has_containerd_2_and_the_images_and_lacks_our_libraries() {
	rm /usr/lib/*/lib{yajl,microhttpd}.so.*
	refute compgen -G '/usr/lib/*/libyajl.so.*'
	mkdir -p /etc/systemd/system/containerd.service.d
	cat >/etc/systemd/system/containerd.service.d/test.conf <<-END
		[Service]
		TimeoutStartSec=infinity
		Environment=GOGC=400
		ExecStartPre=sh -c '! test -e /run/node/sabotage || ! test -e $DROP_IN'
	END
	systemctl daemon-reload
	systemctl start containerd
	run ctr version
	assert_output --regexp 'Server:.*Version: +v?2\.'
	import_images
}

the_installer_changes_nothing_if_the_check_or_containerd_fails() {
	echo '{"version": 1, "defualt": "agent"}' >/run/node/typo.json
	run_installer install POLICY=/run/node/typo.json
	assert_error 'runa check failed'
	assert_output --partial defualt
	assert_runa_is_gone

	: >/run/node/sabotage
	run_installer install
	rm /run/node/sabotage
	assert_error 'the old one is back'
	assert_runa_is_gone
	systemctl is-active containerd
}

the_api_server_accepts_the_rendered_chart() {
	RUNA_TEST_NAP=3 wait_until api_is_ready
	kubectl create --validate=false -f /mnt/test/chart -o json >/run/node/applied.json
	{
		namespace_furniture default agents runa-system
		installer_pod installer
	} | kubectl create --validate=false -f -
}

the_installer_pod_adds_the_handlers_and_labels_the_node() {
	wait_for_installer installer
	assert_equal "$(node_label)" true
	cmp "$CONTAINERD_CONFIG" /run/node/config.toml
	grep -q 'SystemdCgroup = true' "$DROP_IN"
	assert_json '.[0] == .[1].policy' "$(cat /etc/runa/policy.json /mnt/test/values.json)" --slurp
	run env LD_TRACE_LOADED_OBJECTS=1 /opt/runa/bin/runa
	assert_output --partial libc.so
	refute_output --regexp 'lib(seccomp|yajl|mnl|cap)'
}

runa_http_starts_on_the_node_with_its_own_libraries() {
	run env LD_TRACE_LOADED_OBJECTS=1 /opt/runa/libexec/runa/runa-http
	assert_output --partial /opt/runa/libexec/runa/lib/libcrypto.so
	assert_takes_secret /opt/runa/bin/runa --root /run/node/sandboxes
}

a_refused_node_loses_its_label_and_is_not_touched() {
	local engine
	engine=$(systemctl show -p MainPID containerd)
	installer_pod refused '.spec.restartPolicy = "Never" | .spec.initContainers[0].env += [{name: "ENGINE", value: "crio"}]' |
		kubectl create --validate=false -f -
	wait_until pod_is refused install.Error
	assert_json '.status.initContainerStatuses[0].state.terminated.message | contains("CRI-O does not answer")' \
		"$(api /api/v1/namespaces/runa-system/pods/refused)"
	assert_equal "$(node_label)" null
	assert_equal "$(systemctl show -p MainPID containerd)" "$engine"
	[[ -x /opt/runa/bin/runa && -e $DROP_IN && ! -e /etc/crio ]]
}

# The second pod's image has another runa: the same program, with a longer file.
containers_outlive_a_replacement_of_the_binary() {
	local engine config id
	engine=$(systemctl show -p MainPID containerd) config=$(<"$DROP_IN") id=$(pod_value plain main.id)
	install /mnt/image/installer/bin/runa /srv/newer
	echo newer >>/srv/newer
	installer_pod upgrade '.spec.volumes += [{name: "newer", hostPath: {path: "/srv/newer"}}] |
		.spec.initContainers[0].volumeMounts += [{name: "newer", mountPath: "/installer/bin/runa"}]' |
		kubectl create --validate=false -f -
	wait_for_installer upgrade
	assert_equal "$(node_label)" true
	cmp /srv/newer /opt/runa/bin/runa
	assert_equal "$(systemctl show -p MainPID containerd)" "$engine"
	assert_equal "$(<"$DROP_IN")" "$config"

	run kubectl exec plain -c main -- report
	assert_confined
	assert_equal "$(pod_value plain main.id)" "$id"
	node_runa verify "$id"

	run_installer uninstall
	assert_error 'still has containers'
	cmp /srv/newer /opt/runa/bin/runa
}

the_installer_undoes_itself() {
	installer_pod undo '(.spec.initContainers[0].env[] | select(.name == "ACTION")).value = "uninstall"' |
		kubectl create --validate=false -f -
	wait_for_installer undo
	assert_equal "$(node_label)" null
	assert_runa_is_gone
}
