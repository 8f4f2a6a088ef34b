#include "server/images/presets.h"

#include "base/error.h"
#include "engine/engine.h"
#include "server/images/version.h"
#include "server/live/live.h"
#include "spec/values.h"

bool preset_image_is_sites(const char *image)
{
    return g_str_has_prefix(image, SITE_NAMESPACE "/");
}

char *preset_copy_name(const char *name)
{
    return g_strconcat(SITE_NAMESPACE "/", name, NULL);
}

json_t *preset_from_row(Db *db, Rows *row, GError **error)
{
    const char *image = rows_text(row, "image");
    g_autoptr(Rows) copy = db_query(db,
                                    VERSION_SELECT " WHERE r.user_id IS NULL AND r.group_id IS NULL"
                                                   " AND $1 IN (v.source, r.name || ':' || v.tag)"
                                                   " ORDER BY v.created_ms DESC LIMIT 1",
                                    WITH(TEXT(image)), error);
    if (!copy) {
        return NULL;
    }
    bool is_here = rows_next(copy);
    return json_pack("{ss ss ss ss? ss? so}", "name", rows_text(row, "name"), "title",
                     rows_text(row, "title"), "image", image, "copy",
                     is_here ? rows_text(copy, "name") : NULL, "digest",
                     is_here ? rows_text(copy, "digest") : NULL, "size_bytes",
                     is_here ? json_integer(rows_integer(copy, "size_bytes")) : json_null());
}

json_t *preset_find(Db *db, const char *name, GError **error)
{
    g_autoptr(Rows) row =
        db_query_one(db, "SELECT * FROM image_presets WHERE name = $1", WITH(TEXT(name)), error,
                     "there is no preset \"%.60s\"; see \"berth image preset ls\"", name);
    return row ? preset_from_row(db, row, error) : NULL;
}

json_t *preset_read(DbPool *readers, const char *name, GError **error)
{
    g_auto(DbReader) reader = db_read(readers, error);
    return reader.db ? preset_find(reader.db, name, error) : NULL;
}

/* Stores it in full, so that it can be compared with a version's name or source. */
static bool read_image(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    g_autofree char *given = field_scalar(value, error);
    ImageName own;
    if (given && preset_image_is_sites(given)) {
        *(char **)slot =
            image_name_parse(given, &own, error) ? g_strconcat(own.path, ":", own.tag, NULL) : NULL;
    } else if (given) {
        *(char **)slot = reference_complete(given, error);
    }
    return *(char **)slot;
}

typedef struct {
    char *name, *title, *image;
} Form;

static void form_clear(Form *form)
{
    g_free(form->name);
    g_free(form->title);
    g_free(form->image);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Form, form_clear)

bool preset_check_name(const char *name, GError **error)
{
    return (g_regex_match_simple("^(?=.{1,60}\\z)[a-z0-9]+([._-][a-z0-9]+)*\\z", name, 0, 0) &&
            !g_str_equal(name, IMAGE_HOST)) ||
           fail(error, ERROR_INVALID,
                "name: use up to 60 lower-case letters and digits, with . _ or - between them, and "
                "not \"host\"");
}

/* Or it would come to mean a stranger's image on Docker Hub. */
static bool check_it_is_nobodys(Db *db, const char *given, GError **error)
{
    bool owned = false;
    return !given || preset_image_is_sites(given) ||
           (name_starts_with_an_owner(db, given, &owned, error) &&
            (!owned || fail(error, ERROR_INVALID,
                            "image: a preset is for everybody, so store that image as public/NAME; "
                            "for Docker Hub's, write docker.io/%.200s",
                            given)));
}

bool preset_store(Txn *txn, const char *name, const Document *changes, GError **error)
{
    static const Field fields[] = {
        {"name", field_line, offsetof(Form, name), 1, 60},
        {"title", field_line, offsetof(Form, title), 0, 200},
        {"image", read_image, offsetof(Form, image)},
        {0},
    };
    g_auto(Form) form = {0};
    if (!preset_check_name(name, error) || !fields_read(fields, changes, &form, error) ||
        !check_it_is_nobodys(txn->db, json_get_text(changes->root, "image"), error)) {
        return false;
    }
    if (form.name && !g_str_equal(form.name, name)) {
        return fail(error, ERROR_INVALID, "name: it cannot be changed; make another preset");
    }
    g_autoptr(json_t) old = preset_find(txn->db, name, NULL);
    const char *image = form.image ?: json_get_text(old, "image");
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return (image || fail(error, ERROR_INVALID, "image: say which image the preset stands for")) &&
           db_run(txn->db,
                  "INSERT INTO image_presets (name, title, image) VALUES ($1, $2, $3)"
                  " ON CONFLICT (name) DO UPDATE SET title = $2, image = $3",
                  WITH(TEXT(name), TEXT(form.title ?: json_get_text(old, "title") ?: ""),
                       TEXT(image)),
                  error);
}
