/* Setting what a user, a group or everybody may do with a volume. */
#include "server/live/live.h"
#include "server/volumes/handlers.h"

const ShareTable volume_shares =
    SHARE_TABLE("volumes", "volume_shares", "volume_id", "read", "write");

static bool grant(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_auto(Share) share = {0};
    if (!share_read(&volume_shares, call->body, &share, error)) {
        return false;
    }
    g_autoptr(Volume) volume =
        volume_find(call->server, txn->db, &call->actor, call->name, VOLUME_OWN, error);
    live_announce_after_commit(txn, TOPIC_VOLUMES);
    return volume && (share.level == VOLUME_HIDDEN || volume_mark_shared(txn, volume, error)) &&
           share_store(txn->db, volume->id, &share, error);
}

bool share_volume(Call *call, GError **error)
{
    return writer_run(call->server->writer, grant, call, error) &&
           call_reply_volume(call, 200, call->name, error);
}
