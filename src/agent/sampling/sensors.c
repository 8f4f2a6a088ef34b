#include "agent/sampling/sensors.h"

#include "agent/nvml_library.h"
#include "base/clock.h"
#include "wire/reading.h"

enum {
    XIDS_PER_READ_MAX = 256,
    XID_REMEMBERED_MS = 24 * 3600 * 1000,
};

typedef struct {
    NvmlDevice *device; /* NULL until it has answered. */
    char id[NVML_TEXT_SIZE];
    bool tells_of_xids;
    int64_t xid_count;
    unsigned long long hardware_xid; /* The latest, if any. */
    int64_t hardware_xid_ms; /* By the wall clock, which tells it from an earlier agent's. */
} Card;

struct Sensors {
    Nvml *nvml;
    NvmlEventSet *events; /* May be NULL. */
    unsigned count;
    Card *cards;
};

Sensors *sensors_open(GError **error)
{
    g_autoptr(Nvml) nvml = nvml_open(error);
    unsigned count = 0;
    if (!nvml || !nvml_check(nvml, nvml->get_count(&count), error)) {
        return NULL;
    }
    NvmlEventSet *events = NULL;
    bool has_events = nvml->make_events && nvml->register_events && nvml->await_event &&
                      nvml->make_events(&events) == NVML_SUCCESS;
    Sensors *sensors = g_new(Sensors, 1);
    *sensors =
        (Sensors){g_steal_pointer(&nvml), has_events ? events : NULL, count, g_new0(Card, count)};
    return sensors;
}

static bool meet(Sensors *sensors, unsigned index)
{
    const Nvml *nvml = sensors->nvml;
    Card *card = &sensors->cards[index];
    NvmlDevice *device = NULL;
    if (!card->device && nvml->get_device(index, &device) == NVML_SUCCESS &&
        nvml->get_uuid(device, card->id, sizeof card->id) == NVML_SUCCESS) {
        card->device = device;
        card->tells_of_xids =
            sensors->events &&
            nvml->register_events(device, NVML_EVENT_XID, sensors->events) == NVML_SUCCESS;
    }
    return card->device;
}

/* NVIDIA's own device plugin keeps a card in service after these. */
static bool is_a_programs_fault(unsigned long long xid)
{
    return xid == 13 || xid == 31 || xid == 43 || xid == 45 || xid == 68 || xid == 109;
}

static void collect_xids(Sensors *sensors)
{
    NvmlEvent event = {0};
    for (int i = 0; i < XIDS_PER_READ_MAX && sensors->events &&
                    sensors->nvml->await_event(sensors->events, &event, 0) == NVML_SUCCESS;
         i++) {
        for (unsigned index = 0; index < sensors->count; index++) {
            Card *card = &sensors->cards[index];
            if (card->device != event.device || event.type != NVML_EVENT_XID) {
                continue;
            }
            card->xid_count++;
            if (!is_a_programs_fault(event.data)) {
                card->hardware_xid = event.data;
                card->hardware_xid_ms = MAX(clock_now_ms(), card->hardware_xid_ms + 1);
            }
        }
    }
}

static NvmlResult read_memory(const Nvml *nvml, NvmlDevice *device, double *used_bytes)
{
    NvmlMemoryV2 memory;
    NvmlResult result = nvml_read_memory(nvml, device, &memory);
    *used_bytes = result == NVML_SUCCESS ? (double)memory.used : NAN;
    return result;
}

static double read_ecc(const Nvml *nvml, NvmlDevice *device, NvmlEccError kind)
{
    unsigned long long count = 0;
    return nvml->get_ecc && nvml->get_ecc(device, kind, NVML_VOLATILE_ECC, &count) == NVML_SUCCESS
               ? (double)count
               : NAN;
}

static void read_gauges(const Nvml *nvml, NvmlDevice *device, double *values,
                        double *memory_traffic)
{
    NvmlUtilization busy;
    unsigned number = 0;
    if (nvml->get_utilisation && nvml->get_utilisation(device, &busy) == NVML_SUCCESS) {
        values[METRIC_GPU_UTILISATION] = busy.gpu;
        *memory_traffic = busy.memory;
    }
    if (nvml->get_temperature &&
        nvml->get_temperature(device, NVML_TEMPERATURE_GPU, &number) == NVML_SUCCESS) {
        values[METRIC_GPU_TEMPERATURE] = number;
    }
    if (nvml->get_fan && nvml->get_fan(device, &number) == NVML_SUCCESS) {
        values[METRIC_GPU_FAN] = number;
    }
    if (nvml->get_power && nvml->get_power(device, &number) == NVML_SUCCESS) {
        values[METRIC_GPU_POWER] = number / 1000.0;
    }
    values[METRIC_GPU_ECC_CORRECTED] = read_ecc(nvml, device, NVML_ECC_CORRECTED);
    values[METRIC_GPU_ECC_UNCORRECTED] = read_ecc(nvml, device, NVML_ECC_UNCORRECTED);
}

