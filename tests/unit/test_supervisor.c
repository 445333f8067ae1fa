#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/timeline.h"
#include "base/list.h"
#include "bpf_machine.h"
#include "policy/observed.h"
#include "supervisor/destination.h"
#include "supervisor/predict_denial.h"

#define UNUSED __attribute__((unused))

static struct oci_arena arena;

static const char *judged(const struct profile *profile, const char *host, uint16_t port, size_t length)
{
	struct sockaddr_in ipv4 = { AF_INET, htons(port), .sin_zero = { 0 } };
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_storage address = { 0 };
	struct audit_event event;

	if (inet_pton(AF_INET, host, &ipv4.sin_addr) == 1)
		memcpy(&address, &ipv4, sizeof(ipv4));
	else if (inet_pton(AF_INET6, host, &ipv6.sin6_addr) == 1)
		memcpy(&address, &ipv6, sizeof(ipv6));
	else
		address.ss_family = AF_UNIX;
	if (!destination_judge(&(struct hint_context){ profile, .sandbox = true }, "connect", &address,
	                       length, &event))
		return "";
	return mem_strdup(&arena, event.what);
}

static void only_addresses_out_of_reach_are_denials(void **state UNUSED)
{
	static const struct {
		const char *profile, *host;
		uint16_t port;
		size_t length;
		const char *what;
	} rows[] = {
		{ "agent", "192.0.2.1", 443, 16, "connect 192.0.2.1:443" },
		{ "agent", "2001:db8::1", 80, 28, "connect [2001:db8::1]:80" },
		{ "agent", "2001:db8::1", 80, 24, "connect [2001:db8::1]:80" },
		{ "agent", "::ffff:192.0.2.1", 80, 28, "connect 192.0.2.1:80" },
		{ "agent", "127.0.0.1", 53, 16, "connect 127.0.0.1:53 (name lookup)" },
		{ "strict", "127.0.0.1", 80, 16, "connect 127.0.0.1:80" },
		{ "agent", "127.8.9.10", 80, 16, "" },
		{ "agent", "0.0.0.0", 80, 16, "" },
		{ "agent", "::1", 80, 28, "" },
		{ "agent", "::ffff:127.0.0.1", 80, 28, "" },
		{ "agent", "192.0.2.1", 443, 8, "" },
		{ "agent", "2001:db8::1", 80, 16, "" },
		{ "agent", "a path", 0, 110, "" },
		{ "sidecar", "192.0.2.1", 443, 16, "" },
	};

	FOR_EACH_ROW (row, rows)
		assert_string_equal(
			judged(profile_builtin(&arena, row->profile), row->host, row->port, row->length),
			row->what);
}

static struct audit_event grouped(const char *what, uint32_t group)
{
	struct audit_event event;

	event_make(&event, LAYER_FILESYSTEM, what, "");
	event.group = group;
	return event;
}

static void a_group_folds_into_the_directory_that_it_shares(void **state UNUSED)
{
	static const char *const rows[][3] = {
		{ "delete /a/b/one", "delete /a/b/other", "delete /a/b/*" },
		{ "delete /a/b/*", "delete /a/b/c/d", "delete /a/b/*" },
		{ "delete /a/b/*", "delete /a/b", "delete /a/b/*" },
		{ "delete /a/b/*", "delete /a/bc", "delete /a/*" },
		{ "delete /a/b", "delete /a/b", "delete /a/b" },
		{ "delete /usr/x", "delete /etc/y", "delete /*" },
	};

	FOR_EACH_ROW (row, rows) {
		struct audit_event first = grouped((*row)[0], 1), second = grouped((*row)[1], 1);

		assert_ptr_equal(event_find(&first, 1, &second), &first);
		event_fold(&first, &second);
		assert_string_equal(first.what, (*row)[2]);
		assert_int_equal(first.count, 2);
	}
}

static void a_timeline_adds_later_counts_to_the_first_line(void **state UNUSED)
{
	struct log_line log[] = {
		{ .type = "start" },
		{ .type = "denial", .layer = "seccomp", .what = "mount", .count = 1 },
		{ .type = "denial", .layer = "filesystem", .what = "delete /a/b", .count = 1, .group = 7 },
		{ .type = "cut", .count = 1 },
		{ .type = "denial", .layer = "of a later runa", .what = "mount", .count = 1 },
		{ .type = "denial", .layer = "filesystem", .what = "delete /a/*", .count = 8, .group = 7 },
		{ .type = "denial", .layer = "seccomp", .what = "mount", .count = 41 },
		{ .type = "cut", .count = 2 },
	};
	struct log_lines lines = { log, ARRAY_LEN(log) };

	timeline_fold(&arena, &lines);
	assert_int_equal(lines.len, 5);
	assert_int_equal(log[1].count, 42);
	assert_string_equal(log[2].what, "delete /a/*");
	assert_int_equal(log[2].count, 9);
	assert_int_equal(log[3].count, 3);
}

