#include "http/inspector.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

void inspector_flush(struct inspector *inspector)
{
	for (struct outgoing *first; (first = inspector->outgoing); free(first)) {
		if (request_send(inspector->proxy.fd, first->type,
		                 &(struct payload){ &first->message, sizeof(first->message), -1 }) < 0 &&
		    errno == EAGAIN)
			break;
		inspector->outgoing = first->next;
	}
	inspector->proxy.events = inspector->outgoing ? POLLIN | POLLOUT : POLLIN;
}

void inspector_send(struct inspector *inspector, enum request_type type,
                    const struct inspector_message *message)
{
	struct outgoing **link = &inspector->outgoing;

	while (*link)
		link = &(*link)->next;
	*link = mem_allocate(sizeof(**link));
	**link = (struct outgoing){ type, *message, NULL };
	inspector_flush(inspector);
}

const char *inspector_deny(struct oci_arena *arena, const struct inspector *inspector,
                           const struct refusal *refusal)
{
	struct audit_event event;

	EVENT_DENY(&event, &inspector->hints, refusal->cause, refusal->what, refusal->detail);
	event_send(inspector->settings->events_fd, &event);
	return mem_format(arena, "runa: %s: %s\n", text_printable(arena, event.what),
	                  text_printable(arena, event.hint));
}
