/*
 * The probe does one thing that a test wants to see allowed or stopped. It prints "ok" and exits 0, or
 * prints the errno's name and exits 1. To add a command, declare it here and add a row in main.c.
 */
#pragma once

#include <stddef.h>
#include <sys/socket.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Prints the verdict on a call that returned result, and returns the exit status. */
int verdict(long result);
/* For a fault in the test and not in what it probes: exits 2. */
_Noreturn void die(const char *what);
long number(const char *text);

/* Returns a socket of the kind "tcp", "udp", "unix" or "abstract" that is ready for peers, or -1. */
int listen_on(const char *kind, const char *where);

/* args ends with NULL, and is as long as the command's row demands. */
int probe_syscall(char **args);
int probe_syscalls(char **args);
int probe_repeat(char **args);
int probe_i386(char **args);
int probe_x32(char **args);
int probe_tiocsti(char **args);
int probe_connect(char **args);
int probe_listen(char **args);
int probe_alloc(char **args);
int probe_fork(char **args);
int probe_take(char **args);
int probe_watch(char **args);
int probe_console(char **args);
int probe_pidfd(char **args);
int probe_controls(char **args);
int probe_inject(char **args);
int probe_notify(char **args);
int probe_notified(char **args);
int probe_agent(char **args);
