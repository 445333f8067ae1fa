#include "probe.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
	const char *name;
	int required;
	int (*run)(char **args);
	const char *usage;
} commands[] = {
	{ "syscall", 1, probe_syscall, "NAME|NUMBER [ARG...]: an ARG is a number, a string, or 'buffer'" },
	{ "syscalls", 1, probe_syscalls, "NAME[,ARG...]...: each in a child; prints 'NAME ok|ERRNO|SIGNAL'" },
	{ "repeat", 2, probe_repeat,
	  "N NAME: the call N times, without arguments; prints how many got EPERM" },
	{ "i386", 1, probe_i386, "NAME|NUMBER: a call without arguments, through int 0x80" },
	{ "x32", 1, probe_x32, "NAME|NUMBER: the same with the x32 bit" },
	{ "tiocsti", 0, probe_tiocsti, "[TEXT]: type into the terminal on stdin" },
	{ "connect", 2, probe_connect,
	  "tcp|udp|unix|abstract PORT|PATH|NAME: be echoed; ports are loopback's" },
	{ "listen", 2, probe_listen, "tcp|udp|unix|abstract PORT|PATH|NAME: print 'listening', then echo" },
	{ "alloc", 1, probe_alloc, "MIB [hold]: touch that much memory" },
	{ "fork", 1, probe_fork, "N [hold]: have N children at once; prints 'forked COUNT' first" },
	{ "take", 2, probe_take,
	  "MOST KIND[,KIND...] [hold]: up to MOST instances, watches, timers, queues, ptys, pipes or aio; prints 'KIND=COUNT...'" },
	{ "watch", 1, probe_watch,
	  "N: watch N new directories, as a file watcher does, and see a file made in the last" },
	{ "console", 1, probe_console, "SOCKET: receive a pty, and relay it to stdin and stdout" },
	{ "pidfd", 1, probe_pidfd, "SOCKET [SIGNAL]: receive a pidfd, print 'pid N', and signal it" },
	{ "controls", 0, probe_controls, "(no arguments): print everything that confines this process" },
	{ "inject", 5, probe_inject,
	  "PROGRAM ERRNO|0 PROCESS CALL COMMAND...: fail, or with 0 kill at, that call of that process" },
	{ "notify", 2, probe_notify, "SOCKET TEXT: send a datagram" },
	{ "notified", 1, probe_notified, "SOCKET: print each datagram that comes" },
	{ "agent", 2, probe_agent,
	  "SOCKET ERRNO: receive a seccomp listener, print its message, fail each call" },
};

int verdict(long result)
{
	puts(result < 0 ? strerrorname_np(errno) : "ok");
	return result < 0;
}

void die(const char *what)
{
	fprintf(stderr, "probe: %s: %s\n", what, strerror(errno));
	exit(2);
}

long number(const char *text)
{
	char *end;
	long value = strtol(text, &end, 0);

	errno = EINVAL;
	if (end == text || *end)
		die(text);
	return value;
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; i < COUNT(commands); i++)
		if (argc >= 2 + commands[i].required && strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argv + 2);
	for (size_t i = 0; i < COUNT(commands); i++)
		fprintf(stderr, "probe %s %s\n", commands[i].name, commands[i].usage);
	return 2;
}
