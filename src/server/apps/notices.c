#include "server/apps/notices.h"

#include "http/server/refusal.h"
#include "http/status.h"
#include "server/apps/entry.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *english, *chinese;
} Phrase;

typedef struct {
    ErrorCode code;
    Phrase heading;
    const char *message, *output;
    Phrase action;
    char *link;
    bool reloads;
} Notice;

static const char style[] =
    ":root{color-scheme:light dark}"
    "body{font:16px/1.5 system-ui,sans-serif;max-width:44rem;margin:15vh auto;padding:0 1rem}"
    "h1{font-size:1.4rem}p::first-letter{text-transform:uppercase}"
    "pre{font-size:13px;white-space:pre-wrap;overflow-wrap:anywhere;padding:1rem;"
    "background:#8882;border-radius:6px}";

static void append_element(GString *page, const char *tag, const char *text)
{
    if (text && *text) {
        g_autofree char *escaped = g_markup_escape_text(text, -1);
        g_string_append_printf(page, "<%s>%s</%s>\n", tag, escaped, tag);
    }
}

static char *write_page(const Notice *notice, bool chinese)
{
    const char *heading = chinese ? notice->heading.chinese : notice->heading.english;
    GString *page = g_string_new("");
    g_string_printf(page,
                    "<!DOCTYPE html>\n<html lang=\"%s\"><meta name=\"viewport\" "
                    "content=\"width=device-width\">%s<style>%s</style>\n",
                    chinese ? "zh-CN" : "en",
                    notice->reloads ? "<meta http-equiv=\"refresh\" content=\"1\">" : "", style);
    append_element(page, "title", heading);
    append_element(page, "h1", heading);
    append_element(page, "p", notice->message);
    if (notice->link) {
        g_autofree char *anchor =
            g_markup_printf_escaped("<p><a href=\"%s\">%s</a></p>\n", notice->link,
                                    chinese ? notice->action.chinese : notice->action.english);
        g_string_append(page, anchor);
    }
    append_element(page, "pre", notice->output);
    return g_string_free(page, false);
}

static void respond(HttpRequest *request, const Notice *notice)
{
    bool as_page = strstr(http_request_header(request, "Accept") ?: "", "text/html");
    bool chinese = g_str_has_prefix(http_request_header(request, "Accept-Language") ?: "", "zh");
    char *text =
        as_page ? write_page(notice, chinese) : refusal_body(notice->code, notice->message);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    http_add_header(request, "Cache-Control", "no-store");
    http_add_header(request, "Content-Security-Policy",
                    "default-src 'none'; style-src 'unsafe-inline'");
    http_add_header(request, "X-Content-Type-Options", "nosniff");
    http_respond(request, http_status_for(notice->code),
                 as_page ? "text/html; charset=utf-8" : "application/json", body);
}

/* The console signs the browser in if need be, and sends it back with a ticket. */
static char *link_through_console(const HttpRequest *request, const AppOrigin *origin)
{
    const char *path = http_request_path(request), *query = http_request_query(request);
    g_autofree char *target = g_str_equal(path, ENTRY_PATH)
                                  ? g_strdup("/")
                                  : g_strconcat(path, *query ? "?" : "", query, NULL);
    g_autofree char *escaped = g_uri_escape_string(target, NULL, false);
    return g_strdup_printf("%s/open/%" PRId64 "/%s?worker=%d&path=%s", origin->console,
                           origin->job_id, origin->app, origin->rank, escaped);
}

void notice_of_error(HttpRequest *request, const AppOrigin *origin, const GError *error,
                     const char *output)
{
    Notice notice = {
        error_code(error),
        {"This app is not available", "此应用不可用"},
        error->message,
        output,
        {"Go to the console", "前往控制台"},
    };
    if (origin && notice.code == ERROR_UNAUTHENTICATED) {
        notice.heading = (Phrase){"Sign in to open this app", "登录后才能打开此应用"};
        notice.action = (Phrase){"Continue with Berth", "通过 Berth 继续"};
        notice.link = link_through_console(request, origin);
    } else if (origin) {
        notice.link = g_strdup_printf("%s/jobs/%" PRId64, origin->console, origin->job_id);
    }
    respond(request, &notice);
    g_free(notice.link);
}

void notice_of_waiting(HttpRequest *request, const char *holdup, const char *output)
{
    http_add_header(request, "Retry-After", "1");
    respond(
        request,
        &(Notice){ERROR_UNAVAILABLE, {"Starting…", "正在启动…"}, holdup, output, .reloads = true});
}
