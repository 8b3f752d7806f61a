#include "daemon/server/sample_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/update/role_values.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/options.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using Values = std::span<const std::int64_t>;
using NumberLists = flatbuffers::Vector<flatbuffers::Offset<wire::Numbers>>;

// Calls visit(owner, values) for each list. An owner is the index of a node type or relation, and
// is below `owners`.
template <class Visit>
void for_each_list(const NumberLists* lists, std::size_t owners, std::uint64_t most_values,
                   Visit visit) {
  // The total is checked first: in a small message, many lists may share the same bytes.
  std::uint64_t total = 0;
  for (const wire::Numbers* list : protocol::tables_of(lists))
    total += protocol::size_of(list->values());
  protocol::check_seed_count(total, most_values);

  std::vector<bool> seen(protocol::size_of(lists) > 1 ? owners : 0);
  for (const wire::Numbers* list : protocol::tables_of(lists)) {
    const std::uint32_t owner = list->owner();
    if (owner >= owners || (!seen.empty() && seen[owner])) {
      refuse(
          "the request has a list for a node type or relation that the graph lacks, or two for "
          "one. Give one for each.");
    }
    if (!seen.empty()) seen[owner] = true;
    visit(owner, protocol::copy_of(list->values()));
  }
}

kernels::Limit limit_of(const wire::Sample& request, bool strict, const Graph& graph) {
  if (protocol::size_of(request.seed_times()) == 0) {
    if (strict) {
      refuse("strict compares with seed times, and there are none. Give them, or leave it out.");
    }
    return kernels::Limit::none;
  }
  if (std::ranges::none_of(graph.manifest().relations, &EdgeRoles::has_times,
                           &RelationEntry::roles)) {
    refuse(fmt::format(
        "there are seed times, but graph '{}' has no times. Load it with `time`."_marked,
        graph.name()));
  }
  return strict ? kernels::Limit::before : kernels::Limit::until;
}

kernels::Window window_of(const wire::Sample& request, double width, const Graph& graph) {
  using Kind = kernels::Window::Kind;
  if (width == SampleOptions().window) return {};
  if (protocol::size_of(request.seed_times()) == 0)
    refuse(
        "a window ends at its seed's time, and there are no seed times. Give them, or leave it "
        "out.");
  if (std::isnan(width) || width < 0)
    refuse(fmt::format("the window is {}. Give a length of time of 0 or more.", width));
  for (std::uint32_t i = 0; i < graph.manifest().relations.size(); ++i) {
    const ArrayEntry* const times = times_of(graph.manifest(), i);
    if (times != nullptr && times->dtype.starts_with("float")) return {width, Kind::of_floats};
  }
  return width < 0x1p63 ? kernels::Window{width, Kind::of_integers} : kernels::Window{};
}

bool lacks_what_it_needs(StrategyInfo strategy, const EdgeRoles& roles) {
  return (strategy.needs_weights && !roles.has_weights()) ||
         (strategy.needs_times && !roles.has_times());
}

void check_strategy(const SampleOptions& options, bool has_seed_times, const Graph& graph) {
  const StrategyInfo strategy = info_of(options.strategy);
  if (options.replace && !strategy.may_replace) {
    refuse(
        fmt::format("replace cannot be combined with the strategy '{}'. Use 'uniform', or leave "
                    "out replace.",
                    strategy.name));
  }
  // The running sums are scaled to the whole column, so the early edges' weights may round to 0.
  if (strategy.needs_weights && options.replace && has_seed_times) {
    refuse(fmt::format("'{}' with replace cannot be combined with seed times. Leave out replace.",
                       strategy.name));
  }
  if (std::ranges::all_of(graph.manifest().relations, [&](const RelationEntry& relation) {
        return lacks_what_it_needs(strategy, relation.roles);
      })) {
    refuse(fmt::format(
        "the strategy '{0}' needs {1}s, and graph '{2}' has none. Load it with `{1}`."_marked,
        strategy.name, strategy.needs_weights ? "weight" : "time", graph.name()));
  }
}

// A relation that lacks the strategy's data is drawn uniformly. One without times has no limit.
kernels::PickRule rule_for(kernels::PickRule rule, const EdgeRoles& roles, std::int64_t fanout) {
  if (lacks_what_it_needs(info_of(rule.strategy), roles)) rule.strategy = Strategy::uniform;
  if (!roles.has_times()) rule = {rule.strategy, rule.replace};
  // -1 becomes kWholeColumn. With replacement other fanouts stop one short, still past every limit.
  rule.replace &= fanout != -1;
  const std::uint64_t most = kernels::kWholeColumn - (rule.replace ? 1 : 0);
  rule.fanout = static_cast<std::uint32_t>(std::min(static_cast<std::uint64_t>(fanout), most));
  return rule;
}

