#include "daemon/version/fold.h"

#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "daemon/device/parallel.h"
#include "daemon/graph/views.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using kernels::NodeId;

// Fills whichever of a version's arrays are among `built`.
class Folder {
 public:
  Folder(const Graph& graph, const FoldPlan& plan, const Replacements& replacements,
         const GraphArrays& built, const std::stop_token& stop)
      : graph_(graph),
        view_(graph.host_views().view),
        plan_(plan),
        replacements_(replacements),
        built_(built),
        stop_(stop) {}

  void fill() const try {
    for (std::uint32_t i = 0; i < view_.types.size(); ++i) {
      fill_ids(i);
      std::ranges::copy(graph_.holes(i).first(of_type<NodeId>(protocol::kUnusedIds, i).size()),
                        of_type<NodeId>(protocol::kUnusedIds, i).begin());
      if (view_.is_part) fill_node_index(i);
    }
    for (std::uint32_t i = 0; i < view_.relations.size(); ++i) {
      fill_columns(i);
      if (view_.is_part) fill_degrees(i);
    }
    for (const ArrayEntry& entry : built_.manifest().arrays) {
      if (entry.is_attribute()) fill_attribute(entry);
      if (entry.name.starts_with(protocol::kSplitPrefix)) fill_split(entry);
    }
  } catch (const kernels::UnreadableRows& error) {
    throw Error(ErrorCode::system, error.what());
  }

 private:
  template <class T>
  std::span<T> of_type(std::string_view name, std::uint32_t type) const {
    return built_.array<T>(name, Domain::node, type);
  }

  void check_goes_on() const {
    if (stop_.stop_requested())
      throw Error(ErrorCode::daemon_unavailable, "the daemon is stopping.");
  }

  // The nodes of the type that have a column and rows here.
  std::vector<NodeId> held_nodes(std::uint32_t type) const {
    std::vector<NodeId> nodes;
    nodes.reserve(graph_.manifest().stored_nodes(type));
    for (NodeId node = 0; node < view_.types[type].num_nodes; ++node) {
      if (!view_.is_part || view_.types[type].part.row_of(node) != kernels::kNone)
        nodes.push_back(node);
    }
    return nodes;
  }

  void fill_ids(std::uint32_t type) const {
    const std::span offsets = of_type<std::uint64_t>(protocol::kIdOffsets, type);
    const std::span text = of_type<char>(protocol::kIdText, type);
    const std::span holes = graph_.holes(type);
    for (NodeId node = 0; node + std::size_t{1} < offsets.size(); ++node) {
      const std::string_view id = std::ranges::binary_search(holes, node)
                                      ? std::string_view()
                                      : graph_.base().id_map(type)->id_of(node);
      std::ranges::copy(id, text.subspan(offsets[node]).begin());
      offsets[node + std::size_t{1}] = offsets[node] + id.size();
    }
  }

  void fill_node_index(std::uint32_t type) const {
    const std::span owners = of_type<std::uint8_t>(protocol::kOwners, type);
    for (NodeId node = 0; node < owners.size(); ++node)
      owners[node] = static_cast<std::uint8_t>(view_.types[type].part.owner(node));
    const std::span nodes = of_type<NodeId>(protocol::kHeldNodes, type);
    if (!nodes.empty()) std::ranges::copy(held_nodes(type), nodes.begin());
    const std::span index = of_type<kernels::HeldWord>(protocol::kHeld, type);
    if (!index.empty())
      std::ranges::copy(index_of_held(held_nodes(type), view_.types[type].num_nodes),
                        index.begin());
  }

  void fill_degrees(std::uint32_t relation) const {
    const kernels::PartIndex& part = view_.relations[relation].part;
    const std::span degrees =
        built_.array<std::uint8_t>(protocol::kDegrees, Domain::edge, relation);
    const std::span hubs = built_.array<kernels::Hub>(protocol::kHubs, Domain::edge, relation);
    for (std::uint32_t node = 0, count = 0; node < degrees.size(); ++node) {
      const kernels::ColumnOffset degree = part.degree(node);
      degrees[node] = static_cast<std::uint8_t>(std::min<NodeId>(degree, kernels::kHubDegree));
      if (degree >= kernels::kHubDegree && !hubs.empty()) hubs[count++] = {node, degree};
    }
    // This array is built only when nodes were added, whose columns are empty.
    const std::span firsts =
        built_.array<std::uint64_t>(protocol::kFirstEdgeIds, Domain::edge, relation);
    if (!firsts.empty()) std::copy_n(part.first_edge_ids, part.first_added_row, firsts.begin());
  }

