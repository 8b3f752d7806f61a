#pragma once

#include <hopd/error.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>

#include "daemon/graph/graph.h"
#include "daemon/store/store.h"
#include "libclient/protocol/content_hash.h"

namespace hopd::daemon {

Error no_such_graph(std::string_view name);
Error graph_exists(std::string_view name, const char* how);
Error disk_failure(std::string_view to_do, const std::system_error& error);

// The graphs that the daemon stores and serves, by name. Any thread may look. One thread at a time
// may change it, and lookers never wait for the disk. Failures throw hopd::Error.
class Catalog {
 public:
  Catalog(const std::filesystem::path& state_dir, Hardware& hardware, const ClusterConfig& cluster)
      : store_(state_dir), placer_(hardware), cluster_(cluster) {}

  GraphPtr get(std::string_view name) const;
  // Also finds a version that was overwritten or dropped, while any handle holds it. Else null.
  GraphPtr find(std::string_view name, std::uint64_t version) const;
  GraphPtr get(std::string_view name, std::uint64_t version) const;
  std::vector<GraphPtr> list() const;
  std::map<std::string, std::string> unserved() const;  // Each with why.

  // Graphs that are served, but whose files someone has deleted or changed. Each with which.
  std::map<std::string, std::string> unstored() const;

  // Null unless it is served. A name may be known even so.
  GraphPtr served(std::string_view name) const;
  bool knows(std::string_view name) const { return entry(name).has_value(); }

  // Like `find`, and under any name.
  GraphPtr find_part(std::uint64_t version) const;
  std::vector<GraphPtr> parts() const;

  std::uint64_t graphs_built() const { return built_; }

  const Store& store() const { return store_; }

  // Serves a stored graph, or logs why not: no one graph keeps the daemon from starting.
  void restore(const std::string& name);

  // Reports the graphs whose files have gone, or were set aside by an earlier run.
  void report_lost();

  // Writes a served graph's file again, if that is among the `unstored`.
  void keep_stored(const std::string& name);

  // The graph that already is what a load would build, or null if that may go ahead. Without a
  // layout, any will do.
  GraphPtr find_loaded(const std::string& name, protocol::Content content,
                       std::optional<std::uint64_t> layout, bool overwrite) const;

  GraphPtr commit(const std::string& name, GraphArrays arrays);
  void drop(const std::string& name);

  // Serves it while a handle lives. It is not stored or listed, and does not take the name.
  GraphPtr hold(const std::string& name, GraphArrays arrays);

  // A cluster's commit, in two steps. `staged` is null if an earlier run staged it.
  GraphPtr stage(const std::string& name, std::uint64_t ticket, GraphArrays arrays);
  void adopt(const std::string& name, std::uint64_t ticket, GraphPtr staged);

  // Stops serving the name. Any load may then replace what it has stored.
  void withhold(const std::string& name, const std::string& why);

 private:
  // A stored graph that could not be served still holds its name, so no load replaces it unasked.
  struct Entry {
    GraphPtr graph;
    std::string why_not_served;
    bool stored = true;  // False where nothing worth keeping is.
    // Of the files that `graph` is stored in. Null while those are being replaced.
    std::shared_ptr<const FileStamps> stamps{};
    std::filesystem::path aside{};  // Deleting this damaged file ends the report.
  };

  struct Version {
    std::weak_ptr<const Graph> graph;
    std::uint64_t version;
    bool is_part;
  };

  std::map<std::string, Entry, std::less<>> entries() const;
  std::optional<Entry> entry(std::string_view name) const;
  void set(const std::string& name, std::optional<Entry> entry);
  template <class Change>
  void change_file(const std::string& name, Change change);
  void serve(const std::string& name, GraphPtr graph);
  void report_damaged(const std::string& name, const std::string& how,
                      const std::filesystem::path& aside);
  std::vector<GraphPtr> versions_of(std::string_view name) const;
  GraphPtr place(const std::string& name, GraphArrays arrays);
  GraphPtr store_and_place(const std::string& name, GraphArrays arrays,
                           const std::filesystem::path& path);
  void write(const Graph& graph, const std::filesystem::path& path);
  void store_again(const Graph& graph);
  void open_stored(const std::string& name);

  Store store_;
  Placer placer_;
  const ClusterConfig& cluster_;
  std::atomic<std::uint64_t> built_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::multimap<std::string, Version, std::less<>> versions_;
};

}  // namespace hopd::daemon
