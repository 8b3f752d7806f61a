// hopctl sample, links, subgraph and walk.
#include <fmt/format.h>

#include <unordered_set>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/own_ids.h"
#include "tools/hopctl/commands/shown_batch.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

void complete_options(SampleCommand& command, const GraphInfo& graph) {
  SampleOptions& options = command.options;
  options.edge_ids = true;
  std::unordered_set<std::string> named;
  for (const auto& [relation, fanouts] : command.fanouts) {
    (relation.empty() ? options.fanouts : options.relation_fanouts[relation]) = fanouts;
    if (named.insert(relation).second) continue;
    throw Error(ErrorCode::invalid_argument,
                "--fanouts is given twice for one relation. Give it once for all, and once for "
                "each that differs.");
  }
  if (!command.seed_times) return;
  if (command.seed_times->are_dates && !graph.time_attr.empty() && !graph.times_are_dates) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the seed times are dates, but those of graph '{}' are numbers of no "
                            "known unit. Give numbers like them.",
                            graph.name));
  }
  options.seed_times = std::move(command.seed_times->values);
  options.disjoint = true;
}

std::vector<NodeList> lists_in(const Graph& graph, const std::vector<std::string>& texts) {
  std::vector<NodeList> lists(texts.size());
  std::ranges::transform(texts, lists.begin(),
                         [&](const std::string& text) { return nodes_in(graph, text); });
  return lists;
}

std::vector<TypedIds> views_of(const std::vector<NodeList>& lists) {
  std::vector<TypedIds> views(lists.size());
  std::ranges::transform(lists, views.begin(),
                         [](const NodeList& list) { return TypedIds{list.type, list.numbers}; });
  return views;
}

// The daemon would refuse this too, but could name only the index.
void refuse_repeats(const NodeList& nodes) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& id : nodes.ids) {
    if (seen.insert(id).second) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("node {} is given twice. Name each node once.", protocol::quote(id)));
  }
}

}  // namespace

Report sample(const Client& client, SampleCommand command) {
  const Graph graph = client.graph(command.name);
  complete_options(command, graph.info());
  const std::vector<NodeList> seeds = lists_in(graph, command.nodes);
  const ShownBatch batch(graph, graph.sample_typed(views_of(seeds), command.options));
  return {[=] { return batch.sample_json(command.options.disjoint); },
          [=] { return batch.sample_text(); }};
}

Report links(const Client& client, SampleCommand command) {
  const Graph graph = client.graph(command.name);
  complete_options(command, graph.info());
  const RelationInfo relation = graph.info().relation(command.links.relation);
  const ShownBatch batch(graph,
                         graph.sample_links(graph.to_index(command.sources, relation.source_type),
                                            graph.to_index(command.targets, relation.target_type),
                                            command.options, command.links));
  return {[=] {
            Json json = batch.sample_json(command.options.disjoint);
            json.update(batch.links_json());
            return json;
          },
          [=] { return batch.sample_text() + batch.links_text(relation); }};
}

Report subgraph(const Client& client, const SampleCommand& command) {
  const Graph graph = client.graph(command.name);
  const std::vector<NodeList> nodes = lists_in(graph, command.nodes);
  std::ranges::for_each(nodes, refuse_repeats);
  const ShownBatch batch(
      graph,
      graph.subgraph_typed(views_of(nodes), {.edge_ids = true, .device = command.options.device}));
  return {[=] { return batch.arrays_json(); }, [=] { return batch.subgraph_text(); }};
}

Report walk(const Client& client, SampleCommand command) {
  const Graph graph = client.graph(command.name);
  const std::string type = graph.info().relation(command.walk.relation).target_type;
  const NodeList starts = nodes_in(graph, command.nodes.at(0), type);
  if (starts.type != type) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("the relation's walks start from nodes of the type {}. Give those as --seeds.",
                    protocol::quote(type)));
  }
  command.walk.device = command.options.device;
  const Walks drawn = graph.walk(starts.numbers, command.walk);
  const std::vector<std::byte> bytes = drawn.node.to_bytes();
  const auto* next = reinterpret_cast<const std::int64_t*>(bytes.data());
  std::vector<std::vector<std::int64_t>> walks(starts.numbers.size());
  for (std::vector<std::int64_t>& each : walks) {
    each.assign(next, next + command.walk.length + 1);
    next += each.size();
  }
  return {
      [=] {
        Json rows = Json::array();
        for (const auto& each : walks) rows.push_back(ids_json(graph, each, type));
        return Json{{"node", rows}, {"seed", drawn.seed}};
      },
      [=] {
        std::string text = fmt::format("{} walks, from target to source, drawn with --seed {}\n\n",
                                       with_commas(walks.size()), drawn.seed);
        for (std::size_t i = 0; i < std::min(walks.size(), kRowsShown); ++i) {
          text +=
              protocol::printable(fmt::format("{}", fmt::join(graph.to_ids(walks[i], type), " "))) +
              '\n';
        }
        return text + rest_text(walks.size());
      }};
}

}  // namespace hopd::hopctl
