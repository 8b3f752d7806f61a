#pragma once

#include "daemon/cluster/transport/environment.h"
#include "daemon/store/updater.h"

namespace hopd::daemon {

// Answers the ranks that refill from this one, on a thread of its own. It keeps nothing between
// their calls: no graph changes while a rank lacks it.
class Supplier {
 public:
  Supplier(Environment& environment, Catalog& catalog, Updater& updater)
      : environment_(environment), catalog_(catalog), updater_(updater) {}

  // Takes a ReadManifest or a ReadArray.
  void on_message(Rank rank, PeerMessage message);

 private:
  GraphPtr compacted(const std::string& name, std::uint64_t version);
  peers::ReplyT read(const peers::ReadManifestT& request);
  peers::ReplyT read(const peers::ReadArrayT& request, std::span<const std::byte> ids);

  Environment& environment_;
  Catalog& catalog_;
  Updater& updater_;
  Environment::Post post_ = environment_.start_worker("hopd-supplier");
};

}  // namespace hopd::daemon
