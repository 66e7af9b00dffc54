#pragma once

#include "console/feed.h"
#include "serve/server.h"

namespace platoon::console {

// The page's files hold nothing of the cluster, so only what is below /api/ needs the token. Each
// answer is worked out when it is asked for. The feed must outlast the server.
serve::Handlers routes(Feed& feed, const std::string& token);

}  // namespace platoon::console
