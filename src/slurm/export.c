#include "slurm/export.h"

#include <stdbool.h>
#include <string.h>

/* Commas part the items, except within quotes, which are dropped. */
static GPtrArray *split_items(const char *choice)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) item = g_string_new("");
    char quote = '\0';
    for (const char *each = choice;; each++) {
        if (!*each || (*each == ',' && !quote)) {
            g_ptr_array_add(items, g_strdup(item->str));
            g_string_truncate(item, 0);
        } else if (quote ? *each == quote
                         : (*each == '"' || *each == '\'') && strchr(each + 1, *each)) {
            quote = (char)(quote ? '\0' : *each);
        } else {
            g_string_append_c(item, *each);
        }
        if (!*each) {
            return items;
        }
    }
}

static bool is_word(const char *item, const char *word)
{
    return g_ascii_strcasecmp(item, word) == 0;
}

GStrv slurm_export(char *const *environment, const char *choice)
{
    g_autoptr(GPtrArray) items = split_items(choice ?: "ALL");
    bool all = g_ptr_array_find_with_equal_func(items, "ALL", (GEqualFunc)g_str_equal, NULL) ||
               is_word(items->pdata[0], "ALL");
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char *const *each = environment; *each; each++) {
        if (all ? !g_str_has_prefix(*each, "BERTH_") : g_str_has_prefix(*each, "SLURM_")) {
            g_strv_builder_add(kept, *each);
        }
    }
    GStrv exported = g_strv_builder_end(kept);
    for (guint i = 0; i < items->len; i++) {
        g_auto(GStrv) parts = g_strsplit(items->pdata[i], "=", 2);
        const char *name = parts[0] ?: "";
        const char *value =
            !*name ? NULL : (parts[1] ?: g_environ_getenv((char **)environment, name));
        if (value && (parts[1] || !(is_word(name, "ALL") || is_word(name, "NONE")))) {
            exported = g_environ_setenv(exported, name, value, true);
        }
    }
    return exported;
}
