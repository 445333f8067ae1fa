#include "policy/secrets.h"

#include <string.h>

#include "base/list.h"
#include "base/text.h"
#include "policy/variables.h"

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define MAX_NAME 128
#define MAX_LABEL_DIGITS 2

#define FLAG_FORM                                                                                            \
	"write name=NAME,host=HOST[:PORT][,host=...][,file=PATH], with the value in the variable NAME or in the file"

static const struct oci_field secret_fields[] = {
	OCI_FIELD(struct secret, name, "name", OCI_STRING, .flags = OCI_REQUIRED),
	OCI_FIELD(struct secret, hosts, "hosts", OCI_STRINGS, .flags = OCI_REQUIRED),
	OCI_FIELD(struct secret, file, "file", OCI_STRING),
};
const struct oci_type secret_type = OCI_TYPE(struct secret, secret_fields);

static bool is_variable_name(const char *name)
{
	size_t length = strspn(name, UPPER LOWER DIGITS "_");

	return length && length <= MAX_NAME && !name[length] && !strchr(DIGITS, *name);
}

const char *secret_label(const char *name)
{
	size_t digits = 0;

	for (const char *c = name; *c; c++)
		digits += strchr(DIGITS, *c) != NULL;
	if (!is_variable_name(name) || digits > MAX_LABEL_DIGITS ||
	    (strpbrk(name, UPPER) && strpbrk(name, LOWER)))
		return "the secret";
	return name;
}

static int set_once(const char *key, const char *value, const char **cell, struct error *err)
{
	if (*cell)
		return fail(err, "%s= is given twice; repeat the flag for each secret", key);
	if (!*value)
		return fail(err, "%s= is empty; " FLAG_FORM, key);
	*cell = value;
	return 0;
}

static int take_part(struct oci_arena *arena, const char *part, struct secret *secret, struct error *err)
{
	const char *name = text_after(part, "name="), *file = text_after(part, "file=");
	const char *host = text_after(part, "host=");

	if (name)
		return set_once("name", name, &secret->name, err);
	if (file)
		return set_once("file", file, &secret->file, err);
	if (!host)
		return fail(err, "it takes only name=, host= and file=; " FLAG_FORM);
	LIST_APPEND(arena, secret->hosts, host);
	return 0;
}

int secret_parse_flag(struct oci_arena *arena, const char *text, struct secret *secret, struct error *err)
{
	struct oci_strings parts = text_split(arena, text, ",");

	*secret = (struct secret){ 0 };
	FOR_EACH (part, parts)
		if (take_part(arena, *part + strspn(*part, " "), secret, err) < 0)
			return -1;
	return secret->name ? 0 : fail(err, "it has no name=; " FLAG_FORM);
}

const struct secret *secrets_find(const struct secrets *secrets, const char *name)
{
	FOR_EACH (secret, *secrets)
		if (text_equal(secret->name, name))
			return secret;
	return NULL;
}

int secret_hosts(struct oci_arena *arena, const struct secret *secret, struct host_rules *hosts,
                 struct error *err)
{
	*hosts = (struct host_rules){ 0 };
	if (!secret->hosts.len || secret->hosts.len > HOST_MAX_RULES)
		return fail(err, "%s needs a host to which it may be sent; give 1 to %d",
		            secret_label(secret->name), HOST_MAX_RULES);
	FOR_EACH (text, secret->hosts) {
		struct host_rule rule;

		if (host_rule_parse_named(arena, *text, &rule, err) < 0)
			return fail(
				err,
				"host %zu of %s is not a host name; give one such as example.com, *.example.org "
				"or example.org:8443, and no URL, address, localhost or lone *",
				hosts->len + 1, secret_label(secret->name));
		LIST_APPEND(arena, *hosts, rule);
	}
	return 0;
}

static int check_secret(const struct secrets *all, const struct secret *secret, struct error *err)
{
	const char *label = secret_label(secret->name);

	if (!is_variable_name(secret->name))
		return fail(err,
		            "a secret's name is that of a variable, such as API_TOKEN, and not its value; "
		            "use letters, digits and _");
	if (secrets_find(all, secret->name) != secret)
		return fail(err, "%s is given twice; give it once, with all of its hosts", label);
	if (variable_loads_code(secret->name))
		return fail(err, "%s would load code ahead of the command; choose another name", label);
	if (variable_is_reserved(secret->name))
		return fail(err, "%s is a variable that runa sets; choose another name", label);
	if (secret->file && *secret->file != '/')
		return fail(err, "the file of %s must be an absolute path", label);
	return 0;
}

int secrets_parse(struct oci_arena *arena, const struct secrets *secrets, struct host_rules *hosts,
                  struct error *err)
{
	*hosts = (struct host_rules){ 0 };
	if (secrets->len > SECRETS_MAX)
		return fail(err, "%zu secrets are too many; give at most %d", secrets->len, SECRETS_MAX);
	FOR_EACH (secret, *secrets) {
		struct host_rules own;

		if (check_secret(secrets, secret, err) < 0 || secret_hosts(arena, secret, &own, err) < 0)
			return -1;
		FOR_EACH (host, own)
			LIST_APPEND(arena, *hosts, *host);
	}
	return 0;
}
