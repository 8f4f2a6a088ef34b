#include "cli/signals.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#define WAKE_SIGNAL SIGUSR2

struct SignalWatch {
    sigset_t watched, previous_mask;
    SignalReaction *react;
    void *data;
    atomic_bool ending;
    pthread_t thread;
};

static void do_nothing(int number G_GNUC_UNUSED)
{
}

static void *take_signals(void *data)
{
    SignalWatch *watch = data;
    int number = 0;
    while (sigwait(&watch->watched, &number) == 0 && !(number == WAKE_SIGNAL && watch->ending)) {
        if (number != WAKE_SIGNAL) {
            watch->react(number, watch->data);
        }
    }
    return NULL;
}

SignalWatch *signal_watch_new(const int *numbers, SignalReaction *react, void *data)
{
    SignalWatch *watch = g_new0(SignalWatch, 1);
    watch->react = react;
    watch->data = data;
    sigemptyset(&watch->watched);
    sigaddset(&watch->watched, WAKE_SIGNAL);
    for (; *numbers; numbers++) {
        /* macOS discards a signal whose default is to do nothing, even while it is blocked. */
        if (*numbers == SIGWINCH) {
            sigaction(SIGWINCH,
                      &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
        }
        struct sigaction action;
        if (sigaction(*numbers, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&watch->watched, *numbers);
        }
    }
    pthread_sigmask(SIG_BLOCK, &watch->watched, &watch->previous_mask);
    if (pthread_create(&watch->thread, NULL, take_signals, watch) != 0) {
        g_error("cannot start a thread");
    }
    return watch;
}

void signal_watch_free(SignalWatch *watch)
{
    watch->ending = true;
    pthread_kill(watch->thread, WAKE_SIGNAL);
    pthread_join(watch->thread, NULL);
    pthread_sigmask(SIG_SETMASK, &watch->previous_mask, NULL);
    g_free(watch);
}

void signal_die(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}
