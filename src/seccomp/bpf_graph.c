#include "seccomp/bpf.h"

#include "base/list.h"

/* A program has at most BPF_MAXINSNS nodes, so chains stay short. */
#define BUCKET_BITS 10

/* How many single numbers are tested in a row before the search gets another level. */
#define MAX_HOLES 3

bool bpf_holds(uint32_t jump, uint32_t operand, uint32_t value)
{
	switch (jump) {
	case BPF_JEQ:
		return operand == value;
	case BPF_JGT:
		return operand > value;
	case BPF_JGE:
		return operand >= value;
	default:
		return operand & value;
	}
}

static size_t bucket_of(const struct bpf_node *node)
{
	const uint64_t parts[] = { node->operand.word, node->operand.mask, node->value, (uintptr_t)node->yes,
		                   (uintptr_t)node->no };
	uint64_t hash = 0;

	FOR_EACH_ROW (part, parts)
		hash = (hash + *part) * 0x9e3779b97f4a7c15;
	return hash >> (64 - BUCKET_BITS);
}

static struct bpf_node *intern(struct bpf_graph *graph, const struct bpf_node *wanted)
{
	if (!graph->buckets)
		graph->buckets = mem_array(graph->arena, 1U << BUCKET_BITS, sizeof(struct bpf_node *));

	struct bpf_node **bucket = &graph->buckets[bucket_of(wanted)];
	for (struct bpf_node *node = *bucket; node; node = node->next_in_bucket)
		if (bpf_same_operand(node->operand, wanted->operand) && node->jump == wanted->jump &&
		    node->value == wanted->value && node->yes == wanted->yes && node->no == wanted->no)
			return node;

	struct bpf_node *node = MEM_NEW(graph->arena, struct bpf_node);
	*node = *wanted;
	node->index = graph->nodes.len;
	node->next_in_bucket = *bucket;
	*bucket = node;
	LIST_APPEND(graph->arena, graph->nodes, node); // NOLINT(bugprone-sizeof-expression): pointers
	return node;
}

struct bpf_node *bpf_leaf(struct bpf_graph *graph, uint32_t verdict)
{
	return intern(graph, &(struct bpf_node){ .value = verdict });
}

struct bpf_node *bpf_test(struct bpf_graph *graph, struct bpf_operand operand, uint32_t jump, uint32_t value,
                          struct bpf_node *yes, struct bpf_node *no)
{
	if (yes == no || operand.mask == 0)
		return bpf_holds(jump, 0, value) ? yes : no;

	/* "No bit of the mask is set" needs no instruction to apply the mask. */
	if (jump == BPF_JEQ && value == 0 && operand.mask != UINT32_MAX)
		return bpf_test(graph, bpf_whole(operand.word), BPF_JSET, operand.mask, no, yes);

	return intern(
		graph,
		&(struct bpf_node){ .operand = operand, .jump = jump, .value = value, .yes = yes, .no = no });
}

struct mapping {
	struct bpf_graph *graph;
	bpf_replace_fn *replace;
	void *context;
	size_t serial;
};

static struct bpf_node *map_node(const struct mapping *mapping, struct bpf_node *node)
{
	if (node->mapping == mapping->serial)
		return node->image;

	if (node->yes) {
		struct bpf_node *no = map_node(mapping, node->no);
		struct bpf_node *yes = map_node(mapping, node->yes);

		node->image = bpf_test(mapping->graph, node->operand, node->jump, node->value, yes, no);
	} else {
		node->image = mapping->replace(mapping->graph, node, mapping->context);
	}
	node->mapping = mapping->serial;
	return node->image;
}

struct bpf_node *bpf_map(struct bpf_graph *graph, struct bpf_node *root, bpf_replace_fn *replace,
                         void *context)
{
	return map_node(&(struct mapping){ graph, replace, context, ++graph->mappings }, root);
}

/*
 * One number that differs from the range around it takes one comparison, where its two edges would take two.
 */
static struct bpf_ranges fold_holes(struct bpf_graph *graph, const struct bpf_ranges *ranges)
{
	struct bpf_ranges folded = { mem_array(graph->arena, ranges->len + 1, sizeof(*folded.items)), 0 };

	for (size_t i = 0; i < ranges->len; i++) {
		struct bpf_range range = ranges->items[i];
		const struct bpf_node *around = range.node;

		for (int holes = 0; holes < MAX_HOLES && i + 2 < ranges->len; holes++, i += 2) {
			const struct bpf_range *hole = &ranges->items[i + 1], *after = hole + 1;

			if (after->first != hole->first + 1 || after->node != around)
				break;
			range.node = bpf_test(graph, bpf_whole(BPF_WORD_NUMBER), BPF_JEQ, hole->first,
			                      hole->node, range.node);
		}
		folded.items[folded.len++] = range;
	}
	return folded;
}

static struct bpf_node *bisect(struct bpf_graph *graph, const struct bpf_range *ranges, size_t count)
{
	if (count == 1)
		return ranges->node;

	size_t half = count / 2;
	struct bpf_node *above = bisect(graph, ranges + half, count - half);
	struct bpf_node *below = bisect(graph, ranges, half);

	return bpf_test(graph, bpf_whole(BPF_WORD_NUMBER), BPF_JGE, ranges[half].first, above, below);
}

struct bpf_node *bpf_search(struct bpf_graph *graph, const struct bpf_ranges *ranges)
{
	struct bpf_ranges folded = fold_holes(graph, ranges);

	return bisect(graph, folded.items, folded.len);
}
