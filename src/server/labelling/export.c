#include "server/labelling/export.h"

#include "server/datasets/publish.h"
#include "server/labelling/formats/format.h"
#include "server/labelling/gallery.h"
#include "server/labelling/images.h"
#include "server/labelling/tasks.h"
#include "server/volumes/entries.h"
#include "server/volumes/partial.h"

#include <inttypes.h>

enum {
    LISTING_POLL_US = 50000
};

typedef struct {
    LabelTask *task;
    const LabelFormat *format;
    LabelSet *set;
    guint *places; /* Of the project's classes in the set's, which has no gaps. */
    Visit *visit;
    const char *folder;
} Export;

bool export_check_dataset(Db *db, const Project *project, int64_t user_id, const char *name,
                          GError **error)
{
    bool is_taken = false;
    return db_any(db,
                  "SELECT 1 FROM datasets d WHERE name = $1 AND (user_id <> $3 OR NOT EXISTS"
                  " (SELECT 1 FROM label_tasks WHERE project_id = $2 AND dataset_id = d.id))",
                  WITH(TEXT(name), INT(project->id), INT(user_id)), &is_taken, error) &&
           (!is_taken || fail(error, ERROR_CONFLICT,
                              "dataset: %s exists, and is not your export of this project; choose "
                              "another name",
                              name));
}

static bool take_images(Rows *rows, void *data, GError **error)
{
    const Export *export = data;
    int percent = (int)json_get_integer(export->task->details, "validation");
    while (rows_next(rows)) {
        g_autoptr(GPtrArray) shapes = label_image_shapes(rows, error);
        if (!shapes) {
            return false;
        }
        Picture *picture = label_set_add(export->set, rows_text(rows, "path"));
        picture->id = rows_integer(rows, "id");
        picture->frame = label_image_frame(rows);
        picture->is_for_validation = path_is_for_validation(picture->path, percent);
        for (guint i = 0; i < shapes->len; i++) {
            Shape *shape = shapes->pdata[i];
            shape->class_index = export->places[shape->class_index];
        }
        g_ptr_array_extend_and_steal(picture->shapes, g_steal_pointer(&shapes));
    }
    return true;
}

/* The classes and the labels are of one moment. */
static bool gather(Export *export, GError **error)
{
    const LabelTask *task = export->task;
    g_auto(DbReader) reader = db_read(task->server->readers, error);
    g_autoptr(Rows) row =
        reader.db
            ? db_query_one(reader.db, "SELECT classes FROM label_projects WHERE id = $1",
                           WITH(INT(task->project->id)), error, "the project has been removed")
            : NULL;
    if (!row) {
        return false;
    }
    g_autoptr(json_t) classes = json_loads(rows_text(row, "classes"), 0, NULL);
    for (size_t i = 0; i < json_array_size(classes); i++) {
        export->places[i] = json_array_size(export->set->classes);
        if (class_list_name(classes, i)) {
            json_array_append(export->set->classes, json_array_get(classes, i));
        }
    }
    const char *also = json_get_bool(task->details, "approved") ? "approved" : "labelled";
    return db_scan(reader.db,
                   "SELECT * FROM label_images WHERE project_id = $1 AND is_missing = 0"
                   " AND state IN ('approved', $2) ORDER BY id",
                   WITH(INT(task->project->id), TEXT(also)), take_images, export, error) &&
           (export->set->pictures->len > 0 ||
            fail(error, ERROR_CONFLICT, "no image is %s yet", also));
}

static bool put(const Export *export, const char *name, const void *bytes, size_t size,
                GError **error)
{
    g_autofree char *path = path_join(export->folder, name);
    g_autoptr(Partial) partial = partial_open(export->visit, path, "export", error);
    return partial && partial_resize(partial, 0, error) &&
           partial_write(partial, 0, bytes, size, error) &&
           partial_finish(partial, 0644, NULL, error);
}

