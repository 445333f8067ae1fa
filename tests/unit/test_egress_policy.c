/* The policy's keys for egress, their verdicts, what loosens them, and what an annotation may pick. */
#include "policy_support.h"

#include <string.h>

#include "base/text.h"
#include "policy/egress.h"
#include "policy/policy_file.h"

#define UNUSED __attribute__((unused))
#define SECRET(name, hosts) "{'name':'" name "','hosts':[" hosts "]}"

static struct oci_arena arena;
static struct error err;

/* Profile q, which extends p, with these keys for each; or NULL. */
static struct profile *select_q(const char *p, const char *q, const char *annotations)
{
	const char *text = requote(
		&arena, mem_format(&arena, "{'version':1,'profiles':{'p':{%s},'q':{'extends':'p'%s%s}}}", p,
	                           *q ? "," : "", q));
	const struct oci_config *config =
		parse_quoted(&arena, &oci_config_type,
	                     mem_format(&arena, "{'ociVersion':'1.3.0','annotations':{%s}}", annotations));
	const struct selection selection = { .policy =
		                                     policy_parse(&arena, text, strlen(text), "policy", &err),
		                             .profile = "q" };

	return selection.policy ? profile_select(&arena, &selection, config, NULL, &err) : NULL;
}

static struct profile *good(const char *p, const char *q)
{
	struct profile *profile = select_q(p, q, "");

	if (!profile)
		FAIL_TEST("%s", err.message);
	return mem_checked(profile);
}

static const char *outcome(const struct profile *profile)
{
	return profile ? document_text(&arena, &profile_type, profile, NULL) : err.message;
}

static void keys_are_checked_and_quote_no_credential(void **state UNUSED)
{
	static const char *const rows[][2] = {
		{ "", "!secrets|!Urls|!denyHosts|!upstream|!allowEch|!hostPorts" },
		{ "'upstreamProxy':'HTTP://me:hunter2@Proxy.test./'",
		  "'upstreamProxy':'http://proxy.test:80'|!hunter2" },
		{ "'upstreamProxy':'http://me:hunter2@/#@[::1]:3128'", "'http://[::1]:3128'|!hunter2" },
		{ "'upstreamProxy':'https://me:hunter2@p.test'", "p.upstreamProxy: only a plain|!hunter2" },
		{ "'upstreamProxy':'me:hunter2@p.test'", "only a plain|!hunter2" },
		{ "'upstreamProxy':'http://me:hunter2'", "port|!hunter2" },
		{ "'upstreamProxy':'http://hunter2@p.test'", "USER:PASSWORD|!hunter2" },
		{ "'upstreamProxy':'http://me:hunter2%@p.test'", "percent-encode|!hunter2" },
		{ "'upstreamProxy':'http://me:hunter2@p.test/x'", "no path|!hunter2" },
		{ "'upstreamProxy':'http://::1:3128'", "in brackets" },
		{ "'upstreamProxy':'http://[p.test]'", "in brackets" },
		{ "'upstreamProxy':'http://'", "in brackets" },
		{ "'upstreamProxy':'http://me:hunter2@169.254.0.1'", "can never be reached|!hunter2" },
		{ "'upstreamProxy':'http://[64:ff9b::a9fe:1]'", "can never be reached" },
		{ "'upstreamProxy':'http://0.0.0.0'", "can never be reached" },
		{ "'upstreamProxy':'http://10.0.0.1'", "'http://10.0.0.1:80'" },
		{ "'upstreamCa':'ca.pem'", "p.upstreamCa|absolute" },
		{ "'denyHosts':['10.0.0.1']", "p.denyHosts|not a host name" },
		{ "'allowUrls':['GET https://a.test']", "p.allowUrls|add /*" },
		{ "'secrets':[" SECRET("T", "") "]", "p.secrets|T needs a host" },
		{ "'secrets':[" SECRET("T", "'*'") "]", "host 1 of T" },
		{ "'secrets':[" SECRET("T", "'a.test','hunter2@b.test'") "]", "host 2 of T|!hunter2" },
		{ "'secrets':[" SECRET("T=hunter2", "'a.test'") "]", "not its value|!hunter2" },
		{ "'secrets':[" SECRET("ghp_Hunter2", "") "]", "the secret needs|!Hunter2" },
		{ "'secrets':[" SECRET("1T", "'a.test'") "]", "not its value" },
		{ "'secrets':[" SECRET("LD_PRELOAD", "'a.test'") "]", "would load code" },
		{ "'secrets':[" SECRET("SSL_CERT_FILE", "'a.test'") "]", "that runa sets" },
		{ "'secrets':[" SECRET("T", "'a.test'") "," SECRET("T", "'b.test'") "]", "T is given twice" },
		{ "'secrets':[{'name':'T','hosts':['a.test'],'file':'hunter2'}]", "absolute|!hunter2" },
		{ "'secrets':[{'name':'T','hosts':['a.test'],'value':'hunter2'}]", "value|!hunter2" },
		{ "'secrets':['T=hunter2']", "secrets|!hunter2" },
		{ "'extends':'strict','secrets':[" SECRET("T", "'a.test'") "]", "p.secrets|loopback" },
		{ "'extends':'sidecar','denyHosts':['a.test']", "p.denyHosts|off or waived" },
	};

	FOR_EACH_ROW (row, rows)
		expect_parts(&arena, outcome(select_q((*row)[0], "", "")), (*row)[1]);
}

