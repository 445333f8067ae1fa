/* Cloning a process into namespaces and a cgroup. */
#include <errno.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/process.h"
#include "container/child.h"
#include "creds/process_attrs.h"
#include "ns/idmap.h"
#include "stdio/streams.h"

/*
 * The child unshares these itself: a cgroup namespace is rooted at the cgroup that it is in by then, and a
 * time namespace takes its offsets only before any process has entered it.
 */
#define LATE_NAMESPACES (CLONE_NEWCGROUP | CLONE_NEWTIME)

#define GO_BETWEEN_TIMEOUT_MS 120000

static int enter_cgroup(const struct spawn_args *args, struct error *err)
{
	const struct ns_set *namespaces = args->namespaces;

	if (cgroup_enter(args->cgroup, err) < 0 || ns_set_join(namespaces, namespaces->join_late, err) < 0)
		return -1;
	if (namespaces->create & CLONE_NEWCGROUP && unshare(CLONE_NEWCGROUP) < 0)
		return fail_errno(err, "create a cgroup namespace");
	return 0;
}

/* A network namespace is most of a clone's cost, and about as much as a cgroup in each v1 hierarchy. */
static int start_early(const struct spawn_args *args, struct error *err)
{
	if (unshare(CLONE_NEWNET) < 0)
		return fail_errno(err, "create a network namespace");
	return args->early(args->context, err) < 0
	               ? -1
	               : sync_signal(args->confinement->channel, SYNC_UNSHARED, err);
}

static int await_release(const struct spawn_args *args, struct error *err)
{
	struct cgroup_entry *entry = args->cgroup;
	struct sync_message message;

	while (sync_receive(args->confinement->channel, &message, err) == 0) {
		if (message.type == SYNC_PREPARED)
			return 0;
		if (message.type != SYNC_CGROUP || entry->count == ARRAY_LEN(entry->fds))
			return sync_unexpected(&message, err);
		entry->fds[entry->count++] = message.fd;
	}
	return -1;
}

static _Noreturn void run_child(const struct spawn_args *args)
{
	struct confinement *confinement = args->confinement;
	struct error err;

	/*
	 * A flock belongs to the open file description. Our copy would keep the container locked after runa
	 * has exited.
	 */
	close(confinement->container->dir_fd);
	log_forget_warnings();
	if ((!args->early || start_early(args, &err) == 0) && await_release(args, &err) == 0 &&
	    enter_cgroup(args, &err) == 0)
		args->main(args->context, &err);
	sync_abort(confinement->channel, &err);
}

/* Returns in the parent only. parent_end is the parent's end of the channel, if it is open here. */
static pid_t clone_child(const struct spawn_args *args, uint64_t extra_flags, int parent_end,
                         struct error *err)
{
	int left_to_child = LATE_NAMESPACES | (args->early ? CLONE_NEWNET : 0);
	struct clone_args clone = {
		.flags = (unsigned)(args->namespaces->create & ~left_to_child) | extra_flags,
		.exit_signal = extra_flags & CLONE_PARENT ? 0 : SIGCHLD,
	};

	if (args->cgroup->clone_fd >= 0) {
		clone.flags |= CLONE_INTO_CGROUP;
		clone.cgroup = (unsigned)args->cgroup->clone_fd;
	}
	pid_t pid = (pid_t)syscall(SYS_clone3, &clone, sizeof(clone));
	if (pid == 0) {
		fd_close(&parent_end);
		run_child(args);
	}
	if (pid > 0)
		return pid;
	error_set_errno(err, "create the container's process");
	if (errno == EPERM && !(clone.flags & CLONE_NEWUSER))
		return fail_cure(err,
		                 "a rootless container requires user namespaces; see runa spec --rootless");
	/* A pid namespace gives ENOMEM from the moment that its init begins to exit. */
	if (errno == ENOMEM && args->namespaces->join & CLONE_NEWPID)
		return fail_cure(err, "the pid namespace may be that of a stopped container");
	return errno == EAGAIN ? fail_cure(err, "the limit on processes may have been reached") : -1;
}

