/* A site's own past, played again under its present rules and under changed ones. */
#pragma once

#include "base/json.h"

#include <stdint.h>

typedef struct History History;

/* Attempts that have not ended count as ending at `now_ms`. */
History *history_new(int64_t now_ms);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Takes the pages of GET /history, in order. */
void history_add(History *history, const json_t *attempts);

/* The sites are as in proposal.h. docs/simulator.md gives the report's keys. */
json_t *history_compare(const History *history, const json_t *present, const json_t *changed,
                        GError **error);
