#!/usr/bin/env bats
# bats file_tags=both-drivers

load lib/helpers
load lib/resources

MIB=1048576

@test "each flag reaches the kernel, and leaves the rest alone" {
	use_profile none
	set_resources '{memory: {limit: 33554432, swap: 67108864}, cpu: {quota: 500000, period: 1000000}, pids: {limit: 20}}'
	start_container
	runa update --cpu-quota 600000 "$ID"
	assert_quota 600000 1000000
	runa update --cpu-period 500000 --memory 48M "$ID"
	assert_quota 600000 500000
	assert_memory $((48 * MIB)) $((16 * MIB))
	assert_cgroups pids.max 20

	# Up past the old swap limit, and down below the old memory limit: v1 needs opposite orders.
	run runa update --memory 128M --memory-swap 160M --memory-reservation 16M --cpu-share 2048 --cpu-burst 400000 \
		--cpuset-cpus 0 --cpuset-mems 0 --pids-limit 30 "$ID"
	assert_success
	assert_memory $((128 * MIB)) $((32 * MIB))
	assert_cgroups pids.max 30 cpuset.cpus 0 cpuset.mems 0
	assert_reservation $((16 * MIB))
	assert_v1 cpu.shares 2048 cpu.cfs_burst_us 400000
	assert_v2 cpu.weight 174 cpu.max.burst 400000
	runa update --memory 32M --memory-swap 32M --cpu-quota 20000 --cpu-burst 0 --cpu-idle 1 --pids-limit 0 "$ID"
	assert_memory $((32 * MIB)) 0
	assert_quota 20000 500000
	assert_cgroups cpu.idle 1 pids.max 1

	runa update --memory -1 --cpu-quota -1 --pids-limit -1 --cpu-idle 0 --cpu-share 1024 "$ID"
	assert_quota max 500000
	assert_cgroups pids.max max cpu.idle 0
	assert_v2 memory.max max memory.swap.max max cpu.weight 100
	assert_v1 memory.limit_in_bytes "$(cgroup_value memory.limit_in_bytes /)" cpu.shares 1024
}

@test "JSON from a file or stdin, in which an engine's zeros change nothing" {
	use_profile none
	set_resources '{memory: {limit: 33554432, swap: 33554432}, cpu: {quota: 50000, period: 100000}}'
	create_container
	runa update --resources - "$ID" <"$BATS_TEST_DIRNAME/../fixtures/engine-configs/docker.update.json"
	assert_memory $((32 * MIB)) 0
	assert_quota 50000 100000
	assert_cgroups pids.max 50
	runa update --resources="$BATS_TEST_DIRNAME/../fixtures/engine-configs/podman5.update.json" --pids-limit 5 "$ID"
	assert_memory $((64 * MIB)) $((64 * MIB))
	assert_cgroups pids.max 2048
	assert_json '.linux.resources | .memory.limit == 67108864 and .cpu.quota == 50000' "$(<"$STATE_ROOT/$ID/config.json")"
}

@test "flags that need more of the host work where it has that, and are refused by name elsewhere" {
	use_profile none
	create_container
	run runa update --blkio-weight 500 "$ID"
	if has_io_weight; then
		assert_success
		assert_io_weight 500 4950
	else
		assert_error blockIO.weight
	fi
	run runa update --cpu-rt-period 500000 --cpu-rt-runtime 0 "$ID"
	if has_realtime_groups; then
		assert_success
		assert_cgroups cpu.rt_period_us 500000
	else
		assert_error cpu.realtimePeriod
	fi
	run runa update --l3-cache-schema L3:0=f --mem-bw-schema MB:0=20 "$ID"
	assert_error "no linux.intelRdt"
}

@test "a bad request is refused, and changes nothing" {
	use_profile none
	set_resources '{memory: {limit: 67108864, swap: 67108864}, cpu: {quota: 50000, period: 100000}}'
	start_sh 'probe alloc 8 hold'
	wait_for_output ok
	run runa update --memory lots "$ID"
	assert_error "invalid value for memory"
	run runa update -r - "$ID" <<<'{"memory": {"limit": 1048576, "checkBeforeUpdate": true}}'
	assert_error "rejecting memory limit 1048576 <= usage"
	run runa update --memory 32M --cpu-period 1000 --cpu-quota 1 "$ID"
	assert_error linux.resources.cpu.quota
	assert_quota 50000 100000
	assert_memory $((64 * MIB)) 0
	runa kill "$ID" KILL
	wait_for_status stopped
	run runa update --pids-limit 5 "$ID"
	assert_error "container not running"
}

@test "device rules are replaced, but not by an engine's lone denial" {
	use_profile none
	set_resources '{devices: [{allow: true, type: "c", major: 1, minor: 11, access: "w"}]}'
	start_container
	runa update -r - "$ID" <<<'{"devices": [{"allow": false, "access": "rwm"}]}'
	exec_sh "$TRY_DEVICES"
	assert_devices allowed denied denied
	runa update -r - "$ID" <<<'{"devices": [{"allow": true, "type": "c", "major": 240, "access": "r"}]}'
	exec_sh "$TRY_DEVICES"
	assert_devices denied allowed denied
}

@test "strict's ceilings hold, whatever profile the call names" {
	use_profile strict
	start_container
	use_profile none
	runa update --memory 64M --pids-limit 10 --cpu-quota 50000 "$ID"
	assert_memory $((64 * MIB)) 0
	assert_cgroups pids.max 10
	runa update --memory 64G --memory-swap -1 --pids-limit 5000 --cpu-quota 90000000 "$ID"
	if ((CGROUP_VERSION == 2)); then
		runa update -r - "$ID" <<<'{"unified": {"pids.max": "max", "memory.max": "64G", "cpu.max": "max"}}'
	fi
	assert_memory $((4096 * MIB)) 0
	assert_cgroups pids.max 100
	assert_quota 400000 100000
	runa update --cpu-period 10000 "$ID"
	assert_quota 40000 10000
}

@test "under agent a limit can be raised, but not removed" {
	start_container
	runa update --memory 8G --pids-limit 1000 "$ID"
	assert_memory $((8192 * MIB)) 0
	assert_cgroups pids.max 1000
	runa update --memory -1 --memory-swap -1 --pids-limit -1 --cpu-quota -1 "$ID"
	assert_memory $((4096 * MIB)) 0
	assert_cgroups pids.max 512
	assert_quota 400000 100000
}
