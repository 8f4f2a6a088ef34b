#include "server/people/oidc.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "http/client/fetch.h"
#include "server/people/claims.h"

#include <sodium.h>
#include <string.h>

enum {
    PATIENCE_S = 10
};

static char *digest_of(const char *text)
{
    guchar hash[crypto_hash_sha256_BYTES];
    char encoded[2 * sizeof hash];
    crypto_hash_sha256(hash, (const guchar *)text, strlen(text));
    return g_strdup(sodium_bin2base64(encoded, sizeof encoded, hash, sizeof hash,
                                      sodium_base64_VARIANT_URLSAFE_NO_PADDING));
}

static char *derive(const OidcVisit *visit, const char *purpose)
{
    g_autofree char *text = g_strconcat(purpose, " ", visit->secret, NULL);
    return digest_of(text);
}

/* Of names and values by turns. */
static char *encode_form(const char *const *pairs)
{
    GString *form = g_string_new("");
    for (; *pairs; pairs += 2) {
        g_string_append_printf(form, "%s%s=", form->len ? "&" : "", pairs[0]);
        g_string_append_uri_escaped(form, pairs[1], NULL, false);
    }
    return g_string_free(form, false);
}

/* `header` and `form` are optional. */
static json_t *ask(const OidcSettings *settings, const char *url, char *header, const char *form,
                   GError **error)
{
    if (!url || !g_str_has_prefix(url, "https://")) {
        error_set(error, ERROR_UNAVAILABLE, "the provider names an endpoint that is not https");
        return NULL;
    }
    g_autofree char *authorities =
        settings->certificate ? file_read(settings->certificate, MIB, NULL, error) : NULL;
    g_autoptr(Fetcher) fetcher = authorities || !settings->certificate
                                     ? fetcher_new(&(FetcherTrust){authorities}, error)
                                     : NULL;
    const Fetch fetch = {url, (char *[]){header, NULL}, MIB, PATIENCE_S, .body = form};
    g_autoptr(HttpResponse) response = fetcher ? fetcher_get(fetcher, &fetch, error) : NULL;
    if (!response) {
        return NULL;
    }
    g_autoptr(json_t) answer = json_loadb(response->body->str, response->body->len, 0, NULL);
    if (response->status != 200 || !json_is_object(answer)) {
        error_set(error, response->status == 400 ? ERROR_UNAUTHENTICATED : ERROR_UNAVAILABLE,
                  "the provider answers %ld: %.200s", response->status,
                  json_get_text(answer, "error_description")
                      ?: (json_get_text(answer, "error") ?: "no JSON"));
        return NULL;
    }
    return g_steal_pointer(&answer);
}

static json_t *discover(const OidcSettings *settings, GError **error)
{
    const char *issuer = settings->issuer;
    g_autofree char *url = g_strconcat(issuer, g_str_has_suffix(issuer, "/") ? "" : "/",
                                       ".well-known/openid-configuration", NULL);
    g_autoptr(json_t) provider = ask(settings, url, NULL, NULL, error);
    if (provider && g_strcmp0(json_get_text(provider, "issuer"), issuer) != 0) {
        error_set(error, ERROR_UNAVAILABLE,
                  "the provider calls itself %.200s; give that as the issuer",
                  json_get_text(provider, "issuer") ?: "nothing");
        return NULL;
    }
    return g_steal_pointer(&provider);
}

char *oidc_begin(const OidcVisit *visit, GError **error)
{
    const OidcSettings *settings = visit->settings;
    g_autoptr(json_t) provider = discover(settings, error);
    const char *endpoint = json_get_text(provider, "authorization_endpoint") ?: "";
    if (provider && !g_str_has_prefix(endpoint, "https://")) {
        error_set(error, ERROR_UNAVAILABLE, "the provider has no https page to sign in at");
        return NULL;
    }
    g_autofree char *state = derive(visit, "state"), *nonce = derive(visit, "nonce");
    g_autofree char *verifier = derive(visit, "verifier"), *challenge = digest_of(verifier);
    g_autofree char *query = encode_form((const char *[]){
        "response_type", "code", "client_id", settings->client_id, "redirect_uri",
        visit->return_url, "scope", settings->scopes, "state", state, "nonce", nonce,
        "code_challenge", challenge, "code_challenge_method", "S256", NULL});
    return provider ? g_strconcat(endpoint, strchr(endpoint, '?') ? "&" : "?", query, NULL) : NULL;
}

/* RFC 6749, 2.3.1. */
static char *client_header(const OidcSettings *settings, GError **error)
{
    g_autofree char *secret = secret_file_read(settings->client_secret_file, error);
    if (!secret) {
        return NULL;
    }
    g_autoptr(GString) pair = g_string_new("");
    g_string_append_uri_escaped(pair, settings->client_id, NULL, false);
    g_string_append_c(pair, ':');
    g_string_append_uri_escaped(pair, secret, NULL, false);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair->str, pair->len);
    return g_strconcat("Authorization: Basic ", encoded, NULL);
}

static json_t *redeem(const OidcVisit *visit, const json_t *provider, const char *code,
                      GError **error)
{
    const OidcSettings *settings = visit->settings;
    g_autofree char *header = settings->client_secret_file ? client_header(settings, error) : NULL;
    g_autofree char *verifier = derive(visit, "verifier");
    g_autofree char *form = encode_form((const char *[]){
        "grant_type", "authorization_code", "code", code, "redirect_uri", visit->return_url,
        "code_verifier", verifier, header ? NULL : "client_id", settings->client_id, NULL});
    return header || !settings->client_secret_file
               ? ask(settings, json_get_text(provider, "token_endpoint"), header, form, error)
               : NULL;
}

/* A provider may keep all but the subject out of its ID token. */
static bool add_user_info(const OidcSettings *settings, const json_t *provider,
                          const json_t *tokens, json_t *claims, GError **error)
{
    const char *url = json_get_text(provider, "userinfo_endpoint");
    const char *access = json_get_text(tokens, "access_token");
    if (!url || !access || strpbrk(access, "\r\n") ||
        (json_has_value(claims, settings->name_claim) &&
         json_has_value(claims, settings->groups_claim))) {
        return true;
    }
    g_autofree char *header = g_strconcat("Authorization: Bearer ", access, NULL);
    g_autoptr(json_t) info = ask(settings, url, header, NULL, error);
    if (json_equal(json_object_get(info, "sub"), json_object_get(claims, "sub"))) {
        json_object_update_missing(claims, info);
    }
    return info;
}

Person *oidc_finish(const OidcVisit *visit, const char *code, const char *state, GError **error)
{
    const OidcSettings *settings = visit->settings;
    g_autofree char *expected = derive(visit, "state"), *nonce = derive(visit, "nonce");
    if (!visit->secret || !g_str_equal(state, expected)) {
        error_set(error, ERROR_UNAUTHENTICATED,
                  "that sign-in was not begun in this browser, or took too long; try again");
        return NULL;
    }
    g_autoptr(json_t) provider = discover(settings, error);
    g_autoptr(json_t) tokens = provider ? redeem(visit, provider, code, error) : NULL;
    g_autoptr(json_t) claims =
        tokens ? claims_from_token(settings, json_get_text(tokens, "id_token") ?: "", nonce,
                                   clock_now_ms() / 1000, error)
               : NULL;
    return claims && add_user_info(settings, provider, tokens, claims, error)
               ? claims_to_person(settings, claims, error)
               : NULL;
}