/*
 * An intermediate process, the go-between, calls setns and then clones the child with CLONE_PARENT. runa
 * itself could not leave a user namespace again, and setns on a pid namespace moves only later children. So
 * the child never has the host's root directory while a container's processes can see it.
 */
static pid_t join_and_clone(const struct spawn_args *args, int parent_end, struct error *err)
{
	const struct confinement *c = args->confinement;

	if (process_attrs_grant(c->proc_fd, 0, c->process, err) < 0 ||
	    process_attrs_set_cpus("process.execCPUAffinity.initial", args->initial_cpus, err) < 0)
		return -1;
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "become non-dumpable");
	if (ns_set_join(args->namespaces, ~args->namespaces->join_late, err) < 0)
		return -1;
	return clone_child(args, CLONE_PARENT, parent_end, err);
}

static _Noreturn void run_go_between(const struct spawn_args *args)
{
	int channel = args->confinement->channel;
	struct error err;
	pid_t pid = join_and_clone(args, -1, &err);

	if (pid < 0 || sync_send(channel, (struct sync_message){ SYNC_PID, pid, -1 }, &err) < 0)
		sync_abort(channel, &err);
	_exit(0);
}

/*
 * If it was killed, no message comes, and no end of file either: the child that it cloned holds the channel.
 */
static int await_go_between(const struct child *child, struct error *err)
{
	autoclose int pidfd = process_open(child->go_between);
	struct loop_watch exited = { .fd = pidfd, .events = POLLIN };
	struct loop loop = { 0 };

	if (pidfd < 0)
		return fail_errno(err, "wait for the process that joins namespaces");
	loop_add(&loop, &exited);
	int ready = loop_await(&loop, child->channel, clock_now_ms() + GO_BETWEEN_TIMEOUT_MS, err);
	if (ready != 0)
		return ready < 0 ? -1 : 0;
	if (!exited.revents)
		return fail(err,
		            "the process that joins namespaces does not answer; it may have been stopped");
	return fd_wait(child->channel, POLLIN, 0) > 0
	               ? 0
	               : fail(err, "the process that joins namespaces was killed");
}

static int spawn_by_go_between(const struct spawn_args *args, struct child *child, struct error *err)
{
	struct sync_message message;
	pid_t go_between = process_fork(0, -1, "a process", err);

	if (go_between < 0)
		return -1;
	if (go_between == 0) {
		fd_close(&child->channel);
		log_forget_warnings();
		run_go_between(args);
	}
	fd_close(&args->confinement->channel);

	child->go_between = go_between;
	if (await_go_between(child, err) < 0 || sync_receive(child->channel, &message, err) < 0)
		return -1;
	if (message.type != SYNC_PID)
		return sync_unexpected(&message, err);
	child->pid = message.value;
	return 0;
}

/*
 * vfork spares the go-between a copy of our memory. It must then be outside the container's pid namespace,
 * where nothing can stop or trace it. setns refuses a time namespace to a process that shares its memory.
 */
static bool can_borrow_memory(const struct ns_set *namespaces)
{
	return (namespaces->join | namespaces->create) & CLONE_NEWPID && !(namespaces->join & CLONE_NEWTIME);
}

/* The go-between writes its result to pid and err. Being dumpable belongs to the memory, so we restore it. */
static int spawn_by_vfork(const struct spawn_args *args, struct child *child, struct error *err)
{
	const bool was_dumpable = prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) == 1;
	volatile pid_t pid = -1;

	error_set(err, "the process that joins namespaces was killed");
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t go_between = vfork();
	if (go_between == 0) {
		pid = join_and_clone(args, child->channel, err);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (go_between < 0)
		return fail_errno(err, "create a process");
	fd_close(&args->confinement->channel);
	child->go_between = go_between;
	child->pid = pid < 0 ? 0 : pid;
	if (was_dumpable && prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0)
		return fail_errno(err, "become dumpable again");
	return pid < 0 ? -1 : 0;
}

/*
 * A scheduler that packs tasks queues a new child behind its parent, and the two then take turns. The child
 * resets its affinity once it is in its cgroup. A failure, as with a single CPU, costs only that time.
 */
