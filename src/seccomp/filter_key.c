/* Each list is preceded by its length, so no two sources give the same bytes. */
#include "seccomp/filter_cache.h"

#include <link.h>
#include <string.h>

#include "base/list.h"

#define MAX_KEY_SIZE ((size_t)256 * 1024)

/* With no buffer, it only measures. */
static void put(struct filter_key *key, const void *data, size_t size)
{
	if (key->items)
		memcpy(key->items + key->len, data, size);
	key->len += size;
}

static void put_number(struct filter_key *key, uint64_t number)
{
	put(key, &number, sizeof(number));
}

static void put_names(struct filter_key *key, const struct oci_strings *names)
{
	put_number(key, names->len);
	FOR_EACH (name, *names)
		put(key, *name, strlen(*name) + 1);
}

static void put_rules(struct filter_key *key, const struct filter_rules *rules)
{
	put(key, seccomp_version(), sizeof(struct scmp_version));
	put_number(key, rules->default_action);
	put_number(key, rules->abis);
	put_number(key, rules->list.len);
	FOR_EACH (rule, rules->list) {
		put_names(key, &rule->names);
		put_number(key, rule->action);
		put_number(key, rule->tests.len);
		FOR_EACH (test, rule->tests) {
			put_number(key, test->arg);
			put_number(key, test->op);
			put_number(key, test->datum_a);
			put_number(key, test->datum_b);
		}
	}
}

static void put_source(struct filter_key *key, const struct filter_key *build_id,
                       const struct filter_source *source)
{
	put_number(key, build_id->len);
	put(key, build_id->items, build_id->len);
	put_number(key, source->notify);
	put_number(key, source->observe);
	put_number(key, source->binds);
	put_number(key, source->ids != NULL);
	if (source->ids) {
		put_number(key, source->ids->uid);
		put_number(key, source->ids->gid);
		put_number(key, source->ids->has_groups);
	}
	put_number(key, source->rules != NULL);
	if (source->rules)
		put_rules(key, source->rules);
	if (source->profile) {
		put_number(key, source->profile->kill);
		put_number(key, source->profile->deny_setid_modes);
		put_number(key, source->profile->debug);
		put_number(key, source->profile->parents_inside);
		put_names(key, &source->profile->allow);
		put_names(key, &source->profile->deny);
	}
}

static size_t align_up(size_t size, size_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static void find_in_notes(unsigned char *notes, size_t size, size_t alignment, struct filter_key *build_id)
{
	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
		const Elf64_Nhdr *note = (const void *)(notes + at);
		size_t content = align_up(at + sizeof(*note) + note->n_namesz, alignment);

		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			*build_id = (struct filter_key){ notes + content, note->n_descsz };
		at = align_up(content + note->n_descsz, alignment);
	}
}

/* The linker's hash of this program stands for our tables and our compiler, with no version to forget. */
static int find_build_id(struct dl_phdr_info *program, size_t size, void *build_id)
{
	(void)size;
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &program->dlpi_phdr[i];
		// NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
		unsigned char *start = (unsigned char *)(program->dlpi_addr + segment->p_vaddr);

		if (segment->p_type == PT_NOTE)
			find_in_notes(start, segment->p_memsz, segment->p_align == 8 ? 8 : 4, build_id);
	}
	return 1; /* the program comes first, and its libraries are of no interest */
}

struct filter_key filter_cache_key(struct oci_arena *arena, const struct filter_source *source)
{
	struct filter_key build_id = { 0 }, measured = { 0 };

	dl_iterate_phdr(find_build_id, &build_id);
	if (!build_id.items)
		return (struct filter_key){ 0 };
	put_source(&measured, &build_id, source);
	if (measured.len > MAX_KEY_SIZE)
		return (struct filter_key){ 0 };

	struct filter_key key = { .items = mem_array(arena, measured.len + 1, 1) };
	put_source(&key, &build_id, source);
	return key;
}
