#include "seccomp/filter_compile.h"

#include <errno.h>

#include "base/list.h"
#include "policy/observed.h"
#include "seccomp/filter_bundle.h"
#include "seccomp/seccomp.h"

struct compiler {
	struct bpf_graph graph;
	const struct filter_source *source;
	const struct filter_bundle *bundle;  /* or NULL */
	const struct syscall_entry *entries; /* or NULL */
};

static uint32_t profile_action(const struct filter_source *source, enum syscall_verdict verdict)
{
	static const uint32_t actions[] = {
		[SYSCALL_ALLOW] = SECCOMP_RET_ALLOW,
		[SYSCALL_REFUSE] = SECCOMP_RET_ERRNO | EPERM,
		[SYSCALL_NO_CALL] = SECCOMP_RET_ERRNO | ENOSYS,
		[SYSCALL_NO_FAMILY] = SECCOMP_RET_ERRNO | EAFNOSUPPORT,
		[SYSCALL_NO_FLAG] = SECCOMP_RET_ERRNO | EINVAL,
	};

	if (verdict == SYSCALL_REFUSE && source->notify)
		return SECCOMP_RET_USER_NOTIF;
	if (verdict == SYSCALL_REFUSE && source->profile->kill)
		return SECCOMP_RET_KILL_PROCESS;
	return actions[verdict];
}

static struct bpf_node *test_argument(struct bpf_graph *graph, const struct argument_test *test,
                                      struct bpf_node *yes, struct bpf_node *no)
{
	/* Both architectures are little-endian, so an argument starts with its low half. */
	struct bpf_operand low_half = bpf_whole(BPF_WORD_ARGUMENT(test->index));

	if (test->kind == ARGUMENT_ANY)
		return yes;
	return bpf_test(graph, low_half, test->kind == ARGUMENT_IS ? BPF_JEQ : BPF_JSET, test->value, yes,
	                no);
}

static bool same_test(const struct argument_test *a, const struct argument_test *b)
{
	return a->kind == b->kind && a->index == b->index && a->value == b->value;
}

/* Built from the last rule backwards. Neighbours that begin with the same test share it. */
static struct bpf_node *decide_entry(struct compiler *compiler, const struct syscall_entry *entry)
{
	struct bpf_graph *graph = &compiler->graph;
	struct bpf_node *rest = bpf_leaf(graph, profile_action(compiler->source, entry->verdict));
	struct bpf_node *group = rest;

	for (size_t i = entry->rules.len; i-- > 0;) {
		const struct argument_rule *rule = &entry->rules.items[i];
		struct bpf_node *match = bpf_leaf(graph, profile_action(compiler->source, rule->verdict));

		group = test_argument(graph, &rule->tests[1], match, group);
		if (i == 0 || !same_test(&rule[-1].tests[0], &rule->tests[0]))
			group = rest = test_argument(graph, &rule->tests[0], group, rest);
	}
	return rest;
}

static struct bpf_node *refuse_abi(struct compiler *compiler)
{
	return bpf_leaf(&compiler->graph,
	                compiler->source->notify ? FILTER_NOTIFY_OTHER_ABI : SECCOMP_RET_KILL_PROCESS);
}

static struct bpf_node *decide_profile(struct compiler *compiler, size_t abi, struct bpf_span *span)
{
	/* -1 is in no ABI: it is how a tracer cancels a call. */
	bpf_span_split(span, UINT32_MAX);
	if (abi != 0 && span->first != UINT32_MAX)
		return refuse_abi(compiler);
	if (span->first >= SYSCALL_LIMIT)
		return bpf_leaf(&compiler->graph, profile_action(compiler->source, SYSCALL_NO_CALL));

	span->last = span->first;
	return decide_entry(compiler, &compiler->entries[span->first]);
}

struct merge {
	const struct filter_source *source;
	struct bpf_node *bundle;
	struct bpf_node *denial; /* the profile's leaf that is being replaced */
};

static struct bpf_node *deny_unless_killed(struct bpf_graph *graph, struct bpf_node *leaf, void *context)
{
	const struct merge *merge = context;
	uint32_t denial = merge->denial->value;
	bool profile_kills = denial == SECCOMP_RET_KILL_PROCESS ||
	                     (denial == SECCOMP_RET_USER_NOTIF && merge->source->profile->kill);

	if (leaf->value != SECCOMP_RET_KILL_PROCESS && leaf->value != SECCOMP_RET_KILL_THREAD)
		return merge->denial;
	return profile_kills ? bpf_leaf(graph, SECCOMP_RET_KILL_PROCESS) : leaf;
}

static struct bpf_node *consult_bundle(struct bpf_graph *graph, struct bpf_node *leaf, void *context)
{
	struct merge *merge = context;

	if (leaf->value == SECCOMP_RET_ALLOW)
		return merge->bundle;
	merge->denial = leaf;
	return bpf_map(graph, merge->bundle, deny_unless_killed, merge);
}

static struct bpf_node *decide(struct compiler *compiler, size_t abi, struct bpf_span *span,
                               struct error *err)
{
	if (!compiler->entries)
		return compiler->bundle ? filter_bundle_decide(compiler->bundle, abi, span, err)
		                        : bpf_leaf(&compiler->graph, SECCOMP_RET_ALLOW);

	struct bpf_node *profile = decide_profile(compiler, abi, span);
	if (!compiler->bundle || abi != 0)
		return profile;

	struct merge merge = { .source = compiler->source,
		               .bundle = filter_bundle_decide(compiler->bundle, abi, span, err) };
	return merge.bundle ? bpf_map(&compiler->graph, profile, consult_bundle, &merge) : NULL;
}

static struct bpf_node *observe_if_allowed(struct bpf_graph *graph, struct bpf_node *leaf, void *context)
{
	const struct observed_call *call = context;

