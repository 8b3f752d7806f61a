#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "libclient/import/attribute_file.h"
#include "libclient/import/node_files.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "tools/hopctl/commands.h"
#include "tools/hopctl/terminal.h"

namespace hopd::hopctl {
namespace {

import::EdgeFile read_file(const Client& client, LoadCommand& command) {
  ProgressBar bar("reading");
  command.read.progress = [&](double share) {
    // A long read should not outlast the daemon that it is for.
    if (bar.show(share)) client.status();
  };
  return import::read_edge_file(command.path == "-" ? "/dev/stdin" : command.path, command.read);
}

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

std::vector<import::AttributeFile> read_attributes(const LoadCommand& command,
                                                   const import::EdgeFile& file) {
  std::vector<import::AttributeFile> attributes;
  const auto read = [&](const std::optional<std::string>& path, import::AttributeKind kind) {
    if (!path) return;
    std::cerr << "note: " +
                     attributes.emplace_back(import::read_attribute_file(*path, kind, file)).note +
                     '\n';
  };
  read(command.features_path, import::AttributeKind::features);
  read(command.labels_path, import::AttributeKind::labels);
  return attributes;
}

GraphInfo send_graph(const Client& client, LoadCommand& command, const import::EdgeFile& file) {
  const std::vector<import::AttributeFile> attributes = read_attributes(command, file);
  EdgeList edges = file.view();
  for (const import::AttributeFile& each : attributes) edges.node_attrs.push_back(each.view());
  for (const std::string& path : command.train_paths) {
    command.partition.training.seeds.push_back(import::read_nodes(path, file));
  }
  const partition::Plan plan =
      partition::plan(file, command.load, command.partition, client.num_ranks());
  command.load.partition = plan.view();
  ProgressBar bar("building");
  command.load.progress = [&](double share) { bar.show(share); };
  return client.load(command.name, edges, command.load).info();
}

}  // namespace

Report load(const Client& client, LoadCommand command) {
  protocol::check_graph_name(command.name);
  check_partitioner(command.partition);
  import::EdgeFile file = read_file(client, command);
  if (command.reverse) {
    std::swap(file.sources, file.targets);
    file.notes.emplace_back("every edge turned round");
  }
  for (const std::string& note : file.notes) std::cerr << "note: " << note << '\n';

  const GraphInfo loaded = send_graph(client, command, file);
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

}  // namespace hopd::hopctl
