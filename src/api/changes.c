#include "api/changes.h"

#include "attach/cow.h"
#include "attach/cow_copy.h"
#include "attach/cow_revise.h"
#include "ns/idmap.h"

struct held {
	struct container container;
	struct changeset changeset;
};

static void held_close(struct held *held)
{
	changeset_close(&held->changeset);
	container_close(&held->container);
}

#define autoheld __attribute__((cleanup(held_close)))

static int held_open(const struct runtime *runtime, const char *id, struct held *held, struct error *err)
{
	*held = (struct held){ CONTAINER_CLOSED, CHANGESET_CLOSED };
	return cow_open(runtime, id, &held->container, &held->changeset, err);
}

static int commit(struct held *held, const struct commit_request *request, struct differences *conflicts,
                  struct error *err)
{
	struct selection selection = request->selection;
	const struct changeset_record *record = held->changeset.record;

	if (!request->keep && selection_is_all(&selection))
		return cow_commit(&held->container, &held->changeset, request->force, conflicts, err);
	if (!request->keep && cow_await_stop(&held->container, err) < 0)
		return -1;
	if (record && selection_resolve(held->changeset.arena, record->workspace, &selection, err) < 0)
		return -1;
	return cow_commit_and_stay(&held->container, &held->changeset, &selection, request->force, conflicts,
	                           err);
}

int api_commit(const struct runtime *runtime, const struct commit_request *request,
               struct change_list *conflicts, struct error *err)
{
	autoheld struct held held;

	*conflicts = (struct change_list){ 0 };
	if (held_open(runtime, request->id, &held, err) < 0)
		return -1;

	int result = commit(&held, request, &conflicts->items, err);
	change_list_drop_long_paths(runtime->arena, conflicts);
	return conflicts->incomplete ? fail_cure(err, "%s", conflicts->incomplete) : result;
}

int api_snapshot(const struct runtime *runtime, const char *id, const char *name, struct snapshot *snapshot,
                 struct error *err)
{
	autoheld struct held held;

	return held_open(runtime, id, &held, err) < 0
	               ? -1
	               : cow_snapshot(&held.container, &held.changeset, name, snapshot, err);
}

int api_delete_snapshot(const struct runtime *runtime, const char *id, const char *name, struct error *err)
{
	autoheld struct held held;

	if (held_open(runtime, id, &held, err) < 0 || idmap_gain_own_files(err) < 0)
		return -1;
	return snapshot_delete(&held.changeset, name, err);
}

static const struct oci_field listed_fields[] = {
	OCI_FIELD(struct snapshot, name, "name", OCI_STRING),
	OCI_FIELD(struct snapshot, created, "created", OCI_STRING),
	OCI_FIELD(struct snapshot, bytes, "bytes", OCI_U64, .flags = OCI_ALWAYS_WRITTEN),
};
static const struct oci_type listed_type = OCI_TYPE(struct snapshot, listed_fields);

static const struct oci_field list_fields[] = {
	OCI_FIELD(struct snapshot_list, version, "version", OCI_U32),
	OCI_FIELD(struct snapshot_list, snapshots, "snapshots", OCI_OBJECTS, .type = &listed_type,
	          .flags = OCI_ALWAYS_WRITTEN),
};
const struct oci_type snapshot_list_type = OCI_TYPE(struct snapshot_list, list_fields);

int api_list_snapshots(const struct runtime *runtime, const char *id, struct snapshot_list *list,
                       struct error *err)
{
	autoheld struct held held;

	list->version = SNAPSHOT_LIST_VERSION;
	return held_open(runtime, id, &held, err) < 0
	               ? -1
	               : snapshots_list(&held.changeset, &list->snapshots, err);
}

int api_rollback(const struct runtime *runtime, const char *id, const char *name, struct error *err)
{
	autoheld struct held held;

	return held_open(runtime, id, &held, err) < 0
	               ? -1
	               : cow_rollback(&held.container, &held.changeset, name, err);
}
