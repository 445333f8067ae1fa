/*
 * How a tool server, which has no privilege, has something done. It sends REQUEST_WORK to runa mcp, with one
 * end of a socket pair. runa checks that the sandbox is that tenant's, and forks a worker, which alone reads
 * from that socket. So no tenant's data ever enters the process from which the others' workers are forked.
 *
 * For WORK_SANDBOX the worker is the sandbox's owner. It replies with a struct owner_reply when the sandbox
 * has started, again after each REQUEST_RESET, and a last time when it has ended the sandbox, which it does
 * at the socket's end of file.
 *
 * For any other verb, a REQUEST_FILE brings each of the WORK_FILES. The one reply follows all output, and for
 * a command carries a file with its report. At the socket's end of file, the command is killed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With their texts. */
enum work_verb {
	WORK_SANDBOX,
	WORK_SHELL, /* the command, and a directory and a script from shell_state.h */
	WORK_JOB,   /* the same */
	WORK_INPUT, /* what a job was sent, which is only logged */
	WORK_READ,  /* a path with a slash in it */
	WORK_WRITE, /* the same; stdin has the content */
	WORK_READ_TO_EDIT,
	WORK_WRITE_EDITED,
	WORK_DIFF,     /* none; stdout gets the patch, and stderr what that lacks */
	WORK_SNAPSHOT, /* a name or ""; stdout gets the name, and stderr any warning */
	WORK_ROLLBACK, /* a name */
	WORK_VERB_COUNT,
};

/* The worker's stdin, stdout and stderr, and then a file of texts that each end with a NUL. */
#define WORK_TEXTS 3
#define WORK_FILES 4

#define WORK_ID_SIZE 256

struct work {
	uint64_t timeout_ms;
	uint64_t verb;
	char sandbox[WORK_ID_SIZE];
};

struct owner_reply {
	char sandbox[WORK_ID_SIZE];
	bool held; /* in the last reply: its changes stay for runa commit */
};
