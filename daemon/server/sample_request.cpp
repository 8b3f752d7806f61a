#include "daemon/server/sample_request.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/catalog/tables.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using NumberLists = flatbuffers::Vector<flatbuffers::Offset<wire::Numbers>>;

// A plain graph has one node type and one relation, so at most one list of each.
const flatbuffers::Vector<std::int64_t>* only_list(const NumberLists* lists) {
  if (protocol::size_of(lists) == 0) return nullptr;
  if (lists->size() == 1 && lists->Get(0)->owner() == 0) return lists->Get(0)->values();
  throw Error(ErrorCode::invalid_argument,
              "the graph has one node type and one relation. Give one list of seeds and one of "
              "fanouts.");
}

[[noreturn]] void refuse_unknown(const char* option, int value) {
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("this daemon knows no {} {}. Upgrade it, or choose another.", option, value));
}

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

kernels::TimeRule time_rule_of(const wire::Sample& request, const Graph& graph) {
  if (protocol::size_of(request.seed_times()) == 0) {
    if (request.strict()) {
      refuse("strict compares with seed times, and there are none. Give them, or leave it out.");
    }
    return kernels::TimeRule::none;
  }
  if (!graph.image().directory().relations[0].roles.has_times()) {
    refuse(fmt::format("there are seed times, but graph '{}' has no times. Load it with --time.",
                       graph.name()));
  }
  return request.strict() ? kernels::TimeRule::before : kernels::TimeRule::until;
}

kernels::Strategy strategy_of(const wire::Sample& request, const Graph& graph) {
  static_assert(static_cast<int>(wire::Strategy::MAX) ==
                static_cast<int>(kernels::Strategy::labor));
  if (request.strategy() > wire::Strategy::MAX) {
    refuse_unknown("strategy", static_cast<int>(request.strategy()));
  }
  const auto strategy = static_cast<kernels::Strategy>(request.strategy());
  const shm::EdgeRoles& roles = graph.image().directory().relations[0].roles;
  const bool weighted = strategy == kernels::Strategy::weighted;
  if (request.replace() && !kernels::draws_with_replacement(strategy)) {
    refuse(fmt::format(
        "replace cannot be combined with the strategy '{}'. Use 'uniform' or 'weighted', or "
        "leave out replace.",
        wire::EnumNameStrategy(request.strategy())));
  }
  // The running sums are scaled to the whole column, beside which its start may be nothing.
  if (weighted && request.replace() && protocol::size_of(request.seed_times()) > 0) {
    refuse("'weighted' with replace cannot be combined with seed times. Leave out replace.");
  }
  if (weighted ? !roles.has_weights()
               : strategy == kernels::Strategy::latest && !roles.has_times()) {
    refuse(fmt::format(
        "the strategy '{0}' needs {1}s, and graph '{2}' has none. Load it with --{1}.",
        wire::EnumNameStrategy(request.strategy()), weighted ? "weight" : "time", graph.name()));
  }
  return strategy;
}

kernels::Frontier frontier_of(const wire::Sample& request) {
  switch (request.frontier()) {
    case wire::Frontier::newest:
      return kernels::Frontier::newest;
    case wire::Frontier::all:
      return kernels::Frontier::all;
  }
  refuse_unknown("frontier rule", static_cast<int>(request.frontier()));
}

std::vector<kernels::Hop> hops_of(const wire::Sample& request, const Graph& graph,
                                  const Limits& limits) {
  if (request.subgraph()) return {{{kernels::Strategy::first, false, kernels::kWholeColumn}, {}}};
  protocol::check_hop_count(protocol::size_of(only_list(request.fanouts())), limits.hops);
  const kernels::Strategy strategy = strategy_of(request, graph);
  const kernels::TimeRule time = time_rule_of(request, graph);
  std::vector<kernels::Hop> hops;
  for (const std::int64_t fanout : protocol::copy_of(only_list(request.fanouts()))) {
    if (fanout < -1) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("fanouts[{}] is {}. Give a count, or -1 for every neighbour.",
                              hops.size(), fanout));
    }
    // No column is longer than kWholeColumn, and with replacement one less is past every limit.
    const bool replace = request.replace() && fanout != -1;
    const std::uint64_t most = kernels::kWholeColumn - (replace ? 1 : 0);
    const auto count =
        static_cast<std::uint32_t>(std::min(static_cast<std::uint64_t>(fanout), most));
    hops.push_back({{strategy, replace, count, time}, {}});
  }
  return hops;
}

