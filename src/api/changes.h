/* The verbs that apply, save and undo a sandbox's held-back changes. */
#pragma once

#include "api/api.h"
#include "api/change_list.h"
#include "overlay/selection.h"
#include "overlay/snapshots.h"

struct commit_request {
	const char *id;
	struct selection selection;
	bool force;
	bool keep; /* also take a running sandbox, and leave it there */
};

/* With no selection and without keep, it removes the sandbox. A refusal fills in conflicts. */
int api_commit(const struct runtime *runtime, const struct commit_request *request,
               struct change_list *conflicts, struct error *err);

/* name may be NULL. */
int api_snapshot(const struct runtime *runtime, const char *id, const char *name, struct snapshot *snapshot,
                 struct error *err);
int api_delete_snapshot(const struct runtime *runtime, const char *id, const char *name, struct error *err);

#define SNAPSHOT_LIST_VERSION 1

struct snapshot_list {
	uint32_t version;
	struct snapshots snapshots;
};
extern const struct oci_type snapshot_list_type;

int api_list_snapshots(const struct runtime *runtime, const char *id, struct snapshot_list *list,
                       struct error *err);

int api_rollback(const struct runtime *runtime, const char *id, const char *name, struct error *err);
