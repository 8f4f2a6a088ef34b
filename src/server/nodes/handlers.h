/* The routes for nodes and their agents. */
#pragma once

#include "server/api/call.h"

Handler list_nodes, connect_agent;
