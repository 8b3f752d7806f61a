#pragma once

#include <hopd/error.h>
#include <hopd/graph.h>
#include <hopd/info.h>
#include <hopd/options.h>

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

  // What the name holds now; or an earlier or temporary version, while any handle has it.
  Graph graph(const std::string& name, std::optional<std::uint64_t> version = {}) const;

  // Stores the graph and serves it. Loading what the name already holds succeeds without work.
  Graph load(const std::string& name, const EdgeList& edges, const LoadOptions& options = {}) const;
  Graph load_typed(const std::string& name, const TypedEdgeList& graph,
                   const LoadOptions& options = {}) const;

  void drop(const std::string& name) const;
  std::vector<GraphInfo> list() const;
  Status status() const;

  // Where the daemon was found.
  std::string runtime_dir() const;

  // The daemon's place in its cluster. One on its own is rank 0 of 1.
  int rank() const;
  int num_ranks() const;

  // Whether results can be had on `device`.
  bool serves(Device device) const;

 private:
  explicit Client(std::shared_ptr<detail::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<detail::Connection> connection_;
};

}  // namespace hopd