static bool copy_image(const Export *export, Gallery *gallery, const Picture *picture,
                       GError **error)
{
    ImageHeader header;
    g_autoptr(GBytes) bytes = gallery_read(gallery, picture->path, &header, error);
    g_autofree char *name = export->format->image_path(picture);
    return bytes &&
           (memcmp(&header.frame, &picture->frame, sizeof header.frame) == 0 ||
            fail(error, ERROR_CONFLICT, "%s has another size or rotation now; refresh the project",
                 picture->path)) &&
           put(export, name, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static bool write_folder(const Export *export, GError **error)
{
    LabelTask *task = export->task;
    const Project *project = task->project;
    const GPtrArray *pictures = export->set->pictures;
    g_autoptr(GPtrArray) files = label_files_write(export->set, export->format, error);
    g_autoptr(Gallery) gallery = files
                                     ? gallery_open(task->server, project->user_id, project->source,
                                                    project->source_version, error)
                                     : NULL;
    bool goes_on = gallery;
    for (guint i = 0; goes_on && i < pictures->len; i++) {
        goes_on = label_task_advance(task, i, pictures->len + files->len, error) &&
                  copy_image(export, gallery, pictures->pdata[i], error);
    }
    for (guint i = 0; goes_on && i < files->len; i++) {
        const LabelFile *file = files->pdata[i];
        goes_on = label_task_advance(task, pictures->len + i, pictures->len + files->len, error) &&
                  put(export, file->path, file->text, strlen(file->text), error);
    }
    return goes_on;
}

static bool hand_over(Txn *txn, void *data, GError **error)
{
    const Export *export = data;
    LabelTask *task = export->task;
    const char *name = json_get_text(task->details, "dataset");
    g_autofree char *location =
        g_strdup_printf("volume:%s/%s", export->visit->volume->name, export->folder);
    g_autofree char *description = g_strdup_printf("Labels of the project %s", task->project->name);
    g_autofree char *details = json_encode(task->details);
    return export_check_dataset(txn->db, task->project, task->user_id, name, error) &&
           dataset_publish(txn, &(Publication){task->user_id, name, description, location},
                           &task->dataset_id, error) &&
           db_run(txn->db, "UPDATE label_tasks SET dataset_id = $2, details = $3 WHERE id = $1",
                  WITH(INT(task->id), INT(task->dataset_id), TEXT(details)), error);
}

static void describe(const Export *export)
{
    json_int_t labels = 0;
    for (guint i = 0; i < export->set->pictures->len; i++) {
        labels += ((const Picture *)export->set->pictures->pdata[i])->shapes->len;
    }
    json_object_update_new(
        export->task->details,
        json_pack("{so si sI so}", "folder",
                  json_sprintf("%s:%s", export->visit->volume->name, export->folder), "images",
                  export->set->pictures->len, "labels", labels, "remarks",
                  label_set_remarks(export->set)));
}

/* No other folder has this name, so whatever is there is left from an earlier try. */
static char *choose_folder(const LabelTask *task)
{
    g_autoptr(GDateTime) asked = g_date_time_new_from_unix_utc(task->created_ms / 1000);
    g_autofree char *time = g_date_time_format(asked, "%Y%m%d-%H%M%S");
    return g_strdup_printf(EXPORTS_FOLDER "/%s/%s-%" PRId64,
                           json_get_text(task->details, "dataset"), time, task->id);
}

static bool publish(LabelTask *task, GError **error)
{
    Actor actor;
    const char *volume = json_get_text(task->details, "volume");
    g_autoptr(Visit) visit = gallery_find_actor(task->server, task->user_id, &actor, error)
                                 ? visit_begin(task->server, &actor, volume, VOLUME_WRITE, error)
                                 : NULL;
    g_autoptr(LabelSet) set = label_set_new();
    g_autofree char *folder = choose_folder(task);
    g_autofree guint *places = g_new0(guint, CLASSES_MAX);
    Export export = {task,  label_format_named(json_get_text(task->details, "format"), NULL),
                     set,   places,
                     visit, folder};
    if (!visit || !gather(&export, error)) {
        return false;
    }
    entry_remove(visit, folder, true, NULL);
    if (!write_folder(&export, error)) {
        entry_remove(visit, folder, true, NULL);
        return false;
    }
    describe(&export);
    if (server_is_single_user(task->server) ||
        writer_run(task->server->writer, hand_over, &export, error)) {
        return true;
    }
    /* A commit whose answer was lost may have made it the dataset's source. */
    if (error_code(*error) != ERROR_UNAVAILABLE) {
        entry_remove(visit, folder, true, NULL);
        json_object_del(task->details, "folder");
    }
    return false;
}

bool label_export(LabelTask *task, GError **error)
{
    int64_t version = 0;
    bool goes_on = task->dataset_id || publish(task, error);
    /* Single-user mode has no datasets, so there the folder is all. */
    while (goes_on && task->dataset_id && !version) {
        g_usleep(LISTING_POLL_US);
        goes_on = label_task_goes_on(task, error) &&
                  dataset_publication_outcome(task->server, task->dataset_id, &version, error);
    }
    json_object_set_new(task->details, "version", json_integer_or_null(version));
    return goes_on;
}
