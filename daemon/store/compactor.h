#pragma once

#include <condition_variable>
#include <thread>

#include "daemon/store/catalog.h"

namespace hopd::daemon {

// Folds graphs' overlays into new base arrays, and starts their logs anew. Readers and writers go
// on meanwhile. Its thread sleeps while no graph has an overlay.
class Compactor {
 public:
  Compactor(Catalog& catalog, Hardware& hardware);

  void on_update();

  // Whether updates have outrun compaction so far that they must wait for it.
  bool is_overdue(const Graph& head) const;

  // Compacts on the caller's thread, which must hold none of the name's locks. Logs why and returns
  // false if it could not.
  bool compact(const std::string& name);

  void stop() { thread_.request_stop(); }
  std::uint64_t compactions() const { return compactions_; }

 private:
  using Clock = Timeline::Clock;

  void serve(const std::stop_token& stop);
  bool take_turn();
  bool is_due(const Timeline& timeline) const;
  void rebuild(const std::string& name);

  Catalog& catalog_;
  Hardware& hardware_;
  std::atomic<std::uint64_t> compactions_ = 0;
  std::mutex compacting_;  // One graph at a time, since each needs memory for a second copy.
  std::map<std::string, Clock::time_point> next_try_;  // After a failure. Only the thread uses it.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_news_ = true;
  std::jthread thread_;
};

}  // namespace hopd::daemon
