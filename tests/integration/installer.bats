#!/usr/bin/env bats
# The node installer, with real containerd 1 and 2. tests/k8s runs it from its pod, under systemd.
# bats file_tags=host-only

load lib/helpers
load lib/installed
load lib/node

setup() {
	setup_test
	setup_node
}

render() {
	"$RUNA_TEST_BUSYBOX" sh installer/install render
}

# A config with a setting of the node's own, which has to survive.
write_config() {
	printf '%s\n' "version = $1" "${@:2}" >"$CONFIG"
	if (($1 == 2)); then
		printf '%s\n' "[$CRI1]" 'sandbox_image = "localhost/pause:1"'
	else
		printf '%s\n' '[plugins."io.containerd.cri.v1.images".pinned_images]' 'sandbox = "localhost/pause:1"'
	fi >>"$CONFIG"
}

assert_pause_image_kept() {
	"$CONTAINERD" --config "$CONFIG" config dump | grep -q localhost/pause:1
}

# assert_refused TEXT [VARIABLE=VALUE...]
assert_refused() {
	remember_node
	echo '"true"' >/run/units/label
	installer install "${IN_POD[@]}" "${@:2}"
	assert_error "$1"
	assert_node_as_it_was
	assert_label null
}

# assert_uninstall_refused TEXT [VARIABLE=VALUE...]
assert_uninstall_refused() {
	remember_node
	installer uninstall "${@:2}"
	assert_error "$1"
	assert_node_as_it_was
}

