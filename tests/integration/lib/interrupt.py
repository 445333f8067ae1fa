"""Runs a command, and sends SIGKILL to its process group just before a step.

usage: interrupt.py STEP PROGRAM ARG...

A step is a system call that changes a file, a mount or another process. They are counted from 1 over the command and
all its descendants, which strace cannot do. It exits as the command does, so with 137 after the kill. If the command
ends first, as with STEP 0, the last line of output is the number of its steps.
"""

import ctypes
import os
import signal
import struct
import sys

PTRACE_SYSCALL, PTRACE_SEIZE, PTRACE_GET_SYSCALL_INFO = 24, 0x4206, 0x420E
TRACESYSGOOD, TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC = 1, 2, 4, 8, 16
SYSCALL_INFO_ENTRY = 1
WALL = 0x40000000

CHANGING = """rename renameat renameat2 unlink unlinkat rmdir mkdir mkdirat mknodat link linkat symlink symlinkat
    write pwrite64 writev sendfile copy_file_range ioctl ftruncate fallocate chmod fchmod fchmodat fchown fchownat utimensat
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr mount umount2 move_mount mount_setattr fsmount
    kill pidfd_send_signal sendmsg exit_group"""

ptrace = ctypes.CDLL(None, use_errno=True).ptrace
ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
number_of = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
changing = {number_of(name.encode()) for name in CHANGING.split()}
openat = number_of(b"openat")
info = ctypes.create_string_buffer(88)


def is_at_step(pid):
    if ptrace(PTRACE_GET_SYSCALL_INFO, pid, len(info), info) < 0:
        return False
    operation, number, flags = struct.unpack_from("B23xQ16xQ", info)
    return operation == SYSCALL_INFO_ENTRY and (number in changing or (number == openat and flags & os.O_CREAT != 0))


def start(command):
    gate, opener = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(opener)
        os.read(gate, 1)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(command[0], command)
    os.setpgid(pid, pid)
    if ptrace(PTRACE_SEIZE, pid, 0, TRACESYSGOOD | TRACEFORK | TRACEVFORK | TRACECLONE | TRACEEXEC) < 0:
        os.kill(pid, signal.SIGKILL)
        sys.exit(f"ptrace: {os.strerror(ctypes.get_errno())}")
    os.close(opener)
    return pid


def main():
    fatal_step, first, steps = int(sys.argv[1]), start(sys.argv[2:]), 0
    while True:
        pid, status = os.waitpid(-1, WALL)
        if os.WIFSTOPPED(status):
            at_call = os.WSTOPSIG(status) == signal.SIGTRAP | 0x80
            if at_call and is_at_step(pid):
                steps += 1
                if steps == fatal_step:
                    os.killpg(first, signal.SIGKILL)
            ptrace(PTRACE_SYSCALL, pid, 0, 0 if at_call or status >> 16 else os.WSTOPSIG(status))
        elif pid == first and os.WIFSIGNALED(status):
            sys.exit(128 + os.WTERMSIG(status))
        elif pid == first:
            print(steps)
            sys.exit(os.WEXITSTATUS(status))


main()
