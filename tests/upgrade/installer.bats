#!/usr/bin/env bats
# A node that the release's installer set up, with marked lines and runa's libraries in /opt/runa/lib.

load lib
load ../integration/lib/installed
load ../integration/lib/node

setup() {
	local release
	setup_upgrade
	RUNA=$NEW_RUNA setup_node
	release=$TEST_DIR/release
	install -D -t "$release" "$RUNA_TEST_RELEASE"/contrib/{kubernetes/installer/install,engines/containerd-[12].toml}
	install -D -t "$release/bin" "$OLD_RUNA"
	ldd "$OLD_RUNA" | grep -Eo '/[^ ]*lib(seccomp|yajl|mnl)[^ ]*' | xargs install -D -m 644 -t "$release/lib"
	echo '{"version": 1, "default": "strict"}' >policy.json
}

# The release runs the containerd and the ctr of the node's PATH.
install_as_released() {
	start_containerd "$1"
	ln -sf "$CONTAINERD" "${CONTAINERD%/*}/ctr" /usr/local/sbin/
	remember_node
	INSTALLER=$TEST_DIR/release installer install POLICY=policy.json
	assert_success
	[[ -e /opt/runa/lib/libyajl.so.2 && -e "$CONFIG.before-runa" ]]
}

assert_uninstalls() {
	installer uninstall
	assert_success
	assert_node_as_it_was
	rm /usr/local/sbin/{containerd,ctr}
}

assert_own_service_runs() {
	assert_json '.["runa-service"].options.BinaryName == "/opt/runa/bin/runa-service"' "$(handlers)"
	cmp "$NEW_RUNA" /opt/runa/bin/runa-service
	assert_json '.linux.resources.pids.limit == 77' "$(/opt/runa/bin/runa-service explain --config --bundle "$BUNDLE")"
}

@test "an upgrade replaces runa, drops the libraries and restarts nothing; uninstall then leaves the node as it was" {
	for major in 1 2; do
		printf '%s\n' "version = $((major + 1))" 'imports = ["/etc/containerd/conf.d/*.toml"]' '' >"$CONFIG"
		install_as_released $major
		cp "$CONFIG" released.toml
		installer install POLICY=policy.json
		assert_success
		RUNA=$NEW_RUNA assert_handlers
		cmp "$CONFIG" released.toml
		assert_equal "$(ls /opt/runa)" $'bin\ninstalled-policy.json\nlibexec'
		RUNA=/opt/runa/bin/runa assert_takes_secret runa --profile agent
		assert_restarts containerd 1
		assert_uninstalls
	done
}

@test "an upgrade can bring a policy that needs runa-http, and clears the stage of a killed run of the release" {
	echo 'version = 3' >"$CONFIG"
	install_as_released 2
	mkdir -m 700 /opt/runa/stage
	cp -R "$TEST_DIR"/release/{bin,lib} policy.json /opt/runa/stage/
	touch /opt/runa/stage/{old,new}.toml
	inspected_policy >inspected.json
	installer install POLICY=inspected.json 'HANDLERS=runa runa-strict runa-ruled runa-keyed'
	assert_success
	assert_equal "$(ls /opt/runa)" $'bin\ninstalled-policy.json\nlibexec'
	assert_equal "$(stat -c %a /etc/runa/policy.json /opt/runa/installed-policy.json)" $'600\n600'
	RUNA=/opt/runa/bin/runa run runa check --for engine
	assert_line --regexp '^start +ok .*with runa-http'
	assert_uninstalls
}

@test "what the release installed is uninstalled with no upgrade between" {
	echo '# nothing yet' >"$CONFIG"
	install_as_released 2
	assert_uninstalls
}

@test "the runc of the release's lines stays when the node has since got another runtime" {
	echo 'version = 2' >"$CONFIG"
	install_as_released 1
	printf '%s\n' "[$CRI1.containerd.runtimes.runsc]" 'runtime_type = "io.containerd.runsc.v1"' >>"$CONFIG"
	installer install RESTART_SECONDS=8
	assert_success
	assert_restarts containerd 1
	installer uninstall RESTART_SECONDS=8
	assert_success
	assert_json 'keys == ["runc", "runsc"]' "$(handlers)"
}

@test "an upgrade corrects the cgroup driver that the release missed in an imported file" {
	printf '%s\n' 'version = 3' 'imports = ["/etc/containerd/runc.toml"]' >"$CONFIG"
	printf '%s\n' 'version = 3' "[$CRI2.containerd.runtimes.runc.options]" 'SystemdCgroup = true' >/etc/containerd/runc.toml
	install_as_released 2
	assert_json '.runa.options.SystemdCgroup == false' "$(handlers)"
	pass_every_check
	installer install
	assert_success
	assert_json 'map(.options.SystemdCgroup) == [true, true, true]' "$(handlers)"
	assert_restarts containerd 2
	assert_uninstalls
}

@test "the release's handlers are told a container's ports once the policy can open one, and stay so" {
	echo 'version = 3' >"$CONFIG"
	install_as_released 2
	echo '{"version": 1, "default": "service"}' >service.json
	for policy in service.json policy.json; do
		installer install POLICY=$policy
		assert_success
		assert_json '.runa.container_annotations == ["io.kubernetes.container.ports"]' "$(handlers)"
		assert_restarts containerd 2
	done
	assert_uninstalls
}

@test "a node's own profile service, with a handler runa-service, keeps working" {
	local handler=$CRI2.containerd.runtimes.runa-service
	echo '{"version": 1, "profiles": {"service": {"limits": {"pids": 77}}}}' >policy.json
	echo 'version = 3' >"$CONFIG"
	install_as_released 2
	# The release had no HANDLERS, so these were added by hand.
	ln -s runa /opt/runa/bin/runa-service
	printf '%s\n' "[$handler]" 'runtime_type = "io.containerd.runc.v2"' "[$handler.options]" \
		'BinaryName = "/opt/runa/bin/runa-service"' >>"$CONFIG"
	installer install POLICY=policy.json
	assert_success
	assert_own_service_runs

	# The installer can take the handler over.
	sed -i '/runtimes.runa-service]/,+3d' "$CONFIG"
	installer install POLICY=policy.json 'HANDLERS=runa runa-strict runa-service'
	assert_error 'set OWN_SERVICE_PROFILE=true'
	installer install POLICY=policy.json 'HANDLERS=runa runa-strict runa-service' OWN_SERVICE_PROFILE=true
	assert_success
	assert_own_service_runs
}
