#include "cli/cells.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/output.h"

#include <string.h>

static void append_value(GString *cell, const json_t *value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_string(value)) {
        text_append_clean(cell, json_string_value(value));
    } else if (json_is_integer(value)) {
        g_snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        g_string_append(cell, digits);
    } else if (json_is_real(value)) {
        g_string_append(cell,
                        g_ascii_formatd(digits, sizeof digits, "%.15g", json_number_value(value)));
    } else if (json_is_boolean(value)) {
        g_string_append(cell, json_is_true(value) ? "yes" : "no");
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_string_append(cell, i ? ", " : "");
        append_value(cell, json_array_get(value, i));
    }
}

void cell_value(GString *cell, const json_t *row, const char *key)
{
    append_value(cell, json_object_get(row, key));
}

void cell_list_or_all(GString *cell, const json_t *row, const char *key)
{
    cell_value(cell, row, key);
    g_string_append(cell, cell->len ? "" : "(all)");
}

void cell_text_or_any(GString *cell, const json_t *row, const char *key)
{
    text_append_clean(cell, json_get_text(row, key) ?: "(any)");
}

void cell_size(GString *cell, const json_t *row, const char *key)
{
    g_autofree char *text = size_format_rounded(json_get_integer(row, key));
    g_string_append(cell, text);
}

void cell_size_if_any(GString *cell, const json_t *row, const char *key)
{
    if (json_get_integer(row, key)) {
        cell_size(cell, row, key);
    }
}

void cell_time(GString *cell, const json_t *row, const char *key)
{
    const char *text = json_get_text(row, key);
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    g_autoptr(GDateTime) local = time ? g_date_time_to_local(time) : NULL;
    g_autofree char *shown = local ? g_date_time_format(local, "%F %T") : NULL;
    g_string_append(cell, shown ? shown : "");
}

void cell_append_duration(GString *cell, int64_t seconds)
{
    int64_t step = seconds >= 86400 ? 3600 : seconds >= 3600 ? 60 : 1;
    g_autofree char *text = duration_format(seconds - seconds % step);
    g_string_append(cell, text);
}

void cell_age(GString *cell, const json_t *row, const char *key)
{
    const char *text = json_get_text(row, key);
    int64_t time_ms = 0;
    if (text && clock_parse(text, &time_ms)) {
        cell_append_duration(cell, (clock_now_ms() - time_ms) / 1000);
    }
}

void cell_card_number(GString *cell, const json_t *row, const char *key)
{
    cell_value(cell, row, key);
    if (json_has_value(row, "instance")) {
        cell_value(g_string_append_c(cell, ':'), row, "instance");
    }
}

void cell_append_shares(GString *cell, const json_t *shares)
{
    for (size_t i = 0; i < json_array_size(shares); i++) {
        const json_t *share = json_array_get(shares, i);
        bool of_group = json_has_value(share, "group");
        g_string_append_printf(cell, "%s%s", cell->len ? ", " : "", of_group ? "group " : "");
        cell_value(cell, share, of_group ? "group" : "user");
        g_string_append(cell, " (");
        cell_value(cell, share, "access");
        g_string_append_c(cell, ')');
    }
}

void cell_share_list(GString *cell, const json_t *row, const char *key)
{
    cell_append_shares(cell, json_object_get(row, key));
}

void cell_append_word(GString *cell, const char *word)
{
    bool plain = *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_")];
    g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append(cell, cell->len ? " " : "");
    text_append_clean(cell, quoted);
}

void cell_words(GString *cell, const json_t *row, const char *key)
{
    g_auto(GStrv) words = json_to_strv(json_object_get(row, key));
    for (char **word = words; *word; word++) {
        cell_append_word(cell, *word);
    }
}

void cell_holder(GString *cell, const json_t *row, const char *key G_GNUC_UNUSED)
{
    const char *kind = json_get_text(row, "group") ? "group" : "user";
    g_string_append_printf(cell, "%s:", kind);
    cell_value(cell, row, kind);
}
