/*
 * The least that any sandbox has to do, as the limit for the benchmark: new namespaces, a root of binds, and
 * a command. It is no protection: the binds are writable, and there is no cgroup, filter or Landlock.
 *
 * usage: bare PATH... -- PROGRAM [ARG...]
 * Each PATH lies in /, /dev or /etc. A symbolic link is copied, and anything else is bound.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMESPACES                                                                                           \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |           \
	 CLONE_NEWCGROUP)

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void write_file(const char *path, const char *text)
{
	int fd = (int)must(open(path, O_WRONLY | O_CLOEXEC), path);

	must(write(fd, text, strlen(text)), path);
	close(fd);
}

/* A process may map its own ids, once setgroups is denied, so the parent has nothing to do. */
static void map_root(void)
{
	write_file("/proc/self/setgroups", "deny");
	write_file("/proc/self/uid_map", "0 0 1");
	write_file("/proc/self/gid_map", "0 0 1");
}

/* The working directory is the new root. */
static void add_path(const char *path)
{
	char link[PATH_MAX];
	const char *inside = path + 1;
	struct stat status;

	must(lstat(path, &status), path);
	if (S_ISLNK(status.st_mode)) {
		link[must(readlink(path, link, sizeof(link) - 1), path)] = '\0';
		must(symlink(link, inside), path);
		return;
	}
	must(S_ISDIR(status.st_mode) ? mkdir(inside, 0755) : mknod(inside, S_IFREG | 0644, 0), path);
	must(mount(path, inside, NULL, MS_BIND | MS_REC, NULL), path);
}

static void enter_root(char **paths)
{
	static const char *const directories[] = { "dev", "etc", "proc", "tmp" };

	must(mount(NULL, "/", NULL, MS_PRIVATE | MS_REC, NULL), "making / private");
	must(mount("tmpfs", "/tmp", "tmpfs", 0, NULL), "mounting the root");
	must(chdir("/tmp"), "/tmp");
	for (size_t i = 0; i < sizeof(directories) / sizeof(directories[0]); i++)
		must(mkdir(directories[i], 0755), directories[i]);
	for (; *paths; paths++)
		add_path(*paths);
	must(mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL), "mounting /proc");
	must(syscall(SYS_pivot_root, ".", "."), "pivot_root");
	must(umount2(".", MNT_DETACH), "detaching the old root");
}

int main(int argc, char **argv)
{
	int dashes = 1, status;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	if (dashes + 1 >= argc)
		errx(2, "usage: bare PATH... -- PROGRAM [ARG...]");
	argv[dashes] = NULL;

	if (must(syscall(SYS_clone, NAMESPACES | SIGCHLD, NULL, NULL, NULL, NULL), "clone") == 0) {
		map_root();
		enter_root(argv + 1);
		execv(argv[dashes + 1], argv + dashes + 1);
		err(127, "%s", argv[dashes + 1]);
	}
	must(wait(&status), "wait");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
