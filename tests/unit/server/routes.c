/* Holds the OpenAPI document and the route table to each other. */
#include "server/api/routes.h"
#include "base/yaml_json.h"
#include "server/embedded.h"

#include <string.h>

static const char *const permission_names[] = {
    [ALLOW_ANYONE] = "anyone",
    [ALLOW_USER] = "user",
    [ALLOW_IN_PERSON] = "user-in-person",
    [ALLOW_ADMINISTRATOR] = "administrator",
    [ALLOW_AGENT] = "agent",
    [ALLOW_GROUP_OWNER] = "group-owner",
    [ALLOW_JOB_VIEW] = "job-view",
    [ALLOW_JOB_OPERATE] = "job-operate",
    [ALLOW_JOB_OWN] = "job-own",
};

static char *documented_query(const json_t *document, const json_t *operation)
{
    const json_t *shared = json_object_get(json_object_get(document, "components"), "parameters");
    const json_t *parameters = json_object_get(operation, "parameters");
    GString *names = g_string_new("");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = json_array_get(parameters, i);
        const char *reference = json_get_text(parameter, "$ref");
        parameter = reference ? json_object_get(shared, strrchr(reference, '/') + 1) : parameter;
        if (g_str_equal(json_get_text(parameter, "in"), "query")) {
            g_string_append_printf(names, "%s%s", names->len ? " " : "",
                                   json_get_text(parameter, "name"));
        }
    }
    return g_string_free(names, false);
}

static void test_the_document_describes_exactly_the_routes(void)
{
    g_autoptr(json_t) document =
        yaml_to_json(embedded_openapi[0], strlen(embedded_openapi[0]), NULL, NULL);
    json_t *paths = json_object_get(document, "paths");
    for (const Route *route = api_routes; route->method; route++) {
        g_test_message("%s %s", route->method, route->path);
        g_autofree char *method = g_ascii_strdown(route->method, -1);
        json_t *item = json_object_get(paths, route->path);
        const json_t *operation = json_object_get(item, method);
        g_assert_cmpstr(json_get_text(operation, "x-permission"), ==,
                        permission_names[route->permission]);
        g_autofree char *query = documented_query(document, operation);
        g_assert_cmpstr(query, ==, route->query ? route->query : "");
        g_assert_cmpint(json_object_get(operation, "requestBody") != NULL, ==,
                        route->body != BODY_NONE);

        json_object_del(item, method);
        json_object_del(item, "parameters");
        if (json_object_size(item) == 0) {
            json_object_del(paths, route->path);
        }
    }
    g_autofree char *without_a_route = json_encode(paths);
    g_assert_cmpstr(without_a_route, ==, "{}");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/the-document-describes-exactly-the-routes",
                    test_the_document_describes_exactly_the_routes);
    return g_test_run();
}
