/* The calls that an audit watches although they are allowed, and where each keeps its operands. Pure. */
#pragma once

#include "policy/syscalls.h"

enum observed_action {
	OBSERVED_OPEN,     /* detail: the flags, or none for creat */
	OBSERVED_OPEN_HOW, /* detail: a struct open_how */
	OBSERVED_CREATE,
	OBSERVED_CHANGE,
	OBSERVED_DELETE,
	OBSERVED_RENAME,
	OBSERVED_EXECUTE, /* detail: argv */
	OBSERVED_MAP,     /* detail: the flags, with the descriptor next */
	OBSERVED_CONNECT, /* detail: the address, with its length next */
	OBSERVED_BIND,    /* the same. It is watched only beside a proxy, and then also without an audit. */
};

#define NO_ARGUMENT (-1)

/* Indexes of arguments. */
struct observed_path {
	int directory, name;
};

struct observed_call {
	const char *name;
	enum observed_action action;
	struct observed_path path;
	int detail;
	struct argument_test test;   /* it is watched only if this holds */
	struct observed_path target; /* of a rename */
};

/* NULL for a native call that is not watched. */
const struct observed_call *observed_call_find(int number);