# An installation that is killed between the write and the restart.
install_until_killed() {
	# shellcheck disable=SC2016
	sed -i '/^unit=\${/i [[ $1 != reset-failed ]] || ! rm /run/units/kill 2>/dev/null || kill -KILL $PPID' /usr/local/sbin/systemctl
	touch /run/units/kill
	installer install "$@"
	assert_failure 137
	rm /run/runa-installer.*/* && rmdir /run/runa-installer.*
}

@test "containerd 2 gets a drop-in of the main file's version, a second run changes nothing, and uninstall undoes it" {
	mkdir /etc/containerd/conf.d
	for version in 2 3; do
		write_config $version 'imports = ["conf.d/*.toml"]'
		start_containerd 2
		add_pod /run/containerd
		remember_node
		cp "$CONFIG" before.toml
		installer install "${IN_POD[@]}"
		assert_success
		assert_label '"true"'
		cmp "$CONFIG" before.toml
		grep -qx "version = $version" /etc/containerd/conf.d/50-runa.toml
		assert_handlers
		assert_pause_image_kept

		installer install
		assert_success
		refute_output --partial 'wrote /etc'
		assert_restarts containerd 1

		installer uninstall
		assert_success
		assert_node_as_it_was
		assert_restarts containerd 2
	done
}

@test "containerd 1, where a drop-in would replace the node's CRI settings, gets marked lines and keeps runc" {
	write_config 2 'imports = ["/etc/containerd/conf.d/*.toml"]'
	chmod 640 "$CONFIG"
	chown 1:5 "$CONFIG"
	start_containerd 1
	remember_node
	installer install
	assert_success
	assert_handlers
	assert_pause_image_kept
	refute test -e /etc/containerd/conf.d
	assert_equal "$(stat -c '%a %u:%g' "$CONFIG" "$CONFIG.before-runa")" $'640 1:5\n640 1:5'
	installer install
	assert_success
	assert_restarts containerd 1
	installer uninstall
	assert_success
	assert_node_as_it_was
}

@test "a config as people type it, or none at all, is edited and comes back byte for byte" {
	for text in none '# nothing' $'"version"=3 # three\r\n\r\n[debug]\r\nlevel = "info"' $'version = 2\n\n\n'; do
		if [[ $text != none ]]; then printf '%s' "$text" >"$CONFIG"; fi
		start_containerd 2
		remember_node
		installer install
		assert_success
		assert_handlers
		installer uninstall
		assert_success
		assert_node_as_it_was
	done
}

@test "uninstall keeps later edits, even after an editor has changed the line ends" {
	write_config 3
	start_containerd 2
	installer install
	printf '%s\n' '[debug]' 'level = "info"' >>"$CONFIG"
	sed -i 's/$/\r/' "$CONFIG"
	installer uninstall
	assert_success
	assert_json 'keys == ["runc"]' "$(handlers)"
	grep -q 'level = "info"' "$CONFIG"
}

@test "the cgroup driver is the default handler's, also when an imported file sets it" {
	pass_every_check
	mkdir /etc/containerd/conf.d
	write_config 3 'imports = ["/etc/containerd/conf.d/*.toml"]' '# SystemdCgroup = false'
	printf '%s\n' 'version = 3' "[$CRI2.containerd.runtimes.runc.options]" 'SystemdCgroup = true' >/etc/containerd/conf.d/90-runc.toml
	start_containerd 2
	installer install
	assert_success
	assert_json 'map(.options.SystemdCgroup) == [true, true, true]' "$(handlers)"
	grep -q -- '--systemd-cgroup check --for engine' /run/units/checks

	sed -i s/runc.options/other.options/ /etc/containerd/conf.d/90-runc.toml
	printf '%s\n' "[$CRI2.containerd.runtimes.other]" 'runtime_type = "io.containerd.runc.v2"' >>/etc/containerd/conf.d/90-runc.toml
	installer install
	assert_success
	assert_json '.runa.options.SystemdCgroup == false' "$(handlers)"
	installer install SYSTEMD_CGROUP=true
	assert_json '.runa.options.SystemdCgroup == true' "$(handlers)"
}

@test "containerd 1 with its CRI settings in an imported file is refused, until CONTAINERD_CONFIG names that file" {
	pass_every_check
	printf '%s\n' 'version = 2' 'imports = ["cri.toml"]' >"$CONFIG"
	printf '%s\n' 'version = 2' "[$CRI1.containerd.runtimes.runc]" 'runtime_type = "io.containerd.runc.v2"' \
		'options = { SystemdCgroup = true }' >/etc/containerd/cri.toml
	start_containerd 1
	add_pod /run/containerd
	assert_refused 'set CONTAINERD_CONFIG to that file'
	installer install CONTAINERD_CONFIG=/etc/containerd/cri.toml
	assert_success
	assert_json 'map(.options.SystemdCgroup) == [true, true, true]' "$(handlers)"
}

@test "an edit that would change another setting is refused" {
	write_config 2 'imports = ["more.toml"]'
	echo 'version = 2' >/etc/containerd/more.toml
	start_containerd 1
	add_pod /run/containerd
	assert_refused 'would also change plugins.io.containerd.grpc.v1.cri.sandbox_image' CONTAINERD_CONFIG=/etc/containerd/more.toml
	assert_restarts containerd 0
}

@test "an import that containerd lists but does not follow is passed over" {
	mkdir /etc/containerd/nested
	write_config 3 'imports = ["nested/main.toml"]'
	printf '%s\n' 'version = 3' 'imports = ["conf.d/*.toml"]' >/etc/containerd/nested/main.toml
	start_containerd 2
	installer install
	assert_success
	assert_output --partial '/etc/containerd/conf.d/50-runa.toml will not do'
	refute test -e /etc/containerd/conf.d
	assert_handlers
}

@test "the config and the socket are those that containerd was started with" {
	write_config 3
	mv "$CONFIG" /etc/containerd/other.toml
	start_containerd 2 -c /etc/containerd/other.toml --address=/run/containerd/other.sock
	installer install
	assert_success
	assert_handlers /etc/containerd/other.toml
	refute test -e "$CONFIG"
}

@test "a config that is a symlink is served by a drop-in, which goes where its directory really is" {
	mkdir /etc/containerd/real.d
	ln -s /etc/containerd/real.d /etc/containerd/conf.d
	write_config 3 'imports = ["conf.d/*.toml"]'
	mv "$CONFIG" /etc/containerd/real.toml
	ln -s /etc/containerd/real.toml "$CONFIG"
	start_containerd 2
	installer install
	assert_success
	assert_output --partial 'wrote /etc/containerd/real.d/50-runa.toml'
	assert_handlers
}

@test "on the node itself, a containerd that is stopped is served and started" {
	start_containerd 1
	systemctl stop containerd
	installer install
	assert_success
	assert_handlers
	systemctl is-active containerd
}

@test "a node that is not understood is left untouched and unlabelled, with the reason" {
	assert_refused 'runs none of the units containerd.service, k3s, k3s-agent and crio'

	printf '%s\n' 'version = 2' 'disabled_plugins = ["io.containerd.grpc.v1.cri"]' >"$CONFIG"
	start_containerd 1
	assert_refused 'the CRI plugin of containerd.service is off'

	write_config 3
	start_containerd 2
	assert_refused 'runs no pods'
	add_pod /run/containerd
	assert_refused "it must be a directory of runa's own" INSTALL_PREFIX=/usr/local
	assert_refused 'plain absolute path' 'INSTALL_PREFIX=/opt/a"b/runa'
	assert_refused 'must be true or false' SYSTEMD_CGROUP=yes
	echo '{"version": 1, "defualt": "agent"}' >typo.json
	assert_refused 'runa check failed' POLICY=typo.json

	echo 'root = "/var/lib/containerd"' >"$CONFIG"
	assert_refused 'must say version = 2, 3 or 4'
	echo 'version = 3 3' >"$CONFIG"
	assert_refused 'rejects /etc/containerd/config.toml as it is'
	write_config 3 'imports = ["gone.toml"]'
	assert_refused 'imports /etc/containerd/gone.toml, which is missing'
	write_config 3 "[$CRI2.containerd.runtimes.runa]" 'runtime_type = "io.containerd.runc.v2"'
	assert_refused 'a handler runa that this installer did not write'
	write_config 3 '# Begin runa. Its installer rewrites these lines.'
	assert_refused 'has lost the line'
	write_config 3
	mv "$CONFIG" /etc/containerd/real.toml
	ln -s real.toml "$CONFIG"
	assert_refused 'is a symlink'
	assert_restarts containerd 0

	installer uninstall
	assert_success
	assert_node_as_it_was
}

@test "an engine that fails or hangs gets its old config back, and the same pod does not try again" {
	for row in 'exit 1:imports = ["conf.d/*.toml"]' 'exec sleep 100:'; do
		write_config 3 "${row#*:}"
		start_containerd 2
		add_pod /run/containerd
		sabotage containerd "${row%:*}"
		rm -f note
		assert_refused 'so the old one is back' RESTART_SECONDS=8 FAILURE_NOTE=note
		systemctl is-active containerd
		assert_refused 'Delete this pod to try again' FAILURE_NOTE=note
		assert_restarts containerd 2
	done
}

@test "an engine that comes back without the handlers is not labelled" {
	write_config 3
	cp "$CONFIG" pristine.toml
	start_containerd 2
	add_pod /run/containerd
	sabotage containerd "cp $PWD/pristine.toml $CONFIG"
	assert_refused "came back without runa's handlers"
}

@test "a run that was killed before the restart is finished by the next" {
	write_config 3
	start_containerd 2
	install_until_killed
	assert_restarts containerd 0
	installer install
	assert_success
	assert_restarts containerd 1
}

@test "the run after one that was killed still goes back to the old config, with its mode and owner" {
	write_config 3
	chmod 640 "$CONFIG"
	chown 1:5 "$CONFIG"
	start_containerd 2
	sabotage containerd 'exit 1'
	remember_node
	install_until_killed
	installer install
	assert_error 'so the old one is back'
	systemctl is-active containerd
	installer uninstall
	assert_success
	assert_node_as_it_was
}

@test "an edit made after a run was killed is not lost by going back" {
	write_config 3
	start_containerd 2
	sabotage containerd 'exit 1'
	install_until_killed
	echo '# mine' >>"$CONFIG"
	installer install
	assert_error 'uninstall runa'
	installer uninstall
	assert_success
	systemctl is-active containerd
	grep -qx '# mine' "$CONFIG"
}

@test "CRI-O and k3s come back when a killed run has left them down" {
	local unit verb
	for unit in crio k3s; do
		if [[ $unit == crio ]]; then start_crio; else start_k3s 2 k3s <<<'version = 3'; fi
		# k3s's generated config names runa until it has started.
		sed -i '1i if grep -qs runtimes.runa /etc/crio/*/* /var/lib/rancher/k3s/agent/etc/*/*.tmpl; then exit 1; fi' /run/units/$unit.exec
		remember_node
		for verb in install uninstall; do
			install_until_killed
			refute systemctl restart $unit
			installer $verb
			if [[ $verb == install ]]; then assert_error 'so the old one is back'; else assert_success; fi
			systemctl is-active $unit
		done
		assert_node_as_it_was
		systemctl stop $unit
	done
}

@test "uninstall finds a stopped CRI-O or k3s, beside a containerd that is only Docker's" {
	local unit
	write_config 2
	start_containerd 1
	for unit in crio k3s; do
		if [[ $unit == crio ]]; then start_crio; else start_k3s 2 k3s <<<'version = 3'; fi
		remember_node
		installer install
		assert_success
		systemctl stop $unit
		installer uninstall
		assert_success
		assert_node_as_it_was
		systemctl stop $unit
	done
	assert_restarts containerd 0
}

@test "an uninstall that the engine does not survive is taken back, and the same pod does not try again" {
	write_config 3
	start_containerd 2
	installer install
	sed -i "1i grep -q runtimes.runa $CONFIG" /run/units/containerd.exec
	assert_uninstall_refused 'so the old one is back' FAILURE_NOTE=note
	assert_uninstall_refused 'Delete this pod to try again' FAILURE_NOTE=note
	assert_restarts containerd 3
	systemctl is-active containerd
}

@test "uninstall restarts nothing if the default runtime or another setting would go" {
	write_config 3
	start_containerd 2
	installer install
	cp "$CONFIG" installed.toml
	printf '%s\n' "[$CRI2.containerd]" 'default_runtime_name = "runa"' >>"$CONFIG"
	assert_uninstall_refused 'the default runtime runa would be gone'
	sed 's/^# End runa/[debug]\nlevel = "warn"\n&/' installed.toml >"$CONFIG"
	assert_uninstall_refused 'would also change debug.level'
	assert_restarts containerd 1
}

@test "uninstall restarts neither k3s nor CRI-O if runa is the default runtime" {
	start_k3s 2 k3s <<<'version = 3'
	installer install
	printf '%s\n' "[$CRI2.containerd]" 'default_runtime_name = "runa"' >>/run/units/k3s.base
	systemctl restart k3s
	assert_uninstall_refused 'the default runtime runa would be gone'
	assert_restarts k3s 2

	start_crio
	installer install ENGINE=crio
	printf '%s\n' '[crio.runtime]' 'default_runtime = "runa"' >/etc/crio/crio.conf.d/90-default.conf
	assert_uninstall_refused 'the default runtime runa would be gone' ENGINE=crio
	assert_restarts crio 1
}

@test "containerd 1 keeps the runc of our lines when another runtime is added later" {
	write_config 2
	start_containerd 1
	installer install
	printf '%s\n' "[$CRI1.containerd.runtimes.runsc]" 'runtime_type = "io.containerd.runsc.v1"' >>"$CONFIG"
	render <"$CONFIG" >rendered.toml
	assert_json 'has("runc")' "$(handlers rendered.toml)"
	installer install HANDLERS=runa RESTART_SECONDS=8
	assert_success
	assert_json 'keys == ["runa", "runc", "runsc"]' "$(handlers)"
	installer uninstall RESTART_SECONDS=8
	assert_success
	assert_json 'keys == ["runc", "runsc"]' "$(handlers)"
	refute grep -q runa "$CONFIG"
}

@test "handlers that have lost their marks are accepted if they are ours, and keep uninstall from removing runa" {
	write_config 3
	start_containerd 2
	installer install
	"$CONTAINERD" --config "$CONFIG" config migrate >migrated.toml
	cp migrated.toml "$CONFIG"
	installer install
	assert_success
	cmp migrated.toml "$CONFIG"
	assert_uninstall_refused 'names /opt/runa outside the lines'
	add_pod /run/containerd
	sed -i 's/privileged_without_host_devices = false/privileged_without_host_devices = true/' "$CONFIG"
	assert_refused 'a handler runa that this installer did not write'
	assert_restarts containerd 1
}

@test "uninstall keeps runa while another file of containerd or CRI-O names it" {
	printf '%s\n' 'version = 2' 'imports = ["cri.toml"]' >"$CONFIG"
	printf '%s\n' 'version = 2' "[$CRI1.containerd.runtimes.runc]" 'runtime_type = "io.containerd.runc.v2"' >/etc/containerd/cri.toml
	start_containerd 1
	installer install CONTAINERD_CONFIG=/etc/containerd/cri.toml
	assert_uninstall_refused 'set CONTAINERD_CONFIG as it was'
	installer uninstall CONTAINERD_CONFIG=/etc/containerd/cri.toml
	assert_success

	start_crio
	installer install
	printf '%s\n' '[crio.runtime.runtimes.mine]' 'runtime_path = "/opt/runa/bin/runa"' >/etc/crio/crio.conf.d/90-mine.conf
	assert_uninstall_refused 'runtimes.mine.runtime_path names /opt/runa'
}

@test "a drop-in follows the main file to another version, and the node's settings count again" {
	pass_every_check
	write_config 3 'imports = ["conf.d/*.toml"]'
	start_containerd 2
	installer install
	write_config 2 'imports = ["conf.d/*.toml"]'
	printf '%s\n' "[$CRI1.containerd.runtimes.runc]" 'runtime_type = "io.containerd.runc.v2"' \
		'options = { SystemdCgroup = true }' >>"$CONFIG"
	refute assert_pause_image_kept
	installer install
	assert_success
	assert_pause_image_kept
	assert_json 'map(.options.SystemdCgroup) == [true, true, true]' "$(handlers)"
	write_config 3 'imports = ["conf.d/*.toml"]'
	installer uninstall
	assert_success
	refute test -e /etc/containerd/conf.d/50-runa.toml
}

@test "the log warns of a config that is newer than the daemon" {
	write_config 3 'imports = ["conf.d/*.toml"]'
	start_containerd 2
	installer install
	refute_output --partial 'is newer'
	echo 'version = 3' >/etc/containerd/conf.d/90-mine.toml
	touch -d '1 minute' "$CONFIG" /etc/containerd/conf.d/90-mine.toml
	installer install
	assert_success
	assert_output --partial "warning: $CONFIG is newer than the running containerd.service"
	assert_output --partial '90-mine.toml is newer'
	refute_output --partial '50-runa.toml is newer'
}

@test "a handler is dropped only once its containers are gone" {
	local runtime=/run/containerd/io.containerd.runtime.v2.task/k8s.io/pod/runtime
	write_config 3
	start_containerd 2
	installer install
	add_pod /run/containerd
	printf /opt/runa/bin/runa-strict >$runtime
	assert_refused 'HANDLERS lacks runa-strict' HANDLERS=runa
	printf /opt/runa/bin/runa >$runtime
	installer install HANDLERS=runa
	assert_success
	assert_json 'keys == ["runa", "runc"]' "$(handlers)"
}

@test "runa-service is added on request, unless the policy has its own; every handler is told a container's ports" {
	local asked='HANDLERS=runa runa-build runa-service'
	echo '{"version": 1, "profiles": {"build": {"extends": "service"}}}' >build.json
	echo '{"version": 1, "profiles": {"build": {}, "service": {"extends": "none"}}}' >own.json
	write_config 3
	start_containerd 2
	add_pod /run/containerd
	assert_refused 'has a profile of its own called service' "$asked" POLICY=own.json
	assert_refused 'has no profile called service' "$asked" POLICY=build.json OWN_SERVICE_PROFILE=true
	install -D -m 644 own.json /etc/runa/policy.json
	assert_refused 'has a profile of its own called service' "$asked"
	installer install "$asked" POLICY=build.json
	assert_success
	assert_json 'del(.runc) | keys == ["runa", "runa-build", "runa-service"]
		and all(.container_annotations == ["io.kubernetes.container.ports"])' "$(handlers)"
	cmp "$RUNA" /opt/runa/bin/runa-service
	add_pod /run/containerd
	assert_refused 'has a profile of its own called service' "$asked" POLICY=own.json
}

@test "lines after the end mark cause no write and no restart" {
	local file unit
	write_config 3
	start_containerd 2
	start_k3s 2 k3s <<<'version = 3'
	for file in "containerd:$CONFIG" k3s:/var/lib/rancher/k3s/agent/etc/containerd/config-v3.toml.tmpl; do
		unit=${file%:*} file=${file#*:}
		installer install ENGINE="$unit"
		printf '%s\n' '[debug]' 'level = "info"' >>"$file"
		remember_node
		installer install ENGINE="$unit"
		assert_success
		assert_node_as_it_was
		assert_restarts "$unit" 1
	done
}

@test "the node's own policy comes back as it was: equal to ours, private, or a symlink" {
	local kind
	write_config 3
	start_containerd 2
	mkdir /etc/runa
	echo '{"version": 1, "default": "strict"}' >policy.json
	for kind in equal private symlink; do
		case $kind in
		equal) cp policy.json /etc/runa/policy.json ;;
		private) install -m 600 -o 1 -g 5 /dev/stdin /etc/runa/policy.json <<<'{"version": 1}' ;;
		symlink) mv /etc/runa/{policy,real}.json && ln -s real.json /etc/runa/policy.json ;;
		esac
		remember_node
		installer install POLICY=policy.json
		assert_success
		cmp policy.json /etc/runa/policy.json
		installer uninstall
		assert_success
		assert_node_as_it_was
	done
	cp policy.json /etc/runa/real.json
	add_pod /run/containerd
	sabotage containerd 'exit 1'
	assert_refused 'so the old one is back' POLICY=policy.json
}

@test "neither the node's own policy nor an edit of ours is overwritten" {
	write_config 3
	start_containerd 2
	mkdir /etc/runa
	echo '{"version": 1}' | tee own.json >/etc/runa/policy.json
	echo '{"version": 1, "default": "strict"}' >policy.json
	installer install POLICY=policy.json
	echo '{"version": 1, "default": "agent"}' | tee edited.json >/etc/runa/policy.json
	installer install POLICY=policy.json
	assert_success
	cmp own.json /etc/runa/policy.json.before-runa
	cmp edited.json /etc/runa/policy.json.edited.1

	# An edit that stays when ours goes is the node's own from then on.
	cp edited.json /etc/runa/policy.json
	installer install
	installer install POLICY=policy.json
	installer uninstall
	assert_success
	cmp edited.json /etc/runa/policy.json
	cmp own.json /etc/runa/policy.json.before-runa.1
}

@test "where /opt is read-only or noexec, another prefix serves" {
	write_config 3
	start_containerd 2
	add_pod /run/containerd
	mount -o remount,noexec /opt
	assert_refused 'not mounted noexec'
	mount -o remount,ro /opt
	assert_refused 'set INSTALL_PREFIX to a writable directory'
	installer install INSTALL_PREFIX=/var/lib/runa-node/
	assert_success
	assert_handlers "$CONFIG" /var/lib/runa-node

	mount -o remount,rw,exec /opt
	installer install
	assert_error 'runa is installed in /var/lib/runa-node'
	echo mine >/var/lib/runa-node/notes
	installer uninstall INSTALL_PREFIX=/var/lib/runa-node
	assert_success
	assert_equal "$(ls /var/lib/runa-node)" notes
}

@test "a handler can be added for a profile of the policy, and the node's own policy comes back" {
	write_config 3
	start_containerd 2
	mkdir /etc/runa
	echo '{"version": 1, "default": "strict"}' >/etc/runa/policy.json
	echo '{"version": 1, "profiles": {"build": {"limits": {"pids": 2048}}}}' >policy.json
	remember_node
	installer install 'HANDLERS=runa runa-build'
	assert_error 'runa check failed for the handler runa-build'
	assert_node_as_it_was
	installer install 'HANDLERS=runa runa-build' POLICY=policy.json
	assert_success
	assert_json 'keys == ["runa", "runa-build", "runc"], .["runa-build"].options.BinaryName == "/opt/runa/bin/runa-build"' "$(handlers)"
	cmp policy.json /etc/runa/policy.json
	installer uninstall
	assert_success
	assert_node_as_it_was
}

@test "runa-http is installed and upgraded with its libraries, beside the handler of a profile called http" {
	local image=installer/libexec/runa settings=('HANDLERS=runa runa-http' POLICY=policy.json)
	write_config 3
	start_containerd 2
	echo '{"version": 1, "profiles": {"http": {"limits": {"pids": 77}}}}' >policy.json
	mkdir $image/lib
	echo old | tee $image/lib/lib{kept,dropped}.so.1
	remember_node
	installer install "${settings[@]}"
	assert_success
	diff -r $image /opt/runa/libexec/runa
	assert_json '.linux.resources.pids.limit == 77' "$(/opt/runa/bin/runa-http explain --config --bundle "$BUNDLE")"

	rm $image/lib/libdropped.so.1
	echo newer | tee -a $image/{runa-http,lib/libkept.so.1}
	installer install "${settings[@]}"
	assert_success
	diff -r $image /opt/runa/libexec/runa
	assert_restarts containerd 1
	RUNA=/opt/runa/bin/runa assert_takes_secret runa
	RUNA=/opt/runa/bin/runa-http assert_takes_secret runa

	installer uninstall
	assert_success
	assert_node_as_it_was
}

@test "a policy that needs runa-http is tried with the new one and its libraries, before its secret is on the node" {
	local image=installer/libexec/runa settings=('HANDLERS=runa runa-ruled runa-keyed' POLICY=policy.json)
	write_config 3
	start_containerd 2
	inspected_policy >policy.json
	mkdir $image/lib
	echo new >$image/lib/libneeded.so.1
	# shellcheck disable=SC2016
	printf '%s\n' '#!/bin/sh' '[ -e "${0%/*}/lib/libneeded.so.1" ] || exit 127' "exec ${RUNA_HTTP@Q} \"\$@\"" >$image/runa-http
	installer install "${settings[@]}"
	assert_success
	assert_equal "$(grep -c '^start  *ok .*with runa-http' <<<"$output")" 3
	assert_line --regexp '^secret +warning .*not there yet'
	assert_equal "$(ls /opt/runa)" $'bin\ninstalled-policy.json\nlibexec'

	# The installed files do not make up for new ones that are broken, nor keep good ones out.
	add_pod /run/containerd
	mv $image/lib/libneeded.so.1 .
	assert_refused 'runa check failed' "${settings[@]}"
	assert_line --regexp '^start +missing .*runa-http'
	mv libneeded.so.1 $image/lib/
	echo 'exit 1' >/opt/runa/libexec/runa/runa-http
	installer install "${settings[@]}"
	assert_success
	diff -r $image /opt/runa/libexec/runa
}

@test "a runa-http that does not run is only a warning where no profile needs it" {
	write_config 3
	start_containerd 2
	printf '%s\n' '#!/bin/sh' 'echo no libcurl >&2' 'exit 127' >installer/libexec/runa/runa-http
	installer install
	assert_success
	assert_line --regexp 'warning: runa-http does not run on this node.*no libcurl'
}

# shellcheck disable=SC2016
@test "an installation that is interrupted leaves nothing staged, and the run after one that was killed clears its stage" {
	write_config 3
	start_containerd 2
	install -D /dev/null installer/libexec/runa/lib/libneeded.so.1
	printf '%s\n' '#!/bin/sh' '[ "$1" = --version ] || kill -$SIGNAL $PPID' >installer/bin/runa
	for when in first later; do
		remember_node
		installer install SIGNAL=TERM
		assert_failure 1
		assert_node_as_it_was
		installer install SIGNAL=KILL
		assert_failure 137
		[[ -e /opt/runa/stage/libexec/runa/lib/libneeded.so.1 ]]
		rm /run/runa-installer.*/* && rmdir /run/runa-installer.*
		if [[ $when == first ]]; then installer install SIGNAL=0; else installer uninstall; fi
		assert_success
		refute test -e /opt/runa/stage
	done

	# A prefix that is refused is not ours, nor is its stage.
	install -D "$RUNA" /opt/stage/bin/runa
	assert_refused "a directory of runa's own" INSTALL_PREFIX=/opt
	[[ -e /opt/stage/bin/runa ]]
}

