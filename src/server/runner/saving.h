/* A run's checkpoints: what its agents are told, what its workers are given, and what comes back.
 * Main loop only. */
#pragma once

#include "server/server.h"

struct Member;
struct Run;

typedef struct {
    int64_t memory_bytes; /* That its spec sets aside in each worker, or 0. */
    bool is_offered;      /* Not to environments, builds and viewers. */
    json_t *resume;       /* As from resumption_load(), or NULL. */
    char *failure;        /* Why it cannot resume. */
    int restored, parts_in_memory;
    bool has_saved;
} Saving;

/* Before the run's agents are briefed. */
void saving_begin(struct Run *run);

void saving_add_to_prepare(const struct Run *run, int rank, json_t *message);

/* `prepared` is the agent's answer. It names every folder that the run needs, or else none. */
bool saving_has_its_folders(const struct Run *run, const json_t *prepared);

/* To an array of ContainerMount that frees their sources. */
void saving_add_mounts(const struct Run *run, const json_t *prepared, GArray *mounts);
bool saving_add_variables(const struct Run *run, const json_t *prepared, json_t *variables,
                          GError **error);

/* Whether the checkpoint that it resumes from, if any, is in place. */
bool saving_lets_start(const struct Member *member);

/* Any message from the member's agent. */
void saving_hear(struct Member *member, json_t *message);

/* No attempt follows this one, so its nodes need keep nothing for it. */
void saving_release(const struct Run *run);

void saving_clear(Saving *saving);
