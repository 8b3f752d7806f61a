#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/placement/rebalancer.h"
#include "daemon/store/errors.h"
#include "daemon/store/store.h"
#include "daemon/store/timeline.h"
#include "libclient/protocol/content_hash.h"

namespace hopd::daemon {

// Those who change what a name holds take these, in this order.
struct NameLocks {
  std::recursive_mutex files;  // To write or delete its arrays and manifests. It may be held long.
  std::recursive_mutex state;  // To change what it serves, or to use its Timeline.
};

// Holds both.
class ExclusiveUse {
 public:
  explicit ExclusiveUse(std::shared_ptr<NameLocks> locks)
      : locks_(std::move(locks)), files_(locks_->files), state_(locks_->state) {}

 private:
  std::shared_ptr<NameLocks> locks_;
  std::lock_guard<std::recursive_mutex> files_;
  std::lock_guard<std::recursive_mutex> state_;
};

// The graphs that the daemon stores and serves, by name. Any thread may read the catalog, and never
// waits for a change to reach the disk. Changes take their name's locks. Failures throw Error.
class Catalog {
 public:
  Catalog(const std::filesystem::path& state_dir, Hardware& hardware, const ClusterConfig& cluster)
      : store_(state_dir), placer_(hardware), cluster_(cluster), unopened_(store_.least_memory()) {}

  GraphPtr get(std::string_view name) const;
  // Also finds an overwritten or dropped version, while a handle holds it. Null if there is none.
  GraphPtr find(std::string_view name, std::uint64_t version) const;
  GraphPtr get(std::string_view name, std::uint64_t version) const;
  std::vector<GraphPtr> list() const;
  std::map<std::string, std::string> unserved() const;  // The reason, by graph name.

  // Graphs that are served, but whose files someone has deleted or changed: the reason, by name.
  std::map<std::string, std::string> unstored() const;

  // Null unless the graph is served. `knows` is also true of a name that is not served.
  GraphPtr served(std::string_view name) const;
  bool knows(std::string_view name) const { return entry(name).has_value(); }

  // Finds a part by its version alone, even an overwritten or dropped one that is still held.
  GraphPtr find_part(std::uint64_t version) const;
  std::vector<GraphPtr> parts() const;

  std::uint64_t graphs_built() const { return built_; }

  const Store& store() const { return store_; }

  DiskTier tier_for_loading(const std::string& name) const {
    return store_.tier_for_loading(name, placer_.hardware().disk);
  }

  // Serves a stored graph, or logs why not: no one graph keeps the daemon from starting.
  void restore(const std::string& name);

  // Reports the graphs whose files have gone, or were set aside by an earlier run.
  void report_lost();

  // Writes a served graph's files again if someone has deleted or changed any of them.
  void keep_stored(const std::string& name);

  // Returns the served graph if it has this content and layout (any layout, if none is given). Else
  // returns null if a load may go ahead, or throws graph_exists.
  GraphPtr find_loaded(const std::string& name, protocol::Content content,
                       std::optional<std::uint64_t> layout, bool overwrite) const;

  // Returns an error unless `user` may drop or overwrite whatever the name holds now. Only the user
  // who loaded a graph may, or an administrator.
  std::optional<Error> refusal_to_change(std::string_view name, User user) const;

  GraphPtr commit(const std::string& name, GraphArrays arrays);
  void drop(const std::string& name);

  // Serves a temporary graph while a handle lives. It is not stored or listed, and takes no name.
  GraphPtr hold(const std::string& name, GraphArrays arrays);

  // The two steps of a cluster's commit. `staged` is null if the daemon restarted between them.
  TimelinePtr stage(const std::string& name, std::uint64_t ticket, GraphArrays arrays);
  void stage(const TimelinePtr& timeline, std::uint64_t ticket);
  void adopt(const std::string& name, std::uint64_t ticket, const TimelinePtr& staged);
  void discard_staged(const std::function<bool(std::uint64_t ticket)>& is_over);

  // Stops serving the name. Any load may then replace what it has stored.
  void withhold(const std::string& name, const std::string& why);

  // The same, but clients are told to ask again, since the other ranks can supply the graph.
  void await_refill(const std::string& name);

  // Whether the name is not served, and has nothing stored that must be kept.
  bool has_lost(std::string_view name) const { return !entry(name).value_or(Entry{}).stored; }

  // ---- For updates and compactions

  std::shared_ptr<NameLocks> locks_of(const std::string& name);

  // Null unless the graph is served.
  TimelinePtr timeline(std::string_view name) const {
    return entry(name).value_or(Entry{}).timeline;
  }

  // Starts a timeline on sealed arrays. `earlier` is a base that these were folded from.
  TimelinePtr place(const std::string& name, GraphArrays arrays, const BaseGraph* earlier = nullptr,
                    std::vector<std::uint64_t> recent_updates = {});

  // Storing a placed graph takes these two steps, with NameLocks::files held throughout. Both throw
  // std::system_error. The second writes the manifest, and serves the timeline's head.
  NewFiles write_arrays(const BaseGraph& base);
  void install(const TimelinePtr& timeline, NewFiles files);

  // Takes both steps, and then deletes the files that are no longer listed.
  void save(const TimelinePtr& timeline);

  // Serves the head that the name's timeline has now.
  void advance(const std::string& name);

  // Lets `find` find the version while it lives, or no longer.
  void register_version(const GraphPtr& graph);
  void forget_version(const Graph& graph);

 private:
  // A stored graph that could not be served still holds its name, so no load replaces it unasked.
  struct Entry {
    GraphPtr graph;
    std::string why_not_served;
    bool stored = true;  // If false, a load may take the name without `overwrite`.
    // The stamps of the files that store `graph`. Null while the catalog replaces those files.
    std::shared_ptr<const FileStamps> stamps{};
    std::filesystem::path aside{};  // A damaged manifest, reported while the file exists.
    TimelinePtr timeline{};
    std::shared_ptr<const UpdateLog> log{};
    bool awaits_refill = false;
  };

  std::map<std::string, Entry, std::less<>> entries() const;
  std::optional<Entry> entry(std::string_view name) const;
  void set(const std::string& name, std::optional<Entry> entry);
  template <class Change>
  void change_file(const std::string& name, Change change);
  void serve(const TimelinePtr& timeline);
  static void log_served(const char* how, const Graph& graph);
  void report_damaged(const std::string& name, const std::string& how,
                      const std::filesystem::path& aside);
  std::vector<GraphPtr> versions_of(const std::string& name) const;
  TimelinePtr read_stored(const std::string& name, std::uint64_t kept_back, std::uint32_t& format);
  void open_stored(const std::string& name);

  Store store_;
  Placer placer_;
  const ClusterConfig& cluster_;
  // The memory that stored graphs will need, until they are opened. No attribute takes it.
  std::map<std::string, std::uint64_t> unopened_;
  std::atomic<std::uint64_t> built_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  // By name and version. A compaction builds a version again, so there may be two of one.
  std::multimap<std::pair<std::string, std::uint64_t>, std::weak_ptr<const Graph>> versions_;
  std::multimap<std::uint64_t, std::weak_ptr<const Graph>> parts_;
  std::size_t versions_when_pruned_ = 0;
  std::map<std::string, std::weak_ptr<NameLocks>> locks_;
  RebalancerThread rebalancer_{placer_};
};

}  // namespace hopd::daemon
