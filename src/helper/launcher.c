#include "helper/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/kernel.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/request.h"
#include "base/text.h"
#include "creds/user.h"
#include "seccomp/bpf.h"
#include "seccomp/filter_rules.h"
#include "seccomp/seccomp.h"

/* Not "nobody", whose other processes could signal a helper. */
#define HELPER_ID 2147483645

#define EXIT_TIMEOUT_MS 2000
#define CALL_NUMBERS 512 /* the last stands for all higher ones, which are refused */

/* qsort asks sysinfo whether it may allocate. */
static const struct helper_rule common_calls = {
	.names =
		"brk mmap munmap mremap madvise sysinfo getrandom futex sigaltstack rt_sigprocmask clock_gettime "
		"poll ppoll restart_syscall close exit exit_group"
};
static const struct helper_rule reply_calls = { .names = "sendmsg" };
static const struct helper_rule cgroup_calls = {
	.names =
		"pidfd_open pidfd_send_signal openat read pread64 write lseek fcntl fstat newfstatat fgetxattr "
		"getdents64 nanosleep clock_nanosleep"
};

/* A helper's own helpers inherit what leave_caller does, and may have no /dev/null to open. */
static bool has_left;

static int leave_caller(struct error *err)
{
	sigset_t all;

	if (setsid() < 0)
		return fail_errno(err, "leave the caller's session");
	if (has_left)
		return 0;
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigfillset(&all);
	if (null < 0 || chdir("/") < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0)
		return fail_errno(err, "leave the caller's session");
	/* An engine reads the container's output until every process has closed it. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(null, fd) < 0)
			return fail_errno(err, "give up descriptor %d", fd);
	log_detach();
	has_left = true;
	return 0;
}

static int close_descriptors(const struct helper_rights *rights, int reply_fd, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct OCI_LIST(int) keep = { 0 };

	LIST_APPEND(&scratch, keep, reply_fd);
	FOR_EACH (fd, rights->fds)
		LIST_APPEND(&scratch, keep, *fd);
	return fd_close_others(STDERR_FILENO + 1, keep.items, keep.len, err);
}

static int restrict_files(const struct helper_rights *rights, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct landlock_dirs dirs = { 0 };

	if (rights->without_landlock)
		return 0;
	FOR_EACH (dir, rights->dirs)
		LIST_APPEND(&scratch, dirs, *dir);
	if (rights->cgroup)
		FOR_EACH (dir, rights->cgroup->dirs)
			if (!dir->borrowed)
				LIST_APPEND(&scratch, dirs, { AT_FDCWD, dir->path, .writable = true });
	return landlock_restrict_to(&dirs, err);
}

static int drop_privileges(const struct helper_rights *rights, struct error *err)
{
	uid_t real, effective, saved;
	struct caps own;

	if (getresuid(&real, &effective, &saved) < 0)
		return fail_errno(err, "read the uid");
	if (caps_read_own(&own, err) < 0)
		return -1;
	if (rights->leave_root && setgroups(0, NULL) < 0)
		return fail_errno(err, "drop groups");
	if (rights->leave_root && user_set_ids(HELPER_ID, HELPER_ID, err) < 0)
		return -1;

	uint64_t kept = (rights->capabilities | (rights->cgroup ? CAP_BIT(CAP_KILL) : 0)) & own.permitted;
	if (caps_apply(&(struct caps){ .effective = kept, .permitted = kept }, 0, false, err) < 0)
		return -1;
	/*
	 * Root's helper is made non-dumpable, so that no other process with its uid can ptrace it; setresuid
	 * resets that flag, so it comes last. A user's is not, since hidepid would then hide it from that
	 * user's later calls. Its workloads are in a user namespace below it, from which ptrace is refused
	 * anyway.
	 */
	if (effective == 0 && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "become non-dumpable");
	return 0;
}

/* What the filter decides for each call. A later rule outranks an earlier one. */
struct decisions {
	struct bpf_graph graph;
	struct bpf_node *refusal;
	struct bpf_node *of_call[CALL_NUMBERS]; /* NULL for the refusal */
};

static void add_rule(struct decisions *decisions, const struct helper_rule *rule, uint32_t action)
{
	const struct argument_test *test = &rule->test;
	struct bpf_graph *graph = &decisions->graph;
	struct oci_strings names = text_split(graph->arena, rule->names, " ");
	struct bpf_node *match = bpf_leaf(graph, action);

	FOR_EACH (name, names) {
		int number = syscall_number(*name); /* -1 for a call, such as poll, that arm64 lacks */

		if (number < 0 || number >= CALL_NUMBERS - 1)
			continue;

		struct bpf_node **node = &decisions->of_call[number];
		*node = test->kind == ARGUMENT_ANY
		                ? match
		                : bpf_test(graph, bpf_whole(BPF_WORD_ARGUMENT(test->index)),
		                           test->kind == ARGUMENT_IS ? BPF_JEQ : BPF_JSET, test->value, match,
		                           *node ? *node : decisions->refusal);
	}
}

/* The kernel tries a new filter on every call number, so a chain of comparisons would be slow to load. */
static struct bpf_node *search_calls(struct decisions *decisions)
{
	struct bpf_ranges ranges = { 0 };

	for (uint32_t number = 0; number < CALL_NUMBERS; number++) {
		struct bpf_node *node =
			decisions->of_call[number] ? decisions->of_call[number] : decisions->refusal;

		if (ranges.len == 0 || ranges.items[ranges.len - 1].node != node)
			LIST_APPEND(decisions->graph.arena, ranges, { number, node });
	}
	return bpf_search(&decisions->graph, &ranges);
}

