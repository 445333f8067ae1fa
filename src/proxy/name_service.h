/*
 * Asks the C library for the addresses of exactly one name. With a search domain appended, it would be a name
 * that no rule allows. This changes the process's resolver for good, so it is only for a lookup process.
 */
#pragma once

#include <netdb.h>
#include <stdbool.h>

/* A list for freeaddrinfo, or NULL. With search, the host's search domains do apply. */
struct addrinfo *name_service_ask(const char *name, bool search);
