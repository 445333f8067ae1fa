/*
 * The parts of Linux's interface that the oldest supported headers lack: those of glibc 2.34, and of Linux
 * 5.14 as RHEL 9 has them. Include this in place of <sys/mount.h> and <linux/mount.h>, which before glibc
 * 2.36 compile together in one order only.
 *
 * Nothing here depends on the build's headers for its value or its effect, so every build behaves alike.
 * Whether the running kernel has a feature is for the caller to find out.
 */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/seccomp.h>
#ifndef FSOPEN_CLOEXEC
#include <linux/mount.h>
#endif

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif
#ifndef P_PIDFD
#define P_PIDFD ((idtype_t)3)
#endif
#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

/* The first version of struct pidfd_info, from Linux 6.13. The exit status is from 6.15. */
struct kernel_pidfd_info {
	uint64_t mask, cgroup_id;
	uint32_t ids[11];
	int32_t wait_status;
};
#define KERNEL_PIDFD_GET_INFO _IOWR(0xFF, 11, struct kernel_pidfd_info)
#define KERNEL_PIDFD_INFO_EXIT (1U << 3)

/*
 * The mount API has wrappers since glibc 2.36. These take their place even there, since a program that called
 * glibc's would not load on an older host.
 */
static inline int kernel_fsopen(const char *type, unsigned flags)
{
	return (int)syscall(SYS_fsopen, type, flags);
}

static inline int kernel_fspick(int dir_fd, const char *path, unsigned flags)
{
	return (int)syscall(SYS_fspick, dir_fd, path, flags);
}

static inline int kernel_fsconfig(int fd, unsigned command, const char *key, const void *value, int aux)
{
	return (int)syscall(SYS_fsconfig, fd, command, key, value, aux);
}

static inline int kernel_fsmount(int fd, unsigned flags, unsigned attrs)
{
	return (int)syscall(SYS_fsmount, fd, flags, attrs);
}

static inline int kernel_open_tree(int dir_fd, const char *path, unsigned flags)
{
	return (int)syscall(SYS_open_tree, dir_fd, path, flags);
}

static inline int kernel_move_mount(int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
	return (int)syscall(SYS_move_mount, from_fd, from, to_fd, to, flags);
}

static inline int kernel_mount_setattr(int dir_fd, const char *path, unsigned flags, struct mount_attr *attr,
                                       size_t size)
{
	return (int)syscall(SYS_mount_setattr, dir_fd, path, flags, attr, size);
}

#define fsopen(...) kernel_fsopen(__VA_ARGS__)
#define fspick(...) kernel_fspick(__VA_ARGS__)
#define fsconfig(...) kernel_fsconfig(__VA_ARGS__)
#define fsmount(...) kernel_fsmount(__VA_ARGS__)
#define open_tree(...) kernel_open_tree(__VA_ARGS__)
#define move_mount(...) kernel_move_mount(__VA_ARGS__)
#define mount_setattr(...) kernel_mount_setattr(__VA_ARGS__)

/* linux/fs.h has it, but clashes with sys/mount.h in glibc 2.36. */
#ifndef FICLONE
#define FICLONE _IOW(0x94, 9, int)
#endif