static void arguments_are_quoted_and_cut(void **state UNUSED)
{
	const char *words[] = { "name", "-c", "it's here", "",
		                memset(mem_array(&arena, 2000, 1), 'x', 1999) };
	struct audit_event event;

	event_for_program(&event, "/proc/self/exe",
	                  &(struct oci_strings){ (const char *[]){ "ls", "-l" }, 2 });
	assert_string_equal(event.what, "/proc/self/exe ls -l");
	event_for_program(&event, "/bin/sh", &(struct oci_strings){ words, 4 });
	assert_string_equal(event.what, "/bin/sh -c 'it'\\''s here' ''");
	event_for_program(&event, "/bin/sh", &(struct oci_strings){ words, 5 });
	assert_string_equal(event.what + sizeof(event.what) - sizeof("x..."), "x...");
}

static void garbage_from_an_observer_is_refused_or_ended(void **state UNUSED)
{
	struct audit_event sent, got;
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	assert_int_equal(event_receive(ends[0], &got), 0);
	memset(&sent, 'x', sizeof(sent));
	assert_int_equal(write(ends[1], &sent, sizeof(sent)), sizeof(sent));
	assert_int_equal(event_receive(ends[0], &got), -1);
	sent.layer = LAYER_DISK;
	assert_int_equal(write(ends[1], &sent, 8), 8);
	assert_int_equal(event_receive(ends[0], &got), -1);
	assert_int_equal(write(ends[1], &sent, sizeof(sent)), sizeof(sent));
	assert_int_equal(event_receive(ends[0], &got), 1);
	assert_int_equal(strlen(got.what), sizeof(got.what) - 1);
	assert_int_equal(strlen(got.hint), sizeof(got.hint) - 1);
	close(ends[0]);
	close(ends[1]);
}

