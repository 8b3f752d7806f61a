#include "tests/soak/writer.h"

#include <fmt/format.h>

#include <fstream>
#include <set>

#include "tests/soak/graphs.h"
#include "tests/support/edge_lists.h"

namespace hopd::test {
namespace {

// An update goes to one lane. It adds an edge into each of the lane's first nodes, replaces the
// only edge into its last, and sets all their rows.
constexpr std::int64_t kLanes = 16;
constexpr std::int64_t kLaneNodes = 5;

Ids nodes_of(std::int64_t lane) {
  Ids nodes = first_ids(kLaneNodes);
  for (std::int64_t& node : nodes) node += lane * kLaneNodes;
  return nodes;
}

void require_of(const Graph& graph, bool holds, const char* fault) {
  if (!holds) throw std::runtime_error(fmt::format("{} {}", graph.info().name, fault));
}

// Reads one batch, and returns the tokens of the lane's updates.
std::set<std::int64_t> tokens_in(const Graph& graph, std::int64_t lane, Device device) {
  const Batch batch = graph.sample(
      nodes_of(lane),
      {.fanouts = {-1}, .device = device, .node_attrs = {"last"}, .edge_attrs = {"token"}});
  std::array<Ids, kLaneNodes> columns;
  const Ids targets = batch.col.to_vector();
  const Ids tokens = values_of(batch.edge_attrs.at("token"));
  for (std::size_t i = 0; i < tokens.size(); ++i) columns.at(targets[i]).push_back(tokens[i]);
  const Ids& all = columns.front();
  const std::int64_t last = all.empty() ? 0 : all.back();
  Ids rows = values_of(batch.node_attrs.at("last"));
  rows.resize(kLaneNodes);
  require_of(graph,
             std::count(columns.begin(), columns.end() - 1, all) == kLaneNodes - 1 &&
                 columns.back() == Ids(all.empty() ? 0 : 1, last) && rows == Ids(kLaneNodes, last),
             "showed a part of an update");
  const std::set distinct(all.begin(), all.end());
  require_of(graph, distinct.size() == all.size(), "has an update twice");
  return distinct;
}

bool is_passing(const Error& error) {
  return error.code() == ErrorCode::daemon_unavailable ||
         error.code() == ErrorCode::peer_unavailable;
}

}  // namespace

void load_live_graphs(const Client& client, int replicas) {
  const Ids zeroes(kLanes * kLaneNodes);
  const EdgeList empty{
      .node_attrs = {{{"last", DType::int64, {std::ssize(zeroes)}}, zeroes.data()}},
      .edge_attrs = {{{"token", DType::int64, {0}}}}};
  client.load(kLiveGraphs[0], empty, {.overwrite = true});
  client.load(
      kLiveGraphs[1], empty,
      {.overwrite = true, .partition = {.method = Partitioner::hash, .replicas = replicas}});
}

void write_and_read(const Client& client, const std::filesystem::path& ledger, Device device,
                    std::mt19937_64& random, bool is_strict) try {
  const Graph live = client.graph(kLiveGraphs.at(random() % kLiveGraphs.size())).following();
  const auto lane = static_cast<std::int64_t>(random() % kLanes);
  const auto token = static_cast<std::int64_t>(random() >> 1);
  const auto record = [&](const char* outcome) {
    std::ofstream(ledger, std::ios::app)
        << fmt::format("{} {} {}\n", live.info().name, token, outcome);
  };
  const Ids nodes = nodes_of(lane);
  const Ids sources(kLaneNodes, nodes.front());
  const Ids tokens(kLaneNodes, token);
  try {
    live.update(
        {.nodes = {{.attrs = {{{{"last", DType::int64, {kLaneNodes}}, tokens.data()}, nodes}}}},
         .edges = {{.sources = sources,
                    .targets = nodes,
                    .removed_sources = {nodes.front()},
                    .removed_targets = {nodes.back()},
                    .attrs = {{{{"token", DType::int64, {kLaneNodes}}, tokens.data()}}}}}});
  } catch (const Error& error) {
    if (!is_passing(error)) throw;
    return record(std::string_view(error.what()).ends_with("may have been applied.") ? "unknown"
                                                                                     : "refused");
  }
  record("acknowledged");
  require_of(live, tokens_in(live, lane, device).contains(token),
             "lacks the update that it has just acknowledged");
} catch (const Error& error) {
  if (is_strict || (!is_passing(error) && error.code() != ErrorCode::graph_gone)) throw;
}

std::int64_t check_ledger(const Client& client, const std::filesystem::path& ledger) {
  std::int64_t acknowledged = 0;
  for (const char* name : kLiveGraphs) {
    const Graph graph = client.graph(name);
    std::set<std::int64_t> applied;
    for (std::int64_t lane = 0; lane < kLanes; ++lane)
      applied.merge(tokens_in(graph, lane, Device::cpu()));
    require_of(graph, applied.size() == graph.info().updates, "counts other updates than it has");
    std::ifstream lines(ledger);
    std::int64_t token = 0;
    for (std::string of, outcome; lines >> of >> token >> outcome;) {
      if (of != name) continue;
      require_of(graph, outcome != "acknowledged" || applied.contains(token),
                 "has lost an acknowledged update");
      require_of(graph, outcome != "refused" || !applied.contains(token),
                 "has an update that was refused");
      acknowledged += outcome == "acknowledged" ? 1 : 0;
    }
  }
  return acknowledged;
}

}  // namespace hopd::test
