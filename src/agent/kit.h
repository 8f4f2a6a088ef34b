/* What every worker sees as /.berth: the launcher and libberth-gpu.so. An environment's, which a
 * Slurm job gets too, also has the node's `berth`, sftp-server, scp and rsync, with the loader and
 * the libraries that they need. wire/kit.h has the layout.
 *
 * They are copies so that upgrading the node disturbs no worker. Hard links would do for that, but
 * then `chmod -R` on the agent's folder would reach the node's own C library. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Kit Kit;

Kit *kit_plan(const char *launcher_path, GError **error);

/* Makes it an environment's. A program that the node lacks is logged, and says so when it is run.
 */
void kit_add_programs(Kit *kit, const char *cli_path);

/* It changes with any of the files. It also changes with each boot, so a kit need not be synced. */
char *kit_name(const Kit *kit);

/* Makes the folder and fills it. */
bool kit_write(const Kit *kit, const char *folder, GError **error);

void kit_free(Kit *kit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kit, kit_free)
