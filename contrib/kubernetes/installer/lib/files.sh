# shellcheck shell=dash
# runa's own files on the node: the programs, a link for each handler, and the policy. They are removed by name,
# so that nothing else in the prefix can be lost.

policy=/etc/runa/policy.json
own_policy=$policy.before-runa
installed_policy=$prefix/installed-policy.json
stage=$prefix/stage
http_dir=libexec/runa # since bin/runa-http would be the handler of a profile called http

# put_programs DIR. Each file comes after what it needs.
put_programs() {
	local file
	for file in "$here/$http_dir"/lib/lib*.so*; do
		if [ -e "$file" ]; then put "$file" "$1/$http_dir/lib/${file##*/}" 644 || return; fi
	done
	put "$here/$http_dir/runa-http" "$1/$http_dir/runa-http" 755 && put "$here/bin/runa" "$1/bin/runa" 755
}

# The new programs are tried where no container can reach them yet, on the filesystem that they will run from. The stage is
# laid out like the prefix, so that its runa finds its runa-http and not the installed one.
stage_programs() {
	local status=0
	discard_stage
	put_programs "$stage" 2>"$work/error" ||
		die "cannot write to $prefix ($(grep -v ': wrote /' "$work/error" | head -n 1));" \
			"set INSTALL_PREFIX to a writable directory, by its real path"
	on_node "$stage/bin/runa" --version >/dev/null ||
		die "runa does not run from $prefix; it needs glibc 2.34, and an INSTALL_PREFIX that is not mounted noexec"
	# Once it has loaded, it ends with 2. A node whose profiles do not need it can do without.
	on_node "$stage/$http_dir/runa-http" 2>"$work/error" || status=$?
	[ $status = 2 ] ||
		say "warning: runa-http does not run on this node, so no profile can have secrets, URL rules or an upstream proxy:" \
			"$(head -n 1 "$work/error")"
}

# Also what a killed run has left, be it one of release 0.1.0. Only with the node open: until then the prefix may be
# anything, and the stage another installer's.
discard_stage() {
	local dir=$node$stage
	[ "$work" ] && [ -d "$dir" ] || return 0
	rm -f "$dir"/bin/runa* "$dir/$http_dir"/runa-http* "$dir/$http_dir"/lib/lib*.so*
	rm -f "$dir"/lib/lib*.so* "$dir/policy.json" "$dir/old.toml" "$dir/new.toml"
	rmdir "$dir/bin" "$dir/lib" "$dir/$http_dir/lib" "$dir/$http_dir" "$dir/libexec" "$dir" 2>/dev/null || :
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
check_programs() {
	local name
	set -- "$stage/bin/runa"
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
	discard_stage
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

# The link of a handler that is no longer listed stays, since its containers' shims still call it.
link_handlers() {
	local name
	for name in $handlers; do
		[ "$name" = runa ] || [ -L "$node$prefix/bin/$name" ] || ln -s runa "$node$prefix/bin/$name"
	done
}

# holds_login FILE: whether it could have a URL with USER:PASSWORD@. A wrong yes costs little, since only root's runa
# reads the node's policy.
holds_login() {
	LC_ALL=C grep -Eq ':([\\]?/){2}([^"\\]|[\\].)*@|[\\]u' "$1"
}

# write_policy PATH. One with a login is written anew even if the text is there, in a file that others can read.
write_policy() {
	if ! holds_login "$POLICY"; then
		put "$POLICY" "$1" 644
	elif [ "$(stat -c %a:%u "$node$1" 2>/dev/null)" = 600:0 ]; then
		put "$POLICY" "$1" 600
	else
		replace "$POLICY" "$1" 600
	fi
}

# copy_policy PATH: as it is, be it a symlink, with its mode and owner. Only one with a login becomes root's alone.
copy_policy() {
	rm -f "$node$1.new"
	cp -a "$node$policy" "$node$1.new"
	if [ ! -L "$node$1.new" ]; then
		if holds_login "$node$1.new"; then
			chown 0 "$node$1.new"
			chmod 600 "$node$1.new"
		fi
		sync "$node$1.new"
	fi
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
		write_policy "$installed_policy"
	elif is_there $policy && ! policy_is_ours && ! cmp -s "$POLICY" "$node$policy"; then
		copy_policy "$(free_name $policy.edited)"
	fi
	write_policy $policy
	write_policy "$installed_policy"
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
	discard_stage
	forget_change
	rm -f "$node$prefix"/bin/runa "$node$prefix"/bin/runa-*
	rm -f "$node$prefix/$http_dir"/runa-http* "$node$prefix/$http_dir"/lib/lib*.so*
	rmdir "$node$prefix/bin" "$node$prefix/$http_dir/lib" "$node$prefix/$http_dir" "$node$prefix/libexec" 2>/dev/null || :
	rmdir "$node$prefix" 2>/dev/null || say "$prefix is not empty, and stays"
}
