/*
 * Properties of tightening, over configs drawn from fixed seeds. The oracle reads a config as the kernel
 * would come to see it, with none of the code of src/policy, src/config or base/path.h.
 */
#include "policy_support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define SEEDS 1500
#define GIB 1073741824.0

static unsigned current_seed;

#define HOLDS(condition)                                                                                     \
	do {                                                                                                 \
		if (!(condition))                                                                            \
			FAIL_TEST("seed %u: %s", current_seed, #condition);                                  \
	} while (0)

struct dice {
	struct oci_arena *arena;
	uint64_t state;
};

static size_t roll(struct dice *dice, size_t sides)
{
	dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(dice->state >> 33) % sides;
}

/* One of the choices between "|". */
static const char *pick(struct dice *dice, const char *choices)
{
	struct oci_strings list = text_split(dice->arena, choices, "|");

	return list.items[roll(dice, list.len)];
}

/* Expands each <a|b> to one choice, and each (a|b) to a list of up to four. */
static const char *expand(struct dice *dice, const char *pattern)
{
	struct oci_strings parts = { 0 };

	while (*pattern) {
		size_t plain = strcspn(pattern, "<(");
		LIST_APPEND(dice->arena, parts, mem_strndup(dice->arena, pattern, plain));
		pattern += plain;
		if (!*pattern)
			break;

		size_t length = strcspn(pattern, ">)"), count = *pattern == '<' ? 1 : roll(dice, 5);
		const char *choices = mem_strndup(dice->arena, pattern + 1, length - 1);
		for (size_t i = 0; i < count; i++)
			LIST_APPEND(dice->arena, parts,
			            mem_format(dice->arena, "%s%s", i ? "," : "", pick(dice, choices)));
		pattern += length + 1;
	}
	return text_join(dice->arena, &parts, "");
}

#define CAP_SET "[('CAP_CHOWN'|'CAP_SYS_ADMIN'|'CAP_NET_RAW')]"
#define BYTES "<null|0|-1|1048576|4294967296|4294967297|68719476736>"
#define MAP                                                                                                  \
	"<[{'containerID':0,'hostID':0,'size':65536}]|[{'containerID':0,'hostID':100000,'size':65536}]|[{'containerID':0,'hostID':9000,'size':5},{'containerID':5,'hostID':0,'size':4000}]>"

static const char process_pattern[] =
	"{'cwd':'/','args':['sh'],'terminal':<true|false|null>,'noNewPrivileges':<true|false|null>,"
	"'user':{'uid':<0|0|5|1001>,'gid':<0|5|1001>,'additionalGids':[(0|5|10)]},'env':[('HOME=/root'|'HOME=/w'|'A=1')],"
	"'capabilities':{'bounding':" CAP_SET ",'effective':" CAP_SET ",'permitted':" CAP_SET
	",'inheritable':" CAP_SET ",'ambient':" CAP_SET "},"
	"'oomScoreAdj':<null|-1000|5>,'scheduler':<null|{'policy':'SCHED_RR'}|{'policy':'SCHED_IDLE'}>}";

static const char mount_pattern[] =
	"{<'type':'bind','source':'/host'|'type':'rbind','source':'/host'|'type':'tmpfs'|'type':'cgroup'|'type':'devpts'>,"
	"'destination':'</tmp|/tmp/a|/home|/home/runa|/home/runa/a|/dev|/a|/b|/run/secrets/kubernetes.io/serviceaccount>',"
	"'options':[('ro'|'rw'|'rro'|'rrw'|'suid'|'rsuid'|'nosuid'|'rnosuid'|'dev'|'rdev'|'nodev'|'exec'|'rexec'|'noexec'|'shared'|'rshared'|'rprivate')]}";

static const char resources_pattern[] =
	"{'devices':[({'allow':true,'access':'rwm'}|{'allow':false,'access':'rwm'}|{'allow':true,'type':'b','major':8,'access':'r'}|{'allow':false,'type':'c','major':1,'minor':3,'access':'w'})],"
	"'memory':{'limit':" BYTES ",'swap':<null|null|0|-1|137438953472>,'disableOOMKiller':<null|true>},"
	"'pids':<null|{'limit':-1}|{'limit':0}|{'limit':7}|{'limit':101}|{'limit':9000}>,"
	"'cpu':{'quota':<null|0|-1|1000|400000|900000>,'period':<null|0|1000|100000|1000000>},"
	"'unified':<null|null|null|{'memory.max':'max'}|{'memory.max':'68719476736'}|{'memory.swap.max':'max'}|{'memory.swap.max':'4096'}|{'pids.max':'max'}|{'pids.max':'200'}|{'cpu.max':'max'}|{'cpu.max':'400000'}|{'cpu.max':'9000 1000'}>}";

static const char *draw_namespaces(struct dice *dice)
{
	static const char *const types[] = { "network", "pid", "ipc", "uts", "mount", "cgroup", "user" };
	struct oci_strings entries = { 0 };

	FOR_EACH_ROW (type, types)
		if (roll(dice, 2))
			LIST_APPEND(dice->arena, entries,
			            mem_format(dice->arena, "{'type':'%s','path':%s}", *type,
			                       pick(dice, "null|'/ns'")));
	return text_join(dice->arena, &entries, ",");
}

static struct oci_config *draw_config(struct dice *dice)
{
	struct oci_strings mounts = { 0 };

	for (size_t count = roll(dice, 6); count > 0; count--)
		LIST_APPEND(dice->arena, mounts, mount_pattern);

	const char *pattern = mem_format(
		dice->arena,
		"{'ociVersion':'1.3.0','root':{'path':'/r','readonly':<null|true|false>},'hostname':'h','process':%s,'mounts':[%s],"
		"'linux':{'namespaces':[%s],'uidMappings':" MAP ",'gidMappings':" MAP
		",'resources':%s,'maskedPaths':[('/m'|'/proc/kcore')],"
		"'readonlyPaths':[('/r'|'/proc/sys')],'sysctl':{'net.a':'1'},'seccomp':{'defaultAction':'SCMP_ACT_ERRNO'}}}",
		process_pattern, text_join(dice->arena, &mounts, ","), draw_namespaces(dice),
		resources_pattern);
	return parse_quoted(dice->arena, &oci_config_type, expand(dice, pattern));
}

static bool is_subset(const struct oci_strings *part, const struct oci_strings *whole)
{
	FOR_EACH (item, *part)
		if (!oci_strings_contain(whole, *item))
			return false;
	return true;
}

static bool is_host_root(const struct oci_config *config, const struct oci_id_mappings *map, uint32_t id)
{
	if (!oci_config_namespace(config, "user"))
		return id == 0;
	FOR_EACH (range, *map)
		if (range->host_id == 0 && range->container_id == id)
			return true;
	return false;
}

static void check_user(const struct profile *profile, const struct oci_config *before,
                       const struct oci_config *after)
{
	const struct oci_user *was = before->process->user, *is = after->process->user;
	const struct oci_id_mappings *uids = &after->linux_->uid_mappings,
				     *gids = &after->linux_->gid_mappings;
	bool enforced = profile_enforces(profile, CONTROL_USER);

	HOLDS(is->uid.value ==
	      (enforced && is_host_root(before, uids, was->uid.value) ? 1001 : was->uid.value));
	HOLDS(is->gid.value ==
	      (enforced && is_host_root(before, gids, was->gid.value) ? 1001 : was->gid.value));
	FOR_EACH (gid, is->additional_gids) {
		bool had = false;
		FOR_EACH (old, was->additional_gids)
			had |= *old == *gid;
		HOLDS(had && !(enforced && is_host_root(after, gids, *gid)));
	}
}

static void check_privileges(const struct profile *profile, const struct oci_process *was,
                             const struct oci_process *is)
{
	const struct oci_capabilities *a = was->capabilities, *b = is->capabilities;
	const struct oci_strings *sets[][2] = {
		{ &a->bounding, &b->bounding },   { &a->effective, &b->effective },
		{ &a->permitted, &b->permitted }, { &a->inheritable, &b->inheritable },
		{ &a->ambient, &b->ambient },
	};

	FOR_EACH_ROW (set, sets) {
		HOLDS(is_subset((*set)[1], (*set)[0]));
		HOLDS(!profile_enforces(profile, CONTROL_CAPABILITIES) ||
		      is_subset((*set)[1], &profile->capabilities));
	}
	HOLDS(is->no_new_privileges.value ==
	      (was->no_new_privileges.value || profile_enforces(profile, CONTROL_NO_NEW_PRIVILEGES)));
	HOLDS(is->oom_score_adj.value >= was->oom_score_adj.value);
	HOLDS(!is->scheduler ||
	      (was->scheduler && text_equal(is->scheduler->policy, was->scheduler->policy)));
}

static void check_namespaces(const struct profile *profile, const struct oci_config *before,
                             const struct oci_config *after)
{
	const struct oci_namespace *network = oci_config_namespace(after, "network");

	FOR_EACH (was, before->linux_->namespaces)
		HOLDS(oci_config_namespace(after, was->type));
	FOR_EACH (is, after->linux_->namespaces) {
		const struct oci_namespace *was = oci_config_namespace(before, is->type);
		HOLDS(!is->path || (was && text_equal(was->path, is->path)));
	}
	HOLDS(!profile_enforces(profile, CONTROL_NETWORK) || (network && !network->path));
	HOLDS(!profile_enforces(profile, CONTROL_NAMESPACES) || after->linux_->namespaces.len >= 5);
}

/* Bit 0: the mount has the flag. Bit 1: so has all that is beneath it. */
static unsigned flag_of(const struct oci_mount *mount, const char *on, const char *off)
{
	int top = 0, tree = -1;

	FOR_EACH (option, mount->options) {
		if (strcmp(*option, on) == 0 || strcmp(*option, off) == 0)
			top = strcmp(*option, on) == 0;
		else if (**option == 'r' && (strcmp(*option + 1, on) == 0 || strcmp(*option + 1, off) == 0))
			tree = strcmp(*option + 1, on) == 0;
	}
	if (tree >= 0)
		return tree ? 3 : 0;
	if (!top)
		return 0;
	return strcmp(mount->type, "rbind") == 0 ? 1 : 3;
}

static void check_mount(const struct profile *profile, const struct oci_mount *was,
                        const struct oci_mount *is)
{
	static const char *const flags[][2] = {
		{ "ro", "rw" }, { "nosuid", "suid" }, { "nodev", "dev" }, { "noexec", "exec" }
	};

	HOLDS(text_equal(was->destination, is->destination) && text_equal(was->source, is->source) &&
	      text_equal(was->type, is->type));
	FOR_EACH_ROW (flag, flags)
		HOLDS(!(flag_of(was, (*flag)[0], (*flag)[1]) & ~flag_of(is, (*flag)[0], (*flag)[1])));
	if (profile_enforces(profile, CONTROL_READONLY) && profile->tmp_noexec &&
	    text_equal(is->destination, "/tmp"))
		HOLDS(flag_of(is, "noexec", "exec") == 3);
	if (!profile_enforces(profile, CONTROL_MOUNTS))
		return;
	HOLDS(!oci_strings_contain(&is->options, "shared") && !oci_strings_contain(&is->options, "rshared"));
	HOLDS(!strstr(is->type, "bind") ||
	      (flag_of(is, "nosuid", "suid") & flag_of(is, "nodev", "dev")) == 3);
	HOLDS(!text_equal(is->type, "cgroup") || flag_of(is, "ro", "rw") == 3);
}

static bool is_beneath(const char *path, const char *dir)
{
	return strncmp(path, dir, strlen(dir)) == 0 && (path[strlen(dir)] == '/' || !path[strlen(dir)]);
}

static bool is_hidden(const struct oci_mounts *mounts, const struct oci_mount *mount)
{
	for (const struct oci_mount *later = mount + 1; later < mounts->items + mounts->len; later++)
		if (is_beneath(mount->destination, later->destination))
			return true;
	return false;
}

static void check_scratch(const struct oci_mounts *mounts, const struct oci_mount *mount)
{
	HOLDS(text_equal(mount->destination, "/tmp") || text_equal(mount->destination, "/home/runa"));
	HOLDS(text_equal(mount->type, "tmpfs") && !is_hidden(mounts, mount));
	HOLDS(flag_of(mount, "nosuid", "suid") && flag_of(mount, "nodev", "dev") &&
	      flag_of(mount, "noexec", "exec"));
	HOLDS(oci_strings_contain(&mount->options, "size=268435456") ||
	      oci_strings_contain(&mount->options, "size=33554432"));
}

/* The bundle's mounts keep their order and stay in view. No drawn mount has the source "tmpfs". */
static void check_mounts(const struct profile *profile, const struct oci_mounts *before,
                         const struct oci_mounts *after)
{
	size_t next = 0;

	FOR_EACH (is, *after)
		if (text_equal(is->source, "tmpfs"))
			check_scratch(after, is);
	FOR_EACH (was, *before) {
		if (profile_enforces(profile, CONTROL_MOUNTS) && strstr(was->destination, "serviceaccount"))
			continue;
		while (next < after->len && text_equal(after->items[next].source, "tmpfs"))
			next++;
		HOLDS(next < after->len);
		check_mount(profile, was, &after->items[next]);
		HOLDS(is_hidden(before, was) == is_hidden(after, &after->items[next]));
		next++;
	}
	for (; next < after->len; next++)
		HOLDS(text_equal(after->items[next].source, "tmpfs"));
}

static bool device_allowed(const struct oci_device_rules *rules, const char *type, int major, int minor,
                           char access)
{
	bool allowed = false;

	FOR_EACH (rule, *rules)
		if ((!rule->type || text_equal(rule->type, type)) &&
		    (!rule->major.set || rule->major.value == major) &&
		    (!rule->minor.set || rule->minor.value == minor) && strchr(rule->access, access))
			allowed = rule->allow;
	return allowed;
}

static void check_devices(const struct profile *profile, const struct oci_device_rules *was,
                          const struct oci_device_rules *is)
{
	static const struct {
		const char *type;
		int major, minor;
	} others[] = { { "b", 8, 0 }, { "b", 1, 3 }, { "c", 1, 1 }, { "c", 10, 229 }, { "c", 5, 1 } };

	for (const char *access = "rw"; *access; access++) {
		HOLDS(device_allowed(is, "c", 1, 3, *access));
		FOR_EACH_ROW (other, others)
			HOLDS(device_allowed(is, other->type, other->major, other->minor, *access) ==
			      (!profile_enforces(profile, CONTROL_DEVICES) &&
			       device_allowed(was, other->type, other->major, other->minor, *access)));
	}
}

/* The files of a v2 cgroup. */
struct cgroup {
	double memory, swap, pids, quota, period;
};

static const struct cgroup fresh_cgroup = { INFINITY, INFINITY, INFINITY, INFINITY, 100000 };

static void set_number(double *file, int64_t value)
{
	if (value)
		*file = value < 0 ? INFINITY : (double)value;
}

static void set_text(double *file, const struct oci_resources *resources, const char *key)
{
	const char *text = oci_pairs_get(&resources->unified, key);

	if (text)
		*file = *text == 'm' ? INFINITY : strtod(text, NULL);
}

static struct cgroup apply(struct cgroup cgroup, const struct oci_resources *resources)
{
	const char *cpu_max = oci_pairs_get(&resources->unified, "cpu.max");
	int64_t swap = resources->memory->swap.value;

	set_number(&cgroup.memory, resources->memory->limit.value);
	if (swap)
		cgroup.swap = swap < 0 || isinf(cgroup.memory) ? INFINITY : (double)swap - cgroup.memory;
	set_number(&cgroup.pids, resources->pids ? resources->pids->limit.value : 0);
	set_number(&cgroup.quota, resources->cpu->quota.value);
	set_number(&cgroup.period, (int64_t)resources->cpu->period.value);
	set_text(&cgroup.memory, resources, "memory.max");
	set_text(&cgroup.swap, resources, "memory.swap.max");
	set_text(&cgroup.pids, resources, "pids.max");
	set_text(&cgroup.quota, resources, "cpu.max");
	if (cpu_max && strchr(cpu_max, ' '))
		cgroup.period = strtod(strchr(cpu_max, ' '), NULL);
	return cgroup;
}

static void check_bounded(const struct profile *profile, const struct cgroup *is)
{
	if (!profile_enforces(profile, CONTROL_LIMITS))
		return;
	HOLDS(isfinite(is->memory + is->swap + is->pids + is->quota) && is->swap >= 0);
	if (text_equal(profile->name, "strict"))
		HOLDS(is->memory <= 4 * GIB && is->swap <= 0 && is->pids <= 100 &&
		      is->quota <= 4 * is->period);
}

static void check_limits(const struct profile *profile, const struct oci_resources *before,
                         const struct oci_resources *after)
{
	struct cgroup was = apply(fresh_cgroup, before), is = apply(fresh_cgroup, after);

	HOLDS(is.memory <= was.memory && is.swap <= was.swap && is.pids <= was.pids);
	HOLDS(is.quota / is.period <= was.quota / was.period);
	check_bounded(profile, &is);
}

/* Once the fields that a profile governs are put back, nothing else differs. */
static void check_the_rest(struct oci_arena *arena, const struct oci_config *before,
                           const struct oci_config *after)
{
	struct oci_config *rest = document_copy(arena, &oci_config_type, after);
	struct oci_process *process = rest->process;

	HOLDS(after->root->readonly.value >= before->root->readonly.value);
	HOLDS(is_subset(&before->linux_->masked_paths, &after->linux_->masked_paths));
	HOLDS(is_subset(&before->linux_->readonly_paths, &after->linux_->readonly_paths));
	FOR_EACH (entry, process->env)
		HOLDS(oci_strings_contain(&before->process->env, *entry) || text_after(*entry, "HOME="));
	rest->root->readonly = before->root->readonly;
	rest->mounts = before->mounts;
	process->user = before->process->user;
	process->env = before->process->env;
	process->capabilities = before->process->capabilities;
	process->no_new_privileges = before->process->no_new_privileges;
	process->oom_score_adj = before->process->oom_score_adj;
	process->scheduler = before->process->scheduler;
	rest->linux_->namespaces = before->linux_->namespaces;
	rest->linux_->masked_paths = before->linux_->masked_paths;
	rest->linux_->readonly_paths = before->linux_->readonly_paths;
	rest->linux_->resources = before->linux_->resources;
	rest->linux_->sysctl = before->linux_->sysctl;
	HOLDS(oci_equal(&oci_config_type, rest, before));
}

struct sample {
	struct dice dice;
	struct tightening t;
	struct oci_config *before, *after;
	struct profile_extras extras;
};

static void for_each_sample(const char *profiles, void (*check)(struct sample *sample))
{
	for (current_seed = 1; current_seed <= SEEDS; current_seed++) {
		autoarena struct oci_arena arena = { 0 };
		struct sample sample = { .dice = { &arena, current_seed } };
		const char *profile = pick(&sample.dice, profiles);
		const char *waive = control_name((enum control)roll(&sample.dice, CONTROL_COUNT));
		struct error err = { 0 };

		sample.t = tightening_for(&arena, profile, roll(&sample.dice, 2) ? waive : NULL);
		sample.before = draw_config(&sample.dice);
		sample.after = document_copy(&arena, &oci_config_type, sample.before);
		if (tighten_config(&sample.t, sample.after, &sample.extras, &err) < 0)
			FAIL_TEST("seed %u: %s", current_seed, err.message);
		check(&sample);
	}
}

static void check_narrowed(struct sample *sample)
{
	const struct profile *profile = sample->t.profile;
	const struct oci_config *before = sample->before, *after = sample->after;

	check_user(profile, before, after);
	check_privileges(profile, before->process, after->process);
	check_namespaces(profile, before, after);
	check_mounts(profile, &before->mounts, &after->mounts);
	check_devices(profile, &before->linux_->resources->devices, &after->linux_->resources->devices);
	check_limits(profile, before->linux_->resources, after->linux_->resources);
	check_the_rest(sample->t.arena, before, after);
	HOLDS(!oci_strings_contain(&sample->extras.writable, "/"));
}

static void check_idempotent(struct sample *sample)
{
	struct oci_arena *arena = sample->t.arena;
	const char *text = document_text(arena, &oci_config_type, sample->after, "\t");
	struct oci_config *again = parse_quoted(arena, &oci_config_type, text);
	struct profile_extras extras = { 0 };
	struct error err = { 0 };

	HOLDS(oci_equal(&oci_config_type, again, sample->after));
	sample->t.changes = (struct changes){ 0 };
	HOLDS(tighten_config(&sample->t, again, &extras, &err) == 0);
	HOLDS(tighten_process(&sample->t, again, again->process, &err) == 0);
	HOLDS(sample->t.changes.len == 0);
	HOLDS(text_equal(text, document_text(arena, &oci_config_type, again, "\t")));
	HOLDS(oci_equal(&profile_extras_type, &extras, &sample->extras));
}

static void check_untouched(struct sample *sample)
{
	struct oci_device_rules *rules = &sample->after->linux_->resources->devices;

	HOLDS(sample->t.changes.len == 0);
	rules->len = sample->before->linux_->resources->devices.len;
	HOLDS(oci_equal(&oci_config_type, sample->before, sample->after));
}

static void remember(struct oci_i64 *saved, struct oci_i64 update)
{
	if (update.value)
		*saved = update;
}

static void check_updates(struct sample *sample)
{
	struct oci_resources *saved = sample->after->linux_->resources;
	struct cgroup cgroup = apply(fresh_cgroup, saved);
	struct error err = { 0 };

	for (int i = 0; i < 4; i++) {
		struct oci_resources *update = parse_quoted(sample->t.arena, &oci_resources_type,
		                                            expand(&sample->dice, resources_pattern));

		HOLDS(tighten_update(&sample->t, saved, update, &err) == 0);
		cgroup = apply(cgroup, update);
		check_bounded(sample->t.profile, &cgroup);
		remember(&saved->memory->limit, update->memory->limit);
		remember(&saved->memory->swap, update->memory->swap);
		remember(&saved->cpu->quota, update->cpu->quota);
		if (update->cpu->period.value)
			saved->cpu->period = update->cpu->period;
	}
}

static void tightening_never_widens(void **state)
{
	(void)state;
	for_each_sample("agent|strict|sidecar|none", check_narrowed);
}

static void what_was_written_reads_back_and_needs_no_more_change(void **state)
{
	(void)state;
	for_each_sample("agent|strict|sidecar|none", check_idempotent);
}

static void none_adds_only_device_rules(void **state)
{
	(void)state;
	for_each_sample("none", check_untouched);
}

static void no_series_of_updates_lifts_a_limit(void **state)
{
	(void)state;
	for_each_sample("agent|strict", check_updates);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tightening_never_widens),
		cmocka_unit_test(what_was_written_reads_back_and_needs_no_more_change),
		cmocka_unit_test(none_adds_only_device_rules),
		cmocka_unit_test(no_series_of_updates_lifts_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
