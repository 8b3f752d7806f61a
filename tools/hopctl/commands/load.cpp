// hopctl load and export.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "libclient/import/arrays/export.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/reading.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

// Before the graph is read, which may take minutes.
void check_partitioner(const partition::Request& request) {
  std::error_code unreadable;
  if (!request.names_a_file() || std::filesystem::exists(request.method, unreadable)) return;
  throw Error(
      ErrorCode::bad_file,
      fmt::format("there is no partitioner or file {}. Give --partition range, hash, metis, "
                  "hotness, or a file of one rank a line.",
                  protocol::quote(request.method)));
}

void warn_of_imbalance(const GraphInfo& graph) {
  constexpr double kMostBalance = 1.25;
  constexpr std::int64_t kTooFewToMatter = 1000;
  if (graph.num_edges < kTooFewToMatter) return;
  for (const auto& [count, what] : {std::pair(&Part::edges, "edges"), {&Part::nodes, "nodes"}}) {
    const double balance = report::balance_of(graph, count);
    if (balance <= kMostBalance) continue;
    const double even = 100.0 / static_cast<double>(graph.parts.size());
    std::cerr << fmt::format(
        "warning: the partition is imbalanced: rank {} has {:.0f}% of the {}, where {:.0f}% would "
        "be even. {}\n",
        std::ranges::max_element(graph.parts, {}, count) - graph.parts.begin(), balance * even,
        what, even,
        graph.partitioner == "hash" ? "A node's edges are never split"
                                    : "--partition hash usually balances better");
    return;
  }
}

// A dry run needs none, but keeps to the limits of one that is there.
std::optional<Client> client_for(ConnectOptions connect, const LoadCommand& command) try {
  connect.reconnect_wait = std::chrono::milliseconds(0);  // A new daemon knows nothing of the load.
  return Client::connect(connect);
} catch (const Error&) {
  if (!command.dry_run) throw;
  return std::nullopt;
}

Report send_graph(const Client& client, LoadCommand& command, const import::GraphFile& file) {
  const partition::Plan plan =
      partition::plan(file, command.load, command.partition, client.num_ranks());
  command.load.partition = plan.view();
  GraphInfo loaded;
  {
    ProgressBar bar("building");
    command.load.progress = [&](double share) { bar.show(share); };
    loaded = file.load(client, command.name, command.load).info();
  }
  for (const Placement& placement : loaded.placements) {
    if (placement.pinned_bytes == 0) continue;
    std::cerr << fmt::format(
        "note: {} has no room on {}, and is read from pinned host memory. If an older version held "
        "the room, drop the graph and load it again\n",
        protocol::byte_size(placement.pinned_bytes), placement.device);
  }
  warn_of_imbalance(loaded);
  const int ranks = client.num_ranks();
  if (ranks == 1 && !command.partition.method.empty()) {
    std::cerr << "note: this daemon has no peers, so it holds the whole graph\n";
  }
  std::string spread = ranks == 1 ? "" : fmt::format(" on each of {} ranks", ranks);
  if (!loaded.parts.empty()) {
    spread = fmt::format(" on this rank of {}, partitioned by {}", ranks, loaded.partitioner);
  }
  return {[loaded] { return report::to_json(loaded); },
          [loaded, spread] {
            return fmt::format("loaded {}: {} nodes, {} edges, {}{}\n", loaded.name,
                               with_commas(loaded.num_nodes), with_commas(loaded.num_edges),
                               protocol::byte_size(loaded.host_bytes), spread);
          }};
}

}  // namespace

Report load(const ConnectOptions& connect, LoadCommand command) {
  protocol::check_graph_name(command.name);
  check_partitioner(command.partition);
  const std::optional<Client> client = client_for(connect, command);
  if (client) command.read.limits = client->status().limits;
  import::GraphFile file;
  {
    ProgressBar bar("reading");
    command.read.progress = [&](double share) {
      // A long read should not outlast the daemon that it is for.
      if (bar.show(share) && client && !command.dry_run) client->status();
    };
    file = read_files(command);
  }
  file.complete(command.load);
  command.partition.training.seeds = read_training_seeds(command, file);
  for (const std::string& note : notes_of(file)) std::cerr << "note: " << note << '\n';
  return client && !command.dry_run ? send_graph(*client, command, file)
                                    : describe_dry_run(command, file);
}

Report export_to(const Client& client, const std::string& name, const std::string& folder) {
  const std::vector<std::string> files = import::export_graph(client.graph(name), folder);
  return {[=] { return Json{{"folder", folder}, {"files", files}}; },
          [=] {
            return fmt::format("exported {} to {}, as {} files that metadata.yaml describes\n",
                               name, protocol::printable(folder), files.size());
          }};
}

}  // namespace hopd::hopctl
