/* One program from the decisions of a bundle and of a profile. */
#pragma once

#include "policy/profile.h"
#include "policy/root_calls.h"
#include "seccomp/bpf.h"
#include "seccomp/filter_rules.h"

/* All that the program depends on. Unless it observes, at least one pointer is set. */
struct filter_source {
	const struct filter_rules *rules;
	const struct profile_seccomp *profile;
	bool notify, observe;
	const struct own_ids *ids; /* or NULL */
	bool binds;
};

int filter_compile(struct oci_arena *arena, const struct filter_source *source, struct bpf_code *code,
                   struct error *err);
