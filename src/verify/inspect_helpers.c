/* Reads whether the helpers that serve hosts and ports still run. */
#include "base/fd.h"
#include "base/process.h"
#include "verify/inspect.h"

static int find_if_gone(const struct named_process *helper, bool *gone, struct error *err)
{
	autoclose int pidfd = -1;

	if (helper && process_find(helper->pid, helper->start_time, &pidfd, err) < 0)
		return -1;
	*gone = helper && pidfd < 0;
	return 0;
}

int inspect_helpers(const struct container *container, struct inspection *seen, struct error *err)
{
	if (find_if_gone(container->record->proxy, &seen->proxy_is_gone, err) < 0 ||
	    find_if_gone(container->record->inspector, &seen->inspector_is_gone, err) < 0)
		return -1;
	return find_if_gone(container->record->secret_reader, &seen->secret_reader_is_gone, err);
}
