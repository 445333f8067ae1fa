#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <signal.h>
#include <sys/wait.h>

#include "base/list.h"
#include "command/judge.h"
#include "container/program.h"
#include "sandbox/environment.h"
#include "sandbox/spec_builder.h"

static void each_ending_has_its_reason(void **state __attribute__((unused)))
{
	static const struct {
		enum ending ending;
		int status;
		uint64_t oom_kills;
		const char *reason;
		int exit_code;
		size_t denials;
	} rows[] = {
		{ ENDED_BY_ITSELF, W_EXITCODE(124, 0), 0, "exited", 124, 0 },
		{ ENDED_BY_ITSELF, W_EXITCODE(137, 0), 0, "exited", 137, 0 },
		{ ENDED_BY_ITSELF, SIGKILL, 0, "signaled", 137, 0 },
		{ ENDED_BY_ITSELF, SIGKILL, 1, "oom", 137, 1 },
		{ ENDED_BY_ITSELF, W_EXITCODE(137, 0), 1, "oom", 137, 1 },
		{ ENDED_BY_ITSELF, W_EXITCODE(2, 0), 1, "exited", 2, 1 },
		{ ENDED_BY_ITSELF, SIGSYS, 0, "seccomp", 159, 0 },
		{ ENDED_AT_TIMEOUT, SIGKILL, 1, "timeout", 124, 2 },
		{ ENDED_AT_OUTPUT_LIMIT, 0, 0, "output-limit", 137, 0 },
	};
	autoarena struct oci_arena arena = { 0 };
	struct record record = { .profile = profile_builtin(&arena, "agent"), .sandbox = true };
	struct oci_config config = { .linux_ = MEM_NEW(&arena, struct oci_linux) };
	struct container container = { .record = &record, .config = &config };

	FOR_EACH_ROW (row, rows) {
		struct command_result result = { &container,
			                         { row->ending, row->status, 0 },
			                         .usage.oom_kills = { true, row->oom_kills },
			                         .timeout_ms = 1000 };
		struct report report = REPORT_EMPTY;
		struct audit_sink sink = { { record.profile, .sandbox = true },
			                   .log.fd = -1,
			                   .tally.arena = &arena };

		judge_ending(&result, &sink.tally, &report);
		judge_limits(&result, &sink);
		report_set_denials(&arena, &sink.tally, &report);
		assert_string_equal(report.ending.reason, row->reason);
		assert_int_equal(report.ending.exit_code, row->exit_code);
		assert_int_equal(report.denials.len, row->denials);
	}
}

static int settle(struct oci_arena *arena, const char *entry)
{
	struct oci_process process = { .env = sandbox_environment(arena) };
	struct error err;

	LIST_APPEND(arena, process.env, entry);
	return sandbox_check_environment(arena, &process, 0, NULL, &err);
}

static void only_names_that_load_code_are_refused(void **state __attribute__((unused)))
{
	static const char *const refused[] = { "LD_AUDIT=x", "BASH_FUNC_ls%%=() { :; }",
		                               "ENV=",       "PERL5OPT=x",
		                               "=x",         "PATH" };
	static const char *const allowed[] = { "LDFLAGS=-s", "ENVIRONMENT=test", "A=LD_PRELOAD=x",
		                               "PYTHONUNBUFFERED=1", "PATH=" };
	autoarena struct oci_arena arena = { 0 };

	FOR_EACH_ROW (entry, refused)
		assert_int_equal(settle(&arena, *entry), -1);
	FOR_EACH_ROW (entry, allowed)
		assert_int_equal(settle(&arena, *entry), 0);
}

static void an_odd_term_is_not_passed_on(void **state __attribute__((unused)))
{
	autoarena struct oci_arena arena = { 0 };
	struct oci_process process = { .terminal = { true, true } };
	struct error err;

	assert_int_equal(sandbox_check_environment(&arena, &process, 0, "../../secret", &err), 0);
	assert_string_equal(environment_get(&process.env, "TERM"), "xterm");
}

static void a_mount_follows_those_that_it_lies_in(void **state __attribute__((unused)))
{
	static const char *const given[] = { "/a/b/c", "/a-b", "/a/b", "/a", "/a/b" };
	static const char *const ordered[] = { "/a", "/a/b", "/a/b/c", "/a-b" };
	autoarena struct oci_arena arena = { 0 };
	struct oci_config config = { 0 };
	struct container_spec spec = { .config = &config };
	struct spec_builder builder = { .arena = &arena,
		                        .spec = &spec,
		                        .attach = &(struct attach_request){ 0 } };
	struct error err;

	FOR_EACH_ROW (path, given)
		builder_mount(&builder, *path, "tmpfs", mem_format(&arena, "%td", path - given), "");
	assert_int_equal(builder_order_mounts(&builder, &err), 0);
	assert_int_equal(config.mounts.len, ARRAY_LEN(ordered));
	FOR_EACH_ROW (path, ordered)
		assert_string_equal(config.mounts.items[path - ordered].destination, *path);
	assert_string_equal(config.mounts.items[1].source, "4");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_ending_has_its_reason),
		cmocka_unit_test(only_names_that_load_code_are_refused),
		cmocka_unit_test(an_odd_term_is_not_passed_on),
		cmocka_unit_test(a_mount_follows_those_that_it_lies_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
