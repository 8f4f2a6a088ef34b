/* File descriptors that close with their scope. Needs only libc, so the launcher uses it too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Closes *fd if it is open and sets it to -1. Keeps errno. */
void fd_close(int *fd);

#define auto_fd __attribute__((cleanup(fd_close)))

/* Moves a descriptor out of an auto_fd variable. */
static inline int fd_steal(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

/* Writes everything to a blocking descriptor, or returns false with errno set. */
bool fd_write_all(int fd, const void *data, size_t size);