  void copy_column(const kernels::RelationView& relation, NodeId node, std::uint32_t place,
                   const CscArrays& to) const {
    const kernels::CscView& from = relation.csc;
    const kernels::Column column = from.column(node, place);
    const kernels::ColumnOffset kept = from.kept(column);
    const auto copy = [&](const auto* base, auto into, auto member) {
      if (into.empty()) return;
      auto* const first = into.data() + to.offsets[place];
      if (base != nullptr) std::copy_n(base + column.begin, kept, first);
      for (kernels::ColumnOffset i = kept; i < column.degree; ++i)
        first[i] = from.edge_at(from.entry(column, i)).*member;
    };
    using Edge = kernels::OverlayEdge;
    copy(from.sources, to.sources, &Edge::source);
    copy(from.edge_ids, to.edge_ids, &Edge::id);
    copy(from.log_weights, to.log_weights, &Edge::log_weight);
    copy(from.weight_sums, to.weight_sums, &Edge::weight_sum);
    copy(from.times, to.times, &Edge::time);
    if (from.edge_ids != nullptr || kept == 0) return;
    const std::span ids = to.edge_ids.subspan(to.offsets[place], kept);
    std::iota(ids.begin(), ids.end(),
              view_.is_part ? held_edge_id(from, relation.part, node, column.begin) : column.begin);
  }

  void fill_columns(std::uint32_t relation) const {
    const CscArrays to = csc_of(built_, relation);
    if (to.offsets.empty()) return;
    const kernels::RelationView& from = view_.relations[relation];
    const std::vector<NodeId> nodes = held_nodes(from.target_type);
    const auto for_each_column = [&](auto visit) {
      for_each_node_in_parallel(nodes.size(), [&](std::uint32_t place) {
        if (!stop_.stop_requested()) visit(nodes[place], place);
      });
      check_goes_on();
    };
    for_each_column([&](NodeId node, std::uint32_t place) {
      to.offsets[place + std::size_t{1}] = from.csc.column(node, place).degree;
    });
    std::inclusive_scan(to.offsets.begin(), to.offsets.end(), to.offsets.begin());
    if (!to.sources.empty())
      for_each_column(
          [&](NodeId node, std::uint32_t place) { copy_column(from, node, place, to); });
  }

  void fill_split(const ArrayEntry& entry) const {
    const auto given =
        std::ranges::find_if(replacements_.splits, [&](const Replacements::Split& each) {
          return each.name == entry.name && each.type == entry.owner;
        });
    std::ranges::copy(given != replacements_.splits.end() ? given->nodes : split_of(graph_, entry),
                      of_type<std::int64_t>(entry.name, entry.owner).begin());
  }

  // Calls read(rows, to) for the rows below `end` that are `wanted`, and appends them to `array`.
  template <class Wanted, class Read>
  void copy_rows(Array& array, std::uint64_t written, std::uint64_t row_bytes,
                 std::pair<std::uint64_t, std::uint64_t> range, Wanted wanted, Read read) const {
    const std::size_t most =
        kernels::RowSource::rows_a_piece(static_cast<std::uint32_t>(row_bytes + 64));
    std::vector<std::uint64_t> rows;
    std::vector<std::byte> piece;
    for (std::uint64_t row = range.first; row < range.second; written += piece.size()) {
      check_goes_on();
      for (rows.clear(); row < range.second && rows.size() < most; ++row) {
        if (wanted(row)) rows.push_back(row);
      }
      piece.resize(rows.size() * row_bytes);
      read(rows, piece.data());
      array.write(written, piece);
    }
  }

  // A part takes its own rows from a whole table.
  void fill_from_table(const ArrayEntry& entry, const Array& table, Array& array) const {
    const kernels::RowLocator locator =
        view_.row_locator({entry.domain == Domain::edge, static_cast<std::uint16_t>(entry.owner)});
    const std::uint64_t row_bytes = entry.row_bytes();
    copy_rows(
        array, 0, row_bytes, {0, entry.shape[0]},
        [&](std::uint64_t id) { return locator.held_row(id) != kernels::kNoRow; },
        [&](const auto& ids, std::byte* to) { table.read_rows(ids, row_bytes, to); });
  }

  void fill_attribute(const ArrayEntry& entry) const {
    if (entry.bytes == 0) return;
    Array& array = built_.at(built_.manifest().index_of(entry));
    if (const GraphArrays* const tables = replacements_.tables) {
      if (const ArrayEntry* const table =
              tables->manifest().find(entry.name, entry.domain, entry.owner))
        return fill_from_table(entry, tables->at(tables->manifest().index_of(*table)), array);
    }
    const GraphManifest& manifest = graph_.manifest();
    const std::size_t index =
        manifest.index_of(*manifest.find(entry.name, entry.domain, entry.owner));
    const std::uint64_t row_bytes = entry.row_bytes();
    const std::uint64_t end = manifest.stored_rows(entry);
    const auto read = [&](std::span<const std::uint64_t> rows, std::byte* to) {
      read_rows(graph_.host_views().attributes[index], graph_.base().arrays().at(index), rows, to);
    };
    const auto found = plan_.live_rows.find(key_of(entry));
    const std::span words = built_.array<kernels::KeptWord>(
        std::string(protocol::kKeptPrefix) + entry.name, entry.domain, entry.owner);
    if (words.empty()) {
      copy_rows(array, 0, row_bytes, {0, end}, [](std::uint64_t /*row*/) { return true; }, read);
      for (std::uint64_t row = 0; found != plan_.live_rows.end() && row < end; ++row) {
        if (!found->second.has(row)) std::memset(&array.bytes()[row * row_bytes], 0, row_bytes);
      }
      return;
    }
    const FoldPlan::LiveRows& live = found->second;
    std::ranges::copy(live.words, words.begin());
    array.write(0, std::vector<std::byte>(row_bytes));
    copy_rows(
        array, row_bytes, row_bytes, {live.first, end},
        [&](std::uint64_t row) { return live.has(row); }, read);
  }

