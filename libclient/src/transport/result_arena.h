#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "libclient/src/transport/daemon_sockets.h"
#include "libclient/src/transport/lease.h"

namespace hopd::detail {

// The client's side of the result arenas that one run of a daemon keeps for it.
class ResultArena {
 public:
  // Maps the result's chunk if it is new. Null for an empty sample. If it throws, the slot goes
  // back.
  std::shared_ptr<Lease> lease(const wire::SampledT& result, Device device, DaemonSockets& sockets,
                               std::chrono::milliseconds patience);

  // For a result that no one is waiting for.
  void give_back(const wire::SampledT& result);

  void forget_chunk(std::uint64_t id) { chunks_.erase(id); }
  const std::shared_ptr<ReturnedSlots>& returns() const { return returns_; }

 private:
  std::map<std::uint64_t, std::shared_ptr<const MappedChunk>> chunks_;
  std::shared_ptr<ReturnedSlots> returns_ = std::make_shared<ReturnedSlots>();
};

}  // namespace hopd::detail
