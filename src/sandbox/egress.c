/* The flags that say what a sandbox may reach. The caller is the operator, so they add to the profile. */
#include "policy/egress.h"

#include <unistd.h>

#include "base/list.h"
#include "base/text.h"
#include "container/program.h"
#include "policy/upstream.h"
#include "sandbox/spec_builder.h"

static void add_all(struct oci_arena *arena, struct oci_strings *list, const struct oci_strings *added)
{
	FOR_EACH (text, *added)
		LIST_APPEND(arena, *list, *text);
}

/* A shell leaves the ~ of file=~/token alone. */
static const char *absolute_file(struct spec_builder *builder, const char *path, struct error *err)
{
	const char *home = environment_get(&builder->options->callers_env, "HOME");

	if (text_after(path, "~/") && !text_empty(home))
		path = mem_format(builder->arena, "%s%s", home, path + 1);
	return runtime_absolute(builder->runtime, path, err);
}

static int add_secret(struct spec_builder *builder, const char *text, struct error *err)
{
	struct secret secret;

	if (secret_parse_flag(builder->arena, text, &secret, err) < 0)
		return -1;
	if (secret.file && !(secret.file = absolute_file(builder, secret.file, err)))
		return -1;
	LIST_APPEND(builder->arena, builder->spec->profile->secrets, secret);
	return 0;
}

static int add_upstream(struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	struct profile *profile = builder->spec->profile;

	/* An unset shell variable must not take the profile's proxy away. */
	if (options->upstream_proxy && !*options->upstream_proxy)
		return fail(err, "--upstream-proxy is empty; give a URL, or drop the flag");
	if (options->upstream_proxy &&
	    profile_set_upstream(builder->arena, profile, options->upstream_proxy, err) < 0)
		return fail_context(err, "--upstream-proxy");
	if (options->upstream_ca && !*options->upstream_ca)
		return fail(err, "--upstream-ca is empty; name a PEM file, or drop the flag");
	if (options->upstream_ca &&
	    !(profile->upstream_ca = absolute_file(builder, options->upstream_ca, err)))
		return fail_context(err, "--upstream-ca");
	return 0;
}

/* The profile's own settings have passed already, so the fault is that of the flag for the key. */
static int blame_flag(struct oci_arena *arena, struct error *err)
{
	static const struct {
		const char *key, *flag;
	} flags[] = {
		{ "allowHosts:", "--allow-host" }, { "denyHosts:", "--deny-host" },
		{ "allowUrls:", "--allow-url" },   { "allowAddresses:", "--allow-address" },
		{ "secrets:", "--secret" },        { "hostPorts:", "--host-port" },
	};

	FOR_EACH_ROW (row, flags) {
		const char *rest = text_after(err->message, row->key);

		if (rest)
			return fail(err, "%s:%s", row->flag, mem_strdup(arena, rest));
	}
	return -1;
}

/* The first of the flags that only say how an allowed host is reached, or NULL. */
static const char *first_modifier(const struct sandbox_options *options)
{
	if (options->upstream_proxy)
		return "--upstream-proxy";
	if (options->upstream_ca)
		return "--upstream-ca";
	return options->allow_ech ? "--allow-ech" : NULL;
}

/* In the order in which profile_check_hosts looks. */
static const char *first_flag(const struct sandbox_options *options)
{
	if (options->allow_hosts.len)
		return "--allow-host";
	if (options->secrets.len)
		return "--secret";
	if (options->allow_urls.len)
		return "--allow-url";
	if (options->host_ports.len)
		return "--host-port";
	return options->deny_hosts.len ? "--deny-host" : first_modifier(options);
}

/* runa update can give a detached sandbox its hosts later. */
static int check_flags_have_effect(const struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;

	if (options->detach || profile_has_hosts(builder->spec->profile))
		return 0;
	if (options->allow_addresses.len)
		return fail(
			err,
			"--allow-address only says where an allowed name may lead; add --allow-host NAME");
	if (first_modifier(options))
		return fail(
			err,
			"%s only says how an allowed host is reached; add --allow-host, --allow-url or --secret",
			first_modifier(options));
	if (options->deny_hosts.len)
		return fail(err,
		            "--deny-host only makes an exception, and no host is allowed; add --allow-host, "
		            "such as --allow-host '*'");
	return 0;
}

