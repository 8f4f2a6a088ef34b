/* What people type, paste and save. */
#include "base/clock.h"
#include "base/csv_reader.h"
#include "base/units.h"
#include "base/worker_id.h"
#include "http/client/url.h"
#include "http/range.h"
#include "server/diagnosis/condition.h"
#include "server/images/reference.h"
#include "server/usage/calendar.h"
#include "spec/public_key.h"
#include "targets.h"

static void check_round_trip(const char *text, bool (*parse)(const char *, int64_t *, GError **),
                             char *(*format)(int64_t))
{
    int64_t amount = 0, again = 0;
    /* Amounts pass through doubles, which keep 15 digits. */
    if (parse(text, &amount, NULL) && amount < 100 * TIB) {
        g_autofree char *formatted = format(amount);
        g_assert_true(parse(formatted, &again, NULL));
        g_assert_cmpint(again, ==, amount);
    }
}

void fuzz_amounts(Input input)
{
    check_round_trip(input.bytes, size_parse, size_format);
    check_round_trip(input.bytes, duration_parse, duration_format);
    check_round_trip(input.bytes, milli_parse, milli_format);
    int64_t time_ms = 0;
    if (clock_parse(input.bytes, &time_ms)) {
        clock_format(time_ms, (char[CLOCK_TEXT_SIZE]){0});
    }
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    calendar_parse(zone, input.bytes, &time_ms, NULL);
    worker_id_parse(input.bytes, &(WorkerId){0});
    const HttpRange range = http_range_parse(input.bytes, 1000);
    g_assert_true(range.status != 206 ||
                  (range.offset >= 0 && range.length > 0 && range.offset + range.length <= 1000));
}

static bool read_row(const CsvRow *row, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_assert_true(g_utf8_validate(csv_text(row, 0), -1, NULL));
    int64_t whole = 0;
    double number = 0;
    csv_time(row, 2, &whole, NULL);
    g_assert_true(!csv_integer(row, 1, 100, &whole, NULL) || (whole >= 0 && whole <= 100));
    g_assert_true(!csv_number(row, 1, 100, &number, NULL) || (number >= 0 && number <= 100));
    return true;
}

void fuzz_table(Input input)
{
    static const CsvColumn columns[] = {{"name"}, {"count", true}, {"at", true}, {0}};
    g_autofree char *text = csv_decode(input.bytes, input.size, NULL);
    if (text) {
        csv_parse(text, columns, read_row, NULL, NULL);
    }
}

void fuzz_pasted_text(Input input)
{
    g_autoptr(GPtrArray) keys = public_keys_parse(input.bytes, input.size, NULL);
    for (guint i = 0; keys && i < keys->len; i++) {
        const PublicKey *key = keys->pdata[i];
        g_free(public_key_fingerprint(key->base64));
        g_assert_cmpint(public_key_rsa_bits(key), >=, 0);
    }
    g_autofree char *reference = reference_complete(input.bytes, NULL);
    g_autofree char *again = reference ? reference_complete(reference, NULL) : NULL;
    g_assert_cmpstr(again, ==, reference);
    ImageName name;
    g_assert_true(!image_name_parse(input.bytes, &name, NULL) || !strstr(name.path, ".."));
    g_autoptr(ServerUrl) url = server_url_parse(input.bytes, NULL);
    g_assert_true(!url || url->secure || url->loopback);
    condition_parse(input.bytes, &(Condition){0}, NULL);
}
