/* Lists of jobs as Slurm's commands take them: "12,13_3,14_[1-4,9],15.batch". */
#pragma once

#include "slurm/array.h"

typedef struct {
    int64_t job;      /* An array's id stands for all its tasks, unless there are `tasks`. */
    SlurmArray tasks; /* Its `indexes` may be NULL. */
    char *step;       /* What follows a dot; or NULL. */
} JobChoice;

/* Of JobChoice, by rising `job`. Commas and white space both part them. */
GArray *job_choices_parse(const char *text, GError **error);

/* The same list without its steps, and as short as can be. */
char *job_choices_format(const GArray *choices);

/* `array_id` is 0 for a job of no array. */
bool job_choice_covers(const JobChoice *choice, int64_t id, int64_t array_id, int task);