/* What the seccomp agent makes of a call, in the terms of a filter with no listener. */
static uint32_t carried_out(uint32_t verdict, bool kill)
{
	if (verdict == FILTER_NOTIFY_OBSERVE || verdict == FILTER_NOTIFY_NEEDS_ROOT)
		return SECCOMP_RET_ALLOW;
	if (verdict == SECCOMP_RET_USER_NOTIF && !kill)
		return RET_ERRNO(EPERM);
	return (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_USER_NOTIF ? SECCOMP_RET_KILL_PROCESS
	                                                                     : verdict;
}

static void compare_filters(struct filter_request request)
{
	static const uint64_t values[] = { 0, 1, 2, O_WRONLY | O_CREAT, O_CREAT | S_ISUID, UINT64_MAX };
	static const uint32_t arches[] = { NATIVE_ARCH, COMPAT_ARCH };
	struct filter plain = filter_from(&arena, request);

	request.notify = true;
	request.ids = &(struct own_ids){ .uid = 1, .gid = 2 };
	request.binds = true;
	struct filter dropped = filter_from(&arena, request);
	filter_drop_listener(&dropped, request.profile->kill);
	request.observe = true;
	struct filter watching = filter_from(&arena, request);

	for (int number = 0; number < SYSCALL_LIMIT + 8; number++)
		FOR_EACH_ROW (arch, arches)
			FOR_EACH_ROW (v, values) {
				struct seccomp_data call = { number, *arch, 0, { *v, *v, *v, *v, *v, *v } };
				uint32_t verdict = bpf_run(&watching, &call, NULL);

				assert_int_equal(filter_run(&watching, &call), verdict);
				assert_int_equal(carried_out(verdict, request.profile->kill),
				                 bpf_run(&plain, &call, NULL));
				assert_int_equal(bpf_run(&dropped, &call, NULL),
				                 bpf_run(&plain, &call, NULL));
				assert_true(verdict != FILTER_NOTIFY_OBSERVE || observed_call_find(number));
			}
}

static void watching_changes_no_verdict(void **state UNUSED)
{
	const struct oci_seccomp *bundle = seccomp_from_text(
		&arena,
		"{'defaultAction':'SCMP_ACT_ALLOW','syscalls':[{'names':['mount','mkdirat'],'action':'SCMP_ACT_ERRNO','errnoRet':42},"
		"{'names':['unlinkat'],'action':'SCMP_ACT_KILL_PROCESS'},"
		"{'names':['connect'],'action':'SCMP_ACT_ERRNO','args':[{'index':0,'op':'SCMP_CMP_EQ','value':2}]}]}");
	const char *denied[] = { "execveat" };

	for (int kill = 0; kill <= 1; kill++) {
		struct profile_seccomp profile = { kill, true, .deny = { denied, 1 } };

		compare_filters((struct filter_request){ .profile = &profile });
		compare_filters((struct filter_request){ .bundle = bundle, .profile = &profile });
	}
}

static void only_calls_that_may_write_are_watched(void **state UNUSED)
{
	struct filter filter = filter_from(&arena, (struct filter_request){ .observe = true });

	assert_int_equal(VERDICT(&filter, "bind", 0, 0, sizeof(struct sockaddr_in)), SECCOMP_RET_ALLOW);
	assert_int_equal(VERDICT(&filter, "openat", 0, 0, O_RDONLY), SECCOMP_RET_ALLOW);
	assert_int_equal(VERDICT(&filter, "openat", 0, 0, O_RDWR), FILTER_NOTIFY_OBSERVE);
	assert_int_equal(VERDICT(&filter, "sendto", 0), SECCOMP_RET_ALLOW);
	assert_int_equal(VERDICT(&filter, "sendto", 0, 0, 0, 0, 4096, 16), FILTER_NOTIFY_OBSERVE);
	assert_int_equal(VERDICT(&filter, "execve", 0), FILTER_NOTIFY_OBSERVE);
	assert_int_equal(VERDICT(&filter, "mount", 0), SECCOMP_RET_ALLOW);
}

static void only_calls_with_other_ids_are_watched(void **state UNUSED)
{
	const struct profile_seccomp profile = { 0 };
	struct own_ids ids = { .uid = 7, .gid = 8 };
	const struct filter_request request = { .profile = &profile, .notify = true, .ids = &ids };
	struct filter filter = filter_from(&arena, request);

	assert_int_equal(VERDICT(&filter, "fchownat", 0, 0, 7, 8), SECCOMP_RET_ALLOW);
	assert_int_equal(VERDICT(&filter, "fchownat", 0, 0, UINT32_MAX, UINT64_MAX), SECCOMP_RET_ALLOW);
	assert_int_equal(VERDICT(&filter, "fchownat", 0, 0, 8, 8), FILTER_NOTIFY_NEEDS_ROOT);
	assert_int_equal(VERDICT(&filter, "fchownat", 0, 0, 7, 7), FILTER_NOTIFY_NEEDS_ROOT);
	assert_int_equal(VERDICT(&filter, "setresuid", 7, UINT32_MAX, 7), SECCOMP_RET_ALLOW);
	assert_int_equal(VERDICT(&filter, "setresuid", 7, 7, 0), FILTER_NOTIFY_NEEDS_ROOT);
	assert_int_equal(VERDICT(&filter, "setgroups", 0), FILTER_NOTIFY_NEEDS_ROOT);
	assert_int_equal(VERDICT(&filter, "openat", 0, 0, O_RDWR), SECCOMP_RET_ALLOW);

	ids.has_groups = true;
	filter = filter_from(&arena, request);
	assert_int_equal(VERDICT(&filter, "fchown", 0, 7, 9), SECCOMP_RET_ALLOW);
	assert_int_equal(VERDICT(&filter, "setgid", 9), FILTER_NOTIFY_NEEDS_ROOT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_addresses_out_of_reach_are_denials),
		cmocka_unit_test(a_group_folds_into_the_directory_that_it_shares),
		cmocka_unit_test(a_timeline_adds_later_counts_to_the_first_line),
		cmocka_unit_test(arguments_are_quoted_and_cut),
		cmocka_unit_test(garbage_from_an_observer_is_refused_or_ended),
		cmocka_unit_test(watching_changes_no_verdict),
		cmocka_unit_test(only_calls_that_may_write_are_watched),
		cmocka_unit_test(only_calls_with_other_ids_are_watched),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	oci_arena_free(&arena);
	return failed;
}
