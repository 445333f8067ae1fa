/*
 * Resolves names. getaddrinfo blocks, opens files and loads NSS modules, so it runs in a pool of helpers
 * (runa-lookup), which take questions from one socket and end with the proxy. Most commands ask for no
 * name, so a pool is one process (runa-lookups), which starts them at the first question. It keeps the
 * network namespace and the root that the proxy had when it started the pool.
 */
#pragma once

#include "helper/budget.h"
#include "policy/addresses.h"
#include "policy/hosts.h"

#define LOOKUP_WORKERS 4
#define LOOKUP_MAX_ADDRESSES 16

/* What the C library and its name service modules call, but for openat, ioctl and prctl. */
#define LOOKUP_PLAIN_CALLS                                                                                   \
	"read pread64 lseek fstat newfstatat statx access faccessat faccessat2 readlinkat fcntl mprotect "   \
	"uname getpid gettid getuid geteuid gettimeofday socket bind connect getsockname getsockopt "        \
	"setsockopt sendto sendmsg sendmmsg writev recvfrom recvmsg"

struct lookup_question {
	uint32_t number;
	uint32_t search; /* the host's search domains apply */
	char name[HOST_NAME_SIZE];
};

struct lookup_answer {
	uint32_t number;
	uint32_t count; /* 0 if the name did not resolve */
	struct lookup_address {
		struct in6_addr address;
		uint32_t own;
	} found[LOOKUP_MAX_ADDRESSES];
};

struct lookup_pool {
	int channel, pidfd; /* -1 until it is started */
};

/* Adds the addresses of the caller's network namespace. */
int lookup_own_addresses(struct oci_arena *arena, struct address_ranges *own, struct error *err);

/* Returns once the pool is confined. own holds addresses that count as the host's beside their namespace's.
 */
int lookup_start(struct lookup_pool *pool, size_t workers, const struct address_ranges *own,
                 struct budget *budget, bool leave_root, struct error *err);
void lookup_stop(struct lookup_pool *pool);

/* Neither waits. lookup_receive gives 1 for an answer, 0 if none is queued, and -1 once none can come. */
bool lookup_ask(const struct lookup_pool *pool, uint32_t number, const char *name, bool search);
int lookup_receive(const struct lookup_pool *pool, struct lookup_answer *answer);
