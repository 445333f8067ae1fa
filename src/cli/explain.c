/* explain: what create would do to a bundle, by the same steps, with nothing started. */
#include <stdio.h>

#include "api/bundle.h"
#include "base/list.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/table.h"
#include "cli/verb.h"

struct explain_flags {
	const char *bundle, *format;
	bool config;
};

#define FLAG(...) OPTION(struct explain_flags, __VA_ARGS__)

static const struct option explain_flags[] = {
	FLAG(bundle, "bundle", 'b', OPTION_TEXT, "DIR",
	     "the directory that holds config.json (default: this one)"),
	FLAG(format, "format", 'f', OPTION_TEXT, "table|json", "the format of the list of changes"),
	FLAG(config, "config", 0, OPTION_SWITCH, NULL, "print the config.json that would run"),
};

static void print_egress(struct oci_arena *arena, const struct explain_result *result)
{
	if (result->allow_hosts.len)
		printf("Allowed hosts: %s\n", text_join(arena, &result->allow_hosts, ", "));
	FOR_EACH (secret, result->secrets)
		printf("Secret: %s for %s, from %s\n", secret->name, text_join(arena, &secret->hosts, ", "),
		       secret->file ? text_printable(arena, secret->file) : "runa's own variable");
	FOR_EACH (rule, result->allow_urls)
		printf("URL rule: %s\n", text_printable(arena, *rule));
	if (result->deny_hosts.len)
		printf("Denied hosts: %s\n", text_join(arena, &result->deny_hosts, ", "));
	if (result->upstream_proxy)
		printf("Upstream proxy: %s\n", result->upstream_proxy);
	if (result->upstream_ca)
		printf("Upstream CA: %s\n", text_printable(arena, result->upstream_ca));
	if (result->allow_ech)
		puts("ECH: allowed");
}

static void print_table(struct oci_arena *arena, const struct explain_result *result)
{
	struct table table = { .arena = arena, .columns = 3 };
	const char *shares = shares_describe(arena, &result->shares);

	printf("Profile %s (%s)\n", result->profile, result->chosen_by);
	if (result->waived.len)
		printf("Waived: %s\n", text_join(arena, &result->waived, ", "));
	if (result->timeout_ms)
		printf("Timeout: %s\n", quantity_format_milliseconds(arena, result->timeout_ms));
	if (result->audit)
		puts("Audit: on");
	if (*shares)
		printf("Shares: %s\n", shares);
	print_egress(arena, result);
	if (!result->changes.len) {
		puts("The bundle would run as written.");
		return;
	}
	putchar('\n');
	TABLE_ADD(&table, "CONTROL", "FIELD", "CHANGE");
	FOR_EACH (change, result->changes)
		TABLE_ADD(&table, change->control, change->field,
		          mem_format(arena, "%s%s", change->refused ? "REFUSED: " : "", change->what));
	table_print(&table);
}

static int explain(const struct invocation *call, struct error *err)
{
	const struct explain_flags *flags = call->flags;
	struct explain_result result;

	if (flags->config && text_equal(flags->format, "table"))
		return fail(err, "--config prints JSON; drop --format table");
	if (api_explain(call->runtime, flags->bundle, &result, err) < 0)
		return -1;
	if (flags->config && !result.config)
		return fail(err, "%s", result.refusal);
	if (flags->config)
		json_print(&oci_config_type, result.config, "\t");
	else if (text_equal(flags->format, "json"))
		json_print(&explain_result_type, &result, "  ");
	else
		print_table(call->runtime->arena, &result);
	return result.refused ? 1 : 0;
}

const struct verb verb_explain = {
	"explain",
	"",
	"show what the profile would change or refuse in a bundle",
	0,
	0,
	.flags_size = sizeof(struct explain_flags),
	.groups = { OPTION_GROUP(explain_flags, 0) },
	.takes_profile = true,
	.run = explain,
};
