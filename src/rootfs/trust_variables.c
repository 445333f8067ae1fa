#include "rootfs/trust_variables.h"

#include <string.h>

#include "base/list.h"
#include "base/log.h"
#include "base/text.h"

#define ORIGINAL "RUNA_ORIGINAL_"
#define JAVA_OPTIONS "JAVA_TOOL_OPTIONS"
#define JAVA_STORE_OPTION "-Djavax.net.ssl.trustStore="

static const struct variable {
	const char *name, *file;
	const char *fallbacks; /* what its programs read when it is not set, in their order */
} variables[] = {
	{ "SSL_CERT_FILE", TRUST_BUNDLE, "" },
	{ "CURL_CA_BUNDLE", TRUST_BUNDLE, "SSL_CERT_FILE" },
	{ "REQUESTS_CA_BUNDLE", TRUST_BUNDLE, "CURL_CA_BUNDLE" },
	{ "PIP_CERT", TRUST_BUNDLE, "REQUESTS_CA_BUNDLE CURL_CA_BUNDLE" },
	{ "GIT_SSL_CAINFO", TRUST_BUNDLE, "" },
	{ "CARGO_HTTP_CAINFO", TRUST_BUNDLE, "SSL_CERT_FILE" },
	{ "AWS_CA_BUNDLE", TRUST_BUNDLE, "REQUESTS_CA_BUNDLE" },
	{ "NIX_SSL_CERT_FILE", TRUST_BUNDLE, "SSL_CERT_FILE" },
	{ "HTTPLIB2_CA_CERTS", TRUST_BUNDLE, "" },
	{ "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", TRUST_BUNDLE, "" },
	/* These add to the roots that are compiled in, and Node would parse a whole bundle at each start. */
	{ "NODE_EXTRA_CA_CERTS", TRUST_ADDED, "" },
	{ "DENO_CERT", TRUST_ADDED, "" },
};

static const char *value_in(const char *entry, const char *name)
{
	const char *rest = text_after(entry, name);

	return rest && *rest == '=' ? rest + 1 : NULL;
}

/* The last entry counts, as it does for the workload. An empty value is as good as none. */
static const char *get(const struct oci_strings *env, const char *name)
{
	const char *value = NULL;

	FOR_EACH (entry, *env)
		if (value_in(*entry, name))
			value = value_in(*entry, name);
	return text_empty(value) ? NULL : value;
}

/* Makes a new list, since copies of a process share their items. */
static void set(struct oci_arena *arena, struct oci_strings *env, const char *name, const char *value)
{
	struct oci_strings changed = { 0 };

	FOR_EACH (entry, *env)
		if (!value_in(*entry, name))
			LIST_APPEND(arena, changed, *entry);
	LIST_APPEND(arena, changed, mem_format(arena, "%s=%s", name, value));
	*env = changed;
}

/* The bundle that the config gave this variable, or NULL. */
static const char *own_path(struct oci_arena *arena, const struct oci_strings *env, const char *name)
{
	const char *value = get(env, name);

	if (value && text_after(value, TRUST_DIR "/"))
		return get(env, mem_format(arena, ORIGINAL "%s", name));
	return value;
}

static const char *copy_name(struct oci_arena *arena, const char *variable)
{
	return mem_format(arena, "%s.crt", variable);
}

/* Setting a variable must not hide a bundle that its programs would have found through another. */
static const char *file_for(struct oci_arena *arena, const struct variable *variable,
                            const struct oci_strings *first)
{
	struct oci_strings names =
		text_split(arena, mem_format(arena, "%s %s", variable->name, variable->fallbacks), " ");

	FOR_EACH (name, names)
		if (own_path(arena, first, *name))
			return copy_name(arena, *name);
	return variable->file;
}

/* Whether an exec has chosen a bundle of its own, in this variable or in one that this would override. */
static bool is_chosen(struct oci_arena *arena, const struct variable *variable, const struct oci_strings *env,
                      const struct oci_strings *first)
{
	struct oci_strings names =
		text_split(arena, mem_format(arena, "%s %s", variable->name, variable->fallbacks), " ");

	FOR_EACH (name, names) {
		const char *value = get(env, *name);

		if (value)
			return !text_after(value, TRUST_DIR "/") &&
			       !text_equal(value, own_path(arena, first, *name));
	}
	return false;
}

static void set_bundles(struct oci_arena *arena, struct oci_strings *env, const struct oci_strings *first)
{
	const struct oci_strings given = *env;

	FOR_EACH_ROW (variable, variables) {
		const char *value = get(&given, variable->name);

		if ((value && text_after(value, TRUST_DIR "/")) || is_chosen(arena, variable, &given, first))
			continue;
		if (value)
			set(arena, env, mem_format(arena, ORIGINAL "%s", variable->name), value);
		set(arena, env, variable->name,
		    mem_format(arena, TRUST_DIR "/%s", file_for(arena, variable, first)));
	}
}

/* False if the options name another store, which then stays: Java reads only one. */
static bool set_java_store(struct oci_arena *arena, struct oci_strings *env)
{
	static const char option[] = JAVA_STORE_OPTION TRUST_DIR "/" TRUST_JAVA;
	const char *options = get(env, JAVA_OPTIONS);

	if (options && strstr(options, JAVA_STORE_OPTION))
		return strstr(options, option);
	set(arena, env, JAVA_OPTIONS, options ? mem_format(arena, "%s %s", options, option) : option);
	return true;
}

void trust_set_variables(struct oci_arena *arena, struct oci_strings *env)
{
	const struct oci_strings given = *env;

	set_bundles(arena, env, &given);
	if (!set_java_store(arena, env))
		log_warning(JAVA_OPTIONS " names a trust store, which lacks the CA of the inspected hosts; "
		                         "import " TRUST_DIR "/" TRUST_ADDED
		                         " into it, or remove the option");
}

void trust_set_exec_variables(struct oci_arena *arena, struct oci_strings *env,
                              const struct oci_strings *first)
{
	set_bundles(arena, env, first);
	set_java_store(arena, env);
}

struct own_bundles trust_own_bundles(struct oci_arena *arena, const struct oci_strings *env)
{
	struct own_bundles bundles = { 0 };

	FOR_EACH_ROW (variable, variables) {
		struct own_bundle bundle = { variable->name, own_path(arena, env, variable->name),
			                     copy_name(arena, variable->name) };

		if (bundle.path)
			LIST_APPEND(arena, bundles, bundle);
	}
	return bundles;
}