@test "only root can read a policy with a proxy's login, or a copy of it" {
	local copies=(/etc/runa/policy.json /opt/runa/installed-policy.json) row
	pass_every_check
	write_config 3
	start_containerd 2
	echo '{"version": 1, "profiles": {"p": {"upstreamProxy": "http://corp:hunter2@proxy.test"}}}' >policy.json
	install -D -m 644 -o 1 policy.json /etc/runa/policy.json
	installer install POLICY=policy.json
	assert_success
	refute_output --partial hunter2
	assert_equal "$(stat -c %a:%u "${copies[@]}" /etc/runa/policy.json.before-runa)" $'600:0\n600:0\n600:0'
	installer install POLICY=policy.json
	refute_output --partial 'wrote /etc'

	sed s/hunter2/edited/ policy.json | install -m 644 /dev/stdin /etc/runa/policy.json
	installer install POLICY=policy.json
	assert_equal "$(stat -c %a "${copies[@]}" /etc/runa/policy.json.edited.1)" $'600\n600\n600'

	for row in '644 http://proxy.test' '600 http:\/\/corp:a\"b@proxy.test' '600 http://corp:b\u0040proxy.test'; do
		printf '{"profiles": {"p": {"upstreamProxy": "%s"}}, "rules": [{"image": "a@sha256:0"}]}' "${row#* }" >policy.json
		installer install POLICY=policy.json
		assert_success
		assert_equal "$(stat -c %a "${copies[@]}" | uniq)" "${row%% *}"
	done
}

