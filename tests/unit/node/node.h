/* An agent in this process and a real launcher beside it, for tests that play the server. There is
 * one worker, 1-1-0, and it is not isolated. */
#pragma once

#include "agent/store.h"
#include "link_end.h"
#include "pair.h"

#define NODE_WORKER ((WorkerId){1, 1, 0})

typedef struct {
    char *folder; /* Also the command's working directory. */
    Store *store;
    Pair pair;
    LinkEnd *server;
    GThread *agent;
    json_t *hello, *prepared;
    GPid launcher;
    GString *log; /* What has arrived, without its gaps. */
    int64_t log_end;
} Node;

/* Registers a test whose node is connected. */
void node_add_test(const char *path, void (*test)(Node *node));

void node_connect(Node *node);
void node_disconnect(Node *node);

/* Takes over `details`, which may be NULL. */
void node_send(Node *node, const char *type, json_t *details);

/* Waits for a message of that type, keeping and acknowledging output meanwhile. Any other message
 * fails the test, but for `started`, which a quick command may or may not send. */
json_t *node_await(Node *node, const char *type);
void node_await_output(Node *node, const char *text);

/* Sends `prepare`, from the end of the log, and waits for the answer. */
void node_prepare(Node *node);

void node_spawn_launcher(Node *node);

/* Prepares, spawns the launcher, and waits until it is ready. */
void node_launch(Node *node);

/* Sends `start`, and takes over the array. */
void node_start(Node *node, json_t *command);

/* Launches and starts a shell script. */
void node_run(Node *node, const char *script);

void node_await_launcher_exit(Node *node);

/* Waits for the launcher to exit, sends `finish`, and returns `finished`. */
json_t *node_finish(Node *node);

/* Makes a file, and its folders, in the working directory. */
void node_write(const Node *node, const char *name, const char *text, int mode);
