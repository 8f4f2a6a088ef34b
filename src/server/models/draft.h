/* A version's files on their way in, for one thread that acts as the server. They end up laid out
 * as a checkpoint's part is (checkpoint/part.h), with a list of nothing but files, in order. So the
 * same files always have the same digest. */
#pragma once

#include "server/server.h"

typedef enum {
    DRAFT_ABANDONED,
    DRAFT_NAMED,    /* By a row. */
    DRAFT_IN_DOUBT, /* The commit's answer was lost. */
} DraftFate;

typedef struct {
    char *folder; /* Its name in models/. */
    GPtrArray *contents;
    int64_t bytes;
    char *digest; /* Once it is sealed. */
    DraftFate fate;
    /* Private to draft.c. */
    const Server *server;
    char *path;
    int files;
    int64_t room_bytes;
} ModelDraft;

ModelDraft *model_draft_new(const Server *server, int64_t room_bytes, GError **error);

typedef enum {
    TAKE_COPY,
    TAKE_ITSELF, /* It is the server's own, and nothing will write to it again. */
} Taking;

/* `path` is relative, and stays beneath the top. */
bool model_draft_add(ModelDraft *draft, const char *path, int fd, Taking taking, GError **error);

/* An empty folder on the same disk, which goes when the draft is sealed or freed. */
int model_draft_open_scratch(const ModelDraft *draft, GError **error);

/* Writes the list, and puts it all in place for good. */
bool model_draft_seal(ModelDraft *draft, GError **error);

void model_draft_free(ModelDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModelDraft, model_draft_free)

/* A Change for the server's start. It removes sealed drafts that no row came to name. */
bool model_drafts_settle(Txn *txn, void *unused, GError **error);

/* Says that the owner's quota is used up. Always false. */
bool model_fail_quota(const Server *server, GError **error);
