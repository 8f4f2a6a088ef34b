/* One channel of an SSH connection, with the buffers that keep it from holding up the others. Each
 * kind of lane begins with this struct.
 *
 * libssh handles whatever packets have come inside nearly any call, for any channel. So callbacks
 * only take note, and what a lane can do is judged afresh before each poll(). */
#pragma once

#include <glib.h>
#include <libssh/callbacks.h>
#include <poll.h>
#include <stdbool.h>

typedef struct Lane Lane;

typedef struct {
    /* Fills in what to wait for, and returns how many milliseconds to wait at most, or -1. */
    int (*interest)(const Lane *lane, struct pollfd *wanted);
    /* Moves what can be moved. False once the lane is over. */
    bool (*pump)(Lane *lane, short events);
    void (*clear)(Lane *lane);
} LaneKind;

struct Lane {
    const LaneKind *kind;
    ssh_channel channel;
    struct ssh_channel_callbacks_struct callbacks;
    bool closed; /* By the client. */

    /* Private to lane.c. */
    bool heard_end, overran, stalled, output_is_errors;
    uint32_t unread;
    GByteArray *input, *output;
    size_t input_at, output_at;
};

#define LANE_CALLBACK_START ssh_session session G_GNUC_UNUSED, ssh_channel channel G_GNUC_UNUSED

/* Takes over the channel. A kind may add callbacks of its own, whose data is the lane. */
void lane_init(Lane *lane, const LaneKind *kind, ssh_channel channel);

/* The client's bytes that are next, or NULL. They stay until they are consumed. */
const void *lane_input(Lane *lane, size_t *size);
void lane_consume(Lane *lane, size_t size);
bool lane_has_input(const Lane *lane);
bool lane_input_has_ended(const Lane *lane);

/* Sends a socket as much of the input as it takes now, and returns how much that was. What nobody
 * will read is dropped. */
size_t lane_pass_input(Lane *lane, int fd);

/* Send only while the last piece has gone. */
bool lane_is_flushed(const Lane *lane);
void lane_send(Lane *lane, const void *bytes, size_t size, bool to_errors);

/* These two are the kind's, with the lane's own output. `may_write` is false while the connection
 * is congested. */
int lane_interest(const Lane *lane, bool may_write, struct pollfd *wanted);
bool lane_pump(Lane *lane, bool may_write, short events);

/* Whether the client has sent more than it was told it could. */
bool lane_has_overrun(const Lane *lane);

/* Closes the channel. */
void lane_free(Lane *lane);

/* Frees the lane, and leaves its channel to go with the session. */
void lane_abandon(Lane *lane);

bool session_is_over(ssh_session session);
