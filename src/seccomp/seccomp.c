#include "seccomp/seccomp.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "seccomp/filter_cache.h"

static int make_source(struct oci_arena *arena, const struct filter_request *request,
                       struct filter_source *source, unsigned *flags, struct error *err)
{
	*source = (struct filter_source){ .profile = request->profile,
		                          .notify = request->profile && request->notify,
		                          .observe = request->observe };
	source->ids = source->notify || source->observe ? request->ids : NULL;
	source->binds = (source->notify || source->observe) && request->binds;
	*flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	if (!request->bundle)
		return request->profile || request->observe
		               ? 0
		               : fail(err, "a seccomp filter needs a bundle's rules or a profile");

	struct filter_rules *rules = filter_rules_parse(arena, request->bundle, err);
	if (!rules)
		return -1;
	if ((source->notify || source->observe) && rules->flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)
		return fail(
			err,
			"linux.seccomp.listenerPath: a filter has one listener, and runa needs it to report denials; remove the SCMP_ACT_NOTIFY rules or turn the audit off");

	/* A profile lets no other ABI through, so their rules need no compiling. */
	if (request->profile)
		rules->abis = 1;
	source->rules = rules;
	*flags = rules->flags;
	return 0;
}

static int find_code(struct oci_arena *arena, const struct filter_source *source, const char *cache_path,
                     struct bpf_code *code, struct error *err)
{
	struct filter_key key = cache_path ? filter_cache_key(arena, source) : (struct filter_key){ 0 };

	if (key.len && filter_cache_load(arena, cache_path, &key, code))
		return 0;
	if (filter_compile(arena, source, code, err) < 0)
		return fail_context(err, "%s", source->rules ? "linux.seccomp" : "seccomp");
	log_debug("compiled a seccomp filter of %zu instructions", code->len);
	if (key.len)
		filter_cache_store(cache_path, &key, code);
	return 0;
}

int filter_build(struct oci_arena *arena, const struct filter_request *request, const char *cache_path,
                 struct filter *filter, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	struct filter_source source;
	struct bpf_code code;
	unsigned flags;

	if (make_source(&scratch, request, &source, &flags, err) < 0 ||
	    find_code(&scratch, &source, cache_path, &code, err) < 0)
		return -1;

	filter->code = mem_array(arena, code.len, sizeof(*code.items));
	memcpy(filter->code, code.items, code.len * sizeof(*code.items));
	filter->length = code.len;
	filter->for_runa = source.notify || source.observe;
	filter->flags = flags | (filter->for_runa ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0);
	log_debug("seccomp filter flags: %u", filter->flags);
	return 0;
}

void filter_drop_listener(struct filter *filter, bool kill)
{
	for (struct sock_filter *step = filter->code; step < filter->code + filter->length; step++) {
		if (step->code != (BPF_RET | BPF_K) ||
		    (step->k & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_USER_NOTIF)
			continue;
		if (step->k == FILTER_NOTIFY_NEEDS_ROOT || step->k == FILTER_NOTIFY_OBSERVE)
			step->k = SECCOMP_RET_ALLOW;
		else
			step->k = kill || step->k != SECCOMP_RET_USER_NOTIF ? SECCOMP_RET_KILL_PROCESS
			                                                    : SECCOMP_RET_ERRNO | EPERM;
	}
	filter->flags &= ~SECCOMP_FILTER_FLAG_NEW_LISTENER;
	filter->for_runa = false;
}

int filter_install(const struct filter *filter, int *listener, struct error *err)
{
	const struct sock_fprog program = { .len = (unsigned short)filter->length, .filter = filter->code };
	/* Since Linux 5.19. It keeps a signal from interrupting a call that the listener has begun on. */
	unsigned extra = filter->for_runa ? SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV : 0;
	long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, filter->flags | extra, &program);

	if (result < 0 && errno == EINVAL && extra)
		result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, filter->flags, &program);
	if (result >= 0) {
		*listener = filter->flags & SECCOMP_FILTER_FLAG_NEW_LISTENER ? (int)result : -1;
		return 0;
	}

	error_set_errno(err, "load the seccomp filter");
	if (err->errnum == EBUSY)
		return fail_cure(
			err,
			"runa itself runs under a filter that has a listener, and there can be only one");
	if (err->errnum == EINVAL)
		return fail_cure(
			err,
			"the kernel needs CONFIG_SECCOMP_FILTER, and Linux 5.19 for SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV");
	return -1;
}
