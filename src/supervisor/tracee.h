/*
 * Reads the memory (process_vm_readv) and the files (/proc/TID/root) of a thread that waits in a system call.
 * Another thread can change either at any moment, so what is read here is never a reason to let
 * a call go on.
 */
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include "policy/observed.h"

struct tracee {
	struct oci_arena *arena;
	pid_t tid;
	const struct seccomp_data *call;
	int root_fd; /* -1 until it is needed */
};

/* What is at a path. */
struct tracee_file {
	bool found, missing; /* neither, if it could not be told */
	mode_t type;
	bool read_only, noexec;
};

void tracee_close(struct tracee *tracee);

bool tracee_read(const struct tracee *tracee, uint64_t address, void *buffer, size_t size);

/* At most limit bytes of a string, or NULL. */
const char *tracee_string(const struct tracee *tracee, uint64_t address, size_t limit);

/* A path operand, made absolute in the tracee's root; or NULL. */
const char *tracee_path(const struct tracee *tracee, struct observed_path operand);

/* The same for a name, which may be empty, and one of its descriptors or AT_FDCWD. */
const char *tracee_path_at(const struct tracee *tracee, int fd, const char *name);

/*
 * Opens with O_PATH what an operand names, or returns -1. With no name, that is its descriptor. at_flags are
 * AT_EMPTY_PATH and AT_SYMLINK_NOFOLLOW.
 */
int tracee_open(struct tracee *tracee, struct observed_path operand, int at_flags);

bool tracee_descriptor_is_noexec(const struct tracee *tracee, int fd);
bool tracee_descriptor_is_tcp(const struct tracee *tracee, int fd);

/* flags is 0 or O_NOFOLLOW. */
struct tracee_file tracee_stat(struct tracee *tracee, const char *path, int flags);
