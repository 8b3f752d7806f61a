#pragma once

#include <hopd/error.h>
#include <hopd/graph.h>
#include <hopd/info.h>
#include <hopd/options.h>
#include <hopd/share.h>

#include <memory>
#include <string>
#include <vector>

namespace hopd {

namespace detail {
class Connection;
}

// A connection to this machine's daemon. Copies share it, any thread may use it, and it lasts as
// long as any copy, Graph or Stream does. A forked child connects afresh by itself.
class HOPD_API Client {
 public:
  // Fails at once if no daemon is running.
  static Client connect(const ConnectOptions& options = {});

  // Opens the current graph of this name. An older or temporary `version` must still have a handle.
  Graph graph(const std::string& name, std::optional<std::uint64_t> version = {}) const;

  // Stores the graph and serves it. Reloading the same content under a name builds nothing.
  Graph load(const std::string& name, const EdgeList& edges, const LoadOptions& options = {}) const;
  Graph load_typed(const std::string& name, const TypedEdgeList& graph,
                   const LoadOptions& options = {}) const;

  // Every trainer calls it. The graph is that of the shares joined in rank order, and is
  // partitioned as the first trainer's options say, by default by hash. All get the same error.
  Graph load_together(const std::string& name, const Share& share, const Trainers& trainers,
                      const LoadOptions& options = {}) const;

  void drop(const std::string& name) const;
  std::vector<GraphInfo> list() const;
  Status status() const;

  // The directory in which the daemon's sockets were found.
  std::string runtime_dir() const;

  // The daemon's rank in its cluster. A lone daemon is rank 0 of 1.
  int rank() const;
  int num_ranks() const;

  // Whether the daemon can write results to `device`.
  bool serves(Device device) const;

 private:
  explicit Client(std::shared_ptr<detail::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<detail::Connection> connection_;
};

}  // namespace hopd