@test "k3s: a drop-in where its config imports one, and otherwise the template that it reads" {
	local directory=/var/lib/rancher/k3s/agent/etc/containerd row major version unit file
	mkdir -p $directory/config-v3.toml.d
	for row in '2 3 k3s config-v3.toml.d/50-runa.toml' '2 3 k3s config-v3.toml.tmpl' '1 2 k3s-agent config.toml.tmpl' \
		'2 2 k3s-agent config.toml.tmpl'; do
		read -r major version unit file <<<"$row"
		if [[ $row == '2 2'* ]]; then printf '%s\n' '{{ template "base" . }}' '# mine' >$directory/config.toml.tmpl; fi
		start_k3s "$major" "$unit" < <(
			echo "version = $version"
			if [[ $file == */* ]]; then echo "imports = [\"$directory/config-v3.toml.d/*.toml\"]"; fi
			if ((version == 2)); then echo "[$CRI1.containerd.runtimes.runc]"; else echo "[$CRI2.containerd.runtimes.runc]"; fi
			echo 'runtime_type = "io.containerd.runc.v2"'
		)
		remember_node
		installer install
		assert_success
		assert_output --partial "wrote $directory/$file"
		assert_handlers $directory/config.toml
		installer install
		assert_success
		assert_restarts "$unit" 1

		add_pod /run/k3s/containerd
		echo /opt/runa/bin/runa >/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/pod/runtime
		installer uninstall
		assert_error 'still has containers'
		rm /run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/pod/runtime
		installer uninstall
		assert_success
		assert_node_as_it_was
		systemctl stop "$unit"
	done
}

@test "k3s: the template is taken back if k3s does not return" {
	start_k3s 2 k3s <<<'version = 3'
	sed -i '1i test ! -e /var/lib/rancher/k3s/agent/etc/containerd/config-v3.toml.tmpl' /run/units/k3s.exec
	assert_refused 'so the old one is back'
	systemctl is-active k3s
}

@test "CRI-O: a drop-in with the node's conmon, beside a containerd that is only Docker's" {
	write_config 2
	start_containerd 1
	start_crio
	remember_node
	installer install "${IN_POD[@]}"
	assert_success
	assert_label '"true"'
	assert_json '.crio.runtime.runtimes | map_values([.runtime_path, .monitor_path, .runtime_root]) == {
		runa: ["/opt/runa/bin/runa", "/var/lib/crio/conmon", "/run/runa-crio"],
		"runa-strict": ["/opt/runa/bin/runa-strict", "/var/lib/crio/conmon", "/run/runa-crio"]}' \
		"$(as_json </etc/crio/crio.conf.d/50-runa.conf)"
	installer install
	assert_success
	assert_restarts crio 1
	assert_restarts containerd 0

	mkdir /run/runa-crio/{@cache,container}
	installer uninstall
	assert_error 'still has containers'
	rmdir /run/runa-crio/container
	installer uninstall
	assert_success
	assert_node_as_it_was

	add_pod /run/containerd
	assert_refused 'several engines (crio containerd); set ENGINE'
	installer install ENGINE=containerd
	assert_success
	assert_handlers
}

@test "CRI-O: a config that it rejects, someone else's file, and a daemon that does not return" {
	start_crio
	echo 'not toml' >/etc/crio/crio.conf.d/90-bad.conf
	assert_refused 'CRI-O rejects its config'
	mv /etc/crio/crio.conf.d/{90-bad,50-runa}.conf
	assert_refused 'was not written by this installer'
	assert_restarts crio 0
	rm /etc/crio/crio.conf.d/50-runa.conf
	sabotage crio 'exit 1'
	assert_refused 'so the old one is back'
	systemctl is-active crio
}

@test "render: containerd takes the handlers in a version 2 config, and rendering again changes nothing" {
	containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >old.toml
	render <old.toml >new.toml
	assert_json 'keys == ["runa", "runa-strict", "runc"], (.runa, .["runa-strict"]).pod_annotations == ["io.runa.*"],
		.["runa-strict"].options == {BinaryName: "/opt/runa/bin/runa-strict", SystemdCgroup: true}' "$(handlers new.toml)"
	render <new.toml >again.toml
	cmp new.toml again.toml

	for config in '' '# SystemdCgroup = true' $'version=2 # two\n[debug]\nlevel = "info"'; do
		printf '%s' "$config" | render >new.toml
		assert_json 'keys == ["runa", "runa-strict", "runc"], .runa.options.SystemdCgroup == false' "$(handlers new.toml)"
	done
}

@test "render: versions 3 and 4 get the handlers under their own plugin name, and others are refused" {
	for version in 3 4; do
		printf '%s\n' "version = $version" "[$CRI2.containerd.runtimes.runc.options]" 'SystemdCgroup = true' | render >new.toml
		assert_json '.plugins | keys == ["io.containerd.cri.v1.runtime"] and (.[].containerd.runtimes
			| keys == ["runa", "runa-strict", "runc"] and .runa.options == {BinaryName: "/opt/runa/bin/runa", SystemdCgroup: true})' \
			"$(as_json <new.toml)"
	done
	for config in $'root = "/x"\n[plugins.cri]\nversion = 2' 'version = 5'; do
		run render <<<"$config"
		assert_error 'must say version = 2, 3 or 4'
	done
}
