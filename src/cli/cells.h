/* How the values of a JSON object read in a table. */
#pragma once

#include "base/json.h"

/* Appends the cell for an object's key, through text_append_clean() if it is a server's text. */
typedef void CellWriter(GString *cell, const json_t *row, const char *key);

CellWriter cell_value;       /* Text, a number, yes or no, or a list of these. */
CellWriter cell_size;        /* Bytes. */
CellWriter cell_size_if_any; /* The same, but nothing for 0 or null. */
CellWriter cell_time;        /* As local time. */
CellWriter cell_age;         /* As the time since. */

/* For a filter, which lets everything through if it is empty: "(all)" and "(any)". */
CellWriter cell_list_or_all, cell_text_or_any;

/* "group:vision" or "user:ada", of a row that has one of those keys. */
CellWriter cell_holder;

/* A card's index, and for a MIG instance its number there too: "0:2". */
CellWriter cell_card_number;

/* One word of a command, and all of them, quoted so that they can be pasted into a shell. */
void cell_append_word(GString *cell, const char *word);
CellWriter cell_words;

/* Two units at most: "3h20m". */
void cell_append_duration(GString *cell, int64_t seconds);

/* A list of {user, group, access}: "ann (read), group vision (write)". */
void cell_append_shares(GString *cell, const json_t *shares);
CellWriter cell_share_list;
