#include "server/images/handlers.h"

#include "server/api/page.h"
#include "server/api/upload.h"
#include "server/images/fetcher.h"
#include "server/images/reference.h"
#include "server/images/resolve.h"
#include "server/live/live.h"
#include "server/site/janitor.h"

#define NO_SUCH_IMAGE "you have no image \"%.100s\"; see \"berth image ls\""

static json_t *image_to_json(Db *db G_GNUC_UNUSED, Rows *image, void *data G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    return json_pack("{ss ss ss sI so}", "name", rows_text(image, "name"), "digest",
                     rows_text(image, "digest"), "archive_sha256",
                     rows_text(image, "archive_sha256"), "size_bytes",
                     (json_int_t)rows_integer(image, "size_bytes"), "created_at",
                     json_time(rows_integer(image, "created_ms")));
}

bool list_images(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM images WHERE user_id = $3 AND name > $1 ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id)),
        .to_json = image_to_json,
    };
    return call_reply_page(call, &listing, error);
}

bool get_image(Call *call, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    if (!reader.db) {
        return false;
    }
    g_autoptr(Rows) image = db_query_one(
        reader.db, "SELECT * FROM images WHERE user_id = $1 AND name = $2",
        WITH(INT(call->actor.user_id), TEXT(call->name)), error, NO_SUCH_IMAGE, call->name);
    return image && call_reply(call, 200, image_to_json(reader.db, image, NULL, error));
}

typedef struct {
    Call *call;
    ImageInfo image;
} Import;

static bool store_image(Txn *txn, void *data, GError **error)
{
    const Import *import = data;
    Call *call = import->call;
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return db_run(txn->db,
                  "INSERT INTO images (user_id, name, digest, archive_sha256, size_bytes,"
                  " created_ms) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (user_id, name)"
                  " DO UPDATE SET digest = $3, archive_sha256 = $4, size_bytes = $5,"
                  " created_ms = $6",
                  WITH(INT(call->actor.user_id), TEXT(call->name), TEXT(import->image.digest),
                       TEXT(upload_sha256(call->upload)), INT(import->image.size_bytes),
                       INT(txn->now_ms)),
                  error);
}

bool import_image(Call *call, GError **error)
{
    const Server *server = call->server;
    g_autofree char *well_formed = reference_complete(call->name, error);
    if (!well_formed || !images_are_available(server, error)) {
        return false;
    }
    if (g_str_equal(call->name, IMAGE_HOST)) {
        return fail(error, ERROR_INVALID,
                    "\"host\" is the machine's own image; choose another name");
    }
    Import import = {.call = call};
    g_autoptr(GRWLockReaderLocker) held G_GNUC_UNUSED = fetcher_hold_off_pruning(server->fetcher);
    bool stored = engine_import(server->engine, call->upload->path, &import.image, error) &&
                  writer_run(server->writer, store_image, &import, error);
    g_free(import.image.digest);
    return stored && get_image(call, error);
}

static bool delete_image(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) deleted = db_query_one(
        txn->db, "DELETE FROM images WHERE user_id = $1 AND name = $2 RETURNING name",
        WITH(INT(call->actor.user_id), TEXT(call->name)), error, NO_SUCH_IMAGE, call->name);
    janitor_sweep_after_commit(txn);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return deleted;
}

bool remove_image(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_image, call, error) && call_reply_done(call);
}
