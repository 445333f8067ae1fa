#include "api/metrics.h"

#include <string.h>

#include "api/node.h"
#include "audit/counters.h"
#include "audit/event.h"
#include "base/list.h"
#include "base/text.h"

#define MAX_PROFILES 64 /* of one root. The rest are counted together. */
#define MAX_LABEL_BYTES 256

static const struct metric families[METRIC_COUNT] = {
	[METRIC_CONTAINERS] = { "runa_containers", "gauge",
	                        .help = "Containers and sandboxes that have not stopped, by profile." },
	[METRIC_REFUSALS] = { "runa_refusals_total", "counter",
	                      .help = "Requests that were refused because of the profile." },
	[METRIC_DENIALS] = { "runa_denials_total", "counter",
	                     .help = "Denials that runa saw, by the layer that denied." },
	[METRIC_TIMEOUTS] = { "runa_timeouts_total", "counter",
	                      .help = "Containers and commands that were ended at their timeout." },
	[METRIC_DRIFT] = { "runa_drift_total", "counter",
	                   .help = "Containers in which runa verify found that a control had drifted." },
};

static const char *const request_names[REFUSED_COUNT] = { "create", "exec", "update", "sandbox" };

struct profile_count {
	const char *name;
	uint64_t count;
};

struct collection {
	struct oci_arena *arena;
	struct metric *metrics;
	const char *root; /* as a label */
	struct OCI_LIST(struct profile_count) profiles;
};

static const char *label_text(struct oci_arena *arena, const char *text)
{
	return text_printable(arena, mem_strndup(arena, text, MAX_LABEL_BYTES));
}

/* key may be NULL. */
static void add_sample(const struct collection *c, int family, const char *key, const char *text,
                       uint64_t value)
{
	struct metric_sample sample = { .value = value };

	LIST_APPEND(c->arena, sample.labels, { "root", c->root });
	if (key)
		LIST_APPEND(c->arena, sample.labels, { key, text });
	LIST_APPEND(c->arena, c->metrics[family].samples, sample);
}

static struct profile_count *find_profile(struct collection *c, const char *name)
{
	FOR_EACH (profile, c->profiles)
		if (text_equal(profile->name, name))
			return profile;
	if (c->profiles.len <= MAX_PROFILES)
		LIST_APPEND(c->arena, c->profiles, { c->profiles.len < MAX_PROFILES ? name : "(others)", 0 });
	return &c->profiles.items[c->profiles.len - 1];
}

static void count_container(const struct container *container, void *context)
{
	struct collection *c = context;

	if (container->status != STATUS_STOPPED)
		find_profile(c, label_text(c->arena, container->record->profile->name))->count++;
}

static int collect(const struct runtime *runtime, const char *root, struct metric *metrics, struct error *err)
{
	struct collection c = { runtime->arena, metrics, .root = label_text(runtime->arena, root) };
	struct oci_strings builtins = profile_builtin_names(c.arena);
	uint64_t values[COUNTERS_SLOTS];

	/* A series that is there at zero lets a query see its first rise. */
	FOR_EACH (name, builtins)
		find_profile(&c, *name);
	if (node_visit_containers(runtime, root, count_container, &c, err) < 0 ||
	    counters_read(root, values, err) < 0)
		return -1;
	FOR_EACH (profile, c.profiles)
		add_sample(&c, METRIC_CONTAINERS, "profile", profile->name, profile->count);
	for (enum refused_request request = 0; request < REFUSED_COUNT; request++)
		add_sample(&c, METRIC_REFUSALS, "request", request_names[request],
		           values[COUNTER_OF_REFUSALS(request)]);
	for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
		if (layer != LAYER_TIMEOUT && layer_denies(layer))
			add_sample(&c, METRIC_DENIALS, "layer", layer_name(layer),
			           values[COUNTER_OF_DENIALS(layer)]);
	add_sample(&c, METRIC_TIMEOUTS, NULL, NULL, values[COUNTER_OF_DENIALS(LAYER_TIMEOUT)]);
	for (enum control control = 0; control < CONTROL_COUNT; control++)
		add_sample(&c, METRIC_DRIFT, "control", control_name(control),
		           values[COUNTER_OF_DRIFT(control)]);
	return 0;
}

int api_metrics(const struct runtime *runtime, struct metric metrics[METRIC_COUNT], struct error *err)
{
	struct oci_strings roots = node_roots(runtime);

	memcpy(metrics, families, sizeof(families));
	FOR_EACH (root, roots)
		if (collect(runtime, *root, metrics, err) < 0)
			return -1;
	return 0;
}
