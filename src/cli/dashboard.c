#include "cli/dashboard.h"

#include "base/units.h"
#include "cli/job_cells.h"
#include "cli/output.h"
#include "cli/table.h"

enum {
    SECTIONS = 3,
    /* A blank line, the titles, and the count of those that are left out. */
    SECTION_OVERHEAD = 3,
};

/* Each of these leaves the cell empty for a reading that is missing. */
static void append_number(GString *cell, const json_t *row, const char *key, int decimals,
                          const char *unit)
{
    if (json_has_value(row, key)) {
        g_string_append_printf(cell, "%.*f%s", decimals,
                               json_number_value(json_object_get(row, key)), unit);
    }
}

static void cell_cores(GString *cell, const json_t *row, const char *key)
{
    append_number(cell, row, key, 1, "");
}

static void cell_percent(GString *cell, const json_t *row, const char *key)
{
    append_number(cell, row, key, 0, "%");
}

static void cell_celsius(GString *cell, const json_t *row, const char *key)
{
    append_number(cell, row, key, 0, "C");
}

static void cell_watts(GString *cell, const json_t *row, const char *key)
{
    append_number(cell, row, key, 0, "W");
}

static void cell_bytes(GString *cell, const json_t *row, const char *key)
{
    if (json_has_value(row, key)) {
        g_autofree char *text =
            size_format_rounded((int64_t)json_number_value(json_object_get(row, key)));
        g_string_append(cell, text);
    }
}

/* "USED/HELD/ALL", of a node's `key` or a card's, which has no second. */
static void append_shares(GString *cell, const json_t *row, const char *key, CellWriter *used,
                          CellWriter *amount)
{
    g_autofree char *used_key = g_strconcat("used_", key, NULL);
    g_autofree char *held_key = g_strconcat("allocated_", key, NULL);
    used(cell, row, used_key);
    g_string_append(cell, cell->len ? "/" : "-/");
    if (json_has_value(row, held_key)) {
        amount(cell, row, held_key);
        g_string_append_c(cell, '/');
    }
    amount(cell, row, key);
}

static void cell_cpus(GString *cell, const json_t *row, const char *key)
{
    append_shares(cell, row, key, cell_cores, cell_value);
}

static void cell_memory(GString *cell, const json_t *row, const char *key)
{
    append_shares(cell, row, key, cell_bytes, cell_bytes);
}

static int64_t held_gpu_milli(const json_t *cards)
{
    int64_t milli = 0;
    for (size_t i = 0; i < json_array_size(cards); i++) {
        milli += json_get_milli(json_array_get(cards, i), "allocated");
    }
    return milli;
}

static void cell_cards(GString *cell, const json_t *node, const char *key)
{
    const json_t *cards = json_object_get(node, key);
    g_autofree char *held = milli_format(held_gpu_milli(cards));
    g_string_append_printf(cell, "%s/%zu", held, json_array_size(cards));
}

/* `text` may be NULL. */
static void append_note(GString *cell, const char *text)
{
    if (text) {
        g_string_append(cell, cell->len ? "; " : "");
        text_append_clean(cell, text);
    }
}

static void cell_node_note(GString *cell, const json_t *node, const char *key)
{
    const json_t *problems = json_object_get(node, key);
    append_note(cell, json_get_text(node, "unavailable")
                          ?: json_get_bool(node, "connected") ? NULL
                                                              : "its agent is not connected");
    for (size_t i = 0; i < json_array_size(problems); i++) {
        append_note(cell, json_string_value(json_array_get(problems, i)));
    }
    append_note(cell, json_get_bool(node, "quarantined") ? "in quarantine" : NULL);
    append_note(cell, json_get_bool(node, "simulated") ? "simulated" : NULL);
}

static void cell_holders(GString *cell, const json_t *card, const char *key)
{
    const json_t *holders = json_object_get(card, key);
    int others = !holders && json_get_milli(card, "allocated");
    for (size_t i = 0; i < json_array_size(holders); i++) {
        const json_t *holder = json_array_get(holders, i);
        if (json_has_value(holder, "job")) {
            cell_value(g_string_append(cell, cell->len ? "," : ""), holder, "job");
            g_string_append(cell, json_get_bool(holder, "throttled") ? " (throttled)" : "");
        } else {
            others++;
        }
    }
    g_string_append(cell, others && cell->len ? "," : "");
    if (others > 1) {
        g_string_append_printf(cell, "%d others", others);
    } else if (others) {
        g_string_append(cell, "other");
    }
}

