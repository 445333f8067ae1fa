/* One seccomp filter from a bundle's rules and a profile's allowlist. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/kernel.h"
#include "base/mem.h"
#include "ocispec/seccomp.h"
#include "policy/profile.h"
#include "policy/root_calls.h"

struct filter_request {
	const struct oci_seccomp *bundle;      /* or NULL */
	const struct profile_seccomp *profile; /* or NULL, if there is a bundle or it observes */

	/* A call that the profile refuses goes to a listener, which must carry out the verdict. */
	bool notify;
	/* So does a call of policy/observed.h that both allow, to be let through. */
	bool observe;
	/* With either of those, so does a call of policy/root_calls.h for other ids than these. */
	const struct own_ids *ids; /* or NULL */
	/* And so does bind. */
	bool binds;
};

/*
 * The kernel ignores the data bits of SECCOMP_RET_USER_NOTIF. Here they tell a listener that runs the filter
 * again why it hears a call; with none, the profile refuses it.
 */
#define FILTER_NOTIFY_OBSERVE (SECCOMP_RET_USER_NOTIF | 1)
#define FILTER_NOTIFY_OTHER_ABI (SECCOMP_RET_USER_NOTIF | 2)
#define FILTER_NOTIFY_NEEDS_ROOT (SECCOMP_RET_USER_NOTIF | 3)

struct filter {
	struct sock_filter *code;
	size_t length;  /* in instructions */
	unsigned flags; /* SECCOMP_FILTER_FLAG_*, with NEW_LISTENER if any call notifies */
	bool for_runa;  /* the listener is not a bundle's */
};

/* Compiles a filter, or takes it from the cache in the directory cache_path, which may be NULL or missing. */
int filter_build(struct oci_arena *arena, const struct filter_request *request, const char *cache_path,
                 struct filter *filter, struct error *err);

/* Confines the caller with one system call. *listener gets the notification descriptor, or -1. */
int filter_install(const struct filter *filter, int *listener, struct error *err);

/* Makes a filter that only notifies of refusals carry them out itself. kill is the profile's. */
void filter_drop_listener(struct filter *filter, bool kill);

/* Its SECCOMP_RET_* verdict on a call. */
uint32_t filter_run(const struct filter *filter, const struct seccomp_data *call);

/* libseccomp's version, such as "2.5.4". */
const char *filter_library_version(struct oci_arena *arena);

enum filter_vocabulary {
	FILTER_ACTIONS,
	FILTER_OPERATORS,
	FILTER_ARCHITECTURES,
	FILTER_FLAGS,
};

/* The words that "linux.seccomp" may use, for `features`. */
struct oci_strings filter_words(struct oci_arena *arena, enum filter_vocabulary kind);
