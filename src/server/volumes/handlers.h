/* The routes under /volumes. */
#pragma once

#include "server/accounts/shares.h"
#include "server/api/call.h"
#include "server/volumes/visit.h"

Handler list_volumes, get_volume, measure_volume, remove_volume;
Handler create_volume, change_volume, share_volume;
Handler list_volume_files, remove_volume_file, move_volume_file;
Handler make_volume_folder, make_volume_link;
Handler get_volume_content, get_volume_checksum, get_volume_archive;
Handler put_volume_content, get_volume_upload;
Handler pack_in_volume, unpack_in_volume;
Handler list_volume_tasks, get_volume_task, cancel_volume_task;
Handler list_volume_copies, list_copied_files;
Handler copy_volume, restore_volume_copy, verify_volume_copy, remove_volume_copy;

/* For those handlers: */

extern const ShareTable volume_shares;

bool call_reply_volume(Call *call, int status, const char *name, GError **error);

/* A visit to the volume {name}, and in *path the call's `path`, which the caller frees. */
Visit *call_visit(const Call *call, VolumeAccess needed, char **path, GError **error);

/* The call's `to`, which it must have. */
char *call_target(const Call *call, GError **error);

/* Replies with the page that `limit` and `after` ask for. `list` is as entries_list(). */
struct Entry;
typedef GPtrArray *EntryLister(const void *data, const char *path, const char *after, guint limit,
                               GError **error);
bool call_reply_entries(Call *call, const struct Entry *itself, const char *path, EntryLister *list,
                        const void *data, GError **error);
