/* Reacting to signals while the main thread blocks. They are taken by a thread of their own, so the
 * reaction may call anything. One watch at a time; start it before any other thread. */
#pragma once

#include <glib.h>
#include <signal.h>

typedef struct SignalWatch SignalWatch;
typedef void SignalReaction(int number, void *data);

/* `numbers` ends with 0. Signals that the program was told to ignore stay ignored. */
SignalWatch *signal_watch_new(const int *numbers, SignalReaction *react, void *data);

void signal_watch_free(SignalWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SignalWatch, signal_watch_free)

/* Ends by that signal rather than by exit(), so that a shell also stops its loop or script. */
G_GNUC_NORETURN void signal_die(int number);
