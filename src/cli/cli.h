/* What a command works with. This also brings in the headers that every command needs. */
#pragma once

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "http/client/client.h"
#include "http/client/url.h"

struct Cli {
    const Command *root;
    const Arguments *arguments;
    HttpClient *client; /* Made by the first call to the API, unless the command has set one. */
    ServerUrl *url;     /* The client's. */
    json_t *info;       /* Kept by api_info(). */
    int exit_code;      /* If the command succeeds. */
};
