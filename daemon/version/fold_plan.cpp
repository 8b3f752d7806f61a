#include "daemon/version/fold_plan.h"

#include <bit>

#include "libclient/protocol/attributes.h"

namespace hopd::daemon {
namespace {

bool has_grown(const Graph& graph, std::uint32_t type) {
  return graph.manifest().node_types[type].num_nodes !=
         graph.base().manifest().node_types[type].num_nodes;
}

// Whether the overlay may differ from one of the base's arrays.
bool has_changed(const Graph& graph, const ArrayEntry& entry) {
  const Overlay& overlay = graph.overlay();
  const std::string_view name = entry.name;
  if (entry.is_attribute() || name.starts_with(protocol::kKeptPrefix)) {
    const std::size_t index = graph.base().manifest().index_of(entry);
    return overlay.attributes.contains(index) ||
           (entry.domain == Domain::edge && !overlay.relations[entry.owner].removed.ids().empty());
  }
  if (entry.domain == Domain::edge) {
    const bool is_by_node =
        name == protocol::kOffsets || name == protocol::kFirstEdgeIds || name == protocol::kDegrees;
    return name != protocol::kShares &&
           (!overlay.relations[entry.owner].columns.empty() ||
            (is_by_node && has_grown(graph, graph.manifest().relations[entry.owner].target_type)));
  }
  const Overlay::Nodes& nodes = overlay.types[entry.owner];
  if (name == protocol::kUnusedIds) return nodes.holes != nullptr;
  if (name.starts_with(protocol::kSplitPrefix)) return nodes.erased != nullptr;
  const bool is_id_map = name == protocol::kIdOffsets || name == protocol::kIdText;
  return has_grown(graph, entry.owner) || (is_id_map && nodes.erased != nullptr);
}

ArrayEntry list_entry(std::string_view name, Domain domain, std::uint32_t owner, const char* dtype,
                      std::uint64_t count, std::uint64_t item_bytes) {
  return {std::string(name), domain, owner, dtype, {count}, count * item_bytes};
}

class FoldPlanner {
 public:
  FoldPlanner(const Graph& graph, const Replacements& replacements, RemovedRows removed_rows)
      : graph_(graph),
        base_(graph.base().manifest()),
        replacements_(replacements),
        removed_rows_(removed_rows) {}

  FoldPlan plan() && {
    plan_.manifest = graph_.manifest();
    plan_.manifest.arrays.clear();
    add_topology();
    for (std::uint32_t type = 0; type < base_.node_types.size(); ++type) add_ids_and_holes(type);
    for (const ArrayEntry& entry : base_.arrays) {
      if (is_replaced(entry)) continue;
      if (entry.is_attribute()) add_attribute(entry);
      if (entry.name == protocol::kCopied) listed_.push_back(kept(entry));
      if (entry.name.starts_with(protocol::kSplitPrefix))
        add_or_keep(entry.name, entry.domain, entry.owner, [&] {
          return split_entry(entry.name, entry.owner, split_of(graph_, entry).size());
        });
    }
    add_replacements();
    // As in a load. Ranks name an attribute by its place among the others.
    std::ranges::sort(listed_, {}, [](const Listed& each) {
      return std::tie(each.first.domain, each.first.owner, each.first.name);
    });
    for (auto& [entry, array] : listed_) {
      plan_.manifest.arrays.push_back(std::move(entry));
      plan_.kept.push_back(std::move(array));
    }
    return std::move(plan_);
  }

 private:
  using Listed = std::pair<ArrayEntry, std::shared_ptr<Array>>;

  static ArrayEntry split_entry(std::string_view name, std::uint32_t type, std::uint64_t count) {
    return list_entry(name, Domain::node, type, "int64", count, sizeof(std::int64_t));
  }

  Listed kept(const ArrayEntry& entry) const {
    return {entry, graph_.base().arrays().shared(base_.index_of(entry))};
  }

  template <class MakeEntry>
  void add_or_keep(std::string_view name, Domain domain, std::uint32_t owner,
                   MakeEntry make_entry) {
    const ArrayEntry* const before = base_.find(name, domain, owner);
    listed_.push_back(before != nullptr && !has_changed(graph_, *before)
                          ? kept(*before)
                          : Listed{make_entry(), nullptr});
  }

