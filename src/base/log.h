/* Daemons log with g_message() and g_warning(); this sends those to stderr, a line each. */
#pragma once

/* Call once, before any thread starts. BERTH_DEBUG=1 also shows g_debug(). */
void log_start(const char *program);
