#include <fcntl.h>
#include <unistd.h>

#include "api/lifecycle.h"
#include "base/document.h"
#include "base/list.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/verb.h"

struct update_flags {
	const char *resources;
	const char *memory, *reservation, *swap, *kernel, *kernel_tcp;
	const char *shares, *quota, *period, *burst, *rt_period, *rt_runtime, *idle, *cpus, *mems;
	const char *pids, *weight, *l3_cache, *mem_bw;
	struct host_changes hosts;
};

#define FLAG(member, name, value_name, help)                                                                 \
	OPTION(struct update_flags, member, name, 0, OPTION_TEXT, value_name, help)

static const struct option update_flags[] = {
	OPTION(struct update_flags, resources, "resources", 'r', OPTION_TEXT, "FILE",
	       "linux.resources as JSON (- is stdin), in place of the limits below"),
	FLAG(memory, "memory", "SIZE", "memory limit; -1 for none"),
	FLAG(reservation, "memory-reservation", "SIZE", "memory kept under pressure"),
	FLAG(swap, "memory-swap", "SIZE", "limit of memory and swap together; -1 for none"),
	FLAG(kernel, "kernel-memory", "SIZE", NULL),
	FLAG(kernel_tcp, "kernel-memory-tcp", "SIZE", NULL),
	FLAG(shares, "cpu-share", "N", "CPU weight against other containers"),
	FLAG(quota, "cpu-quota", "USEC", "CPU time in each period; -1 for no limit"),
	FLAG(period, "cpu-period", "USEC", "length of that period"),
	FLAG(burst, "cpu-burst", "USEC", "unused CPU time that may be saved up"),
	FLAG(rt_runtime, "cpu-rt-runtime", "USEC", "real-time CPU time in each real-time period"),
	FLAG(rt_period, "cpu-rt-period", "USEC", "length of that period"),
	FLAG(idle, "cpu-idle", "N", "1 to run only when nothing else wants the CPU, 0 not to"),
	FLAG(cpus, "cpuset-cpus", "LIST", "CPUs to use"),
	FLAG(mems, "cpuset-mems", "LIST", "memory nodes to use"),
	FLAG(pids, "pids-limit", "N", "most tasks; -1 for no limit"),
	FLAG(weight, "blkio-weight", "N", "I/O weight, from 10 to 1000"),
	FLAG(l3_cache, "l3-cache-schema", "SCHEMA", "Intel RDT share of the L3 cache"),
	FLAG(mem_bw, "mem-bw-schema", "SCHEMA", "Intel RDT share of memory bandwidth"),
};

static const struct option host_flags[] = {
	OPTION(struct host_changes, allow, "allow-host", 0, OPTION_TEXTS, "HOST[:PORT]",
	       "allow a host, or undo the same --deny-host"),
	OPTION(struct host_changes, deny, "deny-host", 0, OPTION_TEXTS, "HOST[:PORT]",
	       "deny a host from now on, and cut its connections"),
};

/* These three leave the value unset if the flag was not given. */
static int parse_signed(const char *name, const char *text, struct oci_i64 *value, struct error *err)
{
	value->set = !text_empty(text);
	if (value->set && !text_to_i64(text, &value->value))
		return fail(err, "invalid value for %s: \"%s\" is not a whole number", name, text);
	return 0;
}

static int parse_unsigned(const char *name, const char *text, struct oci_u64 *value, struct error *err)
{
	value->set = !text_empty(text);
	if (value->set && !text_to_u64(text, &value->value))
		return fail(err, "invalid value for %s: \"%s\" is not a whole number from 0 up", name, text);
	return 0;
}

static int parse_size(const char *name, const char *text, struct oci_i64 *value, struct error *err)
{
	uint64_t bytes;

	if (text_empty(text) || text_equal(text, "-1"))
		return parse_signed(name, text, value, err);
	if (quantity_bytes(text, &bytes, err) < 0)
		return fail_context(err, "invalid value for %s", name);
	*value = (struct oci_i64){ true, bytes < INT64_MAX ? (int64_t)bytes : INT64_MAX };
	return 0;
}

