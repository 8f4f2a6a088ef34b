/* Readers for the job keys whose values have a form of their own. */
#pragma once

#include "base/fields.h"
#include "base/units.h"

/* The least and the most that one worker may ask for, as a Field has them. */
#define GPU_MILLI_RANGE 0, 4096 * 1000
#define GPU_MEMORY_RANGE MIB, 16 * TIB
#define CPU_MILLI_RANGE 10, 65536 * 1000
#define MEMORY_BYTES_MIN (16 * MIB)
#define MEMORY_RANGE MEMORY_BYTES_MIN, 1024 * TIB

/*                              The slot's type, and what is accepted: */
FieldReader field_line;     /* char *: text with no control characters. */
FieldReader field_gpus;     /* int64_t thousandths: a whole number, or a fraction below 1. */
FieldReader field_priority; /* char *: normal, high, highest or urgent. */
FieldReader field_begin;    /* char *: what begin_parse() takes. */
FieldReader field_signal;   /* int64_t: USR1, SIGUSR1 or 10. */
FieldReader field_labels;   /* GStrv: key=value pairs, which join or replace those in the slot. */
FieldReader field_words;    /* GStrv: a list or a text with commas, which join those in the slot. */
FieldReader field_job_ids;  /* GArray * of int64_t: ids, which join those in the slot. */

bool text_is_one_line(const char *text);

/* Either half of a label. */
bool label_check_word(const char *word, GError **error);

/* An RFC 3339 time, or a delay from `now_ms` such as "2h". */
bool begin_parse(const char *text, int64_t now_ms, int64_t *begin_ms, GError **error);
