/* Who makes a call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ACCOUNT_NAME_SIZE 33

typedef struct {
    int64_t user_id;
    int64_t token_id;
    int64_t token_expires_ms; /* 0 for never. */
    char name[ACCOUNT_NAME_SIZE];
    int64_t uid, gid;
    bool administrator;
} Actor;
