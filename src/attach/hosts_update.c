#include "attach/hosts_update.h"

#include <errno.h>
#include <string.h>

#include "attach/live_resolver.h"
#include "attach/proxy_client.h"
#include "attach/supervisor_client.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/log.h"
#include "policy/egress.h"
#include "policy/ports.h"
#include "proxy/control.h"

/* An engine's container's profile as of create. Until the first update of its hosts, the record has that. */
#define BOUND_FILE "profile.json"

static const struct profile *load_bound(const struct container *container, struct error *err)
{
	const struct profile *bound = document_read(container->runtime->arena, &profile_type,
	                                            container->dir_fd, BOUND_FILE, 0, err);

	return bound || err->errnum != ENOENT ? bound : container->record->profile;
}

static int save_bound(const struct container *container, struct error *err)
{
	const struct profile *bound = load_bound(container, err);

	if (bound != container->record->profile)
		return bound ? 0 : -1;

	const char *text = document_text(container->runtime->arena, &profile_type, bound, NULL);
	return file_replace(container->dir_fd, BOUND_FILE, text, strlen(text), 0600, err);
}

static int check_published(const struct container *container, const struct profile *profile,
                           struct error *err)
{
	struct port_forwards forwards;

	if (port_forwards_parse(container->runtime->arena, &container->record->extras->ports, &forwards,
	                        err) < 0)
		return -1;
	FOR_EACH (forward, forwards)
		if (port_check_servable(profile, forward->inner, err) < 0)
			return fail_context(err, "--allow-host: %s publishes port %u", container->id,
			                    forward->inner);
	return 0;
}

static bool has_wildcard_on(struct oci_arena *arena, const struct egress *egress, uint16_t port)
{
	struct host_rules hosts = egress_hosts(arena, egress);

	FOR_EACH (host, hosts)
		if (host->wildcard && host->port == port)
			return true;
	return false;
}

/* At the start one listener serves both. Later a wildcard's cannot be bound beside the host port's. */
static int check_host_ports(const struct container *container, const struct profile *profile,
                            struct error *err)
{
	struct oci_arena *arena = container->runtime->arena;
	struct egress before, after;

	if (egress_parse(arena, container->record->profile, &before, err) < 0 ||
	    egress_parse(arena, profile, &after, err) < 0)
		return -1;
	FOR_EACH (port, before.host_ports)
		if (has_wildcard_on(arena, &after, *port) && !has_wildcard_on(arena, &before, *port))
			return fail(
				err,
				"--allow-host: %s has --host-port %u, so a wildcard can get that port only at the start; name each host, or start the sandbox anew with both",
				container->id, *port);
	return 0;
}

static int check_proxy(const struct container *container, struct error *err)
{
	const struct record *record = container->record;
	autoclose int pidfd = -1;

	/* An engine may set up the network as late as start, and the proxy enters it only then. */
	if (!container->started)
		return fail(err, "the hosts of %s can be changed only once it runs; start it first",
		            container->id);
	if (record->foreground && !profile_has_hosts(record->profile))
		return fail(
			err,
			"sandbox %s runs in the foreground with no allowed host, so it has no resolver; start it "
			"with --detach, or with one --allow-host",
			container->id);
	if (!record->proxy)
		return 0;
	if (process_find(record->proxy->pid, record->proxy->start_time, &pidfd, err) < 0)
		return -1;
	if (pidfd < 0)
		return fail(err, "the relay of %s has ended, so it reaches no host; start the container anew",
		            container->id);
	return proxy_check_control(container->dir_fd, err);
}

int hosts_update_plan(struct container *container, const struct host_changes *changes, struct host_plan *plan,
                      struct error *err)
{
	const struct record *record = container->record;
	struct host_bounds bounds = { .denials = record->extras->fixed_denials };

	if ((!record->sandbox && !(bounds.profile = load_bound(container, err))) ||
	    host_changes_plan(container->runtime->arena, record->profile, &bounds, changes, plan, err) < 0)
		return -1;
	if (plan->widened && (check_published(container, plan->widened, err) < 0 ||
	                      check_host_ports(container, plan->widened, err) < 0))
		return -1;
	/* With no host there is nothing to cut, and a denial is only kept for later. */
	if (!plan->widened && !profile_has_hosts(record->profile))
		return 0;
	return check_proxy(container, err) < 0 ? -1 : container_load_config(container, err);
}

static int tell_proxy(const struct container *container, const struct profile *profile, struct error *err)
{
	struct egress egress;

	if (!container->record->proxy)
		return 0;
	if (egress_parse(container->runtime->arena, profile, &egress, err) < 0)
		return -1;
	return proxy_set_hosts(container->dir_fd, container->pidfd,
	                       &(struct proxy_hosts){ egress.allowed, egress.denied }, err);
}

static int save_profile(struct container *container, struct profile *profile, struct error *err)
{
	container->record->profile = profile;
	return container_save_record(container, STATE_FILE, err);
}

/* The proxy hears of a denial before the record does. */
static int narrow(struct container *container, struct profile *narrowed, struct error *err)
{
	if (profile_has_hosts(narrowed) && tell_proxy(container, narrowed, err) < 0)
		return -1;
	return save_profile(container, narrowed, err);
}

/*
 * It starts with no host. The supervisor, which logs its denials, is saved by itself, since it stays even if
 * the proxy then fails.
 */
static int start_proxy(struct container *container, struct error *err)
{
	if (supervisor_client_start_late(container, err) < 0 ||
	    container_save_record(container, STATE_FILE, err) < 0)
		return -1;
	return proxy_client_start_late(container, container->pidfd, err);
}

static int drop_shadows(const struct container *container, struct error *err)
{
	struct egress egress;

	if (egress_parse(container->runtime->arena, container->record->profile, &egress, err) < 0)
		return -1;
	return live_resolver_drop_names(container, &egress.allowed, err);
}

/* The record hears of an allowed host before the proxy does. Only a sandbox can get one that is new. */
static int widen(struct container *container, struct profile *widened, struct error *err)
{
	const struct record *record = container->record;
	struct profile *before = record->profile;
	struct error later;

	if (record->sandbox && (live_resolver_point_at_proxy(container, err) < 0 ||
	                        (!record->proxy && start_proxy(container, err) < 0)))
		return -1;
	if (save_profile(container, widened, err) < 0)
		return -1;
	if (tell_proxy(container, widened, err) < 0)
		return save_profile(container, before, &later) < 0 ? fail_cure(err, "%s", later.message) : -1;
	if (record->sandbox && drop_shadows(container, err) < 0)
		return fail_cure(err,
		                 "the hosts are allowed, but that file may still give one another address");
	return 0;
}

static int apply(struct container *container, const struct host_plan *plan, struct error *err)
{
	if (!container->record->sandbox && save_bound(container, err) < 0)
		return -1;
	if (plan->narrowed && narrow(container, plan->narrowed, err) < 0)
		return fail_context(err, "--deny-host");
	if (!plan->widened || widen(container, plan->widened, err) == 0)
		return 0;
	error_prefix(err, "--allow-host");
	return plan->narrowed ? fail_cure(err, "the denials are in force") : -1;
}

int hosts_update_apply(struct container *container, const struct host_plan *plan, struct error *err)
{
	sigset_t mask;

	process_defer_signals(&mask);
	int result = apply(container, plan, err);
	process_restore_signals(&mask);
	if (result < 0)
		return -1;
	FOR_EACH (word, plan->only_lifted)
		log_warning(
			"--allow-host %s has only lifted that denial, so the hosts that were allowed before are open again",
			*word);
	return 0;
}