static int install_filter(const struct helper_rights *rights, bool replies, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct decisions decisions = { .graph.arena = &scratch };
	struct bpf_graph *graph = &decisions.graph;
	struct bpf_code code;
	int no_listener;

	decisions.refusal = bpf_leaf(graph, SECCOMP_RET_ERRNO | EPERM);
	add_rule(&decisions, &common_calls, SECCOMP_RET_ALLOW);
	if (replies)
		add_rule(&decisions, &reply_calls, SECCOMP_RET_ALLOW);
	if (rights->cgroup)
		add_rule(&decisions, &cgroup_calls, SECCOMP_RET_ALLOW);
	FOR_EACH (rule, rights->calls)
		add_rule(&decisions, rule, SECCOMP_RET_ALLOW);
	FOR_EACH (failure, rights->failures)
		add_rule(&decisions, &failure->rule, SECCOMP_RET_ERRNO | (uint32_t)failure->errnum);

	struct bpf_node *root = bpf_test(graph, bpf_whole(BPF_WORD_ARCH), BPF_JEQ, filter_abis.items[0].arch,
	                                 search_calls(&decisions), bpf_leaf(graph, SECCOMP_RET_KILL_PROCESS));
	if (bpf_emit(graph, root, &code, err) < 0)
		return -1;
	return filter_install(&(struct filter){ .code = code.items, .length = code.len }, &no_listener, err);
}

/*
 * no_new_privs lets Landlock and seccomp load without CAP_SYS_ADMIN. Landlock's directories are opened before
 * the uid changes, and the filter comes last since it forbids the other steps.
 */
static int confine(const struct helper_rights *rights, bool replies, struct error *err)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "set no_new_privs");
	if (restrict_files(rights, err) < 0 || drop_privileges(rights, err) < 0)
		return -1;
	return install_filter(rights, replies, err);
}

int helper_confine(const char *name, const struct helper_rights *rights, struct error *err)
{
	if (close_descriptors(rights, -1, err) < 0 || confine(rights, false, err) < 0)
		return fail_context(err, "confine %s", name);
	return 0;
}

/* What the dynamic loader says of a missing library goes to stderr, and so becomes the reply. */
static int execute(const struct helper *helper, int reply_fd, struct error *err)
{
	static char *const no_variables[] = { NULL };

	FOR_EACH (fd, helper->rights.fds)
		if (*fd >= 0 && fcntl(*fd, F_SETFD, 0) < 0)
			return fail_errno(err, "keep a descriptor open");
	if (dup2(reply_fd, HELPER_REPLY_FD) >= 0 && dup2(reply_fd, STDERR_FILENO) >= 0)
		execve(helper->argv[0], (char *const *)helper->argv, no_variables);
	return fail_errno(err, "execute %s", helper->argv[0]);
}

static int prepare(const struct helper *helper, int reply_fd, struct error *err)
{
	if (prctl(PR_SET_NAME, helper->name, 0, 0, 0) < 0)
		return fail_errno(err, "take the name %s", helper->name);
	if (leave_caller(err) < 0 || close_descriptors(&helper->rights, reply_fd, err) < 0 ||
	    (helper->set_up && helper->set_up(helper->context, err) < 0) ||
	    (!helper->argv && confine(&helper->rights, reply_fd >= 0, err) < 0))
		return fail_context(err, "confine %s", helper->name);
	return helper->argv ? execute(helper, reply_fd, err) : 0;
}

static _Noreturn void run_helper(const struct helper *helper, int reply_fd)
{
	struct error err;
	bool failed = prepare(helper, reply_fd, &err) < 0;

	/* EPIPE: the caller has died. The helper then goes on, and ends when its container does. */
	if (reply_fd >= 0 && reply_send(reply_fd, failed ? &err : NULL, NULL) < 0 && errno != EPIPE)
		failed = true;
	fd_close(&reply_fd);
	_exit(failed || helper->main(helper->context, &err) < 0);
}

pid_t helper_spawn_async(const struct helper *helper, int *reply_fd, struct error *err)
{
	autoclose int theirs = -1;

	if (reply_fd && channel_pair(reply_fd, &theirs, err) < 0)
		return -1;
	pid_t pid = process_fork(0, -1, helper->title, err);
	if (pid == 0)
		run_helper(helper, theirs);
	return pid;
}

pid_t helper_spawn(const struct helper *helper, struct error *err)
{
	autoclose int reply_fd = -1;
	pid_t pid = helper_spawn_async(helper, &reply_fd, err);

	if (pid < 0 || reply_await(reply_fd, helper->title, err) == 0)
		return pid;
	process_end_child(&pid);
	return -1;
}

int helper_await_exit(const struct named_process *process, struct error *err)
{
	autoclose int pidfd = -1;
	siginfo_t ignored;

	if (process_find(process->pid, process->start_time, &pidfd, err) < 0)
		return -1;
	if (pidfd < 0)
		return 0;
	/* One that has had a SIGSTOP will never finish by itself. */
	if (fd_wait(pidfd, POLLIN, EXIT_TIMEOUT_MS) <= 0 &&
	    (process_signal(pidfd, SIGKILL) < 0 || fd_wait(pidfd, POLLIN, EXIT_TIMEOUT_MS) <= 0))
		return fail(err, "helper %d has not exited; delete the container again once it has",
		            process->pid);
	waitid(P_PIDFD, (id_t)pidfd, &ignored, WEXITED | WNOHANG); /* after run, it is our child */
	return 0;
}
