/* Lets the tenant install into the conda that an image brings, which root owns.
 *
 * Its folders become the tenant's, so files can be added, replaced and deleted. The files stay
 * root's, since changing a file's owner would copy all of it into the writable layer. */
#pragma once

#include <sys/types.h>

/* Call before the tenant has any process. Where it fails, conda says that it cannot write. */
void conda_hand_over(int root, uid_t uid, gid_t gid);
