#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/catalog/graph.h"
#include "daemon/catalog/load.h"
#include "daemon/catalog/store.h"

namespace hopd::daemon {

using GraphPtr = std::shared_ptr<const Graph>;

// The graphs that the daemon stores and serves, by name. Any thread may look. One thread at a time
// may change it, and lookers never wait for the disk. Failures throw hopd::Error.
class Catalog {
 public:
  Catalog(const std::filesystem::path& state_dir, Hardware& hardware)
      : store_(state_dir), hardware_(hardware) {}

  GraphPtr get(std::string_view name) const;
  // Also finds a version that was overwritten or dropped, while any handle holds it. Else null.
  GraphPtr find(std::string_view name, std::uint64_t version) const;
  std::vector<GraphPtr> list() const;
  std::uint64_t graphs_built() const { return built_; }

  const Store& store() const { return store_; }

  // Serves a stored graph, or logs why not: no one graph keeps the daemon from starting.
  void restore(const std::string& name);

  // The graph that already is what `plan` would build, or null if the plan may go ahead.
  GraphPtr find_loaded(const LoadPlan& plan) const;

  GraphPtr commit(Load load);
  void drop(const std::string& name);

 private:
  // A stored graph that could not be served still holds its name, so no load replaces it unasked.
  struct Entry {
    GraphPtr graph;
    std::string why_not_served;
    bool stored = true;  // False once a damaged file has been set aside.
  };

  std::optional<Entry> entry(std::string_view name) const;
  void set(const std::string& name, std::optional<Entry> entry);
  GraphPtr read_stored(const std::string& name);

  Store store_;
  Hardware& hardware_;
  std::atomic<std::uint64_t> built_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::multimap<std::string, std::weak_ptr<const Graph>, std::less<>> versions_;
};

}  // namespace hopd::daemon
