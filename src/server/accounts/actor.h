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
    char name[ACCOUNT_NAME_SIZE];
    int64_t uid, gid;
    bool administrator;
} Actor;
