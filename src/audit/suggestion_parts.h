/* What the files that make a suggestion share. */
#pragma once

#include "audit/suggestion.h"
#include "policy/egress.h"

struct suggester {
	struct oci_arena *arena;
	const struct logged_settings *settings;
	const struct profile *profile; /* as the container had it */
	struct profile_entry *entry;
	struct suggestion *result;
	struct oci_strings directories; /* for writable.paths */
	struct egress egress;           /* of profile */
	struct host_rules hosts;        /* its allowed and inspected ones, and those suggested so far */
};

/* Makes the section if the entry has none. */
struct profile_section *suggester_section(const struct suggester *s, struct profile_section **section);

/* Only a sandbox has flags. value may be NULL. */
void suggester_flag(const struct suggester *s, const char *flag, const char *value);

void suggester_warn(const struct suggester *s, const char *what, const char *why);

/* Each returns NULL once the denial is allowed, or else why it cannot be. */
const char *suggest_for_call(struct suggester *s, const struct log_line *denial);
const char *suggest_for_network(struct suggester *s, const struct log_line *denial);
const char *suggest_for_path(struct suggester *s, const struct log_line *denial);

/* After the last denial. */
void suggest_directories(struct suggester *s);
