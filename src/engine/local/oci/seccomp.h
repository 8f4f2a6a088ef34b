/* The system calls that a worker may not make. */
#pragma once

#include "base/json.h"

/* An OCI config's linux.seccomp. */
json_t *seccomp_profile(bool may_mount);
