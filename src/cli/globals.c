#include "cli/globals.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"

#define FLAG(...) OPTION(struct globals, __VA_ARGS__)

static const struct option global_flags[] = {
	FLAG(root, "root", 0, OPTION_TEXT, "DIR",
	     "where state is kept (default /run/runa, or $XDG_RUNTIME_DIR/runa)"),
	FLAG(log, "log", 0, OPTION_TEXT, "FILE", "append errors and warnings to this file"),
	FLAG(log_format, "log-format", 0, OPTION_TEXT, "text|json", "the format of the log"),
	FLAG(debug, "debug", 0, OPTION_SWITCH, NULL, "log each step, and what the profile changes"),
	FLAG(systemd_cgroup, "systemd-cgroup", 0, OPTION_SWITCH, NULL,
	     "have systemd make the cgroup; cgroupsPath is SLICE:PREFIX:NAME"),
	FLAG(cgroup_manager, "cgroup-manager", 0, OPTION_TEXT, "cgroupfs|systemd|disabled",
	     "who makes the cgroup"),
	FLAG(rootless, "rootless", 0, OPTION_TEXT, "true|false|auto",
	     "whether to go on if no cgroup can be made"),
	FLAG(criu, "criu", 0, OPTION_TEXT, "PATH", NULL),
	FLAG(version, "version", 'v', OPTION_SWITCH, NULL, "print the version"),
};

static const struct option profile_flags[] = {
	FLAG(profile, "profile", 0, OPTION_TEXT, "NAME",
	     "agent (default), strict, service, sidecar, none, or one from the policy"),
	FLAG(policy, "policy", 0, OPTION_TEXT, "FILE",
	     "the policy file (default policy.json in /etc/runa, or ~/.config/runa)"),
	FLAG(waive, "waive", 0, OPTION_TEXTS, "CONTROL[,...]",
	     "turn off these controls of the profile, such as limits or network"),
};

static const struct option help_flags[] = {
	FLAG(help, "help", 'h', OPTION_SWITCH, NULL, "show this help"),
};

const struct option_group global_options = OPTION_GROUP(global_flags, 0);
const struct option_group profile_options = OPTION_GROUP(profile_flags, 0);
const struct option_group help_option = OPTION_GROUP(help_flags, 0);

static int choose_manager(const struct globals *globals, enum cgroup_manager *manager, struct error *err)
{
	static const struct named_value managers[] = {
		{ "cgroupfs", CGROUP_MANAGER_CGROUPFS },
		{ "systemd", CGROUP_MANAGER_SYSTEMD },
		{ "disabled", CGROUP_MANAGER_DISABLED },
	};
	const struct named_value *named = NAMED_VALUE_FIND(managers, globals->cgroup_manager);

	*manager = globals->systemd_cgroup ? CGROUP_MANAGER_SYSTEMD : CGROUP_MANAGER_CGROUPFS;
	if (named && globals->systemd_cgroup && named->value != CGROUP_MANAGER_SYSTEMD)
		return fail(err, "--systemd-cgroup contradicts --cgroup-manager %s; drop one", named->name);
	if (named)
		*manager = (enum cgroup_manager)named->value;
	return 0;
}

int globals_apply(const struct globals *globals, struct runtime *runtime, struct error *err)
{
	struct oci_bool rootless = {
		.set = globals->rootless && !text_equal(globals->rootless, "auto"),
		.value = text_equal(globals->rootless, "true"),
	};

	/* containerd can name a binary but pass no flags, so a link called runa-NAME chooses profile NAME. */
	runtime->profile =
		globals->profile ? globals->profile : text_after(basename(runtime->argv[0]), "runa-");
	runtime->policy = globals->policy;

	FOR_EACH (list, globals->waive)
		if (controls_parse(*list, &runtime->waived, err) < 0)
			return fail_context(err, "--waive");
	if (choose_manager(globals, &runtime->cgroup_manager, err) < 0)
		return -1;
	return api_init(runtime, globals->root, rootless, err);
}
