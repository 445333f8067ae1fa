#include "base/process.h"

#include <errno.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/kernel.h"
#include "base/text.h"

/* In /proc/PID/stat, counted from the field after the name. */
#define STATE_FIELD 0
#define THREADS_FIELD 17
#define START_TIME_FIELD 19

#define MAX_STATUS_BYTES (1 << 20) /* it lists up to 65,536 groups */
#define BUSY_CHECK_MS 100
#define BUSY_TIMEOUT_MS 1800000

static const struct oci_field process_fields[] = {
	OCI_FIELD(struct named_process, pid, "pid", OCI_I32, .flags = OCI_REQUIRED),
	OCI_FIELD(struct named_process, start_time, "startTime", OCI_U64, .flags = OCI_REQUIRED),
};
const struct oci_type named_process_type = OCI_TYPE(struct named_process, process_fields);

int process_open(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

int process_signal(int pidfd, int signal)
{
	return (int)syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}

/* The fields of /proc/PID/stat after the name. */
static int read_stat_at(struct oci_arena *arena, int dir_fd, const char *path, struct oci_strings *fields,
                        struct error *err)
{
	const char *text = file_read(arena, dir_fd, path, 4096, NULL, err);

	if (!text)
		return -1;

	/* The name is the process's to choose, and may hold spaces and parentheses. */
	const char *name_end = strrchr(text, ')');
	*fields = text_split(arena, name_end ? name_end + 1 : "", " ");
	return fields->len > START_TIME_FIELD ? 0 : fail(err, "%s is too short", path);
}

static int read_stat(struct oci_arena *arena, pid_t pid, struct oci_strings *fields, struct error *err)
{
	return read_stat_at(arena, AT_FDCWD, mem_format(arena, "/proc/%d/stat", pid), fields, err);
}

bool process_is_dead(int dir_fd)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings fields;
	struct error problem;

	if (read_stat_at(&scratch, dir_fd, "stat", &fields, &problem) < 0)
		return problem.errnum == ENOENT || problem.errnum == ESRCH;
	return strchr("ZX", fields.items[STATE_FIELD][0]) && text_equal(fields.items[THREADS_FIELD], "1");
}

void process_defer_signals(sigset_t *saved)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, saved);
}

void process_restore_signals(const sigset_t *saved)
{
	sigprocmask(SIG_SETMASK, saved, NULL);
}

int process_start_time(pid_t pid, uint64_t *start_time, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings fields;

	if (read_stat(&scratch, pid, &fields, err) < 0)
		return -1;
	if (!text_to_u64(fields.items[START_TIME_FIELD], start_time))
		return fail(err, "/proc/%d/stat has no start time", pid);
	return 0;
}

int process_name(pid_t pid, struct named_process *named, struct error *err)
{
	named->pid = pid;
	return process_start_time(pid, &named->start_time, err);
}

static bool is_busy(pid_t pid)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings fields;
	struct error gone;

	return read_stat(&scratch, pid, &fields, &gone) == 0 && strchr("RD", fields.items[STATE_FIELD][0]);
}

/* SIGKILL is never taken off ShdPnd, so a zombie still shows it. */
bool process_was_killed(pid_t pid)
{
	static const char key[] = "\nShdPnd:";
	autoarena struct oci_arena scratch = { 0 };
	struct error ignored;
	const char *text = file_read(&scratch, AT_FDCWD, mem_format(&scratch, "/proc/%d/status", pid),
	                             MAX_STATUS_BYTES, NULL, &ignored);
	const char *line = text ? strstr(text, key) : NULL;

	return line && strtoull(line + strlen(key), NULL, 16) & 1U << (SIGKILL - 1);
}

/*
 * Turns are counted in place of the clock, so that a caller that was itself stopped does not blame the
 * helper.
 */
int process_await(int fd, pid_t pid, int idle_timeout_ms)
{
	int ready = 0;

	for (int all_ms = 0, idle_ms = 0; ready == 0 && idle_ms < idle_timeout_ms && all_ms < BUSY_TIMEOUT_MS;
	     all_ms += BUSY_CHECK_MS) {
		ready = fd_wait(fd, POLLIN, BUSY_CHECK_MS);
		idle_ms = ready == 0 && pid > 0 && is_busy(pid) ? 0 : idle_ms + BUSY_CHECK_MS;
	}
	return ready;
}

int process_find(pid_t pid, uint64_t start_time, int *pidfd, struct error *err)
{
	autoclose int fd = process_open(pid);
	uint64_t found;

	*pidfd = -1;
	/* EINVAL, or ENOENT on later kernels: the number now belongs to a thread. */
	if (fd < 0)
		return errno == ESRCH || errno == EINVAL || errno == ENOENT
		               ? 0
		               : fail_errno(err, "open process %d", pid);

	/* If the process still lives after this read, the read was of that process. */
	int known = process_start_time(pid, &found, err);
	int exited = fd_wait(fd, POLLIN, 0);
	if (exited < 0)
		return fail_errno(err, "poll process %d", pid);
	if (exited)
		return 0;
	if (known == 0 && found == start_time)
		*pidfd = fd_take(&fd);
	return known;
}

int process_reap(pid_t pid, struct error *err)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fail_errno(err, "wait for process %d", pid);
	return status;
}

/* Until it is reaped, the number is still its own. One that has begun to exit keeps its status. */
int process_end_child(pid_t *pid)
{
	struct error ignored;
	pid_t child = *pid;

	*pid = 0;
	if (child <= 0)
		return 0;
	kill(child, SIGKILL);
	return process_reap(child, &ignored);
}

bool process_status_may_be_shown(void)
{
	autoclose int pidfd = process_open(getpid());

	return ioctl(pidfd, KERNEL_PIDFD_GET_INFO, &(struct kernel_pidfd_info){ 0 }) == 0;
}

int process_foreign_status(int pidfd, int timeout_ms)
{
	struct kernel_pidfd_info info = { .mask = KERNEL_PIDFD_INFO_EXIT };

	if (fd_wait(pidfd, POLLHUP, timeout_ms) <= 0 || ioctl(pidfd, KERNEL_PIDFD_GET_INFO, &info) < 0)
		return -1;
	return info.mask & KERNEL_PIDFD_INFO_EXIT ? info.wait_status : -1;
}

int process_exit_code(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_reset_signals(struct error *err)
{
	/*
	 * The kernel's struct sigaction, all zero. libc's wrapper refuses the signals that it keeps for
	 * itself.
	 */
	static const uint64_t default_action[4];
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		if (number != SIGKILL && number != SIGSTOP &&
		    syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t)) < 0)
			return fail_errno(err, "reset signal %d", number);
	sigemptyset(&none);
	return sigprocmask(SIG_SETMASK, &none, NULL) < 0 ? fail_errno(err, "unblock signals") : 0;
}

pid_t process_fork(uint64_t flags, int cgroup_fd, const char *what, struct error *err)
{
	struct clone_args args = { .flags = flags, .exit_signal = SIGCHLD };

	if (flags & CLONE_INTO_CGROUP)
		args.cgroup = (unsigned)cgroup_fd;
	/* glibc's fork also updates its cached thread id and its locks, which a raw clone3 leaves stale. */
	pid_t pid = flags ? (pid_t)syscall(SYS_clone3, &args, sizeof(args)) : fork();
	return pid < 0 ? fail_errno(err, "create %s", what) : pid;
}
