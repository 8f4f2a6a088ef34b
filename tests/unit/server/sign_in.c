/* The limits on guessing passwords, and whose guess it is. */
#include "server/accounts/throttle.h"
#include "server/site/proxies.h"

#include <sodium.h>
#include <stdio.h>

#define HOUR_MS INT64_C(3600000)

static Throttle *new_throttle(void)
{
    return throttle_new((const uint8_t[THROTTLE_KEY_BYTES]){1});
}

/* How many of `count` tries at one moment go through. A NULL is different in each. */
static int guess(Throttle *throttle, const char *account, const char *address, int count,
                 int64_t now_ms)
{
    int allowed = 0;
    for (int i = 0; i < count; i++) {
        char other[16];
        snprintf(other, sizeof other, "%d", i);
        allowed += throttle_try(throttle, account ?: other, address ?: other, now_ms) == 0;
    }
    return allowed;
}

static void test_each_limit_allows_a_burst_and_then_a_trickle(void)
{
    static const struct {
        const char *account, *address;
        int burst;
        int64_t interval_ms;
    } cases[] = {
        {"ada", "here", 10, 60000},
        {NULL, "here", 50, 5000},
        {"ada", NULL, 30, 10000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Throttle) throttle = new_throttle();
        const char *account = cases[i].account, *address = cases[i].address;
        int64_t interval_ms = cases[i].interval_ms;
        g_assert_cmpint(guess(throttle, account, address, 100, 0), ==, cases[i].burst);
        g_assert_cmpint(throttle_try(throttle, "ada", "here", 1), ==, interval_ms - 1);
        g_assert_cmpint(throttle_try(throttle, "bob", "there", 1), ==, 0);
        g_assert_cmpint(guess(throttle, account, address, 100, interval_ms), ==, 1);
        g_assert_cmpint(guess(throttle, account, address, 100, HOUR_MS), ==, cases[i].burst);
    }
}

static void test_one_guesser_never_keeps_the_user_out(void)
{
    g_autoptr(Throttle) throttle = new_throttle();
    for (int64_t now_ms = 0; now_ms < HOUR_MS; now_ms += 1000) {
        guess(throttle, "ada", "there", 20, now_ms);
        g_autofree char *new_place = g_strdup_printf("place %" G_GINT64_FORMAT, now_ms);
        g_assert_cmpint(throttle_try(throttle, "ada", new_place, now_ms), ==, 0);
        throttle_forgive(throttle, "ada", new_place);
    }
}

static void test_many_guessers_leave_a_familiar_address_open(void)
{
    g_autoptr(Throttle) throttle = new_throttle();
    g_assert_cmpint(throttle_try(throttle, "ada", "home", 0), ==, 0);
    throttle_forgive(throttle, "ada", "home");
    guess(throttle, "ada", NULL, 1000, 0);
    guess(throttle, NULL, "home", 1000, 0);
    g_assert_cmpint(throttle_try(throttle, "ada", "hotel", 0), >, 0);
    g_assert_cmpint(guess(throttle, "ada", "home", 100, 0), ==, 10);
}

static void test_a_right_password_does_not_clear_earlier_guesses(void)
{
    g_autoptr(Throttle) throttle = new_throttle();
    guess(throttle, "ada", "shared", 10, 0);
    throttle_forgive(throttle, "ada", "shared");
    g_assert_cmpint(guess(throttle, "ada", "shared", 10, 0), ==, 1);
}

static void test_only_listed_proxies_are_believed(void)
{
    static char *const proxies[] = {"127.0.0.1", "10.42.0.0/15", "fd00::/8", NULL};
    static const struct {
        const char *peer, *forwarded_for, *client;
    } cases[] = {
        {"192.0.2.1", NULL, "192.0.2.1"},
        {"192.0.2.1", "192.0.2.9", "192.0.2.1"},
        {"10.44.0.1", "192.0.2.9", "10.44.0.1"},
        {"127.0.0.1", NULL, "127.0.0.1"},
        {"127.0.0.1", "unknown", "127.0.0.1"},
        {"127.0.0.1", "192.0.2.8, 192.0.2.9", "192.0.2.9"},
        {"fd00::1", "192.0.2.8, 192.0.2.9, 10.43.255.1", "192.0.2.9"},
        {"2001:db8:1:2:3:4:5:6", NULL, "2001:db8:1:2::/64"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *client =
            proxies_find_client(proxies, cases[i].peer, cases[i].forwarded_for);
        g_assert_cmpstr(client, ==, cases[i].client);
    }
    static const char *const wrong[] = {"proxy.example", "beef", "10.0.0.0/33", "10.0.0.0/"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(json_t) value = json_string(wrong[i]);
        g_assert_false(field_proxies(&(Field){.min = 1, .max = 60}, value, &(GStrv){0}, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_assert_cmpint(sodium_init(), >=, 0);
    g_test_add_func("/each-limit-allows-a-burst-and-then-a-trickle",
                    test_each_limit_allows_a_burst_and_then_a_trickle);
    g_test_add_func("/one-guesser-never-keeps-the-user-out",
                    test_one_guesser_never_keeps_the_user_out);
    g_test_add_func("/many-guessers-leave-a-familiar-address-open",
                    test_many_guessers_leave_a_familiar_address_open);
    g_test_add_func("/a-right-password-does-not-clear-earlier-guesses",
                    test_a_right_password_does_not_clear_earlier_guesses);
    g_test_add_func("/only-listed-proxies-are-believed", test_only_listed_proxies_are_believed);
    return g_test_run();
}
