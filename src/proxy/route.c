/*
 * Decides where an admitted flow leads: looks its name up, applies the address rules, and gives dial.c the
 * addresses that passed, or else the upstream proxy's.
 */
#include <sys/socket.h>

#include "base/clock.h"
#include "base/list.h"
#include "proxy/state.h"

#define LOOKUP_MS 30000
#define ANSWER_LIFE_MS 10000

/* A network with an upstream proxy often has no DNS for outside names, and may just drop the queries. */
#define LOOKUP_BEHIND_PROXY_MS 3000
#define FAILURE_LIFE_BEHIND_PROXY_MS 300000

#define NO_ADDRESS "the name does not resolve"

static uint32_t number_of(const struct flow *flow)
{
	return flow->target.address - NAMES_FIRST;
}

/* False if too many are waiting. */
static bool ask(struct proxy *proxy, uint32_t number, const char *name)
{
	struct resolution *known = &proxy->resolutions[number];
	bool for_proxy = number == UPSTREAM_PROXY_NUMBER;
	uint64_t now = clock_now_ms();

	if (now < known->awaited_until_ms)
		return true;
	if (!lookup_ask(for_proxy ? &proxy->proxy_lookup : &proxy->lookups, number, name, for_proxy))
		return false;
	known->awaited_until_ms = now + LOOKUP_MS;
	return true;
}

void route_prepare(struct proxy *proxy)
{
	const char *host = proxy->egress.proxy_host;

	proxy->resolutions = mem_array(proxy->arena, UPSTREAM_PROXY_NUMBER + 1, sizeof(*proxy->resolutions));
	if (!host)
		return;

	struct resolution *known = &proxy->resolutions[UPSTREAM_PROXY_NUMBER];
	if (address_parse(host, &known->answer.found->address)) {
		known->answer.count = 1;
		known->fresh_until_ms = UINT64_MAX;
	} else {
		ask(proxy, UPSTREAM_PROXY_NUMBER, host);
	}
}

/* An old answer serves until a new one comes, since the lookup may be waiting for a dead server. */
static void go_to_proxy(struct proxy *proxy, struct flow *flow)
{
	const struct resolution *known = &proxy->resolutions[UPSTREAM_PROXY_NUMBER];
	bool asked = clock_now_ms() >= known->fresh_until_ms &&
	             ask(proxy, UPSTREAM_PROXY_NUMBER, proxy->egress.proxy_host);

	if (known->answer.count)
		dial_start(proxy, flow, &known->answer);
	else if (asked)
		flow_enter_state(proxy, flow, FLOW_RESOLVING_PROXY, LOOKUP_MS);
	else
		dial_give_up(proxy, flow, "too many lookups are waiting");
}

static struct address_verdict judge(const struct proxy *proxy, const struct lookup_address *found)
{
	return address_judge(&found->address, found->own, &proxy->egress.addresses);
}

/* Only one can be named, and an upstream proxy more likely has IPv4. */
static struct in6_addr address_to_pass_on(const struct lookup_answer *passed)
{
	for (uint32_t i = 0; i < passed->count; i++)
		if (IN6_IS_ADDR_V4MAPPED(&passed->found[i].address))
			return passed->found[i].address;
	return passed->found->address;
}

/*
 * The upstream proxy would resolve a name again, unchecked. So it gets one only if the operator has named its
 * domain, and no address of it is known to be refused.
 */
static void go_through_proxy(struct proxy *proxy, struct flow *flow, const struct lookup_answer *passed,
                             bool some_refused)
{
	bool named = egress_judge(&proxy->egress, flow->name, flow->target.port) != EGRESS_PUBLIC;

	if (!named && !passed->count) {
		deny_unchecked(&proxy->denials, flow->name, flow->target.port);
		dial_fail(proxy, flow, NO_ADDRESS);
		return;
	}
	flow->dial.tunnel_by_address = !named || some_refused;
	flow->dial.tunnel_address = address_to_pass_on(passed);
	go_to_proxy(proxy, flow);
}

/*
 * The flow connects only to the addresses that pass here. The name is not looked up again, so DNS rebinding
 * gains nothing.
 */
