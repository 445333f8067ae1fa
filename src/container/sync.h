/*
 * The start handshake between runa and a process that it is putting in a container, over a SOCK_SEQPACKET
 * socket. A message is an int32 type, an int32 value and at most one descriptor.
 */
#pragma once

#include "base/error.h"

/* A later runa may start a container that this one created, so the numbers never change. */
enum sync_type {
	SYNC_CLOSED = 0,        /* not sent: the other end has executed its program, or died */
	SYNC_ERROR = 1,         /* either way, in place of any other */
	SYNC_PID = 2,           /* to runa: the process has been cloned; value is its pid */
	SYNC_PREPARED = 3,      /* to the process: its id mappings and cgroup are in place */
	SYNC_NEED_SOURCE = 4,   /* to runa: open the source of mount number value, or idmap the one sent */
	SYNC_SOURCE = 5,        /* to the process, with that descriptor */
	SYNC_TERMINAL = 6,      /* to runa, with the pty's master */
	SYNC_MOUNTED = 7,       /* to runa: run the hooks of create */
	SYNC_HOOKS_DONE = 8,    /* to the process */
	SYNC_READY = 9,         /* to runa: only the last steps are left */
	SYNC_SAVED = 10,        /* to the process: the state is saved; wait on the start socket */
	SYNC_START = 11,        /* to the process */
	SYNC_LISTENER = 12,     /* to runa, with the seccomp notification descriptor */
	SYNC_LISTENING = 13,    /* to the process: an agent has it */
	SYNC_RUNNING = 14,      /* to runa, from a reaper: its child has executed the program */
	SYNC_EXITED = 15,       /* to runa, from a reaper; value is the program's wait status */
	SYNC_PROXY_SOCKET = 16, /* to runa, with the proxy's socket number value; -1 ends them */
	SYNC_NEED_DEVICE = 17,  /* to runa: make device number value, and answer with SYNC_SOURCE */
	SYNC_UNSHARED = 18,     /* to runa: the process has made its own network namespace */
	SYNC_CGROUP = 19,       /* to the process, before SYNC_PREPARED, with a descriptor for cgroup_enter */
};

struct sync_message {
	enum sync_type type;
	int value;
	int fd; /* or -1. The receiver owns it */
};

int sync_send(int channel, struct sync_message message, struct error *err);
int sync_signal(int channel, enum sync_type type, struct error *err);

/* An error that the other end reported becomes this call's. */
int sync_receive(int channel, struct sync_message *message, struct error *err);
int sync_expect(int channel, enum sync_type type, struct error *err);

/* For a message that is not the awaited one. Fails with ERROR_PEER_GONE if the other end is gone. */
int sync_unexpected(struct sync_message *message, struct error *err);

/* Reports a failure, and exits. */
_Noreturn void sync_abort(int channel, const struct error *err);
