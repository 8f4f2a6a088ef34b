#include "sched/fragmentation.h"

#include "sched/allocation.h"

enum {
    KINDS_MAX = 128
};

typedef struct {
    Resources each;
    double count;
} Kind;

struct Mix {
    Kind kinds[KINDS_MAX];
    int used;
    double total;
};

Mix *mix_new(void)
{
    return g_new0(Mix, 1);
}

Mix *mix_copy(const Mix *mix)
{
    return g_memdup2(mix, sizeof *mix);
}

void mix_free(Mix *mix)
{
    g_free(mix);
}

void mix_learn(Mix *mix, const Request *request)
{
    Kind *rarest = mix->kinds;
    mix->total++;
    for (Kind *kind = mix->kinds; kind < mix->kinds + mix->used; kind++) {
        if (kind->each.gpu_milli == request->each.gpu_milli &&
            kind->each.cpu_milli == request->each.cpu_milli) {
            kind->count++;
            return;
        }
        rarest = kind->count < rarest->count ? kind : rarest;
    }
    *(mix->used < KINDS_MAX ? &mix->kinds[mix->used++] : rarest) = (Kind){request->each, 1};
}

static double stranded(const Mix *mix, const Partition *partition, int64_t cpu_milli)
{
    double sum = 0;
    for (const Kind *kind = mix->kinds; kind < mix->kinds + mix->used; kind++) {
        int64_t wanted = kind->each.gpu_milli, all = 0, usable = 0;
        EACH (Card, card, partition->cards) {
            all += MAX(card->free_milli, 0);
            usable += card->free_milli >= MIN(wanted, WHOLE_CARD) ? card->free_milli : 0;
        }
        bool fits = wanted > 0 && usable >= wanted && cpu_milli >= kind->each.cpu_milli;
        sum += kind->count * (double)(fits ? all - usable : all);
    }
    return sum / MAX(mix->total, 1);
}

double fragmentation_growth(const Scheduler *scheduler, const Partition *partition,
                            const Request *request, Card *const *cards, int count)
{
    double before = stranded(scheduler->mix, partition, partition->free.cpu_milli);
    for (int i = 0; i < count; i++) {
        cards[i]->free_milli -= request_card_milli(request, cards[i]);
    }
    double after =
        stranded(scheduler->mix, partition, partition->free.cpu_milli - request->each.cpu_milli);
    for (int i = 0; i < count; i++) {
        cards[i]->free_milli += request_card_milli(request, cards[i]);
    }
    return after - before;
}
