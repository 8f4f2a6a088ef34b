#include "cli/commands/all.h"
#include "cli/resource.h"

static const Resource prices = {
    "price",
    "/prices",
    COLUMNS({"id", "id"}, {"pool", "pool", cell_text_or_any}, {"resource", "resource"},
            {"price", "price"}, {"per", "unit"}, {"start", "start", cell_time}),
};

static bool set(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    json_object_set_new(body, "resource", json_text(arguments_operand(cli->arguments, 0)));
    json_object_set_new(body, "price", json_text(arguments_operand(cli->arguments, 1)));
    g_autoptr(json_t) price = api_call(cli, "POST", prices.path, body, error);
    if (!price) {
        return false;
    }
    g_autoptr(GString) start = g_string_new("");
    cell_time(start, price, "start");
    say("Set price %" PRId64 ": %s per %s from %s.", json_get_integer(price, "id"),
        json_get_text(price, "price"), json_get_text(price, "unit"), start->str);
    return true;
}

static bool remove_one(Cli *cli, const char *id, void *data G_GNUC_UNUSED, GError **error)
{
    g_autofree char *path = api_path("/prices/%s?backdate=%s", id,
                                     arguments_have(cli->arguments, "backdate") ? "true" : "false");
    if (!api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed price %s.", id);
    return true;
}

static bool remove_prices(Cli *cli, GError **error)
{
    return for_each_operand(cli, remove_one, NULL, error);
}

/* clang-format off */
#define BACKDATE_FLAG {"backdate", NULL, "Even if past statements change", .key = "backdate"}
/* clang-format on */

static const Command set_verb = {
    .name = "set",
    .summary = "Set a price from now, or from a date",
    .operands = "RESOURCE PRICE",
    .description =
        "For administrators. RESOURCE is gpu or cpu, by the hour; memory, by the "
        "GiB-hour; or storage, by the GiB-month. A price holds until the next one starts.",
    .synonyms = "create add",
    .flags = FLAGS(
        {"pool", "POOL", "Only in this pool, where it overrules the general price", .key = "pool"},
        {"start", "WHEN", "A month, a day or a time, by the site's clock", .key = "start"},
        BACKDATE_FLAG),
    .examples = EXAMPLES(
        {"Any GPU", "berth price set gpu 1.20"},
        {"One pool's, from February", "berth price set gpu 2.75 --pool h100 --start 2030-02"}),
    .run = set,
};

static const Command ls_verb = {
    LS_VERB(prices),
    .summary = "List the past, present and future prices",
    .examples = EXAMPLES({"What does a GPU cost?", "berth price ls"}),
};

static const Command rm_verb = {
    .name = "rm",
    .summary = "Remove prices, as if they had never been set",
    .operands = "ID...",
    .description = "For administrators. To stop charging, set a price of 0 instead.",
    .synonyms = "remove delete",
    .flags = FLAGS(BACKDATE_FLAG),
    .examples = EXAMPLES({"Take back a mistake", "berth price rm 7"}),
    .run = remove_prices,
};

const Command price_command = {
    .name = "price",
    .summary = "Manage what GPUs, CPUs, memory and storage cost",
    .synonyms = "rate tariff",
    .verbs = VERBS(&set_verb, &ls_verb, &rm_verb),
};