static int check_not_denied(struct oci_arena *arena, const struct egress *egress, const char *flag,
                            const struct host_rules *hosts, struct error *err)
{
	FOR_EACH (host, *hosts)
		if (egress_denies(egress, host))
			return fail(
				err,
				"%s: %s is also denied, by --deny-host or the profile's denyHosts, which outranks it; drop one of the two",
				flag, host_rule_text(arena, host));
	return 0;
}

/* Only the flags' own hosts count, since --deny-host may well take one of the profile's away. */
static int check_flags_are_not_denied(const struct spec_builder *builder, const struct egress *egress,
                                      size_t inherited_secrets, struct error *err)
{
	const struct secrets *all = &builder->spec->profile->secrets;
	struct oci_arena *arena = builder->arena;
	struct host_rules allowed, of_secrets, of_urls = { 0 };
	struct secrets secrets = { 0 };
	struct url_rules urls;

	for (size_t i = inherited_secrets; i < all->len; i++)
		LIST_APPEND(arena, secrets, all->items[i]);
	if (host_rules_parse(arena, &builder->options->allow_hosts, &allowed, err) < 0 ||
	    secrets_parse(arena, &secrets, &of_secrets, err) < 0 ||
	    url_rules_parse(arena, &builder->options->allow_urls, &urls, err) < 0)
		return -1;
	FOR_EACH (rule, urls)
		host_rules_add(arena, &of_urls, &rule->host);
	if (check_not_denied(arena, egress, "--allow-host", &allowed, err) < 0 ||
	    check_not_denied(arena, egress, "--secret", &of_secrets, err) < 0)
		return -1;
	return check_not_denied(arena, egress, "--allow-url", &of_urls, err);
}

/* Later errors quote the name and the path, either of which is the value itself after a stray $. */
static int check_source(const struct spec_builder *builder, const struct secret *secret, struct error *err)
{
	const char *label = secret_label(secret->name);

	if (secret->file && access(secret->file, F_OK) < 0)
		return fail_errno(err, "--secret: find the file of %s", label);
	if (!secret->file && !environment_get(&builder->options->callers_env, secret->name))
		return fail(err,
		            "--secret: %s is not set in runa's environment; export it and write its name "
		            "with no $, or add file=PATH",
		            label);
	return 0;
}

int builder_add_egress(struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	struct profile *profile = builder->spec->profile;
	size_t inherited = profile->secrets.len;
	struct egress egress;

	add_all(builder->arena, &builder->spec->extras.fixed_denials, &profile->deny_hosts);
	add_all(builder->arena, &profile->allow_hosts, &options->allow_hosts);
	add_all(builder->arena, &profile->allow_addresses, &options->allow_addresses);
	add_all(builder->arena, &profile->deny_hosts, &options->deny_hosts);
	add_all(builder->arena, &profile->allow_urls, &options->allow_urls);
	add_all(builder->arena, &profile->host_ports, &options->host_ports);
	profile->allow_ech |= options->allow_ech;
	FOR_EACH (text, options->secrets)
		if (add_secret(builder, *text, err) < 0)
			return fail_context(err, "--secret");
	if (add_upstream(builder, err) < 0)
		return -1;
	if (egress_parse(builder->arena, profile, &egress, err) < 0)
		return blame_flag(builder->arena, err);
	if (profile_check_hosts(profile, err) < 0)
		return first_flag(options) ? fail_context(err, "%s", first_flag(options)) : -1;
	for (size_t i = inherited; i < profile->secrets.len; i++)
		if (check_source(builder, &profile->secrets.items[i], err) < 0)
			return -1;
	if (check_flags_are_not_denied(builder, &egress, inherited, err) < 0)
		return -1;
	return check_flags_have_effect(builder, err);
}

int builder_check_secret_names(struct spec_builder *builder, struct error *err)
{
	FOR_EACH (secret, builder->spec->profile->secrets)
		if (environment_get(&builder->spec->config->process->env, secret->name))
			return fail(
				err,
				"the secret %s is named like a variable that runa sets; choose another name",
				secret->name);
	return 0;
}
