#include "attach/attach.h"

struct attach_state *attach_state(struct container *container)
{
	if (container->attached)
		return container->attached;
	container->attached = MEM_NEW(container->runtime->arena, struct attach_state);
	*container->attached = (struct attach_state){
		.owner_lock = -1,
		.notify_socket = -1,
		.supervisor = -1,
		.proxy = -1,
		.inspector = -1,
		.inspector_events = -1,
		.trust = { -1, -1, -1, -1 },
		.budget_fd = -1,
	};
	return container->attached;
}
