#include "base/suggest.h"

#include <glib.h>
#include <string.h>

enum {
    WORD_MAX = 40,
    FAR = 1000,
};

static char fold(char c)
{
    return c == '-' ? '_' : g_ascii_tolower(c);
}

/* Edit distance in which swapping two neighbours is one slip. */
static int distance(const char *a, const char *b)
{
    int rows = (int)strlen(a), columns = (int)strlen(b);
    if (rows > WORD_MAX || columns > WORD_MAX) {
        return FAR;
    }
    int cost[WORD_MAX + 1][WORD_MAX + 1] = {0};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = MIN(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *suggest(const char *word, const char *const *known)
{
    const char *best = NULL;
    int allowed = strlen(word) > 4 ? 2 : 1;
    int best_distance = allowed + 1;
    for (; *known; known++) {
        int slips = distance(word, *known);
        /* "mem" for "memory", or "timeout" for "time", is many edits but plainly meant. */
        size_t common = MIN(strlen(word), strlen(*known));
        if (common >= 3 && g_ascii_strncasecmp(word, *known, common) == 0) {
            slips = MIN(slips, allowed);
        }
        if (slips < best_distance) {
            best = *known;
            best_distance = slips;
        }
    }
    return best;
}
