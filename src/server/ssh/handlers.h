#pragma once

#include "server/api/call.h"

Handler list_ssh_keys, add_ssh_key, remove_ssh_key;
Handler describe_ssh, connect_ssh;