static void the_proxy_s_login_is_inherited_with_its_url(void **state UNUSED)
{
	const char *parent = "'upstreamProxy':'http://me:a%40b@p.test:3128','upstreamCa':'/ca'";

	assert_string_equal(good(parent, "")->upstream_login, "me:a%40b");
	assert_null(good(parent, "'upstreamProxy':'http://other.test'")->upstream_login);
	expect_parts(&arena, outcome(good(parent, "'upstreamProxy':'','upstreamCa':''")), "!upstream");
}

static void a_denial_outranks_inspection_which_outranks_an_allowed_host(void **state UNUSED)
{
	static const struct {
		const char *name;
		uint16_t port;
		enum egress_verdict verdict;
	} rows[] = {
		{ "any.test", 443, EGRESS_PUBLIC },      { "any.test", 0, EGRESS_PUBLIC },
		{ "any.test", 22, EGRESS_UNLISTED },     { "localhost", 443, EGRESS_UNLISTED },
		{ "10.0.0.1", 443, EGRESS_UNLISTED },    { "", 0, EGRESS_UNLISTED },
		{ "b.named.test", 22, EGRESS_NAMED },    { "b.named.test", 443, EGRESS_PUBLIC },
		{ "api.test", 8443, EGRESS_INSPECTED },  { "api.test", 443, EGRESS_INSPECTED },
		{ "api.test", 0, EGRESS_INSPECTED },     { "api.test", 22, EGRESS_UNLISTED },
		{ "a.git.test", 443, EGRESS_INSPECTED }, { "no.git.test", 443, EGRESS_DENIED },
		{ "no.git.test", 0, EGRESS_DENIED },     { "port.test", 80, EGRESS_DENIED },
		{ "port.test", 443, EGRESS_PUBLIC },     { "port.test", 0, EGRESS_PUBLIC },
	};
	const struct profile *profile = good(
		"'allowHosts':['*','*:80','*.named.test:22'],'denyHosts':['no.git.test','port.test:80'],"
		"'allowUrls':['GET https://*.git.test/*'],'secrets':[" SECRET("T", "'api.test:8443'") "]",
		"");
	struct egress egress;

	assert_int_equal(egress_parse(&arena, profile, &egress, &err), 0);
	FOR_EACH_ROW (row, rows)
		if (egress_judge(&egress, row->name, row->port) != row->verdict)
			FAIL_TEST("%s:%u is misjudged", row->name, row->port);
}

#define GRANTED                                                                                              \
	"'allowHosts':['*.pkg.test','git.test'],'denyHosts':['bad.pkg.test'],"                               \
	"'allowUrls':['GET,POST https://git.test/org/*','GET https://api.test/v1/*'],"                       \
	"'secrets':[{'name':'API','hosts':['api.test'],'file':'/api'}," SECRET(                              \
		"PKG", "'a.pkg.test'") "],"                                                                  \
				       "'upstreamProxy':'http://me:pw@p.test','upstreamCa':'/ca'"

