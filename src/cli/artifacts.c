#include "cli/artifacts.h"

#include "cli/output.h"

#include <string.h>

char *artifact_address(const Cli *cli, const char *operand)
{
    const char *noun = cli->arguments->command->resource->noun;
    return names_version(operand) ? api_path("/%s-versions/%s", noun, operand)
                                  : api_path("/%ss/%s", noun, operand);
}

static bool remove_one(Cli *cli, const char *operand, void *data G_GNUC_UNUSED, GError **error)
{
    g_autofree char *address = artifact_address(cli, operand);
    g_autofree char *path =
        g_strconcat(address, arguments_have(cli->arguments, "force") ? "?force=true" : "", NULL);
    if (!api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed %s %s.", cli->arguments->command->resource->noun, operand);
    return true;
}

bool artifact_remove(Cli *cli, GError **error)
{
    return for_each_operand(cli, remove_one, NULL, error);
}

void cell_pairs(GString *cell, const json_t *row, const char *key)
{
    json_t *pairs = json_object_get(row, key), *value = NULL;
    const char *name = NULL, *separator = "";
    json_object_foreach (pairs, name, value) {
        text_append_clean(g_string_append(cell, separator), name);
        cell_value(g_string_append_c(cell, '='), pairs, name);
        separator = ", ";
    }
}

bool names_version(const char *operand)
{
    return strpbrk(operand, ":@");
}
