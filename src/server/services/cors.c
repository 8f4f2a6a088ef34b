#include "server/services/cors.h"

void cors_allow(HttpRequest *http)
{
    http_add_header(http, "Access-Control-Allow-Origin", "*");
    http_add_header(http, "Access-Control-Expose-Headers", "*");
}

bool cors_answer_preflight(HttpRequest *http)
{
    if (!g_str_equal(http_request_method(http), "OPTIONS") ||
        !http_request_header(http, "Access-Control-Request-Method")) {
        return false;
    }
    http_add_header(http, "Access-Control-Allow-Methods", "*");
    /* The wildcard does not cover the first. */
    http_add_header(http, "Access-Control-Allow-Headers", "Authorization, *");
    http_add_header(http, "Access-Control-Max-Age", "7200");
    http_respond(http, 204, NULL, NULL);
    return true;
}
