#include "server/images/version.h"

#include "base/error.h"

Rows *version_find(Db *db, const Actor *actor, const char *name, Right needed, GError **error)
{
    ImageName parsed;
    Repository repository;
    if (!image_name_parse(name, &parsed, NULL)) {
        error_set(error, ERROR_NOT_FOUND, "you have no image \"%.200s\"; see \"berth image ls\"",
                  name);
        return NULL;
    }
    if (!repository_find_short(db, actor, parsed.path, needed, &repository, error)) {
        return NULL;
    }
    return db_query_one(db,
                        VERSION_SELECT " WHERE r.id = $1 AND (v.tag = $2 OR v.manifest = $3"
                                       " OR v.digest = $3) ORDER BY v.tag LIMIT 1",
                        WITH(INT(repository.id), TEXT(parsed.tag), TEXT(parsed.digest)), error,
                        "%s has no version \"%s\"; see \"berth image ls --repository %s\"",
                        repository.name, parsed.tag, parsed.path);
}

Rows *version_read(DbPool *readers, const Actor *actor, const char *name, GError **error)
{
    g_auto(DbReader) reader = db_read(readers, error);
    return reader.db ? version_find(reader.db, actor, name, RIGHT_PULL, error) : NULL;
}

Rows *version_load(Db *db, const Repository *repository, const char *tag, GError **error)
{
    return db_query_one(db, VERSION_SELECT " WHERE r.id = $1 AND v.tag = $2",
                        WITH(INT(repository->id), TEXT(tag)), error, "%s has no version \"%.130s\"",
                        repository->name, tag);
}

json_t *version_to_json(const Actor *actor, Rows *version)
{
    const char *repository = rows_text(version, "repository"), *tag = rows_text(version, "tag");
    bool own = rows_integer(version, "user_id") == actor->user_id;
    g_autofree char *name = g_strconcat(own ? repository_short_name(actor, repository) : repository,
                                        g_str_equal(tag, "latest") ? NULL : ":", tag, NULL);
    return json_pack("{ss ss ss ss ss? ss ss? sI so}", "name", name, "repository", repository,
                     "tag", tag, "digest", rows_text(version, "digest"), "manifest_digest",
                     rows_text(version, "manifest"), "archive_sha256",
                     rows_text(version, "archive_sha256"), "source", rows_text(version, "source"),
                     "size_bytes", (json_int_t)rows_integer(version, "size_bytes"), "created_at",
                     json_time(rows_integer(version, "created_ms")));
}

/* "x" and "x:latest" could be two images. The second keeps its contents under another tag. */
static bool adopt(Txn *txn, Rows *image, GError **error)
{
    Actor owner = {.user_id = rows_integer(image, "user_id")};
    g_strlcpy(owner.name, rows_text(image, "user_name"), sizeof owner.name);
    ImageName name;
    if (!image_name_parse(rows_text(image, "name"), &name, error)) {
        return false;
    }
    g_autofree char *space = g_ascii_strdown(owner.name, -1);
    g_autofree char *whole = g_strconcat(space, "/", name.path, NULL);
    Repository repository;
    if (!repository_plan(txn->db, &owner, whole, &repository, error) ||
        !repository_ensure(txn, &repository, error)) {
        return false;
    }
    g_autoptr(Rows) taken = version_load(txn->db, &repository, name.tag, NULL);
    g_autofree char *tag = g_strconcat(name.tag, taken ? "-2" : NULL, NULL);
    return db_run(txn->db,
                  "INSERT INTO image_versions (repository_id, tag, digest, archive_sha256,"
                  " size_bytes, created_ms) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
                  WITH(INT(repository.id), TEXT(tag), TEXT(rows_text(image, "digest")),
                       TEXT(rows_text(image, "archive_sha256")),
                       INT(rows_integer(image, "size_bytes")),
                       INT(rows_integer(image, "created_ms"))),
                  error);
}

bool versions_adopt_earlier(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(Rows) images = db_query(txn->db,
                                      "SELECT i.*, u.name AS user_name FROM images i"
                                      " JOIN users u ON u.id = i.user_id ORDER BY i.name",
                                      NULL, error);
    while (images && rows_next(images)) {
        if (!adopt(txn, images, error)) {
            return false;
        }
    }
    return images &&
           (rows_count(images) == 0 || db_run(txn->db, "DELETE FROM images", NULL, error));
}
