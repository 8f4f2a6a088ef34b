/* When somebody last did something in each running environment. Safe and cheap from any thread.
 * Word of any other job is ignored. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Activity Activity;

Activity *activity_new(void);
void activity_free(Activity *activity);

void activity_note_input(Activity *activity, int64_t job_id);

/* Bytes from a client over a tunnel that also carries keep-alives: input only above a rate. */
void activity_note_traffic(Activity *activity, int64_t job_id, size_t bytes);

/* The time of the job's last input. Asking begins to follow it, as if it had just had some. */
int64_t activity_last_input(Activity *activity, int64_t job_id);

void activity_forget(Activity *activity, int64_t job_id);
