/*
 * Writes an audit log, in bounded memory and to a bounded size. A new event is written at once, and its
 * repeats later, as one more line. Each line is one write with O_APPEND, so several processes can share a
 * log.
 */
#pragma once

#include <sys/types.h>

#include "audit/counters.h"
#include "audit/log_line.h"

#define AUDIT_LOG_MAX_BYTES ((off_t)2 << 20)
#define AUDIT_LOG_RECENT 64

struct audit_log {
	struct oci_arena *arena;
	int fd; /* -1 until the log exists */

	/* With a header, the log is made when there is first something to write. Without, nothing is. */
	const char *root;
	const struct log_line *header;

	struct audit_events recent; /* up to AUDIT_LOG_RECENT, each counting its unwritten repeats */
	size_t seen;                /* how many have passed through recent */
	uint64_t due_ms;            /* when audit_log_flush is next wanted, or 0 */
	uint64_t dropped;           /* since the last "cut" line */
	bool cut;

	struct counters counters; /* they get each denial, whether or not there is a log */
};

#define AUDIT_LOG_NONE                                                                                       \
	{                                                                                                    \
		.fd = -1, .counters = COUNTERS_NONE                                                          \
	}

void audit_log_init(struct audit_log *log, struct oci_arena *arena, const char *root,
                    const struct log_line *header);

/* Makes the log now. */
int audit_log_create(struct audit_log *log, struct error *err);

/* A log that cannot be written must not stop a timeout or a refusal, so these only count what is lost. */
void audit_log_add(struct audit_log *log, const struct audit_event *event);
void audit_log_flush(struct audit_log *log);

/* These two write only to a log that exists. */
void audit_log_start(struct audit_log *log);
void audit_log_end(struct audit_log *log, const char *reason);

void audit_log_close(struct audit_log *log);

/*
 * Appends the whole lines from *offset on, and moves it past them. A line that a full disk tore is skipped.
 */
int audit_log_read(struct oci_arena *arena, int fd, off_t *offset, struct log_lines *lines,
                   struct error *err);

/* The first line alone, or NULL if it is not whole yet. */
const struct log_line *audit_log_read_header(struct oci_arena *arena, int fd);
