/* Which inbound ports a container gets. Nothing here touches a network. */
#include "policy_support.h"

#include "base/text.h"
#include "config/validate.h"
#include "policy/addresses.h"
#include "policy/ports.h"
#include "proxy/buffers.h"

#define KUBELET(list) "'io.kubernetes.container.ports':'" list "'"
#define PORT(number) "{\\'containerPort\\':" #number "}"
#define IN_POD(type)                                                                                         \
	"'io.kubernetes.cri.sandbox-namespace':'n','io.kubernetes.cri.container-name':'web',"                \
	"'io.kubernetes.cri.container-type':'" type "',"

/* The forwards, the changes to annotations and the error, as one text. */
static const char *outcome(struct oci_arena *arena, struct tightening *t, const char *annotations)
{
	struct oci_config *config =
		parse_quoted(arena, &oci_config_type,
	                     mem_format(arena,
	                                "{'ociVersion':'1.0.2','root':{'path':'/r'},'annotations':{%s},"
	                                "'linux':{'namespaces':[{'type':'mount'},{'type':'network'}]}}",
	                                annotations));
	struct profile_extras extras = { 0 };
	struct error err;

	assert_int_equal(config_validate(arena, config, "/bundle", &err), 0);
	if (tighten_config(t, config, &extras, &err) < 0)
		return mem_format(arena, "error: %s", err.message);

	const char *text = mem_format(arena, "<%s>", text_join(arena, &extras.ports, " "));
	FOR_EACH (change, t->changes)
		if (text_equal(change->field, "annotations"))
			text = mem_format(arena, "%s %s", text, change->what);
	return text;
}

static void a_port_opens_if_it_is_declared_and_allowed(void **state)
{
	static const struct {
		const char *allow, *annotations, *expected;
	} cases[] = {
		{ "80", "'io.runa.ports':'80'", "<0.0.0.0:80:80 [::]:80:80>|TCP port 80 is opened" },
		{ "80", "'io.runa.ports':' 80,\\r\\n80, '," KUBELET("[" PORT(80) "]"),
		  "<0.0.0.0:80:80 [::]:80:80>" },
		{ "80", "'io.runa.ports':''", "<>" },
		{ "80", "'io.runa.ports':'80,81'", "error|port 81 is not in the profile|!--waive" },
		{ "80", "'io.runa.ports':'0'", "error|is not a port" },
		{ "80", "'io.runa.ports':'65616'", "error|is not a port" },
		{ "80", "'io.runa.ports':'80/tcp'", "error|is not a port" },
		{ "1-99", "'io.runa.ports':'80-90'", "error|give a list such as" },
		{ "80", KUBELET("[" PORT(80) "," PORT(81) "]"),
		  "<0.0.0.0:80:80 [::]:80:80>|81 stays closed" },
		{ "80", KUBELET("[{\\'containerPort\\':80,\\'protocol\\':\\'SCTP\\'}]"),
		  "<>|80 stays closed" },
		{ "80",
		  KUBELET("[{\\'name\\':\\'h\\',\\'hostPort\\':81,\\'containerPort\\':80,\\'protocol\\':\\'TCP\\'}]"),
		  "<0.0.0.0:80:80 [::]:80:80>" },
		{ "80", KUBELET("[]"), "<>" },
		{ "80", KUBELET("[" PORT(65616) "]"), "error|containerPort" },
		{ "1-65535", KUBELET("[" PORT(0) "]"), "!0.0.0.0" },
		{ "80", KUBELET("80"), "error|io.kubernetes.container.ports" },
		{ "", KUBELET("80"), "<>" },
		{ "80", "'io.runa.ports.web':'80'", "error|not in a Kubernetes pod" },
		{ "80", IN_POD("container") "'io.runa.ports.web':'80','io.runa.ports.db':'81'",
		  "<0.0.0.0:80:80 [::]:80:80>" },
		{ "80", IN_POD("container") "'io.runa.ports':'80'", "error|io.runa.ports.CONTAINER" },
		{ "80", IN_POD("container") "'io.runa.ports.':'80'", "error|io.runa.ports.CONTAINER" },
		{ "80", IN_POD("sandbox") "'io.runa.ports':'80'", "error|io.runa.ports.CONTAINER" },
		{ "80", IN_POD("sandbox") "'io.runa.ports.web':'80'," KUBELET("[" PORT(80) "]"), "<>" },
	};

	(void)state;
	FOR_EACH_ROW (row, cases) {
		autoarena struct oci_arena arena = { 0 };
		struct tightening t = tightening_for(&arena, "agent", NULL);

		((struct profile *)t.profile)->allow_ports = text_split(&arena, row->allow, " ");
		expect_parts(&arena, outcome(&arena, &t, row->annotations), row->expected);
	}
}

