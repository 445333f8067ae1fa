#include "holder/layer_holder.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/loop.h"
#include "base/process.h"
#include "base/request.h"
#include "helper/launcher.h"
#include "ns/idmap.h"
#include "overlay/shortage.h"
#include "overlay/untouched.h"

/* It samples often while the layer changes or a command has just begun, and less and less often otherwise. */
#define SHORTEST_PAUSE_MS 2
#define LONGEST_PAUSE_MS 250
#define LINGER_PAUSE_MS 1000

struct layer_holder {
	int changeset_fd, layer_fd, listener, pidfd;
	struct flush_fds flush;
	struct untouched_watch untouched;
	const struct cgroup *cgroup; /* or NULL */
	int sigterm_fd;              /* a signalfd, or -1 */
	bool capped, in_memory, can_save;

	struct loop_watch sampler;
	struct statvfs usage;
	unsigned pause_ms;
};

/* Every holder gets the first row, one with an untouched_watch the second too, and that of a tmpfs all. */
static const struct helper_rule calls[] = {
	{ .names =
	          "accept4 sendmsg fstatfs openat read write syncfs fsync fsetxattr renameat renameat2 linkat unlinkat" },
	{ .names = "getdents64 fstat newfstatat" },
	{ .names = "openat2 mkdirat statx fcntl fgetxattr flistxattr lseek sendfile "
	           "ftruncate fchmod utimensat readlinkat symlinkat mknodat faccessat faccessat2" },
};

static void sample(struct layer_holder *holder, bool asked)
{
	struct statvfs before = holder->usage, *now = &holder->usage;

	if (fstatvfs(holder->layer_fd, now) == 0)
		shortage_count_change(holder->changeset_fd,
		                      before.f_blocks ? shortage_of(&before) : (struct shortage){ 0 },
		                      shortage_of(now));
	if (asked || now->f_bavail != before.f_bavail || now->f_ffree != before.f_ffree)
		holder->pause_ms = SHORTEST_PAUSE_MS;
	else if (holder->pause_ms < LONGEST_PAUSE_MS)
		holder->pause_ms++;
	holder->sampler.deadline_ms = clock_now_ms() + holder->pause_ms;
}

static int on_sampler(struct loop_watch *watch, struct error *err)
{
	(void)err;
	sample(watch->context, false);
	return 0;
}

