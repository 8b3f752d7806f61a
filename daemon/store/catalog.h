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

struct User {
  std::uint32_t uid = 0;
  bool is_administrator = false;
};

Error no_such_graph(std::string_view name);
Error graph_exists(std::string_view name, const char* how);
Error disk_failure(std::string_view to_do, const std::system_error& error);
// `loaded_by` is unknown for a graph that is not served.
Error not_owner_error(std::string_view name, std::optional<std::uint32_t> loaded_by);

// The graphs that the daemon stores and serves, by name. Any thread may read the catalog, and never
// waits for a change to reach the disk. One thread at a time may change it. Failures throw Error.
class Catalog {
 public:
  Catalog(const std::filesystem::path& state_dir, Hardware& hardware, const ClusterConfig& cluster)
      : store_(state_dir), placer_(hardware), cluster_(cluster) {}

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
  GraphPtr stage(const std::string& name, std::uint64_t ticket, GraphArrays arrays);
  void adopt(const std::string& name, std::uint64_t ticket, GraphPtr staged);

  // Stops serving the name. Any load may then replace what it has stored.
  void withhold(const std::string& name, const std::string& why);

 private:
  // A stored graph that could not be served still holds its name, so no load replaces it unasked.
  struct Entry {
    GraphPtr graph;
    std::string why_not_served;
    bool stored = true;  // If false, a load may take the name without `overwrite`.
    // The stamps of the files that store `graph`. Null while the catalog replaces those files.
    std::shared_ptr<const FileStamps> stamps{};
    std::filesystem::path aside{};  // A damaged manifest, reported while the file exists.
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
