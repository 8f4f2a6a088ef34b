/* One attempt of one job, from its placement to its recorded end. Main loop only.
 *
 * The command runs at most once: it is released only after the engine has a container that it will
 * find again, and that container is removed only after the end is committed. Resources are freed
 * only on the engine's word, never on a launcher's. */
#pragma once

#include "server/jobs/verdict.h"
#include "server/server.h"

typedef enum {
    PHASE_FOLDERS,   /* Its home and working directory are being made. */
    PHASE_PREPARING, /* The agent is making its socket and spool. */
    PHASE_CONTAINED, /* The engine has it. */
    PHASE_DRAINING,  /* No process is left; the agent is sending the last output. */
    PHASE_RECORDING, /* The end is being committed. */
} Phase;

typedef struct {
    Server *server;
    WorkerId id;
    Job *job; /* As last committed. */
    Phase phase;
    GArray *groups;
    bool container_up, launcher_ready;
    guint timer;
    Ending ending;
} Run;

Run *run_new(Server *server, Job *job, Phase phase);
const char *run_node(const Run *run);

/* Tells the agent where the run stands. Needed again whenever the agent reconnects. */
void run_brief_agent(Run *run);

/* What can happen to it. */
void run_update(Run *run, Job *job);
void run_folders_made(Run *run, GArray *groups, const char *failure);
void run_container_event(Run *run, const ContainerEvent *event);
void run_hear(Run *run, const json_t *message);

/* Once the end is committed: lets the engine and the agent forget it. */
void run_clear_away(Run *run);
void run_free(Run *run);