static void use_answer(struct proxy *proxy, struct flow *flow, const struct lookup_answer *answer)
{
	struct lookup_answer passed = { 0 };

	for (uint32_t i = 0; i < answer->count; i++)
		if (!judge(proxy, &answer->found[i]).refusal)
			passed.found[passed.count++] = answer->found[i];
	if (answer->count && !passed.count) {
		struct address_verdict verdict = judge(proxy, answer->found);
		autoarena struct oci_arena scratch = { 0 };

		deny_address(&proxy->denials, flow->name, &answer->found->address, verdict);
		dial_fail(proxy, flow, mem_format(&scratch, "the name leads to %s", verdict.refusal));
	} else if (proxy->egress.proxy_host) {
		go_through_proxy(proxy, flow, &passed, passed.count < answer->count);
	} else if (passed.count) {
		dial_start(proxy, flow, &passed);
	} else {
		dial_give_up(proxy, flow, NO_ADDRESS);
	}
}

/* Both families, since a server on "localhost" may have bound either. */
static void go_to_host_port(struct proxy *proxy, struct flow *flow)
{
	const struct lookup_answer loopbacks = {
		.count = 2,
		.found = { { .address = address_loopback(AF_INET) },
		           { .address = address_loopback(AF_INET6) } },
	};

	dial_start(proxy, flow, &loopbacks);
}

static void go_to_name(struct proxy *proxy, struct flow *flow)
{
	const struct resolution *known = &proxy->resolutions[number_of(flow)];

	flow_enter_state(proxy, flow, FLOW_RESOLVING,
	                 proxy->egress.proxy_host ? LOOKUP_BEHIND_PROXY_MS : LOOKUP_MS);
	if (clock_now_ms() < known->fresh_until_ms)
		use_answer(proxy, flow, &known->answer);
	else if (!ask(proxy, number_of(flow), flow->name))
		dial_give_up(proxy, flow, "too many lookups are waiting");
}

void route_begin(struct proxy *proxy, struct flow *flow)
{
	if (flow->to_host_port)
		go_to_host_port(proxy, flow);
	else
		go_to_name(proxy, flow);
}

void route_take_proxy_answer(struct proxy *proxy, const struct lookup_answer *answer)
{
	struct resolution *known = &proxy->resolutions[UPSTREAM_PROXY_NUMBER];
	struct lookup_answer passed = { 0 };

	for (uint32_t i = 0; i < answer->count; i++)
		if (!address_forbidden(&answer->found[i].address))
			passed.found[passed.count++] = answer->found[i];
	known->awaited_until_ms = 0;
	if (passed.count)
		*known = (struct resolution){ passed, .fresh_until_ms = clock_now_ms() + ANSWER_LIFE_MS };
	FOR_EACH (flow, proxy->flows) {
		if (flow->state != FLOW_RESOLVING_PROXY)
			continue;
		if (passed.count)
			dial_start(proxy, flow, &passed);
		else if (answer->count)
			dial_blame_proxy(proxy, flow, "its name leads to an address that is never allowed");
		else
			dial_blame_proxy(proxy, flow, "its name does not resolve on the host");
	}
}

/* A name that only "*" allows is of no use without an address, so its failure is not remembered. */
static uint64_t life_ms(const struct proxy *proxy, const struct lookup_answer *answer)
{
	const char *name = names_at(&proxy->names, NAMES_FIRST + answer->number);

	if (answer->count)
		return ANSWER_LIFE_MS;
	return proxy->egress.proxy_host && name && egress_judge(&proxy->egress, name, 0) != EGRESS_PUBLIC
	               ? FAILURE_LIFE_BEHIND_PROXY_MS
	               : 0;
}

static void take_name_answer(struct proxy *proxy, const struct lookup_answer *answer)
{
	struct resolution *known = &proxy->resolutions[answer->number];

	known->answer = *answer;
	known->fresh_until_ms = clock_now_ms() + life_ms(proxy, answer);
	FOR_EACH (flow, proxy->flows)
		if (flow->state == FLOW_RESOLVING && number_of(flow) == answer->number)
			use_answer(proxy, flow, answer);
}

void route_take_answer(struct proxy *proxy, const struct lookup_answer *answer)
{
	if (answer->number >= NAMES_MAX)
		return;
	proxy->resolutions[answer->number].awaited_until_ms = 0;
	take_name_answer(proxy, answer);
}

/* If the lookup does end with addresses, they replace the failure that is recorded here. */
void route_expire(struct proxy *proxy, struct flow *flow)
{
	if (flow->state == FLOW_RESOLVING_PROXY)
		dial_blame_proxy(proxy, flow, "the lookup of its name timed out");
	else if (proxy->egress.proxy_host)
		take_name_answer(proxy, &(struct lookup_answer){ .number = number_of(flow) });
	else
		dial_give_up(proxy, flow, "the lookup timed out");
}