	if (leaf->value != SECCOMP_RET_ALLOW && leaf->value != SECCOMP_RET_LOG)
		return leaf;
	return test_argument(graph, &call->test, bpf_leaf(graph, FILTER_NOTIFY_OBSERVE), leaf);
}

struct root_watch {
	const struct root_call *call;
	const struct own_ids *ids;
};

static struct bpf_node *watch_if_allowed(struct bpf_graph *graph, struct bpf_node *leaf, void *context)
{
	const struct root_watch *watch = context;
	const struct root_call *call = watch->call;
	unsigned gids = call->takes_groups && watch->ids->has_groups ? 0 : call->gids;

	if (leaf->value != SECCOMP_RET_ALLOW && leaf->value != SECCOMP_RET_LOG)
		return leaf;

	struct bpf_node *heard = bpf_leaf(graph, FILTER_NOTIFY_NEEDS_ROOT);
	struct bpf_node *rest = call->uids || call->gids ? leaf : heard;
	for (unsigned index = 0; index < FILTER_ARGUMENTS; index++) {
		const struct argument_test unchanged = { ARGUMENT_IS, index, UINT32_MAX };
		const struct argument_test own = { ARGUMENT_IS, index,
			                           gids >> index & 1 ? watch->ids->gid : watch->ids->uid };

		if ((call->uids | gids) >> index & 1)
			rest = test_argument(graph, &own, rest,
			                     test_argument(graph, &unchanged, rest, heard));
	}
	return rest;
}

static const struct observed_call *find_observed(const struct filter_source *source, int number)
{
	const struct observed_call *call =
		source->observe || source->binds ? observed_call_find(number) : NULL;

	return call && (call->action == OBSERVED_BIND ? source->binds : source->observe) ? call : NULL;
}

static struct bpf_node *decide_and_observe(struct compiler *compiler, size_t abi, struct bpf_span *span,
                                           struct error *err)
{
	const struct filter_source *source = compiler->source;

	if (!(source->observe || source->ids || source->binds) || abi != 0 || span->first >= SYSCALL_LIMIT)
		return decide(compiler, abi, span, err);
	span->last = span->first;

	const struct observed_call *call = find_observed(source, (int)span->first);
	struct root_watch watch = { root_call_find(syscall_name((int)span->first)), source->ids };
	struct bpf_node *node = decide(compiler, abi, span, err);

	if (node && watch.call && watch.ids)
		node = bpf_map(&compiler->graph, node, watch_if_allowed, &watch);
	return node && call ? bpf_map(&compiler->graph, node, observe_if_allowed, (void *)call) : node;
}

static int add_ranges(struct compiler *compiler, size_t abi, struct bpf_ranges *ranges, struct error *err)
{
	const uint32_t last = filter_abis.items[abi].last;

	for (uint32_t first = filter_abis.items[abi].first;;) {
		struct bpf_span span = { first, last };
		struct bpf_node *node = decide_and_observe(compiler, abi, &span, err);

		if (!node)
			return -1;
		if (ranges->len == 0 || ranges->items[ranges->len - 1].node != node)
			LIST_APPEND(compiler->graph.arena, *ranges, { first, node });
		if (span.last == last)
			return 0;
		first = span.last + 1;
	}
}

/*
 * The program for the ABIs from this one on. Those that the kernel reports as one architecture are adjacent.
 */
static struct bpf_node *decide_abis(struct compiler *compiler, size_t abi, struct error *err)
{
	struct bpf_graph *graph = &compiler->graph;
	struct bpf_ranges ranges = { 0 };

	if (compiler->entries && abi != 0)
		return refuse_abi(compiler);
	if (abi == filter_abis.len)
		return bpf_leaf(graph, SECCOMP_RET_KILL_THREAD); /* as libseccomp does */

	uint32_t arch = filter_abis.items[abi].arch;
	for (; abi < filter_abis.len && filter_abis.items[abi].arch == arch; abi++)
		if (add_ranges(compiler, abi, &ranges, err) < 0)
			return NULL;

	struct bpf_node *others = decide_abis(compiler, abi, err);
	if (!others)
		return NULL;
	return bpf_test(graph, bpf_whole(BPF_WORD_ARCH), BPF_JEQ, arch, bpf_search(graph, &ranges), others);
}

/* The listener leaves the confined process in a message. Denied, the start would fail obscurely or hang. */
static int check_handover(struct compiler *compiler, struct error *err)
{
	const struct filter_source *source = compiler->source;
	uint32_t sendmsg = (uint32_t)syscall_number("sendmsg");

	if (!source->notify && !source->observe &&
	    !(source->rules && source->rules->flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))
		return 0;

	const struct bpf_node *node = decide(compiler, 0, &(struct bpf_span){ sendmsg, sendmsg }, err);
	if (!node)
		return -1;
	if (!node->yes && node->value != SECCOMP_RET_ALLOW && node->value != SECCOMP_RET_LOG)
		return fail(err, "the filter denies sendmsg, which hands its listener over; allow that call");
	return 0;
}

int filter_compile(struct oci_arena *arena, const struct filter_source *source, struct bpf_code *code,
                   struct error *err)
{
	struct compiler compiler = { .graph.arena = arena, .source = source };

	if (source->profile) {
		compiler.entries = syscall_entries(arena, source->profile, err);
		if (!compiler.entries)
			return -1;
	}
	if (source->rules) {
		compiler.bundle = filter_bundle_compile(&compiler.graph, source->rules, err);
		if (!compiler.bundle)
			return -1;
	}

	const struct bpf_node *root = decide_abis(&compiler, 0, err);
	if (!root || check_handover(&compiler, err) < 0)
		return -1;
	return bpf_emit(&compiler.graph, root, code, err);
}
