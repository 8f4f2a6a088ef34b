#include "agent/sampling/counters.h"

#include <string.h>

enum {
    SECTOR_BYTES = 512, /* In /proc/diskstats, whatever the device's own. */
    COLUMNS_MAX = 10,
};

Counters counters_none(void)
{
    return (Counters){.totals = reading_none()};
}

Reading counters_compare(const Counters *before, const Counters *after)
{
    Reading reading = after->totals;
    double elapsed_s = (double)(after->at_ms - before->at_ms) / 1000;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_info(metric)->is_rate) {
            double gain = after->totals.of[metric] - before->totals.of[metric];
            reading.of[metric] = gain >= 0 && elapsed_s > 0 ? gain / elapsed_s : NAN;
        }
    }
    if (reading.of[METRIC_IO_WAIT] > 100) {
        reading.of[METRIC_IO_WAIT] = 100;
    }
    return reading;
}

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

/* Returns what follows it on the line. */
static const char *take_number(const char *text, double *number)
{
    const char *digits = text + strspn(text, " \t");
    char *end = (char *)digits;
    *number = g_ascii_isdigit(*digits) ? g_ascii_strtod(digits, &end) : NAN;
    return end;
}

static void take_columns(const char *text, double columns[static COLUMNS_MAX])
{
    for (int i = 0; i < COLUMNS_MAX; i++) {
        text = take_number(text, &columns[i]);
    }
}

double parse_number(const char *text)
{
    double number;
    take_number(text ?: "", &number);
    return number;
}

double parse_keyed(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = next_line(line)) {
        if (strncmp(line, key, length) == 0 && (line[length] == ' ' || line[length] == '\t')) {
            return parse_number(line + length);
        }
    }
    return NAN;
}

double parse_stall_s(const char *text)
{
    const char *total = text && g_str_has_prefix(text, "some ") ? strstr(text, "total=") : NULL;
    return total ? parse_number(total + strlen("total=")) / G_USEC_PER_SEC : NAN;
}

CpuTimes parse_cpu_times(const char *text, double ticks_per_s)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        IRQ,
        SOFT_IRQ,
    };
    if (!text || !g_str_has_prefix(text, "cpu ")) {
        return (CpuTimes){NAN, NAN};
    }
    double ticks[COLUMNS_MAX];
    take_columns(text + strlen("cpu "), ticks);
    int cpus = 0;
    for (const char *line = next_line(text); line; line = next_line(line)) {
        cpus += g_str_has_prefix(line, "cpu");
    }
    double busy = ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ];
    return (CpuTimes){busy / ticks_per_s, ticks[IO_WAIT] / ticks_per_s / MAX(cpus, 1)};
}

static void add_traffic(Traffic *sum, double in, double out)
{
    *sum = isnan(sum->in) ? (Traffic){in, out} : (Traffic){sum->in + in, sum->out + out};
}

Traffic parse_network(const char *text, DeviceFilter *counts)
{
    enum {
        RECEIVED = 0,
        SENT = 8,
    };
    Traffic sum = {NAN, NAN};
    for (const char *line = text; line; line = next_line(line)) {
        const char *start = line + strspn(line, " ");
        size_t length = strcspn(start, ":\n");
        g_autofree char *name = g_strndup(start, length);
        if (start[length] == ':' && counts(name)) {
            double columns[COLUMNS_MAX];
            take_columns(start + length + 1, columns);
            add_traffic(&sum, columns[RECEIVED], columns[SENT]);
        }
    }
    return sum;
}

Traffic parse_disks(const char *text, DeviceFilter *counts)
{
    enum {
        SECTORS_READ = 2,
        SECTORS_WRITTEN = 6,
    };
    Traffic sum = {NAN, NAN};
    for (const char *line = text; line; line = next_line(line)) {
        const char *start = line + strspn(line, " 0123456789");
        size_t length = strcspn(start, " \n");
        g_autofree char *name = g_strndup(start, length);
        if (length > 0 && counts(name)) {
            double columns[COLUMNS_MAX];
            take_columns(start + length, columns);
            add_traffic(&sum, columns[SECTORS_READ] * SECTOR_BYTES,
                        columns[SECTORS_WRITTEN] * SECTOR_BYTES);
        }
    }
    return sum;
}
