/*
 * The audit event: one denial, one program that was started, or one inspected request. Every helper sends
 * this record as it is, to a runa that may be of a later release, so its layout never changes. Pure, but for
 * event_send and event_receive.
 */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"

enum layer {
	LAYER_SECCOMP,
	LAYER_NETWORK,
	LAYER_FILESYSTEM,
	LAYER_MEMORY,
	LAYER_PIDS,
	LAYER_DISK,
	LAYER_TIMEOUT,
	LAYER_PROGRAM, /* no denial: a program was started */
	LAYER_USER,
	LAYER_REQUEST, /* no denial: one to an inspected host. See event_for_request. */
	LAYER_COUNT,
};

/* Its text is raw. log_line_from_event escapes it. */
struct audit_event {
	uint32_t layer;
	uint32_t group;  /* if not 0, events that share it fold into the directory that their paths share */
	uint32_t killed; /* the process was killed for it */
	uint64_t count;
	char hint[256];
	char what[1024];
};
struct audit_events OCI_LIST(struct audit_event);

const char *layer_name(enum layer layer);
enum layer layer_named(const char *name); /* LAYER_COUNT if there is none */

static inline bool layer_denies(enum layer layer)
{
	return layer != LAYER_PROGRAM && layer != LAYER_REQUEST;
}

/* With a count of 1. Text that does not fit is cut, and ends in "...". */
void event_make(struct audit_event *event, enum layer layer, const char *what, const char *hint);

/* Its text is "METHOD HOST/PATH STATUS", where no part has a space. The status is 0 if there was no answer.
 */
void event_for_request(struct audit_event *event, const char *method, const char *host, const char *path,
                       unsigned status);

/* Makes a request's path "/...", so that all to one host with the same method and status repeat each other.
 */
void event_drop_path(struct audit_event *event);

/* The last of rows that event repeats, or NULL. */
struct audit_event *event_find(struct audit_event *rows, size_t count, const struct audit_event *event);
void event_fold(struct audit_event *row, const struct audit_event *repeat);

/* Over a SOCK_SEQPACKET socket. Sending waits for room, so no count is lost. Returns -1 and errno. */
int event_send(int channel, const struct audit_event *event);

/* Never blocks, and trusts no field. 1 for an event, 0 if none is queued, -1 at the end or after garbage. */
int event_receive(int channel, struct audit_event *event);

/* The denials of one command, for its report. Each layer has this many rows, and one more for the rest. */
#define TALLY_ROWS_PER_LAYER 32
struct tally {
	struct oci_arena *arena;
	struct audit_events rows;
	size_t used[LAYER_COUNT];
};
void tally_add(struct tally *tally, const struct audit_event *event);

/* Whether a process was killed for a denial. */
bool tally_has_kill(const struct tally *tally);
