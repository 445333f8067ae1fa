# The sources whose code a plain `run` or `exec` executes. They are linked side by side: Linux maps the pages around
# each one that a process touches, so scattered among the rest they would bring in the whole program. A source that
# is missing here costs only that memory.
start_in = $(2:%=$(BUILD)/$(1)/%.o)

START_OBJECTS =
START_OBJECTS += $(call start_in,libocispec,arena config copy equal json process read read_syntax read_value \
	slot types utf8 write)
START_OBJECTS += $(call start_in,src/api,api exec lifecycle)
START_OBJECTS += $(call start_in,src/attach,attach cow_mount disk_limit inspector_client layers outside_id \
	owner_lock protection proxy_client sandbox_watch sd_notify secret_sources supervisor_client supervisor_launch \
	table uploads)
START_OBJECTS += $(call start_in,src/audit,counters event log retention)
START_OBJECTS += $(call start_in,src/base,channel clock document error fd file fsmount inroot list log loop mem \
	path proc_cgroup process procfs text)
START_OBJECTS += $(call start_in,src/cgroup,apply cgroup controllers device_rules devices dirs entry figures \
	files freezer layout nested plan settings)
START_OBJECTS += $(call start_in,src/cli,exec globals main options run)
START_OBJECTS += $(call start_in,src/command,command exec judge report_file wait)
START_OBJECTS += $(call start_in,src/config,mount_options rlimits sysctl validate)
START_OBJECTS += $(call start_in,src/container,attachment child confine container destroy exec init inside \
	launch pod policy_file policy_path program record runtime serve spawn spec start sync)
START_OBJECTS += $(call start_in,src/creds,capabilities labels landlock process_attrs user)
START_OBJECTS += $(call start_in,src/drainer,drainer)
START_OBJECTS += $(call start_in,src/hooks,hooks)
START_OBJECTS += $(call start_in,src/net,links netlink)
START_OBJECTS += $(call start_in,src/ns,idmap namespaces settings shares)
START_OBJECTS += $(call start_in,src/overlay,changeset)
START_OBJECTS += $(call start_in,src/policy,egress pod policy_file ports profile root_calls select select_egress \
	shares tighten tighten_devices tighten_host_devices tighten_limits tighten_mounts tighten_namespaces \
	tighten_ports tighten_process tighten_scratch)
START_OBJECTS += $(call start_in,src/proxy,sockets)
START_OBJECTS += $(call start_in,src/rootfs,account bind cgroupfs cover dev exposure filesystem guarded host_devices \
	layers mask plan resolver root rootfs shared_root target tree trust)
START_OBJECTS += $(call start_in,src/seccomp,filter_cache filter_key filter_rules seccomp)
START_OBJECTS += $(call start_in,src/state,state_dir)
START_OBJECTS += $(call start_in,src/stdio,command_stdio copier pty streams truncator)
START_OBJECTS += $(call start_in,src/supervisor,monitor watchdog)
START_OBJECTS += $(call start_in,src/writable,choose)