static void the_rest_of_the_profile_has_its_say(void **state)
{
	autoarena struct oci_arena arena = { 0 };
	struct tightening t = tightening_for(&arena, "service", "network");
	const char *many = "1";

	(void)state;
	expect_parts(&arena, outcome(&arena, &t, "'io.runa.ports':'80'"), "<>");

	t = tightening_for(&arena, "service", NULL);
	((struct profile *)t.profile)->allow_hosts = text_split(&arena, "*.site.test", " ");
	expect_parts(&arena, outcome(&arena, &t, "'io.runa.ports':'443'"), "error|allowed host *.site.test");
	expect_parts(&arena, outcome(&arena, &t, "'io.runa.ports':'53'"), "error|resolver");

	t = tightening_for(&arena, "service", NULL);
	for (int port = 2; port <= PORT_MAX_OPEN; port++)
		many = mem_format(&arena, "%s,%d", many, port);
	expect_parts(&arena, outcome(&arena, &t, mem_format(&arena, "'io.runa.ports':'%s'", many)),
	             "[::]:128:128>");
	expect_parts(&arena, outcome(&arena, &t, mem_format(&arena, "'io.runa.ports':'%s,999'", many)),
	             "error|more than 128");
}

static void a_forward_is_an_address_and_two_ports(void **state)
{
	static const struct {
		const char *text, *expected;
	} cases[] = {
		{ "8080:80", "127.0.0.1 8080 80" },
		{ "0.0.0.0:1:65535", "0.0.0.0 1 65535" },
		{ "[::1]:8080:80", "::1 8080 80" },
		{ "80", NULL },
		{ "", NULL },
		{ ":8080:80", NULL },
		{ "8080:", NULL },
		{ "0:80", NULL },
		{ "8080:65536", NULL },
		{ "::1:8080:80", NULL },
		{ "[127.0.0.1]:8080:80", NULL },
		{ "[]:8080:80", NULL },
		{ "127.0.0.1:80", NULL },
		{ "8080:80/udp", NULL },
		{ "localhost:8080:80", NULL },
	};

	(void)state;
	FOR_EACH_ROW (row, cases) {
		autoarena struct oci_arena arena = { 0 };
		const char *text = row->text;
		char address[INET6_ADDRSTRLEN];
		struct port_forwards forwards;
		struct error err;

		assert_int_equal(
			port_forwards_parse(&arena, &(struct oci_strings){ &text, 1 }, &forwards, &err),
			row->expected ? 0 : -1);
		FOR_EACH (forward, forwards)
			assert_string_equal(mem_format(&arena, "%s %u %u",
			                               address_text(&forward->address, address),
			                               forward->outer, forward->inner),
			                    row->expected);
	}
}

static void inbound_buffers_are_bounded_under_any_limit(void **state)
{
	static const struct {
		uint64_t limit_mib, bound_mib;
		size_t flows;
	} cases[] = { { 1, 256, 1536 },
		      { 512, 512, 3072 },
		      { 683, 683, 4096 },
		      { 4096, 4096, 4096 },
		      { 0, 4096, 4096 } };

	(void)state;
	FOR_EACH_ROW (row, cases) {
		struct buffer_pool pool = { .inbound = true, .autotuned = 10 << 20 };
		struct buffer_grant grant;
		uint64_t total = 0;

		while (buffers_grant(&pool, row->limit_mib << 20, &grant)) {
			assert_true(grant.socket > 0);
			total += 4 * (uint64_t)grant.socket + 2 * grant.pipe +
			         (grant.autotune_outside ? pool.autotuned : 0);
		}
		assert_int_equal(pool.flows, row->flows);
		assert_true(total <= row->bound_mib << 20);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_opens_if_it_is_declared_and_allowed),
		cmocka_unit_test(the_rest_of_the_profile_has_its_say),
		cmocka_unit_test(a_forward_is_an_address_and_two_ports),
		cmocka_unit_test(inbound_buffers_are_bounded_under_any_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
