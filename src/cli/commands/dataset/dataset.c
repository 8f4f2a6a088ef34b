#include "cli/commands/all.h"
#include "cli/commands/dataset/verbs.h"
#include "cli/output.h"

char *dataset_path(const Cli *cli, const char *suffix)
{
    g_autofree char *path = api_path("/datasets/%s", arguments_operand(cli->arguments, 0));
    return g_strconcat(path, suffix, NULL);
}

static void cell_cached(GString *cell, const json_t *dataset, const char *key)
{
    const json_t *copies = json_object_get(dataset, key);
    int64_t most = 0, bytes = json_get_integer(dataset, "bytes");
    for (size_t i = 0; i < json_array_size(copies); i++) {
        most = MAX(most, json_get_integer(json_array_get(copies, i), "cached_bytes"));
    }
    if (most > 0) {
        size_t count = json_array_size(copies);
        g_string_append_printf(cell, "%d%% on %zu node%s",
                               (int)(100.0 * (double)most / (double)MAX(bytes, 1)), count,
                               count > 1 ? "s" : "");
    }
}

static void cell_note(GString *cell, const json_t *dataset, const char *key)
{
    const json_t *requests = json_object_get(dataset, "requests");
    bool owns = g_strcmp0(json_get_text(dataset, "access"), "own") == 0;
    if (json_has_value(dataset, "listing")) {
        g_string_append(cell, "being listed");
    } else if (json_has_value(dataset, "problem")) {
        g_string_append(cell, "its last listing failed");
    } else if (json_array_size(requests) > 0) {
        g_string_append(cell, owns ? "has requests for access"
                              : json_get_bool(json_array_get(requests, 0), "declined")
                                  ? "your request was declined"
                                  : "you have asked for access");
    } else {
        cell_value(cell, dataset, key);
    }
}

/* Each item of a list becomes the values of these keys, or of those of them that it has. */
static void append_items(GString *cell, const json_t *items, const char *const *keys)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *separator = i ? "; " : "";
        for (const char *const *key = keys; *key; key++) {
            if (json_has_value(json_array_get(items, i), *key)) {
                cell_value(g_string_append(cell, separator), json_array_get(items, i), *key);
                separator = " ";
            }
        }
    }
}

static void cell_sources(GString *cell, const json_t *dataset, const char *key)
{
    const json_t *sources = json_object_get(dataset, key);
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        cell_value(g_string_append(cell, i ? "; " : ""), source, "at");
        cell_value(g_string_append(cell, *(json_get_text(source, "at") ?: "") ? "=" : ""), source,
                   "location");
    }
}

static void cell_shares(GString *cell, const json_t *dataset, const char *key)
{
    append_items(cell, json_object_get(dataset, key),
                 (const char *[]){"user", "group", "access", NULL});
}

static void cell_warm_up(GString *cell, const json_t *copy, const char *key)
{
    const json_t *warm_up = json_object_get(copy, key);
    const char *state = json_get_text(warm_up, "state");
    if (g_strcmp0(state, "running") == 0 || json_has_value(copy, "problem")) {
        text_append_clean(cell, json_get_text(copy, "problem") ?: "being warmed");
    } else {
        g_string_append(cell, json_get_bool(copy, "in_use") ? "in use" : "");
    }
}

const Resource dataset_resource = {
    "dataset",
    "/datasets",
    COLUMNS({"name", "name"}, {"owner", "owner"}, {"access", "access"}, {"version", "version"},
            {"files", "files"}, {"size", "bytes", cell_size}, {"cached", "cached", cell_cached},
            {"note", "description", cell_note}),
    COLUMNS({"name", "name"}, {"description", "description"}, {"owner", "owner"},
            {"your access", "access"}, {"everybody's", "public"},
            {"shared with", "shares", cell_shares}, {"sources", "sources", cell_sources},
            {"version", "version"}, {"files", "files"}, {"size", "bytes", cell_size},
            {"cache", "cache"}, {"cache size", "cache_size_bytes", cell_size_if_any},
            {"pinned", "pinned"}, {"problem", "problem"}),
};

static bool show(Cli *cli, GError **error)
{
    g_autofree char *path = dataset_path(cli, "");
    g_autoptr(json_t) dataset = api_get(cli, path, error);
    if (!dataset) {
        return false;
    }
    resource_print(cli, dataset);
    if (!arguments_have(cli->arguments, "json")) {
        table_print_section(COLUMNS({"version", "version"}, {"files", "files"},
                                    {"size", "bytes", cell_size}, {"left out", "left_out"},
                                    {"cached", "cached", cell_cached},
                                    {"made", "created_at", cell_time}),
                            json_object_get(dataset, "versions"), true);
        table_print_section(
            COLUMNS({"node", "node"}, {"tier", "tier"}, {"cached", "cached_bytes", cell_size},
                    {"from source", "source_bytes", cell_size},
                    {"from peers", "peer_bytes", cell_size}, {"note", "warm_up", cell_warm_up}),
            json_object_get(dataset, "cached"), true);
        table_print_section(COLUMNS({"asked by", "user"}, {"to", "access"},
                                    {"declined", "declined"}, {"message", "message"}),
                            json_object_get(dataset, "requests"), true);
    }
    return true;
}

static const Command ls_verb = {
    LS_VERB(dataset_resource),
    .summary = "List the site's datasets, and what you may do with each",
    .examples = EXAMPLES({"What can --dataset name?", "berth dataset ls"}),
};

static const Command show_verb = {
    .name = "show",
    .synonyms = "describe inspect versions",
    .summary = "Show a dataset, its versions, and where the latest is cached",
    .operands = "DATASET",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Who has asked for it?", "berth dataset show imagenet"}),
    .run = show,
    .resource = &dataset_resource,
};

static const Command rm_verb = {
    RM_VERB(dataset_resource),
    .summary = "Remove datasets, with their versions and cached copies",
    .operands = "DATASET...",
    .description = "The sources are left alone.",
    .examples = EXAMPLES({"Remove one", "berth dataset rm imagenet"}),
};

const Command dataset_command = {
    .name = "dataset",
    .summary = "Make, share and cache versioned datasets",
    .description =
        "A job reads one through its node's cache, with \"berth run --dataset NAME:/data\".",
    .synonyms = "data cache",
    .verbs = VERBS(&dataset_create_verb, &ls_verb, &show_verb, &dataset_set_verb,
                   &dataset_refresh_verb, &dataset_warm_verb, &dataset_evict_verb,
                   &dataset_cache_verb, &dataset_files_verb, &dataset_download_verb,
                   &dataset_share_verb, &dataset_request_verb, &dataset_decline_verb, &rm_verb),
};