static int parse_memory(const struct update_flags *flags, struct oci_memory *memory, struct error *err)
{
	if (parse_size("memory", flags->memory, &memory->limit, err) < 0 ||
	    parse_size("memory-reservation", flags->reservation, &memory->reservation, err) < 0 ||
	    parse_size("memory-swap", flags->swap, &memory->swap, err) < 0 ||
	    parse_size("kernel-memory", flags->kernel, &memory->kernel, err) < 0)
		return -1;
	return parse_size("kernel-memory-tcp", flags->kernel_tcp, &memory->kernel_tcp, err);
}

static int parse_cpu(const struct update_flags *flags, struct oci_cpu *cpu, struct error *err)
{
	cpu->cpus = flags->cpus;
	cpu->mems = flags->mems;
	if (parse_unsigned("cpu-share", flags->shares, &cpu->shares, err) < 0 ||
	    parse_signed("cpu-quota", flags->quota, &cpu->quota, err) < 0 ||
	    parse_unsigned("cpu-period", flags->period, &cpu->period, err) < 0 ||
	    parse_unsigned("cpu-burst", flags->burst, &cpu->burst, err) < 0 ||
	    parse_signed("cpu-rt-runtime", flags->rt_runtime, &cpu->realtime_runtime, err) < 0 ||
	    parse_unsigned("cpu-rt-period", flags->rt_period, &cpu->realtime_period, err) < 0)
		return -1;
	return parse_signed("cpu-idle", flags->idle, &cpu->idle, err);
}

static int parse_weight(const char *text, struct oci_u16 *weight, struct error *err)
{
	struct oci_u64 number = { 0 };

	if (parse_unsigned("blkio-weight", text, &number, err) < 0)
		return -1;
	*weight = (struct oci_u16){ number.set, (uint16_t)number.value };
	return number.value > 1000 ? fail(err, "invalid value for blkio-weight: it goes from 10 to 1000") : 0;
}

static struct oci_resources *from_flags(struct oci_arena *arena, const struct update_flags *flags,
                                        struct error *err)
{
	struct oci_resources *resources = MEM_NEW(arena, struct oci_resources);

	resources->memory = MEM_NEW(arena, struct oci_memory);
	resources->cpu = MEM_NEW(arena, struct oci_cpu);
	resources->pids = MEM_NEW(arena, struct oci_pids);
	resources->block_io = MEM_NEW(arena, struct oci_block_io);
	if (parse_memory(flags, resources->memory, err) < 0 || parse_cpu(flags, resources->cpu, err) < 0 ||
	    parse_signed("pids-limit", flags->pids, &resources->pids->limit, err) < 0 ||
	    parse_weight(flags->weight, &resources->block_io->weight, err) < 0)
		return NULL;
	return resources;
}

static struct oci_resources *read_request(struct oci_arena *arena, const struct update_flags *flags,
                                          struct error *err)
{
	if (text_empty(flags->resources))
		return from_flags(arena, flags, err);
	if (text_equal(flags->resources, "-"))
		return document_read_fd(arena, &oci_resources_type, STDIN_FILENO, "standard input", 0, err);
	return document_read(arena, &oci_resources_type, AT_FDCWD, flags->resources, 0, err);
}

static bool names_only_hosts(const struct update_flags *flags)
{
	FOR_EACH_ROW (flag, update_flags)
		if (*(const char *const *)((const char *)flags + flag->offset))
			return false;
	return host_changes_exist(&flags->hosts);
}

static int update_container(const struct invocation *call, struct error *err)
{
	const struct update_flags *flags = call->flags;
	struct update_request request = { call->operands.items[0],
		                          .rdt = { .l3_cache_schema = flags->l3_cache,
		                                   .mem_bw_schema = flags->mem_bw },
		                          .hosts = flags->hosts };

	if (!names_only_hosts(flags) && !(request.resources = read_request(call->runtime->arena, flags, err)))
		return -1;
	return api_update(call->runtime, &request, err);
}

const struct verb verb_update = {
	"update",
	"ID",
	"change a container's limits or hosts, within its profile",
	1,
	1,
	.flags_size = sizeof(struct update_flags),
	.groups = { OPTION_GROUP(update_flags, 0),
	            OPTION_GROUP(host_flags, offsetof(struct update_flags, hosts)) },
	.run = update_container,
};