// This runs on the server's thread, so a long list is not sorted where a bitmap is quicker.
std::optional<kernels::NodeId> find_repeat(std::vector<kernels::NodeId> nodes,
                                           std::size_t num_nodes) {
  if (num_nodes / 1024 < nodes.size()) {
    std::vector<bool> seen(num_nodes);
    for (const kernels::NodeId node : nodes) {
      if (seen[node]) return node;
      seen[node] = true;
    }
    return std::nullopt;
  }
  std::ranges::sort(nodes);
  const auto repeat = std::ranges::adjacent_find(nodes);
  return repeat == nodes.end() ? std::nullopt : std::optional(*repeat);
}

void check_distinct(const kernels::Job& job) {
  const std::optional<kernels::NodeId> repeat = find_repeat(job.seeds, job.graph.num_nodes);
  if (!repeat) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("node {} is given twice. Name each node of a subgraph once.", *repeat));
}

void add_trees_and_exclusions(kernels::Job& job, const wire::Sample& request,
                              const Limits& limits) {
  const bool timed = protocol::size_of(request.seed_times()) > 0;
  protocol::check_seed_count(protocol::size_of(request.excluded()), limits.seeds);
  job.disjoint = request.disjoint() || timed;
  job.seed_times = protocol::copy_of(only_list(request.seed_times()));
  job.excluded = protocol::copy_of(request.excluded());
  if ((timed && job.seed_times.size() != job.seeds.size()) ||
      !std::ranges::is_sorted(job.excluded)) {
    refuse(
        "the request's times or excluded edges are malformed. Give a time for each seed, and the "
        "edges in order.");
  }
}

std::vector<kernels::TableView> tables_of(const wire::Sample& request, const Graph& graph,
                                          const Placement& placement) {
  if (protocol::size_of(request.gather()) > kernels::kMaxTables) {
    throw Error(
        ErrorCode::limit_exceeded,
        fmt::format("a sample may gather {} attributes. Ask for each once.", kernels::kMaxTables));
  }
  std::vector<kernels::TableView> tables;
  for (flatbuffers::uoffset_t i = 0; i < protocol::size_of(request.gather()); ++i) {
    const wire::ArraySpec& asked = *request.gather()->Get(i);
    const std::string_view name = protocol::text_of(asked.name());
    const shm::ArrayEntry* const entry =
        graph.image().find(name, static_cast<shm::Domain>(asked.domain()), asked.owner());
    if (entry == nullptr || !is_attribute(*entry)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("graph '{}' has no such attribute as {}. See 'hopctl info'.",
                              graph.name(), protocol::quote(name)));
    }
    tables.push_back(placement.tables[entry - graph.image().directory().arrays.data()]);
  }
  return tables;
}

}  // namespace

kernels::Job job_from(const wire::Sample& request, const Graph& graph, std::size_t device,
                      const Limits& limits) {
  const Placement& placement = graph.placements()[graph.is_part() ? 0 : device];
  const kernels::CscView view = placement.view;
  protocol::check_seed_count(protocol::size_of(only_list(request.seeds())), limits.seeds);
  const std::vector<std::int64_t> seeds = protocol::copy_of(only_list(request.seeds()));
  protocol::check_node_ids(seeds, request.subgraph() ? "nodes" : "seeds", graph.name(),
                           view.num_nodes);

  kernels::Job job{.graph = view,
                   .seeds = {seeds.begin(), seeds.end()},
                   .hops = hops_of(request, graph, limits),
                   .seed = request.seed(),
                   .frontier = frontier_of(request),
                   .edge_ids = request.edge_ids(),
                   .induced = request.subgraph(),
                   .part = graph.is_part() ? &placement.part : nullptr,
                   .far_result = graph.is_part() && device != 0,
                   .asked_at = std::chrono::steady_clock::now(),
                   .tables = tables_of(request, graph, placement)};
  job.edge_ids |= std::ranges::any_of(job.tables, &kernels::TableView::of_edges);
  if (job.induced) {
    check_distinct(job);
  } else {
    add_trees_and_exclusions(job, request, limits);
  }
  return job;
}

}  // namespace hopd::daemon
