/* The secrets' values: putting them into a request, and the patterns that take them out of its response. */
#pragma once

#include "http/request.h"
#include "inspector/scrubber.h"
#include "inspector/settings.h"

/* A server may still repeat a value after its file has changed, so this many are looked for. */
#define VAULT_VALUES 8

struct vault_entry {
	const struct secret *secret;
	const char *placeholder;
	struct host_rules hosts;
	char *values[VAULT_VALUES]; /* the current one first */
};

struct vault {
	struct OCI_LIST(struct vault_entry) entries;
	int reader;
	uint64_t values_read; /* grows whenever a secret gets another */
};

/* variables has a text for each secret. Fails unless every secret has a valid value now. */
int vault_open(struct oci_arena *arena, const struct inspector_settings *settings,
               const char *const *variables, struct vault *vault, struct error *err);

/* Replaces the placeholders of the origin's secrets in the request's headers. The scrubber gets Basic
 * credentials. */
struct refusal vault_apply(struct oci_arena *arena, struct vault *vault, const struct origin *origin,
                           struct request *request, struct scrubber *scrubber);

/* Adds the forms of every value that it lacks. */
void vault_add_patterns(struct oci_arena *arena, const struct vault *vault, struct scrubber *scrubber);
