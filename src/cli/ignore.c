#include "cli/ignore.h"

#include "base/file.h"
#include "base/units.h"
#include "cli/pattern.h"

#include <string.h>
#include <sys/stat.h>

#define RULES_BYTES_MAX (16 * MIB)

typedef struct {
    char *pattern;
    bool negated, folders_only;
    bool anchored; /* Matches the path from the rules' folder, rather than just the name. */
} Rule;

typedef enum {
    SOURCE_BERTH, /* Asked first. */
    SOURCE_GIT,
    SOURCE_COUNT,
} Source;

typedef struct {
    char *folder;
    bool is_repository;
    GArray *rules[SOURCE_COUNT];
} Level;

struct Ignore {
    char *top;
    GPtrArray *levels; /* The folders that hold the entry at hand, outermost first. */
};

static void rule_clear(void *rule)
{
    g_free(((Rule *)rule)->pattern);
}

static void level_free(void *data)
{
    Level *level = data;
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        g_array_unref(level->rules[source]);
    }
    g_free(level->folder);
    g_free(level);
}

/* The length without the line's end, and without trailing spaces that are not escaped. */
static size_t significant_length(const char *line)
{
    size_t end = strlen(line) - g_str_has_suffix(line, "\r");
    size_t length = 0;
    for (size_t i = 0; i < end; i++) {
        if (line[i] != ' ') {
            i += line[i] == '\\' && i + 1 < end;
            length = i + 1;
        }
    }
    return length;
}

static void add_rule(GArray *rules, const char *line)
{
    Rule rule = {.negated = *line == '!'};
    const char *pattern = line + rule.negated;
    size_t length = significant_length(pattern);
    rule.folders_only = length > 0 && pattern[length - 1] == '/';
    length -= rule.folders_only;
    if (*line == '#' || length == 0) {
        return;
    }
    rule.anchored = memchr(pattern, '/', length) != NULL;
    size_t slash = *pattern == '/';
    rule.pattern = g_strndup(pattern + slash, length - slash);
    g_array_append_val(rules, rule);
}

static bool read_rules(GArray *rules, const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    /* Git does not follow a .gitignore that is a link. */
    if ((g_str_equal(name, ".gitignore") ? lstat(path, &status) : stat(path, &status)) < 0 ||
        !S_ISREG(status.st_mode)) {
        return true;
    }
    g_autofree char *text = file_read(path, RULES_BYTES_MAX, NULL, error);
    if (!text) {
        return false;
    }
    g_auto(GStrv) lines = g_strsplit(text + byte_order_mark_size(text), "\n", -1);
    for (char **line = lines; *line; line++) {
        add_rule(rules, *line);
    }
    return true;
}

/* Follows a file that holds `prefix` and a path; gives `fallback` if there is no such file. */
static char *follow_pointer(const char *folder, const char *name, const char *prefix,
                            const char *fallback)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read(path, 8 * KIB, NULL, NULL) : NULL;
    bool points = text && g_str_has_prefix(text, prefix);
    return g_canonicalize_filename(points ? g_strstrip(text + strlen(prefix)) : fallback, folder);
}

/* In a submodule or a worktree, .git is a file that leads to the real one. */
static bool read_excludes(GArray *rules, const char *repository, GError **error)
{
    g_autofree char *own = follow_pointer(repository, ".git", "gitdir:", ".git");
    g_autofree char *common = follow_pointer(own, "commondir", "", ".");
    return read_rules(rules, common, "info/exclude", error);
}

static bool is_repository(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, ".git", NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool enter(Ignore *ignore, const char *folder, GError **error)
{
    Level *level = g_new(Level, 1);
    level->folder = g_strdup(folder);
    level->is_repository = is_repository(folder);
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        level->rules[source] = g_array_new(false, false, sizeof(Rule));
        g_array_set_clear_func(level->rules[source], rule_clear);
    }
    g_ptr_array_add(ignore->levels, level);
    return (!level->is_repository || read_excludes(level->rules[SOURCE_GIT], folder, error)) &&
           read_rules(level->rules[SOURCE_GIT], folder, ".gitignore", error) &&
           read_rules(level->rules[SOURCE_BERTH], folder, ".berthignore", error);
}

static const Rule *last_match(const Level *level, Source source, const char *path, bool is_folder)
{
    const char *relative = path + strlen(level->folder);
    relative += *relative == '/';
    const char *name = strrchr(path, '/') + 1;
    for (guint i = level->rules[source]->len; i > 0; i--) {
        const Rule *rule = &g_array_index(level->rules[source], Rule, i - 1);
        if ((is_folder || !rule->folders_only) &&
            pattern_matches(rule->pattern, rule->anchored ? relative : name)) {
            return rule;
        }
    }
    return NULL;
}

static bool is_ignored(const Ignore *ignore, const char *path, bool is_folder)
{
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        for (guint i = ignore->levels->len; i > 0; i--) {
            const Level *level = ignore->levels->pdata[i - 1];
            const Rule *rule = last_match(level, source, path, is_folder);
            if (rule) {
                return !rule->negated;
            }
            if (source == SOURCE_GIT && level->is_repository) {
                break;
            }
        }
    }
    return false;
}

/* The folders from `top` up to its repository's top; just `top` if it is in none. */
static GPtrArray *list_ancestors(const char *top)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    for (char *folder = g_strdup(top);; folder = g_path_get_dirname(folder)) {
        g_ptr_array_add(folders, folder);
        if (is_repository(folder)) {
            return folders;
        }
        if (g_str_equal(folder, "/")) {
            g_ptr_array_set_size(folders, 1);
            return folders;
        }
    }
}

Ignore *ignore_new(const char *top, GError **error)
{
    g_autoptr(Ignore) ignore = g_new(Ignore, 1);
    ignore->top = g_strdup(top);
    ignore->levels = g_ptr_array_new_with_free_func(level_free);
    g_autoptr(GPtrArray) folders = list_ancestors(top);
    for (guint i = folders->len; i > 0; i--) {
        if (is_ignored(ignore, folders->pdata[i - 1], true)) {
            g_ptr_array_set_size(ignore->levels, 0);
        }
        if (!enter(ignore, folders->pdata[i - 1], error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&ignore);
}

bool ignore_judge(Ignore *ignore, const char *path, bool is_folder, bool *ignored, GError **error)
{
    g_autofree char *whole = g_build_filename(ignore->top, path, NULL);
    GPtrArray *levels = ignore->levels;
    while (!path_is_within(whole, ((const Level *)levels->pdata[levels->len - 1])->folder)) {
        g_ptr_array_remove_index(levels, levels->len - 1);
    }
    *ignored = g_str_has_suffix(whole, "/.git") || is_ignored(ignore, whole, is_folder);
    return *ignored || !is_folder || enter(ignore, whole, error);
}

void ignore_free(Ignore *ignore)
{
    g_ptr_array_unref(ignore->levels);
    g_free(ignore->top);
    g_free(ignore);
}
