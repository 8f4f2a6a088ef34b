#include "server/billing/bill.h"

#include "base/order.h"
#include "base/units.h"
#include "server/billing/money.h"

#include <inttypes.h>

const char *const priced_items[] = {"gpu", "cpu", "memory", "storage", NULL};

static const struct {
    const char *name, *unit;
    int64_t unit_size;
} items[] = {
    [ITEM_GPU] = {"gpu", "GPU-hour", 1000},
    [ITEM_CPU] = {"cpu", "CPU-hour", 1000},
    [ITEM_MEMORY] = {"memory", "GiB-hour", GIB},
    [ITEM_STORAGE] = {"storage", "GiB-month", GIB},
    [ITEM_RESERVATION] = {"reservation", "GPU-hour", 1000},
    [ITEM_COVERED] = {"covered", "GPU-hour", 1000},
};

/* A change in what a group holds or has reserved in a pool. */
typedef struct {
    int64_t time_ms, held_milli, reserved_milli;
} Shift;

typedef struct {
    Tenancy of;
    GArray *shifts;
} Coverage;

struct Bill {
    Span month, period;
    GStringChunk *names;
    GArray *prices;
    GArray *coverages; /* One for each group and pool that has a term. */
    GPtrArray *charges;
    GHashTable *by_key; /* The same charges. */
};

const char *item_name(Item item)
{
    return items[item].name;
}

const char *item_unit(Item item)
{
    return items[item].unit;
}

Bill *bill_new(Span month, int64_t now_ms)
{
    Bill *bill = g_new(Bill, 1);
    *bill = (Bill){
        .month = month,
        .period = {month.start_ms, MIN(month.end_ms, now_ms)},
        .names = g_string_chunk_new(KIB),
        .prices = g_array_new(false, false, sizeof(Price)),
        .coverages = g_array_new(false, false, sizeof(Coverage)),
        .charges = g_ptr_array_new_with_free_func(g_free),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return bill;
}

static char *keep(Bill *bill, const char *name)
{
    return name ? g_string_chunk_insert_const(bill->names, name) : NULL;
}

void bill_add_price(Bill *bill, const Price *price)
{
    Price kept = *price;
    kept.pool = keep(bill, price->pool);
    g_array_append_val(bill->prices, kept);
}

static bool overrules(const Price *price, const Price *other)
{
    return !*price->pool == !*other->pool ? price->start_ms > other->start_ms : *price->pool != 0;
}

/* The price as the span starts, or NULL. Cuts the span short where that may change. */
static const Price *price_for(const Bill *bill, const char *pool, Item item, Span *span)
{
    const Price *found = NULL;
    for (guint i = 0; i < bill->prices->len; i++) {
        const Price *price = &g_array_index(bill->prices, Price, i);
        if (price->item != item || (*price->pool && g_strcmp0(price->pool, pool) != 0)) {
            continue;
        }
        if (price->start_ms > span->start_ms) {
            span->end_ms = MIN(span->end_ms, price->start_ms);
        } else if (!found || overrules(price, found)) {
            found = price;
        }
    }
    return found;
}

static void charge(Bill *bill, const Tenancy *of, Item item, int64_t nanos, Exposure amount)
{
    g_autofree char *key = g_strdup_printf("%" PRId64 " %s %s %d %" PRId64, of->user_id,
                                           of->group ?: "", of->pool ?: "", item, nanos);
    Charge *line = g_hash_table_lookup(bill->by_key, key);
    if (!line) {
        line = g_new(Charge, 1);
        *line = (Charge){keep(bill, of->user),
                         keep(bill, of->group),
                         keep(bill, of->pool),
                         of->user_id,
                         item,
                         nanos};
        g_ptr_array_add(bill->charges, line);
        g_hash_table_insert(bill->by_key, g_steal_pointer(&key), line);
    }
    line->amount += amount;
}

static void charge_by_prices(Bill *bill, const Tenancy *of, Item item, int64_t held, Span span)
{
    for (Span rest = span_overlap(span, bill->period); held > 0 && span_length_ms(rest) > 0;) {
        Span part = rest;
        const Price *price =
            price_for(bill, of->pool, item == ITEM_COVERED ? ITEM_GPU : item, &part);
        if (price) {
            charge(bill, of, item, price->nanos, (Exposure)held * span_length_ms(part));
        }
        rest.start_ms = part.end_ms;
    }
}

static GArray *shifts_of(const Bill *bill, const Tenancy *of)
{
    for (guint i = 0; i < bill->coverages->len; i++) {
        const Coverage *coverage = &g_array_index(bill->coverages, Coverage, i);
        if (g_strcmp0(coverage->of.group, of->group) == 0 &&
            g_strcmp0(coverage->of.pool, of->pool) == 0) {
            return coverage->shifts;
        }
    }
    return NULL;
}

static void add_shifts(GArray *shifts, Span span, int64_t held_milli, int64_t reserved_milli)
{
    const Shift pair[] = {{span.start_ms, held_milli, reserved_milli},
                          {span.end_ms, -held_milli, -reserved_milli}};
    g_array_append_vals(shifts, pair, G_N_ELEMENTS(pair));
}

void bill_add_term(Bill *bill, const Term *term)
{
    const Tenancy of = {.group = keep(bill, term->group), .pool = keep(bill, term->pool)};
    int64_t length_ms = span_length_ms(span_overlap(term->span, bill->period));
    if (length_ms == 0) {
        return;
    }
    GArray *shifts = shifts_of(bill, &of);
    if (!shifts) {
        shifts = g_array_new(false, false, sizeof(Shift));
        g_array_append_vals(bill->coverages, &(Coverage){of, shifts}, 1);
    }
    add_shifts(shifts, term->span, 0, term->gpu_milli);
    charge(bill, &of, ITEM_RESERVATION, term->nanos, (Exposure)term->gpu_milli * length_ms);
}

void bill_add_holding(Bill *bill, const Holding *holding)
{
    const Tenancy *of = &holding->of;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        charge_by_prices(bill, of, (Item)resource, holding->held.of[resource], holding->span);
    }
    charge_by_prices(bill, of, ITEM_STORAGE, holding->storage_bytes, holding->span);
    GArray *shifts = shifts_of(bill, of);
    if (shifts) {
        add_shifts(shifts, holding->span, holding->held.gpu_milli, 0);
    }
}

