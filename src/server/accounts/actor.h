/* Who makes a call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ACCOUNT_NAME_SIZE 33

typedef struct {
    int64_t user_id;
    int64_t session_id;       /* 0 for the bearer of a token. */
    int64_t token_id;         /* That they bear, or that their session came from; else 0. */
    int64_t token_expires_ms; /* 0 for never. */
    int64_t expires_ms;       /* The same, of their session if they have one. */
    int64_t inside_job_id;    /* Of the environment that vouches for them, with no token; else 0. */
    char name[ACCOUNT_NAME_SIZE];
    int64_t uid, gid;
    bool administrator;
} Actor;