static void hand_out_layer(const struct layer_holder *holder)
{
	autoclose int client = accept4(holder->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (client >= 0)
		reply_send(client, NULL, &(struct payload){ .fd = holder->layer_fd });
}

/* The client reads the count next, so that is brought up to date first. */
static int on_connection(struct loop_watch *watch, struct error *err)
{
	struct layer_holder *holder = watch->context;

	(void)err;
	if (holder->capped)
		sample(holder, true);
	hand_out_layer(holder);
	return 0;
}

/* There is nobody to tell of a failure, so each way is tried whatever became of the other. */
static int on_sigterm(struct loop_watch *watch, struct error *err)
{
	const struct layer_holder *holder = watch->context;

	watch->fd = -1;
	process_signal(holder->pidfd, SIGKILL);
	if (cgroup_exists(holder->cgroup))
		cgroup_signal(holder->cgroup, SIGKILL, err);
	return 0;
}

/* The exit comes first: a client that connects after it must wait for the flush, and gets no answer. */
static int serve_sandbox(struct layer_holder *holder, struct error *err)
{
	struct loop_watch watches[] = {
		{ .fd = holder->pidfd, .events = POLLIN },
		{ holder->sigterm_fd, POLLIN, .handle = on_sigterm, .context = holder },
		{ holder->listener, POLLIN, .handle = on_connection, .context = holder },
	};
	struct loop loop = { 0 };

	holder->sampler = (struct loop_watch){ -1, 0, holder->capped ? clock_now_ms() : 0,
		                               .handle = on_sampler, .context = holder };
	FOR_EACH_ROW (watch, watches)
		loop_add(&loop, watch);
	loop_add(&loop, &holder->sampler);
	return loop_run(&loop, err);
}

static int holder_main(void *context, struct error *err)
{
	struct layer_holder *holder = context;

	if (serve_sandbox(holder, err) < 0)
		return -1;
	if (untouched_mark(holder->changeset_fd, &holder->untouched))
		return 0;
	flush_layer(holder->changeset_fd, &holder->flush,
	            err); /* a failure leaves the mark, for flush_check */
	if (!holder->in_memory ||
	    (holder->can_save && layer_save(holder->changeset_fd, holder->layer_fd, err) == 0))
		return 0;

	/*
	 * The tmpfs is the only copy of the changes, so it is served until the changeset is committed or
	 * deleted.
	 */
	while (faccessat(holder->changeset_fd, CHANGESET_RECORD, F_OK, 0) == 0)
		if (fd_wait(holder->listener, POLLIN, LINGER_PAUSE_MS) > 0)
			hand_out_layer(holder);
	return 0;
}

static int set_up(void *context, struct error *err)
{
	struct layer_holder *holder = context;
	sigset_t term;

	/* Without a user namespace the tmpfs is not saved, and runa warns of that when the sandbox ends. */
	holder->can_save = holder->in_memory && idmap_gain_own_files(err) == 0;
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	if (holder->cgroup && (holder->sigterm_fd = signalfd(-1, &term, SFD_CLOEXEC)) < 0)
		return fail_errno(err, "watch for SIGTERM");
	return 0;
}

static pid_t spawn_holder(struct layer_holder *holder, struct error *err)
{
	int upper_fd = holder->untouched.upper ? dirfd(holder->untouched.upper) : -1;
	const int fds[] = { holder->changeset_fd, holder->layer_fd,       holder->listener,
		            holder->pidfd,        holder->flush.layer,    holder->flush.device,
		            holder->flush.image,  holder->flush.baseline, upper_fd };
	struct landlock_dir dirs[] = { { holder->changeset_fd, ".", .writable = true },
		                       { holder->layer_fd, ".", .writable = false } };
	const struct helper helper = {
		"runa-keeper",
		"the keeper of the changes",
		/* It keeps the caller's uid, which alone may enter the changeset. */
		{ .fds = { fds, ARRAY_LEN(fds) },
		  .capabilities = holder->in_memory ? CAP_BIT(CAP_DAC_OVERRIDE) : 0,
		  .calls = { calls, holder->in_memory ? ARRAY_LEN(calls) : 1 + (upper_fd >= 0) },
		  .dirs = { dirs, ARRAY_LEN(dirs) - !holder->in_memory },
		  .cgroup = holder->cgroup },
		.set_up = set_up,
		.main = holder_main,
		.context = holder,
	};

	return helper_spawn(&helper, err);
}

static void holder_close(struct layer_holder *holder)
{
	fd_close(&holder->changeset_fd);
	fd_close(&holder->listener);
	flush_close(&holder->flush);
	untouched_watch_close(&holder->untouched);
}

pid_t layer_holder_start(const struct changeset *changeset, const struct layer_mounts *mounts, int pidfd,
                         bool foreground, const struct cgroup *cgroup, struct error *err)
{
	const struct changeset_record *record = changeset->record;
	__attribute__((cleanup(holder_close))) struct layer_holder holder = {
		.changeset_fd = -1,
		.layer_fd = mounts->layer_fd,
		.listener = channel_listen(changeset->fd, CHANGESET_SOCKET, SOCK_SEQPACKET, err),
		.pidfd = pidfd,
		.flush = FLUSH_FDS_NONE,
		.cgroup = cgroup,
		.sigterm_fd = -1,
		.capped = record->cap,
		.in_memory = record->cap && !record->privileged,
		.pause_ms = SHORTEST_PAUSE_MS,
	};

	if (holder.listener < 0 ||
	    flush_open(changeset, mounts->layer_fd, mounts->device_fd, &holder.flush, err) < 0 ||
	    flush_mark(changeset, &holder.flush, err) < 0)
		return -1;
	if (foreground)
		untouched_watch_begin(changeset, mounts->layer_fd, &holder.untouched);
	/* Opened anew, since a copy of the descriptor would share the caller's flock. */
	holder.changeset_fd = openat(changeset->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return holder.changeset_fd < 0 ? fail_errno(err, "start the keeper of the changes")
	                               : spawn_holder(&holder, err);
}
