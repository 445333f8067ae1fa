/* The program runa-http. runa starts it, with a verb and the descriptor of its settings, and nobody else
 * does. */
#include <sys/resource.h>
#include <unistd.h>

#include "base/list.h"
#include "base/log.h"
#include "base/request.h"
#include "base/text.h"
#include "gateway/settings.h"
#include "helper/launcher.h"
#include "http/gateway_main.h"
#include "http/inspector_main.h"
#include "inspector/protocol.h"
#include "inspector/settings.h"

static const struct verb {
	const char *name;
	int (*set_up)(int settings_fd, struct error *err);
	int (*serve)(struct error *err);
	bool reports_end; /* a failure of serve goes to runa as a second reply */
} verbs[] = {
	{ INSPECTOR_VERB, inspector_set_up, inspector_serve, false },
	{ GATEWAY_VERB, gateway_set_up, gateway_serve, true },
};

/* A connection takes three descriptors. A core dump would be a file with the secrets, tokens and keys. */
static int set_limits(struct error *err)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) < 0 ||
	    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0)
		return fail_errno(err, "set its resource limits");
	return 0;
}

static _Noreturn void run(const struct verb *verb, int settings_fd)
{
	struct error err;
	bool failed = set_limits(&err) < 0 || verb->set_up(settings_fd, &err) < 0;

	reply_send(HELPER_REPLY_FD, failed ? &err : NULL, NULL);
	if (failed)
		_exit(1);
	dup2(STDOUT_FILENO, STDERR_FILENO); /* /dev/null */
	if (!verb->reports_end)
		dup2(STDOUT_FILENO, HELPER_REPLY_FD);
	failed = verb->serve(&err) < 0;
	if (failed && verb->reports_end)
		reply_send(HELPER_REPLY_FD, &err, NULL);
	_exit(failed);
}

int main(int argc, char **argv)
{
	uint64_t settings_fd;

	FOR_EACH_ROW (verb, verbs)
		if (argc == 3 && text_equal(argv[1], verb->name) && text_to_u64(argv[2], &settings_fd))
			run(verb, (int)settings_fd);
	log_error(INSPECTOR_PROGRAM " " RUNA_VERSION " is started by runa, and has no use by itself");
	return 2;
}
