/* The loopback address that stands for each allowed name, and the listeners that those need. Pure. */
#pragma once

#include "policy/hosts.h"

/* Addresses are in host order. The first of them, plus a name's number, is that name's. */
#define NAMES_RESOLVER 0x7f580035U /* HOST_RESOLVER */
#define NAMES_FIRST 0x7f580101U
#define NAMES_MAX 4096

struct names {
	struct oci_arena *arena;
	struct oci_strings known;
};

/* Numbers the names that the rules spell out. Those of a wildcard are numbered as they are asked for. */
struct names names_from_rules(struct oci_arena *arena, const struct host_rules *rules);

/* The same for a table that is in use. False if it is full. */
bool names_add_rules(struct names *names, const struct host_rules *rules);

/* 0 if the name is new and the table is full. */
uint32_t names_address(struct names *names, const char *name);

/* NULL if the address stands for none. */
const char *names_at(const struct names *names, uint32_t address);

struct endpoint {
	uint32_t address; /* 0 for all */
	uint16_t port;
};
struct endpoints OCI_LIST(struct endpoint);

/*
 * Where TCP must be listened for, the resolver's included. Only a wildcard takes its port on every address:
 * otherwise the workload can still serve on 127.0.0.1 there.
 */
struct endpoints names_endpoints(struct oci_arena *arena, struct names *names,
                                 const struct host_rules *rules);