// The result is indexed by relation, then by hop.
std::vector<std::vector<kernels::PickRule>> rules_of(const wire::Sample& request,
                                                     const SampleOptions& options,
                                                     const Graph& graph, const Limits& limits) {
  const std::vector<RelationEntry>& relations = graph.manifest().relations;
  std::vector<std::vector<kernels::PickRule>> rules(relations.size());
  check_strategy(options, protocol::size_of(request.seed_times()) > 0, graph);
  const kernels::PickRule asked{options.strategy, options.replace, 0,
                                limit_of(request, options.strict, graph),
                                window_of(request, options.window, graph)};
  const auto* const lists = request.fanouts();
  const std::size_t hops =
      protocol::size_of(lists) == 0 ? 0 : protocol::size_of(lists->Get(0)->values());
  protocol::check_hop_count(hops, limits.hops);
  for (auto& each : rules) each.resize(hops);
  const std::uint64_t most_values = limits.seeds + limits.hops * relations.size();
  for_each_list(lists, relations.size(), most_values, [&](std::uint32_t relation, Values fanouts) {
    if (fanouts.size() != hops)
      refuse("the relations' fanouts differ in length. Give each one for every hop.");
    for (std::size_t hop = 0; hop < hops; ++hop) {
      if (fanouts[hop] < -1) {
        refuse(fmt::format("fanouts[{}] is {}. Give a count, or -1 for every neighbour.", hop,
                           fanouts[hop]));
      }
      rules[relation][hop] = rule_for(asked, relations[relation].roles, fanouts[hop]);
    }
  });
  return rules;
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

void add_seeds(kernels::Job& job, const wire::Sample& request, const Graph& graph,
               const Limits& limits) {
  const std::vector<NodeTypeEntry>& types = graph.manifest().node_types;
  for_each_list(request.seeds(), types.size(), limits.seeds, [&](std::uint32_t type, Values seeds) {
    protocol::check_node_ids(seeds, request.subgraph() ? "nodes" : "seeds", graph.name(),
                             types[type].num_nodes, types[type].name);
    const auto repeat = request.subgraph() && !request.allow_repeats()
                            ? find_repeat({seeds.begin(), seeds.end()}, types[type].num_nodes)
                            : std::nullopt;
    if (repeat)
      refuse(fmt::format("node {} is given twice. Name each node of a subgraph once.", *repeat));
    job.seeds.insert(job.seeds.end(), seeds.begin(), seeds.end());
    job.seed_lists.push_back({type, static_cast<kernels::Position>(seeds.size())});
  });
}

void add_trees_and_exclusions(kernels::Job& job, const wire::Sample& request,
                              const Limits& limits) {
  const bool timed = protocol::size_of(request.seed_times()) > 0;
  job.disjoint |= timed;
  for_each_list(request.seed_times(), job.graph->types.size(), limits.seeds,
                [&](std::uint32_t /*type*/, Values times) {
                  job.limits.insert(job.limits.end(), times.begin(), times.end());
                });
  bool sound = !timed || job.limits.size() == job.seeds.size();
  job.excluded_by_id = request.excluded_by_id();
  job.edge_ids |= job.excluded_by_id;
  for_each_list(request.excluded(), job.graph->relations.size(), limits.seeds,
                [&](std::uint32_t relation, Values keys) {
                  job.excluded[relation].assign(keys.begin(), keys.end());
                  sound &= std::ranges::is_sorted(job.excluded[relation]);
                });
  if (!sound) {
    refuse(
        "the request's times or excluded edges are malformed. Give a time for each seed, and the "
        "edges in order.");
  }
}

void add_attributes(kernels::Job& job, const wire::Sample& request, const Graph& graph,
                    const Views& views) {
  if (protocol::size_of(request.gather()) > kernels::kMaxAttributes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a sample may gather {} attributes. Name those that you need.",
                            kernels::kMaxAttributes));
  }
  for (const wire::ArraySpec* asked : protocol::tables_of(request.gather())) {
    const std::string_view name = protocol::text_of(asked->name());
    const ArrayEntry* const entry = graph.manifest().find(name, asked->domain(), asked->owner());
    if (entry == nullptr || !entry->is_attribute()) {
      refuse(fmt::format("graph '{}' has no such attribute as {}. See 'hopctl info'.", graph.name(),
                         protocol::quote(name)));
    }
    job.add_attribute(views.attributes[graph.manifest().index_of(*entry)]);
    job.edge_ids |= entry->domain == Domain::edge;
  }
}

}  // namespace

kernels::Job job_from(const wire::Sample& request, const Graph& graph, std::size_t device,
                      const Views& views, const Limits& limits) {
  const SampleOptions options = protocol::decode_options(protocol::copy_of(request.options()));
  kernels::Job job{.graph = &views.view,
                   .seed = options.seed.value_or(0),
                   .edge_ids = request.edge_ids(),
                   .requested_at = std::chrono::steady_clock::now()};
  add_seeds(job, request, graph, limits);
  if (request.walk() != nullptr) {
    make_walk(job, *request.walk(), options.strategy, graph, device, limits);
  } else if (request.subgraph()) {
    job.add_induce();
  } else {
    job.disjoint = options.disjoint;
    job.add_hops(rules_of(request, options, graph, limits), options.frontier);
    add_trees_and_exclusions(job, request, limits);
  }
  if (job.steps.size() > kernels::kMaxSteps) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the request follows relations more than {} times, over all its hops. "
                            "Give some of them the fanout 0.",
                            kernels::kMaxSteps));
  }
  add_attributes(job, request, graph, views);
  if (request.blocks() != nullptr) ask_for_blocks(job, request, options.frontier, graph, views);
  return job;
}

}  // namespace hopd::daemon
