#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/globals.h"
#include "cli/help.h"
#include "stdio/streams.h"

#define EXIT_UNKNOWN_COMMAND 3 /* as runc */

static const int own_stdio[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };

struct program {
	struct runtime runtime;
	struct globals globals;
	const struct verb *verb;
	struct invocation call;
};

static const struct verb *find_verb(const char *name)
{
	const struct verb *const *verb = verbs;

	while (*verb && !text_equal((*verb)->name, name))
		verb++;
	return *verb;
}

static int check_operands(const struct verb *verb, size_t count, struct error *err)
{
	bool too_few = count < verb->min_operands;

	if (!too_few && count <= verb->max_operands)
		return 0;
	return fail(err, "\"%s\" requires %s %zu argument(s); usage: runa %s %s", verb->name,
	            verb->min_operands == verb->max_operands ? "exactly"
	            : too_few                                ? "a minimum of"
	                                                     : "a maximum of",
	            too_few ? verb->min_operands : verb->max_operands, verb->name, verb->operands);
}

/* The command line wins over a file, also with a --profile or --policy that comes before the verb. */
static int add_option_files(struct program *program, const struct option_parser *parser,
                            const char *const *words, struct error *err)
{
	const struct globals typed = program->globals;
	int found = program->verb->read_option_files(&program->call, parser, err);

	if (found <= 0)
		return found;
	if (typed.profile)
		program->globals.profile = typed.profile;
	if (typed.policy)
		program->globals.policy = typed.policy;
	return options_parse(parser, words, &program->call.operands, err);
}

static int run_verb(struct program *program, const char *const *words, struct error *err)
{
	const struct verb *verb = program->verb;
	struct option_parser parser = { program->runtime.arena, .stop_at_operand = verb->stop_at_operand };

	program->call = (struct invocation){ &program->runtime, mem_array(parser.arena, verb->flags_size, 1),
		                             .stdio = own_stdio, verb->flags_size };
	FOR_EACH_ROW (group, verb->groups)
		if (group->count)
			options_bind(&parser, group, program->call.flags);
	if (verb->takes_profile)
		options_bind(&parser, &profile_options, &program->globals);
	options_bind(&parser, &help_option, &program->globals);
	if (!verb->raw_operands && options_parse(&parser, words, &program->call.operands, err) < 0)
		return -1;
	for (; verb->raw_operands && *words; words++)
		program->globals.help |= text_equal(*words, "--help") || text_equal(*words, "-h");
	if (program->globals.help) {
		help_print_verb(verb);
		return 0;
	}
	if (verb->read_option_files && add_option_files(program, &parser, words, err) < 0)
		return -1;
	if (check_operands(verb, program->call.operands.len, err) < 0 ||
	    globals_apply(&program->globals, &program->runtime, err) < 0)
		return -1;
	return verb->run(&program->call, err);
}

static int parse_globals(struct program *program, struct oci_strings *words, struct error *err)
{
	struct option_parser parser = { program->runtime.arena, .stop_at_operand = true };
	struct globals *globals = &program->globals;
	struct error log_problem;

	options_bind(&parser, &global_options, globals);
	options_bind(&parser, &profile_options, globals);
	options_bind(&parser, &help_option, globals);

	/* A bad flag is logged too, where the engine will look for it. */
	int parsed = options_parse(&parser, (const char *const *)program->runtime.argv + 1, words, err);
	int opened = log_open(globals->log, text_equal(globals->log_format, "json"), globals->debug,
	                      parsed < 0 ? &log_problem : err);
	if (words->len && text_equal(words->items[0], "help")) {
		globals->help = true;
		*words = (struct oci_strings){ words->items + 1, words->len - 1 };
	}
	return parsed < 0 ? -1 : opened;
}

static int dispatch(struct program *program, struct error *err)
{
	struct oci_strings words;

	if (streams_ensure_open(err) < 0 || parse_globals(program, &words, err) < 0)
		return -1;
	if (program->globals.version) {
		help_print_version(program->runtime.arena);
		return 0;
	}
	if (words.len == 0) {
		help_print_overview();
		return 0;
	}
	program->verb = find_verb(words.items[0]);
	if (program->verb)
		return run_verb(program, words.items + 1, err);
	log_error(mem_format(program->runtime.arena, "No help topic for '%s'; see runa --help",
	                     words.items[0]));
	return EXIT_UNKNOWN_COMMAND;
}

int main(int argc, char **argv)
{
	autoarena struct oci_arena arena = { 0 };
	struct program program = { .runtime = { .arena = &arena, .argv = argv } };
	struct error err = { 0 };

	if (argc < 1)
		return EXIT_FAILURE;
	signal(SIGPIPE, SIG_IGN); /* for --help too, which comes before api_init */

	int status = dispatch(&program, &err);
	if (status >= 0 && fflush(stdout) != 0)
		status = fail_errno(&err, "write to standard output");
	if (status >= 0) {
		log_finish();
		return status;
	}
	log_error(err.message);
	if (program.verb && program.verb->failure_status)
		return program.verb->failure_status(program.call.flags, &err);
	return EXIT_FAILURE;
}
