#include "server/api/page.h"
#include "server/images/handlers.h"
#include "server/images/presets.h"
#include "server/live/live.h"

static json_t *listed_preset(Db *db, Rows *row, void *data G_GNUC_UNUSED, GError **error)
{
    return preset_from_row(db, row, error);
}

bool list_image_presets(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM image_presets WHERE name > $1 ORDER BY name LIMIT $2",
        .to_json = listed_preset,
    };
    return call_reply_page(call, &listing, error);
}

bool get_image_preset(Call *call, GError **error)
{
    return call_reply(call, 200, preset_read(call->server->readers, call->name, error));
}

static bool add(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    const char *name = json_get_text(call->body->root, "name") ?: "";
    g_autoptr(json_t) taken = preset_find(txn->db, name, NULL);
    return taken ? fail(error, ERROR_CONFLICT, "there is a preset \"%s\" already", name)
                 : preset_store(txn, name, call->body, error);
}

bool create_image_preset(Call *call, GError **error)
{
    const char *name = json_get_text(call->body->root, "name");
    return writer_run(call->server->writer, add, call, error) &&
           call_reply(call, 201, preset_read(call->server->readers, name, error));
}

static bool amend(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(json_t) preset = preset_find(txn->db, call->name, error);
    return preset && preset_store(txn, call->name, call->body, error);
}

bool change_image_preset(Call *call, GError **error)
{
    return writer_run(call->server->writer, amend, call, error) && get_image_preset(call, error);
}

static bool discard(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(json_t) preset = preset_find(txn->db, call->name, error);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return preset && db_run(txn->db, "DELETE FROM image_presets WHERE name = $1",
                            WITH(TEXT(call->name)), error);
}

bool remove_image_preset(Call *call, GError **error)
{
    return writer_run(call->server->writer, discard, call, error) && call_reply_done(call);
}
