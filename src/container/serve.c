#include "container/serve.h"

#include "base/fd.h"
#include "base/list.h"
#include "container/attachment.h"
#include "hooks/hooks.h"
#include "ns/idmap.h"

/* The namespace whose mappings an idmapped mount takes: its own, or else the container's. */
static int open_mount_mappings(const struct launch *launch, const struct oci_mount *mount, struct error *err)
{
	struct idmaps maps = { mount->uid_mappings, mount->gid_mappings };
	int proc_fd = launch->init.confinement.proc_fd;

	if (maps.uids.len)
		return idmap_create_namespace(proc_fd, &maps, err);
	return ns_open(proc_fd, mem_format(launch->runtime->arena, "%d/ns/user", launch->child->pid),
	               CLONE_NEWUSER, err);
}

static int open_source(struct launch *launch, size_t index, int *sent_fd, int userns_fd, struct error *err)
{
	if (*sent_fd >= 0)
		return rootfs_map_source(launch->init.rootfs, index, *sent_fd, userns_fd, err) < 0
		               ? -1
		               : fd_take(sent_fd);
	if (rootfs_source_is_overlaid(launch->init.rootfs, index))
		return attachments_open_overlay(launch->container, launch, index, userns_fd, err);
	return rootfs_open_source(launch->init.rootfs, index, userns_fd, err);
}

/* Takes tree_fd, which is -1 if opening it has failed. */
static int send_tree(const struct launch *launch, int tree_fd, struct error *err)
{
	autoclose int tree = tree_fd;

	return tree < 0 ? -1
	                : sync_send(launch->child->channel, (struct sync_message){ SYNC_SOURCE, 0, tree },
	                            err);
}

static int open_tree_for(struct launch *launch, size_t index, int sent_fd, struct error *err)
{
	const struct oci_mounts *mounts = &launch->container->config->mounts;
	autoclose int userns_fd = -1, sent = sent_fd;

	if (index >= mounts->len)
		return fail(err, "the container's process asked for mount %zu of %zu", index, mounts->len);
	if (rootfs_source_is_idmapped(launch->init.rootfs, index)) {
		userns_fd = open_mount_mappings(launch, &mounts->items[index], err);
		if (userns_fd < 0)
			return fail_context(err, "%s", rootfs_mount_name(launch->init.rootfs, index));
	}
	return open_source(launch, index, &sent, userns_fd, err);
}

/*
 * The overlay of --cow and --disk takes longer than all other mounts, so it is made while the process does
 * those. A failure is kept until the process asks, since it may only follow from one of the process's own.
 */
struct early_overlay {
	bool tried;
	size_t index;
	int fd;
	struct error problem;
};

static void open_early(struct launch *launch, struct early_overlay *overlay)
{
	for (size_t i = 0; i < launch->container->config->mounts.len && !overlay->tried; i++)
		if (rootfs_source_is_overlaid(launch->init.rootfs, i)) {
			*overlay = (struct early_overlay){ .tried = true, .index = i };
			overlay->fd = open_tree_for(launch, i, -1, &overlay->problem);
		}
}

static void early_overlay_close(struct early_overlay *overlay)
{
	fd_close(&overlay->fd);
}

static int send_source(struct launch *launch, struct early_overlay *overlay, size_t index, int sent_fd,
                       struct error *err)
{
	if (!overlay->tried || index != overlay->index)
		return send_tree(launch, open_tree_for(launch, index, sent_fd, err), err);
	fd_close(&sent_fd);
	if (overlay->fd < 0)
		*err = overlay->problem;
	return send_tree(launch, fd_take(&overlay->fd), err);
}

static int send_device(const struct launch *launch, size_t index, struct error *err)
{
	const struct oci_linux *linux_ = launch->container->config->linux_;
	const struct oci_device *device = rootfs_device(launch->init.rootfs, index);

	if (!device)
		return fail(err, "the container's process asked for device %zu, which it does not have",
		            index);

	struct oci_u32 uid = idmap_outside(&linux_->uid_mappings, device->uid.value);
	struct oci_u32 gid = idmap_outside(&linux_->gid_mappings, device->gid.value);
	return send_tree(launch, rootfs_make_device(launch->init.rootfs, device, uid, gid, err), err);
}

static int run_create_hooks(struct launch *launch, struct error *err)
{
	const struct oci_hooks *hooks = launch->container->config->hooks;
	const struct hook_stage stages[] = {
		{ .name = "prestart", .hooks = &hooks->prestart },
		{ .name = "createRuntime", .hooks = &hooks->create_runtime },
	};
	struct oci_state state = container_state(launch->container, STATUS_CREATING);

	/*
	 * Saved now, so that a hook can call runa state, and so that delete runs the poststop hooks even if
	 * runa is killed.
	 */
	if (container_save_record(launch->container, STATE_FILE, err) < 0)
		return -1;
	FOR_EACH_ROW (stage, stages)
		if (hooks_run(stage, &state, err) < 0)
			return -1;
	return sync_signal(launch->child->channel, SYNC_HOOKS_DONE, err);
}

static int serve_request(struct launch *launch, struct early_overlay *overlay, struct sync_message *request,
                         struct error *err)
{
	switch (request->type) {
	case SYNC_NEED_SOURCE:
		return send_source(launch, overlay, (size_t)request->value, request->fd, err);
	case SYNC_NEED_DEVICE:
		return send_device(launch, (size_t)request->value, err);
	case SYNC_MOUNTED:
		return run_create_hooks(launch, err);
	case SYNC_TERMINAL:
		return child_accept_terminal(launch->child, &launch->options->child, request->fd, err);
	default:
		break;
	}
	int taken = attachments_take_message(launch->container, request, err);
	return taken ? taken : sync_unexpected(request, err);
}

int serve_child(struct launch *launch, struct error *err)
{
	__attribute__((cleanup(early_overlay_close))) struct early_overlay overlay = { .fd = -1 };
	struct sync_message request;

	open_early(launch, &overlay);
	while (sync_receive(launch->child->channel, &request, err) == 0) {
		if (request.type == SYNC_READY)
			return 0;
		if (serve_request(launch, &overlay, &request, err) < 0)
			return -1;
	}
	return fail_context(err, "unable to start container process");
}
