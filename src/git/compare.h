/*
 * Has git compare the old and the new content of many files in one run. It is shown only copies with numbers
 * for names, on a tmpfs that is attached nowhere. So no name, .gitattributes or config of a workspace reaches
 * it, and a runa that is killed leaves nothing behind.
 */
#pragma once

#include <stdbool.h>

#include "base/mem.h"
#include "ocispec/types.h"

/* With this much content, a comparison is full. */
#define GIT_COMPARISON_BYTES ((size_t)4 << 20)

struct git_blob {
	const char *bytes; /* NULL if this side has no file */
	size_t length;
};

struct git_delta {
	const char *ids;  /* "OLD..NEW", for the index line */
	const char *body; /* the hunks, or the binary patch. It may hold NULs. */
	size_t length;
	bool binary;
	size_t added, removed; /* lines */
};

struct git_comparison {
	struct oci_arena *arena; /* for the deltas */
	bool counts_only;        /* they get no body */

	int fd; /* of the tmpfs, or -1 */
	size_t bytes;
	struct OCI_LIST(struct git_delta *) pending;
};

#define autocomparison __attribute__((cleanup(git_comparison_close)))

/* The two must differ. delta is filled in by git_comparison_run. */
int git_comparison_add(struct git_comparison *comparison, struct git_blob old, struct git_blob new,
                       struct git_delta *delta, struct error *err);

/* Whether it is time to run it, for git to stay within its limits. */
bool git_comparison_is_full(const struct git_comparison *comparison);

/* Afterwards it is empty, and takes more. */
int git_comparison_run(struct git_comparison *comparison, struct error *err);
void git_comparison_close(struct git_comparison *comparison);

/* Fills in the pending deltas from git's output. Pure. */
int git_comparison_parse(const struct git_comparison *comparison, const char *output, size_t length,
                         struct error *err);
