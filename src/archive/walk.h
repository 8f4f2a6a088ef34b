/* Visits the files, folders and links of a tree, in the byte order of their names. No link is ever
 * followed, even one that appears meanwhile, and what vanishes meanwhile is passed over. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Each level holds a descriptor, when packing and when unpacking. */
#define ARCHIVE_DEPTH_MAX 100

typedef struct {
    int folder_fd; /* Holds `name`. */
    const char *name;
    const char *path; /* As it is stored. */
    int depth;        /* 0 for the top. */
    struct stat status;
} WalkEntry;

typedef enum {
    WALK_FAILED,
    WALK_CONTINUE,
    WALK_SKIP, /* Do not enter this folder. */
} WalkVerdict;

typedef WalkVerdict WalkVisitor(const WalkEntry *entry, void *data, GError **error);

/* Starts at the entry `name` of a folder, which may be ".", and calls it `stored_name`. */
bool tree_walk(int folder_fd, const char *name, const char *stored_name, WalkVisitor *visit,
               void *data, GError **error);

/* The same, and devices, sockets and pipes are visited too. */
bool tree_walk_all(int folder_fd, const char *name, const char *stored_name, WalkVisitor *visit,
                   void *data, GError **error);
