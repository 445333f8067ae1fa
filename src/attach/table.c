#include "attach/table.h"

#include "attach/attach.h"
#include "attach/cow.h"
#include "attach/cow_mount.h"
#include "attach/inspector_client.h"
#include "attach/layers.h"
#include "attach/outside_id.h"
#include "attach/owner_lock.h"
#include "attach/protection.h"
#include "attach/proxy_client.h"
#include "attach/sd_notify.h"
#include "attach/supervisor_client.h"
#include "attach/uploads.h"
#include "base/list.h"

/* From here on, in this call and in later ones, each row learns from the record whether it applies. */
static int record_request(struct container *container, struct error *err)
{
	const struct attach_request *request = container->starting.spec->attach;
	struct record *record = container->record;

	record->sandbox = request->sandbox;
	record->foreground = request->foreground;
	record->owner = request->owner;
	record->sd_notify = request->sd_notify;
	record->uploads_hold = request->uploads_hold;
	record->idle_timeout_ms = request->idle_timeout_ms;
	record->protection = request->protection;
	record->changeset = request->cow ? request->cow->path : NULL;
	record->disk_cap = request->cow ? request->cow->record.cap : 0;
	return record_check_path(record->uploads_hold, err);
}

static const struct attachment request_attachment = { .at = { [ATTACH_PLAN] = record_request } };

static const struct attachment *const rows[] = {
	&request_attachment,    &outside_id_attachment, &uploads_attachment,   &protection_attachment,
	&owner_lock_attachment, /* released after those two, so that the next call
	                           tries them again */
	&cow_attachment,        &notify_attachment,     &inspector_attachment, /* it makes the budget that the
	                                                                          supervisor and the proxy
	                                                                          then share */
	&supervisor_attachment, &proxy_attachment, /* it reports to the supervisor, whose ATTACH_STOP also
	                                              thaws a paused container */
	&layers_attachment,                        /* after the supervisor, which takes a layer along */
};

const struct attachments attachment_table = { rows, ARRAY_LEN(rows) };
