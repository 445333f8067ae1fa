/* An entry is a header, the program, and the whole key. Its name is only a hint at where to look. */
#include "seccomp/filter_cache.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/evict.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"

#define FORMAT "runabpf1"
#define NAME_DIGITS 16

struct header {
	char format[sizeof(FORMAT) - 1];
	uint64_t instructions;
	uint64_t checksum; /* of the program */
};

static const char *entry_name(struct oci_arena *arena, const struct filter_key *key)
{
	return mem_format(arena, "%0*" PRIx64, NAME_DIGITS, hash_bytes(key->items, key->len));
}

static struct header make_header(const struct bpf_code *code)
{
	struct header header = { .instructions = code->len,
		                 .checksum = hash_bytes(code->items, code->len * sizeof(*code->items)) };

	memcpy(header.format, FORMAT, sizeof(header.format));
	return header;
}

static bool is_private(int fd, uid_t owner, struct stat *status)
{
	return fd >= 0 && fstat(fd, status) == 0 && file_only_owner_writes(status, owner, 0);
}

static bool read_entry(struct oci_arena *arena, int fd, size_t size, const struct filter_key *key,
                       struct bpf_code *code)
{
	const size_t overhead = sizeof(struct header) + key->len;

	if (size <= overhead || size - overhead > BPF_MAXINSNS * sizeof(*code->items) ||
	    (size - overhead) % sizeof(*code->items))
		return false;

	struct header *stored = mem_array(arena, size, 1);
	if (read(fd, stored, size) != (ssize_t)size)
		return false;

	struct bpf_code found = { (void *)(stored + 1), (size - overhead) / sizeof(*code->items) };
	struct header expected = make_header(&found);
	if (memcmp(stored, &expected, sizeof(expected)) != 0 ||
	    memcmp(found.items + found.len, key->items, key->len) != 0)
		return false;
	*code = found;
	return true;
}

bool filter_cache_load(struct oci_arena *arena, const char *path, const struct filter_key *key,
                       struct bpf_code *code)
{
	const uid_t owner = geteuid();
	autoclose int dir_fd = file_open_private_directory(path, owner);
	struct stat status;

	if (dir_fd < 0)
		return false;

	autoclose int fd =
		openat(dir_fd, entry_name(arena, key), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return is_private(fd, owner, &status) && S_ISREG(status.st_mode) &&
	       read_entry(arena, fd, (size_t)status.st_size, key, code);
}

/* A temporary file that a killed writer left starts with an entry's name too, and ages out like one. */
static bool is_foreign(const char *name, const void *unused)
{
	(void)unused;
	return strspn(name, "0123456789abcdef") != NAME_DIGITS;
}

static int store(const char *path, const struct filter_key *key, const struct bpf_code *code,
                 struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int made = file_make_dirs(path, 0700, err);

	if (made < 0)
		return -1;
	autoclose int dir_fd = file_open_private_directory(path, geteuid());
	if (dir_fd < 0)
		return fail(err, "%s is not a directory that only the caller can write", path);

	const struct header header = make_header(code);
	const size_t code_size = code->len * sizeof(*code->items),
		     size = sizeof(header) + code_size + key->len;
	unsigned char *entry = mem_array(&scratch, size, 1);

	memcpy(entry, &header, sizeof(header));
	memcpy(entry + sizeof(header), code->items, code_size);
	memcpy(entry + sizeof(header) + code_size, key->items, key->len);
	evict_oldest(dir_fd, ".", &(struct eviction){ FILTER_CACHE_ENTRIES - 1, .is_exempt = is_foreign });
	return file_replace(dir_fd, entry_name(&scratch, key), entry, size, 0600, err);
}

void filter_cache_store(const char *path, const struct filter_key *key, const struct bpf_code *code)
{
	struct error err = { 0 };

	if (store(path, key, code, &err) < 0)
		log_debug("seccomp filter not cached: %s", err.message);
}