  std::uint64_t count_hubs(std::uint32_t relation) const {
    const kernels::RelationView& view = graph_.host_views().view.relations[relation];
    if (!graph_.is_part() || graph_.overlay().relations[relation].columns.empty())
      return view.part.num_hubs;
    std::uint64_t hubs = 0;
    for (kernels::NodeId node = 0; node < view.csc.num_nodes; ++node)
      hubs += view.part.degree(node) >= kernels::kHubDegree ? 1 : 0;
    return hubs;
  }

  void add_topology() {
    std::vector<RelationForm> forms;
    forms.reserve(base_.relations.size());
    for (std::uint32_t i = 0; i < base_.relations.size(); ++i) {
      forms.push_back({base_.find(protocol::kEdgeIds, Domain::edge, i) != nullptr ||
                           !graph_.overlay().relations[i].columns.empty(),
                       count_hubs(i)});
    }
    const bool keeps_ranges =
        base_.find(protocol::kOwners, Domain::node) == nullptr &&
        graph_.host_views().view.num_nodes() == graph_.base().host_view().num_nodes();
    add_topology_arrays(plan_.manifest, forms, keeps_ranges);
    for (const ArrayEntry& entry : std::exchange(plan_.manifest.arrays, {}))
      add_or_keep(entry.name, entry.domain, entry.owner, [&] { return entry; });
    for (auto& [entry, array] : std::exchange(listed_, {})) {
      plan_.manifest.arrays.push_back(std::move(entry));
      plan_.kept.push_back(std::move(array));
    }
  }

  void add_ids_and_holes(std::uint32_t type) {
    const auto add = [&](std::string_view name, const char* dtype, std::uint64_t item_bytes,
                         auto count) {
      add_or_keep(name, Domain::node, type,
                  [&] { return list_entry(name, Domain::node, type, dtype, count(), item_bytes); });
    };
    const std::span holes = graph_.holes(type);
    if (!holes.empty())
      add(protocol::kUnusedIds, "uint32", sizeof(kernels::NodeId), [&] { return holes.size(); });
    const IdMap* const ids = graph_.base().id_map(type);
    if (ids == nullptr) return;
    const std::uint64_t nodes = graph_.manifest().node_types[type].num_nodes;
    add(protocol::kIdOffsets, "uint64", sizeof(std::uint64_t), [&] { return nodes + 1; });
    add(protocol::kIdText, "uint8", 1, [&] {
      std::uint64_t bytes = 0;
      for (kernels::NodeId node = 0; node < nodes; ++node) bytes += ids->id_of(node).size();
      for (const kernels::NodeId hole : holes) bytes -= ids->id_of(hole).size();
      return bytes;
    });
  }

  // The rows that the base keeps and those added since, less those of the edges removed since.
  FoldPlan::LiveRows live_rows_of(const ArrayEntry& attribute, std::uint64_t rows) const {
    const Views& views = graph_.host_views();
    const kernels::KeptRows before = views.attributes[base_.index_of(attribute)].kept;
    const std::uint64_t base_rows = base_.stored_rows(attribute);
    FoldPlan::LiveRows live{.first = before.first};
    live.words.assign(kernels::divide_up<std::uint64_t>(rows - live.first, 64), {UINT64_MAX});
    const auto clear = [&](std::uint64_t row) {
      live.words[(row - live.first) / 64].bits &= ~(std::uint64_t{1} << ((row - live.first) % 64));
    };
    const std::uint64_t whole_words = before.index != nullptr ? (base_rows - live.first) / 64 : 0;
    std::copy_n(before.index, whole_words, live.words.begin());
    for (std::uint64_t row = live.first + 64 * whole_words;
         before.index != nullptr && row < base_rows; ++row) {
      if (before.place_of(row) == 0) clear(row);
    }
    for (std::uint64_t row = rows; (row - live.first) % 64 != 0; ++row) clear(row);
    const kernels::RowLocator locator =
        views.view.row_locator({true, static_cast<std::uint16_t>(attribute.owner)});
    for (const std::uint64_t id : graph_.overlay().relations[attribute.owner].removed.ids()) {
      if (const std::uint64_t row = locator.held_row(id); row >= live.first && row < rows)
        clear(row);
    }
    // Old edges are usually removed first, so the index need not begin at the first id ever given.
    auto first = std::ranges::find_if(live.words, &kernels::KeptWord::bits);
    if (first == live.words.end() && !live.words.empty()) --first;
    live.first += 64 * (first - live.words.begin());
    live.words.erase(live.words.begin(), first);
    for (std::uint64_t count = 0; kernels::KeptWord & word : live.words)
      word.kept_before = std::exchange(count, count + std::popcount(word.bits));
    return live;
  }

