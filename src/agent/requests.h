/* The server's messages, passed on as a launcher's requests. Failures set errno. */
#pragma once

#include "agent/outfit.h"

/* `user_namespace` is a descriptor, or -1. */
bool request_start(int connection, const json_t *message, const Outfit *outfit, int user_namespace);
bool request_signal(int connection, int64_t number);

/* Whether a channel's request is one that the launcher serves: `exec`, `tunnel` or `app`. */
bool request_is_for_launcher(const json_t *message);
bool request_with_channel(int connection, const json_t *message, int channel);
