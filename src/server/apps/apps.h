/* Tenants' web apps, and the proxy in front of them. docs/architecture.md says how the files of
 * this folder fit together. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

typedef struct Apps {
    struct Passes *passes;
    struct Ports *ports;
} Apps;

/* Sets server->apps. Nothing listens until ports_resume(). */
bool apps_open(Server *server, GError **error);

/* Closes the apps' ports, and waits for their requests. The apps themselves run on. */
void apps_close(Apps *apps);

/* Whether an app that is running says that it is at work. It may block for a few seconds, and
 * starts nothing. */
bool apps_are_busy(Server *server, const Job *job);
