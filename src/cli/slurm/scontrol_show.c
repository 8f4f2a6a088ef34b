#include "cli/slurm/scontrol_show.h"

#include "base/file.h"
#include "cli/slurm/site.h"
#include "slurm/hostlist.h"

#include <string.h>

enum {
    HOST_FILE_BYTES_MAX = 4 << 20
};

static void append_entry(GString *text, const Entry *entry, const json_t *facts, const Style *style)
{
    const json_t *list = entry->cell.key ? json_object_get(facts, entry->cell.key) : NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        text_append_clean(g_string_append(text, entry->label),
                          json_string_value(json_array_get(list, i)));
    }
    g_autofree char *cell = cell_text(&entry->cell, facts, style);
    if (cell) {
        g_string_append(g_string_append(text, entry->label), cell);
    }
}

void print_record(const Entry *entries, const json_t *facts, const ControlOrder *order,
                  const Style *style)
{
    g_autoptr(GString) text = g_string_new("");
    for (const Entry *entry = entries; entry->label; entry++) {
        if (order->details || !entry->is_detail) {
            append_entry(text, entry, facts, style);
        }
    }
    g_string_replace(text, "\n", order->oneliner ? " " : "\n   ", 0);
    printf("%s\n%s", text->str, order->oneliner ? "" : "\n");
}

static bool show_host_names(Cli *cli G_GNUC_UNUSED, const ControlOrder *order G_GNUC_UNUSED,
                            const char *list, GError **error)
{
    list = list ?: g_getenv("SLURM_JOB_NODELIST") ?: g_getenv("SLURM_NODELIST");
    if (!list) {
        return fail(error, ERROR_INVALID, "host list is empty");
    }
    g_auto(GStrv) names = hostlist_expand(list, error);
    for (char **name = names; name && *name; name++) {
        print_clean(*name);
    }
    return names;
}

/* From the text, or from the file that it is the absolute path of. */
static GStrv read_hosts(const char *text, GError **error)
{
    if (!text) {
        error_set(error, ERROR_INVALID, "give the names of hosts, or the path of a file of them");
        return NULL;
    }
    g_autofree char *list =
        *text == '/' ? file_read(text, HOST_FILE_BYTES_MAX, NULL, error) : g_strdup(text);
    return list ? hostlist_expand(list, error) : NULL;
}

static bool show_host_list(Cli *cli G_GNUC_UNUSED, const ControlOrder *order G_GNUC_UNUSED,
                           const char *text, GError **error)
{
    g_auto(GStrv) names = read_hosts(text, error);
    if (names) {
        g_autofree char *list = hostlist_compress(names);
        print_clean(list);
    }
    return names;
}

static bool show_sorted_hosts(Cli *cli G_GNUC_UNUSED, const ControlOrder *order G_GNUC_UNUSED,
                              const char *text, GError **error)
{
    g_auto(GStrv) names = read_hosts(text, error);
    if (names) {
        g_autoptr(json_t) array = json_from_strv(names);
        g_autofree char *list = site_host_list(array);
        print_clean(list);
    }
    return names;
}

static bool show_licenses(Cli *cli G_GNUC_UNUSED, const ControlOrder *order G_GNUC_UNUSED,
                          const char *name G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    puts("No licenses configured in Slurm.");
    return true;
}

/* clang-format off */
static const struct {
    const char *name;
    size_t least;
    Shower *show;
} entities[] = {
    {"config",          1, show_configuration},
    {"hostnames",       5, show_host_names},
    {"hostlist",        5, show_host_list},
    {"hostlistsorted",  9, show_sorted_hosts},
    {"jobs",            1, show_jobs},
    {"jobid",           1, show_jobs},
    {"licenses",        1, show_licenses},
    {"nodes",           1, show_nodes},
    {"nodename",        5, show_nodes},
    {"partitions",      2, show_partitions},
    {"partitionname",   2, show_partitions},
    {"reservations",    1, show_reservations},
    {"reservationname", 1, show_reservations},
    {"steps",           1, show_steps},
};
/* clang-format on */

bool scontrol_show(Cli *cli, const ControlOrder *order, GError **error)
{
    const char *word = order->words[0], *equals = strchr(word, '=');
    g_autofree char *entity = g_strndup(word, strcspn(word, "="));
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++) {
        if (scontrol_word_is(entity, entities[i].name, entities[i].least)) {
            return entities[i].show(cli, order, equals ? equals + 1 : order->words[1], error);
        }
    }
    return scontrol_complain(cli, "invalid entity:%s for keyword:show ", entity);
}
