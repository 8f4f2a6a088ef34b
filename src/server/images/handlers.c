#include "server/images/handlers.h"

#include "server/api/download.h"
#include "server/api/page.h"
#include "server/api/upload.h"
#include "server/images/intake.h"
#include "server/images/layout.h"
#include "server/images/version.h"
#include "server/live/live.h"
#include "server/site/janitor.h"

static json_t *listed_image(Db *db G_GNUC_UNUSED, Rows *version, void *actor,
                            GError **error G_GNUC_UNUSED)
{
    return version_to_json(actor, version);
}

/* An administrator sees other people's only by asking for their repository. */
bool list_images(Call *call, GError **error)
{
    const char *wanted = call_query(call, "repository");
    Repository repository = {0};
    if (wanted) {
        g_auto(DbReader) reader = db_read(call->server->readers, error);
        if (!reader.db || !repository_find_short(reader.db, &call->actor, wanted, RIGHT_PULL,
                                                 &repository, error)) {
            return false;
        }
    }
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = VERSION_SELECT " WHERE (r.id = $4 OR ($4 = 0 AND " REPOSITORY_LEVEL(
            "$3") " > 0)) AND r.name || ':' || v.tag > $1 ORDER BY r.name || ':' || v.tag LIMIT $2",
        .values = WITH(INT(call->actor.user_id), INT(repository.id)),
        .to_json = listed_image,
        .data = &call->actor,
    };
    return call_reply_page(call, &listing, error);
}

bool get_image(Call *call, GError **error)
{
    g_autoptr(Rows) version = version_read(call->server->readers, &call->actor, call->name, error);
    return version && call_reply(call, 200, version_to_json(&call->actor, version));
}

bool import_image(Call *call, GError **error)
{
    Arrival arrival;
    if (!arrival_plan(call->server, &call->actor, call->name, &arrival, error)) {
        return false;
    }
    arrival.archive_sha256 = upload_sha256(call->upload);
    return call_reply(call, 200, intake_archive(call->server, &arrival, call->upload->path, error));
}

bool call_reply_scratch(Call *call, char *scratch, const char *file_name, GError **error)
{
    g_autofree char *safe =
        g_strcanon(g_strdup(file_name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '-');
    g_autofree char *disposition = g_strdup_printf("attachment; filename=\"%s.tar\"", safe);
    http_add_header(call->http, "Content-Disposition", disposition);
    return call_reply_tar(call, layout_pack, scratch, (GDestroyNotify)image_scratch_free, error);
}

bool download_image(Call *call, GError **error)
{
    g_autoptr(Rows) version = version_read(call->server->readers, &call->actor, call->name, error);
    g_autoptr(ImageScratch) scratch = version ? intake_scratch(call->server, error) : NULL;
    return scratch && layout_write(call->server, &call->actor, &version, scratch, error) &&
           call_reply_scratch(call, g_steal_pointer(&scratch), rows_text(version, "name"), error);
}

static bool delete_image(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) version = version_find(txn->db, &call->actor, call->name, RIGHT_PUSH, error);
    janitor_sweep_after_commit(txn);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return version &&
           db_run(
               txn->db, "DELETE FROM image_versions WHERE repository_id = $1 AND tag = $2",
               WITH(INT(rows_integer(version, "repository_id")), TEXT(rows_text(version, "tag"))),
               error);
}

bool remove_image(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_image, call, error) && call_reply_done(call);
}