/* Why it cannot be used at all, or NULL. */
static const char *state_of(NvmlResult result)
{
    return result == NVML_ERROR_GPU_IS_LOST      ? "it has fallen off the bus"
           : result == NVML_ERROR_RESET_REQUIRED ? "it needs a reset"
                                                 : NULL;
}

static json_t *describe_fault(const Card *card, NvmlResult result, const double *values)
{
    double uncorrected = values[METRIC_GPU_ECC_UNCORRECTED];
    return json_pack("{ss? sI sI sI}", "state", state_of(result), "ecc",
                     (json_int_t)(uncorrected > 0 ? MIN(uncorrected, G_MAXINT32) : 0), "xid",
                     (json_int_t)card->hardware_xid, "xid_at", (json_int_t)card->hardware_xid_ms);
}

/* The gravest thing that is wrong with it, or NULL. */
static json_t *diagnose(const Nvml *nvml, const Card *card, NvmlResult result, const double *values)
{
    if (state_of(result)) {
        return json_string(state_of(result));
    }
    double uncorrected = values[METRIC_GPU_ECC_UNCORRECTED];
    if (uncorrected > 0) {
        return json_sprintf("it has had %.0f uncorrected ECC error%s", uncorrected,
                            uncorrected > 1 ? "s" : "");
    }
    if (card->hardware_xid && clock_now_ms() - card->hardware_xid_ms < XID_REMEMBERED_MS) {
        return json_sprintf("it reported Xid error %llu", card->hardware_xid);
    }
    unsigned limit = 0;
    bool too_hot =
        nvml->get_threshold &&
        nvml->get_threshold(card->device, NVML_THRESHOLD_SLOWDOWN, &limit) == NVML_SUCCESS &&
        limit > 0 && values[METRIC_GPU_TEMPERATURE] >= limit;
    return too_hot ? json_sprintf("it has reached %u °C, at which it slows down", limit) : NULL;
}

static json_t *read_card(const Sensors *sensors, unsigned index)
{
    const Card *card = &sensors->cards[index];
    Reading reading = reading_none();
    NvmlResult result = read_memory(sensors->nvml, card->device, &reading.of[METRIC_GPU_MEMORY]);
    double memory_traffic = NAN;
    read_gauges(sensors->nvml, card->device, reading.of, &memory_traffic);
    reading.of[METRIC_GPU_XID_ERRORS] = card->tells_of_xids ? (double)card->xid_count : NAN;
    json_t *json = reading_to_json(&reading);
    json_object_set_new(json, "id", json_text(card->id));
    json_object_set_new(json, "index", json_integer(index));
    json_object_set_new(json, "memory_traffic", json_amount(memory_traffic));
    json_object_set_new(json, "problem",
                        diagnose(sensors->nvml, card, result, reading.of) ?: json_null());
    json_object_set_new(json, "fault", describe_fault(card, result, reading.of));
    return json;
}

/* Only memory is measured for each. They share the card's heat and its troubles, and the card keeps
 * the rest, which would count several times in a sum. */
static void add_instances(const Nvml *nvml, NvmlDevice *device, json_t *card, json_t *cards)
{
    g_autoptr(GArray) instances = nvml_list_instances(nvml, device);
    for (guint i = 0; instances && i < instances->len; i++) {
        NvmlDevice *instance = g_array_index(instances, MigInstance, i).device;
        char id[NVML_TEXT_SIZE];
        if (nvml->get_uuid(instance, id, sizeof id) != NVML_SUCCESS) {
            continue;
        }
        Reading reading = reading_none();
        reading.of[METRIC_GPU_TEMPERATURE] = reading_from_json(card).of[METRIC_GPU_TEMPERATURE];
        read_memory(nvml, instance, &reading.of[METRIC_GPU_MEMORY]);
        json_t *json = reading_to_json(&reading);
        json_object_set_new(json, "id", json_text(id));
        json_object_set(json, "index", json_object_get(card, "index"));
        json_object_set(json, "problem", json_object_get(card, "problem"));
        json_object_set(json, "fault", json_object_get(card, "fault"));
        json_array_append_new(cards, json);
        json_object_del(card, metric_info(METRIC_GPU_MEMORY)->name);
    }
}

json_t *sensors_read(Sensors *sensors)
{
    json_t *cards = json_array();
    collect_xids(sensors);
    for (unsigned index = 0; index < sensors->count; index++) {
        if (meet(sensors, index)) {
            json_t *card = read_card(sensors, index);
            json_array_append_new(cards, card);
            add_instances(sensors->nvml, sensors->cards[index].device, card, cards);
        }
    }
    return cards;
}
