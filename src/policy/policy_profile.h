/* One entry of a policy file's "profiles": its keys, and what they do to the profile that it extends. */
#pragma once

#include "policy/profile.h"

/* The keys of every section in one struct. Each section's field table admits only its own. */
struct profile_section {
	struct oci_bool enforce, loopback, isolate_exec, exec, tmp_noexec, kill, deny_setid_modes, required,
		ceiling;
	struct oci_u32 uid, gid;
	struct oci_strings keep, allow, deny, paths;
	const char *size, *memory, *swap, *pids, *cpus;
};

struct profile_entry {
	const char *name, *extends, *timeout;
	struct oci_bool audit, allow_ech;
	struct oci_strings allow_hosts, allow_addresses, allow_ports, deny_hosts, allow_urls;
	struct secrets secrets;
	const char *upstream_proxy, *upstream_ca;
	struct profile_section *controls[CONTROL_COUNT], *scratch, *writable;
	struct shares *shares;
};
struct profile_entries OCI_LIST(struct profile_entry);

extern const struct oci_type profile_entry_type;

/* An error starts with the key, as seen from the entry. */
int profile_entry_apply(struct oci_arena *arena, const struct profile_entry *entry, struct profile *profile,
                        struct error *err);
