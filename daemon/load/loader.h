#pragma once

#include <hopd/info.h>

#include <chrono>
#include <map>
#include <memory>

#include "daemon/load/load.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// The loads in progress. It acts on each message as it comes and never waits for the next, so a
// client that stops holds up no one. One thread uses it. A step that throws ends its load.
class Loader {
 public:
  // Temporary graphs go to `local`, even in a cluster.
  Loader(const Catalog& catalog, LoadTarget& target, LoadTarget& local, shm::Budget& budget,
         LoadLimits limits)
      : catalog_(catalog), target_(target), local_(local), budget_(budget), limits_(limits) {}

  // The result's `transaction` is always null, since the loader keeps the transaction.
  LoadTarget::Start begin(std::uint64_t client, User user, const wire::BeginLoad& request);
  void add(std::uint64_t client, const wire::LoadBook& request);
  void add(std::uint64_t client, const wire::LoadEdges& request);
  void add(std::uint64_t client, const wire::LoadArray& request);
  void add_share(std::uint32_t user, const wire::LoadShare& request);
  GraphPtr commit(std::uint64_t client, User user, const wire::CommitLoad& request);
  void drop(User user, const std::string& name);

  void abandon(std::uint64_t client, std::uint64_t handle) { loads_.erase({client, handle}); }
  void abandon_all(std::uint64_t client);

 private:
  using Clock = std::chrono::steady_clock;
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  struct Active {
    std::unique_ptr<Load> load;
    Clock::time_point last_step;
  };

  std::unique_ptr<Load> take(Key key);
  void keep(Key key, std::unique_ptr<Load> load);

  const Catalog& catalog_;
  LoadTarget& target_;
  LoadTarget& local_;
  shm::Budget& budget_;
  LoadLimits limits_;
  std::map<Key, Active> loads_;
};

}  // namespace hopd::daemon
