/* Judges the head of a request to an inspected host, and says what to send on. Pure. */
#pragma once

#include "audit/hint.h"
#include "policy/egress.h"

#define UNREADABLE_METHOD "?"
#define UNREADABLE_PATH "/(unreadable)"

struct origin {
	const char *name;
	uint16_t port;
	const char *text; /* NAME, or NAME:PORT unless that is 443 */
};

/* As the library has parsed it. */
struct request_head {
	const char *method, *target;
	struct oci_pairs headers;
	bool is_http_1_0;
	const char *fault; /* what the library has let pass, such as "a folded header"; or NULL */
};

struct request {
	const char *method, *path; /* fit for a log, also after a refusal */
	const char *target;        /* that path, and the query */
	struct oci_pairs headers;  /* without Host, Expect and those of the connection */
	bool has_body, expects_continue;
	int64_t length; /* of the body; -1 if it is chunked */
};

struct refusal {
	unsigned status; /* 0 if there is none */
	enum denial_cause cause;
	const char *what, *detail; /* the words for event_deny */
};

struct refusal request_judge(struct oci_arena *arena, const struct egress *egress,
                             const struct origin *origin, const struct request_head *head,
                             struct request *request);

/* fault is what the request has, such as "a folded header". */
struct refusal request_refuse_as_ambiguous(struct oci_arena *arena, const struct origin *origin,
                                           const char *fault);
