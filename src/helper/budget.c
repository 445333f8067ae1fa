#include "helper/budget.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"

#define NS_PER_MS 1000000

/* Allowance that went unused lasts this long, so that a burst of calls is not slowed. */
#define CREDIT_NS ((uint64_t)500 * NS_PER_MS)

int budget_open(struct error *err)
{
	static const struct budget unlimited;

	return file_in_memory("budget", &unlimited, sizeof(unlimited), err);
}

struct budget *budget_map(int fd, struct error *err)
{
	struct budget *budget = mmap(NULL, sizeof(*budget), PROT_READ | PROT_WRITE,
	                             MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (budget != MAP_FAILED)
		return budget;
	error_set_errno(err, "map memory for the helpers' budget");
	return NULL;
}

struct budget *budget_create(const struct cgroup *cgroup, struct error *err)
{
	struct budget *budget = budget_map(-1, err);

	if (!budget)
		return NULL;
	if (budget_follow(budget, cgroup, err) == 0)
		return budget;
	munmap(budget, sizeof(*budget));
	return NULL;
}

int budget_follow(struct budget *budget, const struct cgroup *cgroup, struct error *err)
{
	struct cgroup_limits limits = { 0 };

	if (cgroup_exists(cgroup) && cgroup_read_limits(cgroup, &limits, err) < 0)
		return fail_context(err, "read the container's limits");
	budget->memory = limits.memory.value;
	budget->millicpus =
		limits.millicpus.set ? limits.millicpus.value : cgroup_count_cpus(cgroup) * UINT64_C(1000);
	return 0;
}

void budget_charge(struct budget *budget, uint64_t *since_ns)
{
	uint64_t millicpus = budget->millicpus, cpu_ns = clock_cpu_ns(), used_ns = cpu_ns - *since_ns;
	uint64_t now_ns = clock_now_ms() * NS_PER_MS, earliest = now_ns > CREDIT_NS ? now_ns - CREDIT_NS : 0;
	uint_least64_t paid = budget->paid_until_ns;

	*since_ns = cpu_ns;
	while (millicpus && !atomic_compare_exchange_weak(&budget->paid_until_ns, &paid,
	                                                  (paid > earliest ? paid : earliest) +
	                                                          used_ns * 1000 / millicpus))
		continue;
}

/*
 * clock_cpu_ns is a real system call and clock_now_ms is in the vDSO, so it charges only once a millisecond.
 */
int pacer_pause_ms(struct pacer *pacer)
{
	uint64_t now_ms = clock_now_ms();

	if (now_ms != pacer->charged_ms)
		budget_charge(pacer->budget, &pacer->cpu_ns);
	pacer->charged_ms = now_ms;

	uint64_t paid_ms = pacer->budget->paid_until_ns / NS_PER_MS;
	return paid_ms > now_ms ? clock_ms_until(paid_ms) : 0;
}