static void cell_card_note(GString *cell, const json_t *card, const char *key)
{
    append_note(cell, json_get_bool(card, "quarantined") ? "in quarantine" : NULL);
    append_note(cell, json_get_text(card, key));
    append_note(cell, json_get_bool(card, "idle") ? "held but idle" : NULL);
    const json_t *strays = json_object_get(card, "strays");
    for (size_t i = 0; i < json_array_size(strays); i++) {
        const json_t *stray = json_array_get(strays, i);
        append_note(cell, json_get_text(stray, "program") ?: "a process");
        if (json_has_value(stray, "pid")) {
            g_string_append_printf(cell, " (pid %" G_GINT64_FORMAT ")",
                                   json_get_integer(stray, "pid"));
        }
        g_string_append(cell, " of no job has ");
        cell_bytes(cell, stray, "used_memory_bytes");
    }
}

static const Column node_columns[] = {
    {"node", "name"},
    {"state", "state"},
    {"CPUs", "cpus", cell_cpus},
    {"memory", "memory_bytes", cell_memory},
    {"GPUs", "gpus", cell_cards},
    {"jobs", "jobs"},
    {"note", "problems", cell_node_note},
    {0},
};

static const Column card_columns[] = {
    {"node", "node"},
    {"GPU", "index", cell_card_number},
    {"busy", "utilisation", cell_percent},
    {"memory", "memory_bytes", cell_memory},
    {"temp", "temperature", cell_celsius},
    {"power", "power", cell_watts},
    {"jobs", "holders", cell_holders},
    {"note", "problem", cell_card_note},
    {0},
};

static const Column job_columns[] = {
    {"job", "id"},
    {"user", "user"},
    {"GPUs", "gpus", cell_job_gpus},
    {"busy", "gpu_utilisation", cell_percent},
    {"GPU memory", "gpu_memory_bytes", cell_bytes},
    {"CPUs", "cpus", cell_cores},
    {"memory", "memory_bytes", cell_bytes},
    {"runtime", NULL, cell_job_runtime},
    {"name", "name"},
    {0},
};

/* Those that need attention come first, so that a short screen has them. */
static json_t *card_rows(const json_t *nodes)
{
    json_t *sick = json_array();
    g_autoptr(json_t) idle = json_array();
    g_autoptr(json_t) sound = json_array();
    for (size_t n = 0; n < json_array_size(nodes); n++) {
        const json_t *node = json_array_get(nodes, n), *cards = json_object_get(node, "gpus");
        for (size_t i = 0; i < json_array_size(cards); i++) {
            json_t *card = json_copy(json_array_get(cards, i));
            json_object_set(card, "node", json_object_get(node, "name"));
            json_t *kind = json_get_bool(card, "idle") ? idle : sound;
            json_array_append_new(json_has_value(card, "problem") ? sick : kind, card);
        }
    }
    json_array_extend(sick, idle);
    json_array_extend(sick, sound);
    return sick;
}

static json_t *job_rows(const json_t *jobs)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *row = json_copy(json_array_get(jobs, i));
        json_object_update(row, json_object_get(row, "usage"));
        json_array_append_new(rows, row);
    }
    return rows;
}

typedef struct {
    const Column *columns;
    const json_t *rows;
    size_t shown;
} Section;

/* Sections take a line in turn, until they have all or there are none. */
static void share_out(Section sections[static SECTIONS], size_t lines)
{
    for (size_t i = 0; i < SECTIONS; i++) {
        lines -= json_array_size(sections[i].rows) ? MIN(lines, SECTION_OVERHEAD) : 0;
    }
    for (bool given = true; given;) {
        given = false;
        for (Section *section = sections; section < sections + SECTIONS && lines > 0; section++) {
            if (section->shown < json_array_size(section->rows)) {
                section->shown++;
                lines--;
                given = true;
            }
        }
    }
}

static void draw_section(GString *page, const Section *section)
{
    size_t count = json_array_size(section->rows);
    if (count == 0) {
        return;
    }
    g_autoptr(json_t) shown = json_array();
    for (size_t i = 0; i < section->shown; i++) {
        json_array_append(shown, json_array_get(section->rows, i));
    }
    g_string_append_c(page, '\n');
    table_append(page, section->columns, shown);
    if (section->shown < count) {
        g_string_append_printf(page, "and %zu more\n", count - section->shown);
    }
}

void dashboard_draw(GString *page, const json_t *site, PageSize size)
{
    const json_t *nodes = json_object_get(site, "nodes");
    g_autoptr(json_t) cards = card_rows(nodes);
    g_autoptr(json_t) jobs = job_rows(json_object_get(site, "jobs"));
    g_autofree char *held = milli_format(held_gpu_milli(cards));
    g_string_append_printf(page, "%s of %zu GPUs held. Amounts are used/held/all.\n", held,
                           json_array_size(cards));
    Section sections[SECTIONS] = {
        {node_columns, nodes}, {card_columns, cards}, {job_columns, jobs}};
    share_out(sections, size.rows ? size.rows - 1 : SIZE_MAX);
    for (size_t i = 0; i < SECTIONS; i++) {
        draw_section(page, &sections[i]);
    }
}
