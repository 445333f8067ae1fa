#include "inspector/secret_reader.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/request.h"
#include "helper/launcher.h"

#define READER_NAME "the process that opens the secrets' files"
#define OPEN_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
#define OPEN_TIMEOUT_MS 30000

static const struct helper_rule calls[] = {
	{ .names = "recvmsg sendmsg" },
	{ "openat", { ARGUMENT_IS, 2, OPEN_FLAGS } },
};

struct reader {
	int channel;
	const struct secrets *secrets;
};

static int open_file(const struct secrets *secrets, uint32_t position, struct error *err)
{
	if (position >= secrets->len || !secrets->items[position].file)
		return fail(err, "there is no such secret");

	int fd = open(secrets->items[position].file, OPEN_FLAGS);
	return fd < 0 ? fail_errno(err, "open it") : fd;
}

static int reader_main(void *context, struct error *err)
{
	const struct reader *reader = context;
	uint32_t position;
	struct payload request = { &position, sizeof(position), -1 };

	while (request_receive(reader->channel, &request) == REQUEST_SECRET &&
	       request.size == sizeof(position) && request.fd < 0) {
		autoclose int fd = open_file(reader->secrets, position, err);

		if (reply_send(reader->channel, fd < 0 ? err : NULL, &(struct payload){ .fd = fd }) < 0)
			return fail_errno(err, "answer the inspector");
	}
	return 0;
}

pid_t secret_reader_start(const struct secrets *secrets, int *channel, struct error *err)
{
	struct landlock_dir everything = { AT_FDCWD, "/",
		                           .writable = false }; /* a symlink may lead anywhere */
	autoclose int theirs = -1;

	if (channel_pair(channel, &theirs, err) < 0)
		return -1;

	const struct helper helper = {
		"runa-secrets",
		READER_NAME,
		{ .fds = { &theirs, 1 },
		  .capabilities = CAP_BIT(CAP_DAC_READ_SEARCH),
		  .calls = { calls, ARRAY_LEN(calls) },
		  .dirs = { &everything, 1 } },
		.main = reader_main,
		.context = &(struct reader){ theirs, secrets },
	};
	return helper_spawn_async(&helper, NULL, err);
}

int secret_reader_open(int *channel, uint32_t position, struct error *err)
{
	struct payload result = { .fd = -1 };

	/* A late answer would be taken for that to the next request, which may be for another secret. */
	if (request_send(*channel, REQUEST_SECRET, &(struct payload){ &position, sizeof(position), -1 }) <
	            0 ||
	    fd_wait(*channel, POLLIN, OPEN_TIMEOUT_MS) <= 0) {
		fd_close(channel);
		return fail(err, READER_NAME " does not answer; start the container anew");
	}
	return reply_receive(*channel, READER_NAME, &result, err) < 0 ? -1 : result.fd;
}
