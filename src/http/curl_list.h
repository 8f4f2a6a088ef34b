/* Scope cleanup for libcurl's lists, for the code that hides that library. */
#pragma once

#include <curl/curl.h>
#include <glib.h>

typedef struct curl_slist CurlList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CurlList, curl_slist_free_all)