  void add_attribute(const ArrayEntry& before) {
    const ArrayEntry* const index = base_.kept_rows_of(before);
    ArrayEntry entry = graph_.manifest().arrays[base_.index_of(before)];
    if (entry.row_bytes() == 0 || (!has_changed(graph_, before) &&
                                   (index == nullptr || removed_rows_ == RemovedRows::left_out))) {
      listed_.emplace_back(entry, kept(before).second);
      if (index != nullptr) listed_.push_back(kept(*index));
      return;
    }
    const std::uint64_t rows = graph_.manifest().stored_rows(entry);
    entry.bytes = rows * entry.row_bytes();
    if (entry.domain == Domain::edge && rows > 0 &&
        (index != nullptr || !graph_.overlay().relations[entry.owner].removed.ids().empty())) {
      const FoldPlan::LiveRows& live = plan_.live_rows[key_of(entry)] = live_rows_of(before, rows);
      if (removed_rows_ == RemovedRows::left_out) {
        entry.bytes = (live.count() + 1) * entry.row_bytes();
        ArrayEntry words =
            list_entry(std::string(protocol::kKeptPrefix) + entry.name, Domain::edge, entry.owner,
                       "uint64", 2 * live.words.size(), sizeof(std::uint64_t));
        words.first_row = live.first;
        listed_.emplace_back(std::move(words), nullptr);
      }
    }
    listed_.emplace_back(std::move(entry), nullptr);
  }

  bool is_replaced(const ArrayEntry& entry) const {
    const GraphArrays* const tables = replacements_.tables;
    return std::ranges::count(replacements_.dropped, key_of(entry)) > 0 ||
           (tables != nullptr &&
            tables->manifest().find(entry.name, entry.domain, entry.owner) != nullptr) ||
           std::ranges::any_of(replacements_.splits, [&](const Replacements::Split& each) {
             return each.name == entry.name && each.type == entry.owner;
           });
  }

  void add_replacements() {
    for (const Replacements::Split& each : replacements_.splits)
      listed_.emplace_back(split_entry(each.name, each.type, each.nodes.size()), nullptr);
    if (replacements_.tables == nullptr) return;
    const GraphManifest& tables = replacements_.tables->manifest();
    for (const ArrayEntry& table : tables.arrays) {
      Listed& added =
          listed_.emplace_back(table, replacements_.tables->shared(tables.index_of(table)));
      if (!graph_.is_part()) continue;
      added.first.bytes = graph_.manifest().stored_rows(table) * table.row_bytes();
      added.second = nullptr;
    }
  }

  const Graph& graph_;
  const GraphManifest& base_;
  const Replacements& replacements_;
  RemovedRows removed_rows_;
  FoldPlan plan_;
  std::vector<Listed> listed_;
};

}  // namespace

std::uint64_t FoldPlan::LiveRows::count() const {
  return words.empty() ? 0 : words.back().kept_before + std::popcount(words.back().bits);
}

FoldPlan plan_fold(const Graph& graph, const Replacements& replacements, RemovedRows removed_rows) {
  return FoldPlanner(graph, replacements, removed_rows).plan();
}

std::uint64_t bytes_to_fold(const Graph& graph) {
  const GraphManifest& base = graph.base().manifest();
  std::uint64_t bytes = 0;
  for (const ArrayEntry& entry : base.arrays) {
    if (!has_changed(graph, entry)) continue;
    bytes += entry.bytes;
    // Once a relation has changed, it must store its edges' ids.
    if (entry.name == protocol::kSources &&
        base.find(protocol::kEdgeIds, Domain::edge, entry.owner) == nullptr)
      bytes += 2 * entry.bytes;
  }
  return bytes;
}

std::vector<std::int64_t> split_of(const Graph& graph, const ArrayEntry& split) {
  const std::span members =
      graph.base().arrays().array<const std::int64_t>(split.name, Domain::node, split.owner);
  std::vector nodes(members.begin(), members.end());
  if (const NodeList& erased = graph.overlay().types[split.owner].erased)
    std::erase_if(nodes,
                  [&](std::int64_t node) { return std::ranges::binary_search(*erased, node); });
  return nodes;
}

}  // namespace hopd::daemon
