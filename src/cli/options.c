#include "cli/options.h"

#include <string.h>

#include "base/list.h"
#include "base/quantity.h"
#include "base/text.h"

#define HELP_COLUMN 34

void options_bind(struct option_parser *parser, const struct option_group *group, void *target)
{
	parser->bound[parser->bound_count].group = group;
	parser->bound[parser->bound_count++].target = target;
}

static const struct option *find(const struct option_parser *parser, const char *name, void **slot)
{
	for (size_t i = 0; i < parser->bound_count; i++) {
		const struct option_group *group = parser->bound[i].group;

		for (const struct option *option = group->options; option < group->options + group->count;
		     option++) {
			if (!text_equal(option->name, name) &&
			    !(name[0] && name[0] == option->letter && !name[1]))
				continue;
			*slot = (char *)parser->bound[i].target + group->offset + option->offset;
			return option;
		}
	}
	return NULL;
}

static int store_switch(const struct option *option, const char *value, void *slot, struct error *err)
{
	static const struct named_value spellings[] = {
		{ "true", 1 },  { "1", 1 }, { "t", 1 }, { "T", 1 }, { "TRUE", 1 },  { "True", 1 },
		{ "false", 0 }, { "0", 0 }, { "f", 0 }, { "F", 0 }, { "FALSE", 0 }, { "False", 0 },
	};
	const struct named_value *setting = NAMED_VALUE_FIND(spellings, value ? value : "true");

	if (!setting)
		return fail(err, "invalid boolean value \"%s\"; use true or false", value);
	if (option->kind == OPTION_SWITCH)
		*(bool *)slot = setting->value;
	else
		*(struct oci_bool *)slot = (struct oci_bool){ true, setting->value };
	return 0;
}

static int store_text(struct oci_arena *arena, const struct option *option, const char *value, void *slot,
                      struct error *err)
{
	struct oci_strings choices = text_split(arena, option->value_name, "|");

	if (choices.len > 1 && !oci_strings_contain(&choices, value))
		return fail(err, "invalid %s option \"%s\"; use %s", option->name, value,
		            text_join(arena, &choices, " or "));
	*(const char **)slot = value;
	return 0;
}

static int read_count(const char *text, uint64_t *count, struct error *err)
{
	if (!text_to_u64(text, count) || *count > INT32_MAX)
		return fail(err, "invalid value \"%s\"; give a whole number", text);
	return 0;
}

static int store_number(const struct option *option, const char *value, void *slot, struct error *err)
{
	static int (*const readers[])(const char *, uint64_t *, struct error *) = {
		[OPTION_COUNT] = read_count,
		[OPTION_BYTES] = quantity_bytes,
		[OPTION_DURATION] = quantity_milliseconds,
		[OPTION_CPUS] = quantity_millicpus,
		[OPTION_AMOUNT] = read_count,
	};
	uint64_t number;

	if (readers[option->kind](value, &number, err) < 0)
		return -1;
	if (option->kind == OPTION_COUNT) {
		*(uint32_t *)slot = (uint32_t)number;
		return 0;
	}
	*(uint64_t *)slot = number;
	return number ? 0 : fail(err, "\"%s\" is too small; give a value above zero", value);
}

static int store(struct oci_arena *arena, const struct option *option, const char *value, void *slot,
                 struct error *err)
{
	if (option->kind == OPTION_SWITCH || option->kind == OPTION_OPT_SWITCH)
		return store_switch(option, value, slot, err);
	if (!value)
		return fail(err, "flag needs an argument: %s", option->value_name);
	if (option->kind == OPTION_TEXT)
		return store_text(arena, option, value, slot, err);
	if (option->kind != OPTION_TEXTS)
		return store_number(option, value, slot, err);
	LIST_APPEND(arena, *(struct oci_strings *)slot, value);
	return 0;
}

/* Returns the number of words that the flag took. */
static int parse_flag(const struct option_parser *parser, const char *const *words, struct error *err)
{
	const char *start = words[0] + (words[0][1] == '-' ? 2 : 1), *end = strchrnul(start, '=');
	const char *name = mem_strndup(parser->arena, start, (size_t)(end - start));
	void *slot;
	const struct option *option = find(parser, name, &slot);

	if (!option)
		return fail(err, "flag provided but not defined: -%s; see --help", name);

	bool takes_next = !*end && option->value_name;
	if (store(parser->arena, option, *end ? end + 1 : takes_next ? words[1] : NULL, slot, err) < 0)
		return fail_context(err, "--%s", option->name);
	return 1 + takes_next;
}

int options_parse(const struct option_parser *parser, const char *const *words, struct oci_strings *operands,
                  struct error *err)
{
	bool flags_ended = false;

	*operands = (struct oci_strings){ 0 };
	for (int taken; *words; words += taken) {
		taken = 1;
		if (flags_ended || words[0][0] != '-' || !words[0][1]) {
			LIST_APPEND(parser->arena, *operands, *words);
			flags_ended |= parser->stop_at_operand;
		} else if (text_equal(*words, "--")) {
			flags_ended = true;
		} else if ((taken = parse_flag(parser, words, err)) < 0) {
			return -1;
		}
	}
	return 0;
}

int options_take_line(const struct option_parser *parser, const struct option_line *line, struct error *err)
{
	void *slot;
	const struct option *option = find(parser, line->name, &slot);

	if (!option)
		return fail(err, "there is no flag --%s; see --help",
		            text_printable(parser->arena, line->name));
	/* A wrong path or number fails later, but two globs that are read as one would only match nothing. */
	if (line->several_words && text_equal(option->value_name, "GLOB"))
		return fail(err, "--%s takes one glob; repeat the flag, or quote a glob that has spaces",
		            option->name);
	return store(parser->arena, option, line->value, slot, err) < 0
	               ? fail_context(err, "--%s", option->name)
	               : 0;
}

void options_print(FILE *out, const struct option_group *group)
{
	for (const struct option *option = group->options; option < group->options + group->count; option++) {
		if (!option->help)
			continue;

		int used = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
		used += fprintf(out, "--%s %s", option->name, option->value_name ? option->value_name : "");
		if (used > HELP_COLUMN) {
			fputc('\n', out);
			used = 0;
		}
		fprintf(out, "%*s %s\n", HELP_COLUMN - used, "", option->help);
	}
}
