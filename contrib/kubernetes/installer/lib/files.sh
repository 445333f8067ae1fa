# shellcheck shell=dash
# runa's own files on the node: the programs, a link for each handler, and the policy. They are removed by name,
# so that nothing else in the prefix can be lost.

policy=/etc/runa/policy.json
own_policy=$policy.before-runa
installed_policy=$prefix/installed-policy.json
staged=$prefix/stage/runa
http_dir=libexec/runa # since bin/runa-http would be the handler of a profile called http

# The new runa is tried where no container can reach it yet, on the filesystem that it will run from.
stage_program() {
	put "$here/bin/runa" "$staged" 755 2>"$work/error" ||
		die "cannot write to $prefix ($(head -n 1 "$work/error")); set INSTALL_PREFIX to a writable directory, by its real path"
	on_node "$staged" --version >/dev/null ||
		die "runa does not run from $prefix; it needs glibc 2.34, and an INSTALL_PREFIX that is not mounted noexec"
}

discard_staged_program() {
	[ -d "$node${staged%/*}" ] || return 0
	rm -f "$node$staged"
	rmdir "$node${staged%/*}" 2>/dev/null || :
}

policy_is_ours() {
	cmp -s "$node$installed_policy" "$node$policy"
}

# check_service_profile RUNA [OPTION...]. A policy's own profile service hides the built-in one. It may be far looser, and
# meant for one pinned rule, while the link gives it to any pod that names the class.
check_service_profile() {
	local found=false
	on_node "$@" --profile service check --for engine --format json >"$work/service" || die "cannot check the profile service"
	if grep -q '"fromPolicy": true' "$work/service"; then found=true; fi
	case $found:$own_service in
	true:false)
		die "the policy has a profile of its own called service, which runa-service would give to any pod of that class;" \
			"rename it, or set OWN_SERVICE_PROFILE=true (runtimeClasses.runa-service.ownProfile) if that is meant" ;;
	false:true)
		die "OWN_SERVICE_PROFILE is true, but the policy has no profile called service, so runa-service would select" \
			"the built-in one; define it, or unset that (runtimeClasses.runa-service.ownProfile)" ;;
	esac
}

# With the policy that the node will have afterwards.
check_program() {
	local name
	set -- "$staged"
	if [ "$systemd_cgroup" = true ]; then set -- "$@" --systemd-cgroup; fi
	if [ -e "${POLICY-}" ]; then
		cat "$POLICY" >"$work/policy.json"
	elif policy_is_ours; then
		on_node cat $own_policy >"$work/policy.json" 2>/dev/null || echo '{"version": 1}' >"$work/policy.json"
	fi
	if [ -e "$work/policy.json" ]; then set -- "$@" --policy "${work#"$node"}/policy.json"; fi
	on_node "$@" check --for engine || die "runa check failed, so nothing was installed"
	# strict is built in, and a node that cannot give it still serves agent.
	for name in $handlers; do
		case $name in runa | runa-strict) continue ;; esac
		on_node "$@" --profile "${name#runa-}" check --for engine ||
			die "runa check failed for the handler $name, so nothing was installed"
		if [ "$name" = runa-service ]; then check_service_profile "$@"; fi
	done
	discard_staged_program
}

# Whether a handler or the policy could lead to a profile with allowPorts. A wrong yes costs one restart of the engine.
may_open_ports() {
	local name file=$policy
	for name in $handlers; do
		case $name in runa | runa-strict) ;; *) return 0 ;; esac
	done
	if [ -e "$work/policy.json" ]; then file=${work#"$node"}/policy.json; fi
	on_node grep -Eqs '"(service|allowPorts)"|[\\]u' "$file"
}

# Each comes after what it needs.
put_program() {
	local file
	for file in "$here/$http_dir"/lib/lib*.so*; do
		if [ -e "$file" ]; then put "$file" "$prefix/$http_dir/lib/${file##*/}" 644; fi
	done
	put "$here/$http_dir/runa-http" "$prefix/$http_dir/runa-http" 755
	put "$here/bin/runa" "$prefix/bin/runa" 755
}

# The link of a handler that is no longer listed stays, since its containers' shims still call it.
link_handlers() {
	local name
	for name in $handlers; do
		[ "$name" = runa ] || [ -L "$node$prefix/bin/$name" ] || ln -s runa "$node$prefix/bin/$name"
	done
}

# copy_policy PATH: as it is, be it a symlink, with its mode and owner.
copy_policy() {
	rm -f "$node$1.new"
	cp -a "$node$policy" "$node$1.new"
	[ -L "$node$1.new" ] || sync "$node$1.new"
	mv "$node$1.new" "$node$1"
	say "kept $policy as $1"
}

# free_name PATH: prints PATH.N, for the first N that is not taken.
free_name() {
	local number=1
	while is_there "$1.$number"; do number=$((number + 1)); done
	echo "$1.$number"
}

put_policy() {
	if [ ! -e "${POLICY-}" ]; then
		remove_policy
		return
	fi
	if [ ! -e "$node$installed_policy" ]; then
		# One that is left from an earlier installation is not what the node has now, and must not come back.
		if is_there $own_policy; then mv "$node$own_policy" "$node$(free_name $own_policy)"; fi
		if is_there $policy; then copy_policy $own_policy; fi
		# First, so that no later run takes our policy for the node's.
		put "$POLICY" "$installed_policy" 644
	elif is_there $policy && ! policy_is_ours && ! cmp -s "$POLICY" "$node$policy"; then
		copy_policy "$(free_name $policy.edited)"
	fi
	put "$POLICY" $policy 644
	put "$POLICY" "$installed_policy" 644
}

# A policy that someone else wrote or changed stays, and one that ours replaced comes back.
remove_policy() {
	if policy_is_ours; then
		if is_there $own_policy; then mv -f "$node$own_policy" "$node$policy"; else rm "$node$policy"; fi
		rmdir "$node${policy%/*}" 2>/dev/null || :
	fi
	rm -f "$node$installed_policy"
}

# Those that runa-http no longer needs, and those that release 0.1.0 kept for runa. Helpers that still run have them
# mapped, and need no name for them.
remove_old_libraries() {
	local file
	for file in "$node$prefix/$http_dir"/lib/lib*.so*; do
		[ -e "$here/$http_dir/lib/${file##*/}" ] || rm -f "$file"
	done
	rm -f "$node$prefix"/lib/lib*.so*
	rmdir "$node$prefix/lib" 2>/dev/null || :
}

remove_files() {
	[ -d "$node$prefix" ] || return 0
	remove_policy
	remove_old_libraries
	discard_staged_program
	forget_change
	rm -f "$node$prefix"/bin/runa "$node$prefix"/bin/runa-*
	rm -f "$node$prefix/$http_dir"/runa-http* "$node$prefix/$http_dir"/lib/lib*.so*
	rmdir "$node$prefix/bin" "$node$prefix/$http_dir/lib" "$node$prefix/$http_dir" "$node$prefix/libexec" 2>/dev/null || :
	rmdir "$node$prefix" 2>/dev/null || say "$prefix is not empty, and stays"
}