static void move_to_another_cpu(pid_t pid)
{
	int own = sched_getcpu();
	cpu_set_t others;

	if (own < 0 || sched_getaffinity(0, sizeof(others), &others) < 0)
		return;
	CPU_CLR((unsigned)own, &others);
	sched_setaffinity(pid, sizeof(others), &others);
}

static int spawn_directly(const struct spawn_args *args, struct child *child, struct error *err)
{
	pid_t pid = clone_child(args, 0, child->channel, err);

	fd_close(&args->confinement->channel);
	if (pid < 0)
		return -1;
	child->pid = pid;
	if (args->early)
		move_to_another_cpu(pid);
	return 0;
}

/*
 * Without a new pid namespace, other processes could ptrace the child at once, so the go-between makes it
 * non-dumpable first.
 */
static bool is_direct(const struct ns_set *namespaces)
{
	return !(namespaces->join & ~namespaces->join_late) && (namespaces->create & CLONE_NEWPID);
}

static int spawn(const struct spawn_args *args, struct child *child, struct error *err)
{
	if (channel_pair(&child->channel, &args->confinement->channel, err) < 0)
		return -1;
	if (is_direct(args->namespaces))
		return spawn_directly(args, child, err);
	return can_borrow_memory(args->namespaces) ? spawn_by_vfork(args, child, err)
	                                           : spawn_by_go_between(args, child, err);
}

/*
 * Between its commits b69bb476dee9 and 8e3599202166, Linux sends SIGKILL to a CLONE_INTO_CGROUP child, before
 * clone3 returns, if cgroup.kill has ever been written for the caller's cgroup or for the child's. The second
 * child enters through cgroup.procs, which is slower.
 */
static int replace_if_killed(const struct spawn_args *args, struct child *child, struct error *err)
{
	if (args->cgroup->clone_fd < 0 || !process_was_killed(child->pid))
		return 0;
	log_debug("the kernel killed a child of CLONE_INTO_CGROUP; cloning another without that flag");
	process_end_child(&child->go_between);
	process_end_child(&child->pid);
	fd_close(&child->channel);
	return cgroup_entry_avoid_clone(args->cgroup, err) < 0 ? -1 : spawn(args, child, err);
}

int child_spawn(const struct spawn_args *args, struct child *child, struct error *err)
{
	const struct confinement *c = args->confinement;

	/* nsdelegate judges CLONE_INTO_CGROUP by the caller's cgroup namespace, but a write by the opener's.
	 */
	if (!args->namespaces->join_late && cgroup_entry_avoid_clone(args->cgroup, err) < 0)
		return -1;
	if (spawn(args, child, err) < 0 || replace_if_killed(args, child, err) < 0 ||
	    (is_direct(args->namespaces) && process_attrs_grant(c->proc_fd, child->pid, c->process, err) < 0))
		return -1;
	child->pidfd = process_open(child->pid);
	return child->pidfd < 0 ? fail_errno(err, "open the container's process") : 0;
}

bool child_can_start_early(const struct ns_set *namespaces)
{
	return is_direct(namespaces) && namespaces->create & CLONE_NEWNET;
}

int child_hand_cgroup(const struct child *child, const struct cgroup_entry *entry, struct error *err)
{
	for (size_t i = 0; i < entry->count; i++)
		if (sync_send(child->channel, (struct sync_message){ SYNC_CGROUP, 0, entry->fds[i] }, err) <
		    0)
			return -1;
	return sync_expect(child->channel, SYNC_UNSHARED, err);
}

int child_release(struct child *child, const struct confinement *confinement, struct error *err)
{
	const struct oci_id_mappings *mappings = &confinement->container->config->linux_->uid_mappings;
	struct oci_u32 owner = idmap_outside(mappings, confinement->process->user->uid.value);

	/* Inside its user namespace, the child could not fchown pipes that belong to the host's root. */
	if (mappings->len && owner.set && !confinement->process->terminal.value &&
	    streams_give_pipes(confinement->stdio, owner.value, err) < 0)
		return -1;
	if (sync_signal(child->channel, SYNC_PREPARED, err) < 0)
		return -1;
	/* Only now, so that the child works while the go-between exits. */
	return process_end_child(&child->go_between) < 0
	               ? fail_errno(err, "wait for the process that joins namespaces")
	               : 0;
}
