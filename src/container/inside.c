#include "container/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "creds/user.h"

#define EXIT_TIMEOUT_MS 10000
#define RETRY_US 500

/* If the pidfd does not yet report an exit, the pid was not reused while its entries in /proc were opened. */
static int check_alive(const struct container *container, struct error *err)
{
	return fd_wait(container->pidfd, POLLIN, 0) != 0 ? fail(err, "cannot exec in a stopped container")
	                                                 : 0;
}

int container_open_namespaces(const struct container *container, struct ns_set *set, struct error *err)
{
	int opened =
		ns_set_from_process(container->record->pid, &container->config->linux_->namespaces, set, err);

	return check_alive(container, err) < 0 ? -1 : opened;
}

int container_enter_mounts(const struct container *container, struct error *err)
{
	const struct profile *profile = container->record->profile;
	__attribute__((cleanup(ns_set_close))) struct ns_set set = NS_SET_EMPTY;

	if (container_open_namespaces(container, &set, err) < 0 ||
	    ns_set_join(&set, CLONE_NEWUSER | CLONE_NEWNS, err) < 0 ||
	    user_set_ids(profile->uid, profile->gid, err) < 0)
		return -1;
	umask(0);

	int root_fd = open("/", O_PATH | O_CLOEXEC);
	return root_fd < 0 ? fail_errno(err, "open the container's root") : root_fd;
}

/* The container's own procfs, checked to be of a pid namespace whose init is its first process. */
static int open_own_procfs(const struct container *container, struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;
	pid_t pid = container->record->pid;
	autoclose int fd = open(mem_format(arena, "/proc/%d/root/proc", pid),
	                        O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat shown, first, ours;

	if (fd < 0 || fstatat(fd, "1/ns/pid", &shown, 0) < 0 ||
	    stat(mem_format(arena, "/proc/%d/ns/pid", pid), &first) < 0 ||
	    stat("/proc/self/ns/pid", &ours) < 0)
		return fail_errno(err, "open the /proc of %s", container->id);
	if (shown.st_ino != first.st_ino || shown.st_ino == ours.st_ino)
		return fail(err, "%s has no /proc of its own, by which to find its processes", container->id);
	return check_alive(container, err) < 0 ? -1 : fd_take(&fd);
}

/* Returns how many had not yet exited. pidfd_send_signal takes a directory of any procfs. */
static int kill_listed(int proc_fd, struct error *err)
{
	autoclosedir DIR *dir = dir_open(proc_fd, ".");
	const struct dirent *entry;
	uint64_t pid;
	int alive = 0;

	while (dir && (entry = dir_next(dir))) {
		if (!text_to_u64(entry->d_name, &pid) || pid == 1)
			continue;

		autoclose int fd = openat(proc_fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0 && process_signal(fd, SIGKILL) == 0)
			alive += !process_is_dead(fd);
		else if (errno != ENOENT && errno != ESRCH)
			return fail_errno(err, "kill process %s of the container", entry->d_name);
	}
	return errno ? fail_errno(err, "list the container's processes") : alive;
}

/* Frozen processes cannot outrun the kill by forking. Without a freezer, the rounds that follow catch up. */
static int kill_frozen(const struct container *container, int proc_fd, struct error *err)
{
	const struct cgroup *cgroup = container->record->cgroup;
	struct error ignored;
	sigset_t mask;

	if (!cgroup_exists(cgroup))
		return 0;
	process_defer_signals(&mask);
	cgroup_freeze(cgroup, true, &ignored);

	int result = kill_listed(proc_fd, err);
	if (cgroup_freeze(cgroup, false, result < 0 ? &ignored : err) < 0)
		result = -1;
	process_restore_signals(&mask);
	return result;
}

/* One that forks and exits while it is listed could be missed, so two rounds in a row must find none. */
int container_end_commands(const struct container *container, struct error *err)
{
	autoclose int proc_fd = open_own_procfs(container, err);
	uint64_t deadline_ms = clock_now_ms() + EXIT_TIMEOUT_MS;

	for (int quiet = 0, round = 0; quiet < 2; round++) {
		int alive = proc_fd < 0 ? -1 : kill_listed(proc_fd, err);

		if (alive < 0 || (round == 0 && kill_frozen(container, proc_fd, err) < 0))
			return -1;
		quiet = alive ? 0 : quiet + 1;
		if (alive && clock_ms_until(deadline_ms) == 0)
			return fail(err,
			            "a process of %s has not exited after SIGKILL; try again once it has",
			            container->id);
		if (alive)
			usleep(RETRY_US);
	}
	return 0;
}
