#include "server/labelling/formats/format.h"

#include "base/csv_reader.h"
#include "base/error.h"

#include <math.h>
#include <string.h>

static const LabelFormat *const formats[] = {&voc_format, &coco_format, &yolo_format, &csv_format};

static void label_file_free(void *data)
{
    LabelFile *file = data;
    g_free(file->path);
    g_free(file->text);
    g_free(file);
}

GPtrArray *label_files_new(void)
{
    return g_ptr_array_new_with_free_func(label_file_free);
}

void label_files_put(GPtrArray *files, char *path, char *text)
{
    g_ptr_array_add(files, g_memdup2(&(LabelFile){path, text}, sizeof(LabelFile)));
}

bool label_files_add(GPtrArray *files, const char *path, const char *bytes, size_t size,
                     GError **error)
{
    char *text = csv_decode(bytes, size, NULL);
    if (!text) {
        return fail(error, ERROR_INVALID, "%.200s is not text", path);
    }
    label_files_put(files, g_utf8_make_valid(path, -1), text);
    return true;
}

const LabelFormat *label_format_named(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(name, formats[i]->name) == 0) {
            return formats[i];
        }
    }
    error_set(error, ERROR_INVALID, "format: give coco, yolo, voc or csv");
    return NULL;
}

static const LabelFormat *guess_format(const GPtrArray *files, GError **error)
{
    const LabelFormat *found = NULL;
    guint most = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        guint count = 0;
        for (guint j = 0; j < files->len; j++) {
            const char *path = ((const LabelFile *)files->pdata[j])->path;
            count += path_has_ending(path, formats[i]->ending) && !strstr(path, "ImageSets/");
        }
        found = count > most ? formats[i] : found;
        most = MAX(most, count);
    }
    if (!found) {
        error_set(error, ERROR_INVALID,
                  "there is no file of labels: COCO's .json, YOLO's .txt, Pascal VOC's .xml, or a "
                  ".csv");
    }
    return found;
}

LabelSet *label_files_read(const GPtrArray *files, const LabelFormat *format, GError **error)
{
    if (!format && !(format = guess_format(files, error))) {
        return NULL;
    }
    g_autoptr(LabelSet) set = label_set_new();
    for (guint i = 0; i < files->len; i++) {
        const LabelFile *file = files->pdata[i];
        if (path_has_ending(file->path, format->ending) && !format->read(file, files, set, error)) {
            g_prefix_error(error, "%.200s: ", file->path);
            return NULL;
        }
    }
    if (set->pictures->len == 0) {
        error_set(error, ERROR_INVALID, "read as %s, the files name no image", format->name);
        return NULL;
    }
    return g_steal_pointer(&set);
}

static bool check_stems(const LabelSet *set, const LabelFormat *format, GError **error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; format->names_by_stem && i < set->pictures->len; i++) {
        char *path = ((const Picture *)set->pictures->pdata[i])->path;
        g_autofree char *stem = path_stem(path);
        const char *twin = g_hash_table_lookup(paths, stem);
        if (twin) {
            return fail(error, ERROR_CONFLICT,
                        "%s and %s would share one file of labels in %s; skip one, or export as "
                        "coco",
                        twin, path, format->name);
        }
        g_hash_table_insert(paths, g_steal_pointer(&stem), path);
    }
    return true;
}

/* Returns how many are left. */
static size_t drop_foreign_shapes(LabelSet *set, const LabelFormat *format)
{
    size_t kept = 0;
    for (guint i = 0; i < set->pictures->len; i++) {
        const Picture *picture = set->pictures->pdata[i];
        for (guint j = picture->shapes->len; j-- > 0;) {
            const Shape *shape = picture->shapes->pdata[j];
            if ((shape->kind == SHAPE_WHOLE) != (format == &csv_format)) {
                label_set_remark(set, REMARK_NO_PLACE, picture->path);
                g_ptr_array_remove_index(picture->shapes, j);
            }
        }
        kept += picture->shapes->len;
    }
    return kept;
}

/* Images with nothing in them are of use to a detector, but not to a classifier. */
static bool check_worth_writing(const LabelSet *set, const LabelFormat *format, GError **error)
{
    if (format == &csv_format) {
        return fail(error, ERROR_CONFLICT,
                    "csv has only the classes of whole images, and no image has one; boxes and "
                    "polygons go in coco, yolo or voc");
    }
    return set->remarks[REMARK_NO_PLACE].count == 0 ||
           fail(error, ERROR_CONFLICT,
                "%s has only boxes and polygons, and no image has one; the classes of whole images "
                "go in csv",
                format->name);
}

GPtrArray *label_files_write(LabelSet *set, const LabelFormat *format, GError **error)
{
    if (!check_stems(set, format, error) ||
        (drop_foreign_shapes(set, format) == 0 && !check_worth_writing(set, format, error))) {
        return NULL;
    }
    GPtrArray *files = label_files_new();
    format->write(set, files);
    return files;
}

char *picture_in_images(const Picture *picture)
{
    return g_strconcat("images/", picture->path, NULL);
}

const char *picture_part(const Picture *picture)
{
    return picture->is_for_validation ? "val" : "train";
}

bool label_number_parse(const char *text, double *number)
{
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    if (end == text || end[strspn(end, " \t\r\n")] || !isfinite(value)) {
        return false;
    }
    *number = value;
    return true;
}
