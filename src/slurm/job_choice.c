#include "slurm/job_choice.h"

#include "base/error.h"
#include "base/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"

static void choice_clear(void *data)
{
    JobChoice *choice = data;
    slurm_array_clear(&choice->tasks);
    g_free(choice->step);
}

/* A comma within brackets does not end one. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, SEPARATORS "[");
    length += text[length] == '[' ? strcspn(text + length, "]") : 0;
    return length + strcspn(text + length, SEPARATORS);
}

static bool parse_word(const char *word, JobChoice *choice)
{
    g_auto(GStrv) dotted = g_strsplit(word, ".", 2);
    g_auto(GStrv) parts = g_strsplit(dotted[0], "_", 2);
    const char *tasks = parts[0] && g_strcmp0(parts[1], "*") != 0 ? parts[1] : NULL;
    guint64 job = 0;
    if (!parts[0] || !g_ascii_string_to_unsigned(parts[0], 10, 1, G_MAXINT64, &job, NULL) ||
        (dotted[1] && !*dotted[1]) || (tasks && !slurm_array_parse(tasks, &choice->tasks, NULL))) {
        return false;
    }
    choice->job = (int64_t)job;
    choice->step = g_strdup(dotted[1]);
    return true;
}

static int by_job(const void *a, const void *b)
{
    return compare_numbers(((const JobChoice *)a)->job, ((const JobChoice *)b)->job);
}

static int by_index(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

GArray *job_choices_parse(const char *text, GError **error)
{
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(JobChoice));
    g_array_set_clear_func(choices, choice_clear);
    while (*(text += strspn(text, SEPARATORS))) {
        g_autofree char *word = g_strndup(text, word_length(text));
        JobChoice choice = {0};
        if (!parse_word(word, &choice)) {
            error_set(error, ERROR_INVALID, "Invalid job id: %.60s", word);
            return NULL;
        }
        g_array_append_val(choices, choice);
        text += strlen(word);
    }
    g_array_sort(choices, by_job);
    return g_steal_pointer(&choices);
}

/* Those from `first` on that name the same job. Returns how many they are. */
static guint append_job(GString *text, const GArray *choices, guint first)
{
    const JobChoice *same = &g_array_index(choices, JobChoice, first);
    g_auto(SlurmArray) tasks = {g_array_new(false, false, sizeof(int))};
    bool whole = false;
    guint count = 0;
    for (; first + count < choices->len && same[count].job == same->job; count++) {
        const GArray *indexes = same[count].tasks.indexes;
        whole |= !indexes;
        if (indexes) {
            g_array_append_vals(tasks.indexes, indexes->data, indexes->len);
        }
    }
    g_string_append_printf(text, "%s%" PRId64, first ? "," : "", same->job);
    if (!whole) {
        g_array_sort(tasks.indexes, by_index);
        g_autofree char *ranges = slurm_array_format(&tasks);
        g_string_append_printf(text, "_[%s]", ranges);
    }
    return count;
}

char *job_choices_format(const GArray *choices)
{
    GString *text = g_string_new("");
    for (guint i = 0; i < choices->len;) {
        i += append_job(text, choices, i);
    }
    return g_string_free(text, false);
}

bool job_choice_covers(const JobChoice *choice, int64_t id, int64_t array_id, int task)
{
    const GArray *indexes = choice->tasks.indexes;
    if (!indexes) {
        return choice->job == id || choice->job == array_id;
    }
    return choice->job == array_id &&
           bsearch(&task, indexes->data, indexes->len, sizeof(int), by_index);
}