static void what_loosens(void **state UNUSED)
{
	static const char *const rows[][2] = {
		{ "", "" },
		{ "'denyHosts':[]", "denyHosts" },
		{ "'denyHosts':['bad.pkg.test:80']", "denyHosts" },
		{ "'denyHosts':['bad.pkg.test:443']", "" },
		{ "'denyHosts':[],'allowHosts':[]", "" },
		{ "'allowHosts':['*']", "allowHosts" },
		{ "'allowHosts':['api.test']", "" },
		{ "'allowUrls':['GET https://api.test/v1/*']", "allowUrls" },
		{ "'allowUrls':['GET https://git.test/org/*']", "allowUrls" },
		{ "'allowUrls':[],'denyHosts':['git.test','api.test','bad.pkg.test']", "" },
		{ "'allowUrls':['GET https://git.test/org/a/*.git','GET https://api.test/v1/']", "" },
		{ "'allowUrls':['GET https://git.test/org*','GET https://api.test/v1/']", "allowUrls" },
		{ "'allowUrls':['* https://git.test/org/*','GET https://api.test/v1/']", "allowUrls" },
		{ "'secrets':[" SECRET("PKG", "'a.pkg.test'") "]", "" },
		{ "'secrets':[" SECRET("PKG", "'a.pkg.test','b.pkg.test'") "]", "secrets" },
		{ "'secrets':[" SECRET("OTHER", "'a.pkg.test'") "]", "secrets" },
		{ "'secrets':[{'name':'PKG','hosts':['a.pkg.test'],'file':'/api'}]", "secrets" },
		{ "'secrets':[]", "secrets" },
		{ "'secrets':[],'allowHosts':[]", "" },
		{ "'upstreamProxy':''", "upstreamProxy" },
		{ "'upstreamProxy':'http://me:pw@p.test:81'", "upstreamProxy" },
		{ "'upstreamProxy':'http://root:pw@p.test'", "upstreamProxy" },
		{ "'upstreamCa':'/other'", "upstreamCa" },
		{ "'upstreamCa':''", "" },
		{ "'allowEch':true", "allowEch" },
	};

	FOR_EACH_ROW (row, rows) {
		const char *key = profile_looser_cell(good(GRANTED, (*row)[0]), good(GRANTED, ""));

		if (!text_equal(key ? key : "", (*row)[1]))
			FAIL_TEST("%s is looser in \"%s\"", (*row)[0], key ? key : "");
	}
}

static void annotations_only_pick(void **state UNUSED)
{
	static const char *const rows[][2] = {
		{ "", "'API'|'PKG'|/org/*|/v1/*" },
		{ "'io.runa.profile':'strict'", "'name':'strict'|!secrets" },
		{ "'io.runa.secrets':' PKG, PKG'", "'secrets':[" SECRET("PKG", "'a.pkg.test'") "]|/v1/*" },
		{ "'io.runa.secrets':''", "!secrets|'* https://a.pkg.test/*'" },
		{ "'io.runa.secrets':'OTHER'", "io.runa.secrets: OTHER is not among" },
		{ "'io.runa.secrets':'API=hunter2'", "is not among|!hunter2" },
		{ "'io.runa.secret':'API'", "did you mean io.runa.secrets" },
		{ "'io.runa.allow-urls':'GET https://git.test/org/a; \\n GET https://api.test/v1/*\\r\\n'",
		  "'allowUrls':['GET https://git.test/org/a','GET https://api.test/v1/*']|'denyHosts':['bad.pkg.test']" },
		{ "'io.runa.allow-urls':''",
		  "!allowUrls|'denyHosts':['bad.pkg.test','git.test','api.test']" },
		{ "'io.runa.allow-urls':'','io.runa.secrets':'PKG'",
		  "'denyHosts':['bad.pkg.test','git.test']" },
		{ "'io.runa.allow-urls':'PUT https://git.test/org/a'", "can only tighten" },
		{ "'io.runa.allow-urls':'GET https://git.test/org/../*'", "can only tighten" },
		{ "'io.runa.allow-urls':'GET https://b.pkg.test/'", "can only tighten" },
		{ "'io.runa.allow-hosts':'git.test'", "'allowHosts':['git.test']|'API'" },
		{ "'io.runa.allow-hosts':''", "!allowHosts|!secrets|!allowUrls" },
		{ "'io.runa.allow-hosts':'','io.runa.secrets':'API'", "leaves no host for io.runa.secrets" },
	};

	FOR_EACH_ROW (row, rows)
		expect_parts(&arena, outcome(select_q(GRANTED, "", (*row)[0])), (*row)[1]);
	expect_parts(&arena,
	             outcome(select_q("'allowHosts':['*'],'allowUrls':['GET https://*.a.test/*']", "",
	                              "'io.runa.allow-urls':'GET https://b.a.test/*'")),
	             "less restricted than the allowUrls");
	expect_parts(&arena,
	             outcome(select_q("'allowHosts':['*'],'upstreamProxy':'http://p.test'", "",
	                              "'io.runa.allow-hosts':'intranet.test'")),
	             "has an upstream proxy|only hosts that the profile names");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_checked_and_quote_no_credential),
		cmocka_unit_test(the_proxy_s_login_is_inherited_with_its_url),
		cmocka_unit_test(a_denial_outranks_inspection_which_outranks_an_allowed_host),
		cmocka_unit_test(what_loosens),
		cmocka_unit_test(annotations_only_pick),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	oci_arena_free(&arena);
	return failed;
}
