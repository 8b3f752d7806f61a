// From a request's answer to a Batch.
#pragma once

#include "libclient/src/transport/connection.h"

namespace hopd::detail {

struct Collected {
  Batch batch;
  std::uint64_t bytes = 0;
  std::uint64_t usual_read_ahead = 0;
};

// Waits for a submitted sample. Asks again if the daemon deferred it, or refused it for lack of
// memory that this client can give back.
Collected collect(Connection& connection, const std::shared_ptr<Call>& call);

}  // namespace hopd::detail