  const Graph& graph_;
  const kernels::GraphView& view_;
  const FoldPlan& plan_;
  const Replacements& replacements_;
  const GraphArrays& built_;
  const std::stop_token& stop_;
};

// Returns a manifest that lists only the arrays that must be built, and are `wanted`.
template <class Wanted>
GraphManifest to_build(const FoldPlan& plan, Wanted wanted) {
  GraphManifest manifest;
  for (const ArrayEntry& entry : plan.manifest.arrays) {
    if (!plan.kept[plan.manifest.index_of(entry)] && wanted(entry))
      manifest.arrays.push_back(entry);
  }
  return manifest;
}

bool is_of_csc(std::string_view name) {
  return name == protocol::kOffsets || name == protocol::kSources || name == protocol::kEdgeIds;
}

// The arrays that clients map. No other can be built on its own.
bool may_be_mapped(const ArrayEntry& entry) {
  const std::string_view name = entry.name;
  return entry.is_attribute() || is_of_csc(name) || name.starts_with(protocol::kSplitPrefix) ||
         name == protocol::kUnusedIds || name == protocol::kOwners ||
         name == protocol::kHeldNodes || name == protocol::kFirstEdgeIds;
}

void build_to_map(const Graph& graph, const Graph::ArrayKey& key, shm::Budget& budget) {
  const FoldPlan plan = plan_fold(graph, {}, RemovedRows::zeroed);
  const ArrayEntry* const entry =
      std::apply([&](auto&... each) { return plan.manifest.find(each...); }, key);
  if (entry == nullptr || !may_be_mapped(*entry)) return;
  if (const auto& kept = plan.kept[plan.manifest.index_of(*entry)]) {
    graph.built_arrays()[key] = kept;
    return;
  }
  const GraphArrays built(to_build(plan,
                                   [&](const ArrayEntry& each) {
                                     return &each == entry ||
                                            (is_of_csc(entry->name) && is_of_csc(each.name) &&
                                             each.owner == entry->owner);
                                   }),
                          budget);
  Folder(graph, plan, {}, built, {}).fill();
  for (const ArrayEntry& each : built.manifest().arrays)
    graph.built_arrays()[key_of(each)] = built.shared(built.manifest().index_of(each));
}

}  // namespace

GraphArrays fold(const Graph& graph, FoldPlan plan, const Replacements& replacements,
                 shm::Budget& budget, const DiskTier& disk, const std::stop_token& stop) {
  // A part's rows are read within rounds, which no disk may hold up.
  GraphArrays built(to_build(plan, [](const ArrayEntry& /*entry*/) { return true; }), budget,
                    graph.is_part() ? DiskTier() : disk);
  Folder(graph, plan, replacements, built, stop).fill();
  built.seal();
  for (std::size_t i = 0, next = 0; i < plan.kept.size(); ++i) {
    if (plan.kept[i]) continue;
    plan.manifest.arrays[i].digest = built.manifest().arrays[next].digest;
    plan.kept[i] = built.shared(next++);
  }
  return {std::move(plan.manifest), std::move(plan.kept)};
}

std::shared_ptr<const Array> array_to_map(const Graph& graph, const Graph::ArrayKey& key,
                                          shm::Budget& budget) {
  const GraphArrays& base = graph.base().arrays();
  const ArrayEntry* const entry =
      std::apply([&](auto&... each) { return base.manifest().find(each...); }, key);
  std::shared_ptr<const Array> array =
      entry != nullptr ? base.shared(base.manifest().index_of(*entry)) : nullptr;
  if (array && array->on_disk() != nullptr) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("attribute {} of graph '{}' is on disk, so it cannot be mapped. Gather "
                            "the rows that you need with a sample, which may have no hops.",
                            protocol::quote(entry->name), graph.name()));
  }
  if (graph.has_overlay() ||
      (entry != nullptr && base.manifest().kept_rows_of(*entry) != nullptr)) {
    if (!graph.built_arrays().contains(key)) build_to_map(graph, key, budget);
    const auto found = graph.built_arrays().find(key);
    array = found != graph.built_arrays().end() ? found->second : nullptr;
  }
  return array && !array->bytes().empty() ? array : nullptr;
}

}  // namespace hopd::daemon
