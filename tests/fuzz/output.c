/* What jobs print, and the files in which readings and numbers come and are kept. */
#include "server/checks/stages.h"
#include "server/monitor/blocks.h"
#include "server/progress/number_line.h"
#include "targets.h"

static void check_line(const NumberLine *line)
{
    g_assert_true(line->step >= NO_STEP && line->total_steps >= NO_STEP &&
                  line->count <= NUMBER_NAMES_MAX);
    for (int i = 0; i < line->count; i++) {
        g_assert_true(g_utf8_validate(line->numbers[i].name, -1, NULL));
    }
}

void fuzz_job_output(Input input)
{
    g_autofree char *exact = g_memdup2(input.bytes, input.size);
    const char *text = exact ?: "";
    NumberLine line;
    if (number_line_from_log(text, input.size, &line)) {
        check_line(&line);
    }
    if (number_line_from_file(text, input.size, &line)) {
        check_line(&line);
    }
    number_line_is_closed(text, input.size);
    all_reduce_parse(input.bytes, &(int64_t){0}, &(double){0});

    g_autoptr(History) history = blocks_decode(text, input.size);
    g_byte_array_unref(blocks_encode(history));
}
