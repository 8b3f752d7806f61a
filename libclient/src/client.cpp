#include <hopd/client.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/graph_handle.h"
#include "libclient/src/together/load_together.h"
#include "libclient/src/upload/load.h"
#include "shm/gpu.h"

namespace hopd {
namespace {

// Where to look for a daemon, in order.
std::vector<std::string> runtime_dirs(const ConnectOptions& options) {
  if (!options.runtime_dir.empty()) return {options.runtime_dir};
  const std::string named = protocol::environment("HOPD_RUNTIME_DIR");
  if (!named.empty()) return {named};
  const std::string own = protocol::user_runtime_dir();
  if (!protocol::is_own_directory(own)) return {protocol::kSystemRuntimeDir};
  if (access(protocol::kSystemRuntimeDir, F_OK) != 0) return {own};
  return {own, protocol::kSystemRuntimeDir};
}

ConnectOptions with_defaults(ConnectOptions options) {
  if (options.reconnect_wait) return options;
  const std::string named = protocol::environment("HOPD_RECONNECT_WAIT");
  const double seconds = named.empty() ? 30 : protocol::number_in<double>(named).value_or(-1);
  const bool in_range = seconds >= 0 && seconds <= 1e9;  // False for NaN.
  if (!in_range) {
    throw Error(ErrorCode::invalid_argument, "HOPD_RECONNECT_WAIT is " + protocol::quote(named) +
                                                 ". Give seconds, such as 300.");
  }
  options.reconnect_wait = std::chrono::milliseconds(static_cast<std::int64_t>(seconds * 1000));
  return options;
}

}  // namespace

Client Client::connect(const ConnectOptions& options) {
  const std::vector<std::string> dirs = runtime_dirs(options);
  for (std::size_t i = 0;; ++i) {
    try {
      return Client(std::make_shared<detail::Connection>(protocol::socket_paths(dirs[i]),
                                                         with_defaults(options)));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::daemon_unavailable || i + 1 == dirs.size()) throw;
    }
  }
}

Graph Client::graph(const std::string& name, std::optional<std::uint64_t> version) const {
  protocol::check_graph_name(name);
  return Graph(detail::GraphHandle::open(connection_, name, version));
}

Graph Client::load(const std::string& name, const EdgeList& edges,
                   const LoadOptions& options) const {
  return Graph(detail::load_graph(connection_, name, detail::graph_to_send(edges), options));
}

Graph Client::load_typed(const std::string& name, const TypedEdgeList& graph,
                         const LoadOptions& options) const {
  return Graph(detail::load_graph(connection_, name,
                                  detail::graph_to_send(graph, options.undirected), options));
}

Graph Client::load_together(const std::string& name, const Share& share, const Trainers& trainers,
                            const LoadOptions& options) const {
  return Graph(detail::load_together(connection_, name, share, trainers, options));
}

void Client::drop(const std::string& name) const {
  protocol::check_graph_name(name);
  wire::DropGraphT drop;
  drop.name = name;
  connection_->ask(std::move(drop), detail::Recovery::if_unsent);
}

std::vector<GraphInfo> Client::list() const {
  const wire::ReplyBodyUnion reply = connection_->ask(wire::ListGraphsT{});
  std::vector<GraphInfo> graphs;
  for (const auto& graph : detail::expect(reply.AsGraphList()).graphs) {
    graphs.push_back(detail::info_from(*graph));
  }
  return graphs;
}

std::string Client::runtime_dir() const {
  return std::filesystem::path(connection_->paths().control).parent_path();
}

int Client::rank() const { return static_cast<int>(connection_->welcome()->rank); }

int Client::num_ranks() const { return static_cast<int>(connection_->welcome()->ranks); }

bool Client::serves(Device device) const {
  if (!device.is_cuda()) return true;
  const auto welcome = connection_->welcome();
  try {
    // With no GPU in the daemon, the driver is not even loaded.
    return std::ranges::any_of(welcome->gpus, [&](const auto& gpu) {
      return std::ranges::equal(gpu->uuid, shm::gpu_uuid(device.index()));
    });
  } catch (const shm::GpuError&) {
    return false;
  }
}

}  // namespace hopd
