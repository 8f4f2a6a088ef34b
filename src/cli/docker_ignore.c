#include "cli/docker_ignore.h"

#include "base/file.h"
#include "base/units.h"
#include "cli/pattern.h"

#include <string.h>

#define RULES_BYTES_MAX (16 * MIB)

typedef struct {
    char *pattern;
    bool keeps;
} Rule;

struct DockerIgnore {
    GArray *rules; /* The last that matches counts. */
    char *dockerfile;
};

static void rule_clear(void *rule)
{
    g_free(((Rule *)rule)->pattern);
}

/* Without dots, and with no slash at either end. */
static char *clean(const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path + strspn(path, "/"), "/");
    return g_strdup(whole + 1);
}

static void add_rule(GArray *rules, char *line)
{
    bool is_comment = *line == '#', keeps = *g_strstrip(line) == '!';
    g_autofree char *pattern = clean(g_strstrip(line + keeps));
    if (is_comment || !*pattern) {
        return;
    }
    /* To Docker, two stars reach into folders even with no slash after them. */
    bool starts_deep = g_str_has_prefix(pattern, "**") && pattern[2] && pattern[2] != '/';
    Rule rule = {g_strconcat(starts_deep ? "**/" : "", pattern, NULL), keeps};
    g_array_append_val(rules, rule);
}

DockerIgnore *docker_ignore_new(const char *top, const char *dockerfile, GError **error)
{
    g_autoptr(DockerIgnore) ignore = g_new(DockerIgnore, 1);
    *ignore = (DockerIgnore){g_array_new(false, false, sizeof(Rule)), clean(dockerfile)};
    g_array_set_clear_func(ignore->rules, rule_clear);
    g_autofree char *preferred = g_build_filename(top, ".containerignore", NULL);
    g_autofree char *usual = g_build_filename(top, ".dockerignore", NULL);
    const char *path = g_file_test(preferred, G_FILE_TEST_IS_REGULAR) ? preferred : usual;
    g_autofree char *text = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                ? file_read(path, RULES_BYTES_MAX, NULL, error)
                                : g_strdup("");
    if (!text) {
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(text + byte_order_mark_size(text), "\n", -1);
    for (char **line = lines; *line; line++) {
        add_rule(ignore->rules, *line);
    }
    return g_steal_pointer(&ignore);
}

static bool matches_it_or_a_parent(const char *pattern, const char *path)
{
    g_autofree char *rest = g_strdup(path);
    while (!pattern_matches(pattern, rest)) {
        char *slash = strrchr(rest, '/');
        if (!slash) {
            return false;
        }
        *slash = '\0';
    }
    return true;
}

static bool may_match_within(const char *pattern, const char *folder)
{
    g_auto(GStrv) parts = g_strsplit(pattern, "/", -1);
    g_auto(GStrv) names = g_strsplit(folder, "/", -1);
    for (size_t i = 0; parts[i] && names[i] && !strstr(parts[i], "**"); i++) {
        if (!pattern_matches(parts[i], names[i])) {
            return false;
        }
    }
    return true;
}

bool docker_ignore_leaves_out(const DockerIgnore *ignore, const char *path, bool is_folder)
{
    if (g_str_equal(path, ".dockerignore") || g_str_equal(path, ".containerignore") ||
        path_is_within(ignore->dockerfile, path)) {
        return false;
    }
    for (guint i = ignore->rules->len; i > 0; i--) {
        const Rule *rule = &g_array_index(ignore->rules, Rule, i - 1);
        if (matches_it_or_a_parent(rule->pattern, path) ||
            (is_folder && rule->keeps && may_match_within(rule->pattern, path))) {
            return !rule->keeps;
        }
    }
    return false;
}

void docker_ignore_free(DockerIgnore *ignore)
{
    g_array_unref(ignore->rules);
    g_free(ignore->dockerfile);
    g_free(ignore);
}
