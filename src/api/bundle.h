/* The verbs that work on a bundle and start nothing: explain and spec. */
#pragma once

#include "api/api.h"

struct explained_change {
	const char *control, *field, *what;
	bool refused;
};

struct explain_result {
	const char *profile, *chosen_by;
	struct oci_strings waived;
	uint64_t timeout_ms;
	bool audit;
	struct shares shares;
	bool refused;
	struct OCI_LIST(struct explained_change) changes; /* by control, and with the refusals last */

	/* As in the profile, after the annotations. */
	struct secrets secrets;
	struct oci_strings allow_hosts, allow_urls, deny_hosts;
	const char *upstream_proxy, *upstream_ca;
	bool allow_ech;

	/* Not in the JSON. One of them is NULL, since a refused config still holds what was refused. */
	const char *refusal;             /* what create would fail with */
	const struct oci_config *config; /* what would run */
};
extern const struct oci_type explain_result_type;

/* What create would do to a bundle, by the same steps. A refusal is a result, and not a failure. */
int api_explain(const struct runtime *runtime, const char *bundle, struct explain_result *result,
                struct error *err);

/*
 * Writes a config.json to start from, unless there is one. For both, a NULL bundle is the working directory.
 */
int api_spec(const struct runtime *runtime, const char *bundle, bool rootless, struct error *err);