static int compare_shifts(const void *a, const void *b)
{
    return compare_numbers(((const Shift *)a)->time_ms, ((const Shift *)b)->time_ms);
}

/* A reservation covers so many GPUs at each moment; hours that go unused are not saved up. */
static void cover(Bill *bill, const Coverage *coverage)
{
    g_array_sort(coverage->shifts, compare_shifts);
    Shift level = {0};
    for (guint i = 0; i < coverage->shifts->len; i++) {
        const Shift *shift = &g_array_index(coverage->shifts, Shift, i);
        charge_by_prices(bill, &coverage->of, ITEM_COVERED,
                         MIN(level.held_milli, level.reserved_milli),
                         (Span){level.time_ms, shift->time_ms});
        level = (Shift){shift->time_ms, level.held_milli + shift->held_milli,
                        level.reserved_milli + shift->reserved_milli};
    }
}

static int compare_charges(const void *one, const void *other)
{
    const Charge *a = *(Charge *const *)one, *b = *(Charge *const *)other;
    const int orders[] = {
        g_strcmp0(a->group, b->group),       g_strcmp0(a->user, b->user),
        g_strcmp0(a->pool, b->pool),         compare_numbers(a->item, b->item),
        compare_numbers(a->nanos, b->nanos),
    };
    size_t first = 0;
    while (first + 1 < G_N_ELEMENTS(orders) && orders[first] == 0) {
        first++;
    }
    return orders[first];
}

void bill_close(Bill *bill)
{
    for (guint i = 0; i < bill->coverages->len; i++) {
        cover(bill, &g_array_index(bill->coverages, Coverage, i));
    }
    for (guint i = 0; i < bill->charges->len; i++) {
        Charge *line = bill->charges->pdata[i];
        int64_t unit = items[line->item].unit_size *
                       (line->item == ITEM_STORAGE ? span_length_ms(bill->month) : HOUR_MS);
        int64_t cents = money_cost_cents(line->amount, unit, line->nanos);
        line->quantity = (double)line->amount / (double)unit;
        line->cents = line->item == ITEM_COVERED ? -cents : cents;
    }
    g_ptr_array_sort(bill->charges, compare_charges);
}

const GPtrArray *bill_charges(const Bill *bill)
{
    return bill->charges;
}

void bill_free(Bill *bill)
{
    for (guint i = 0; i < bill->coverages->len; i++) {
        g_array_unref(g_array_index(bill->coverages, Coverage, i).shifts);
    }
    g_string_chunk_free(bill->names);
    g_array_unref(bill->prices);
    g_array_unref(bill->coverages);
    g_ptr_array_unref(bill->charges);
    g_hash_table_unref(bill->by_key);
    g_free(bill);
}
