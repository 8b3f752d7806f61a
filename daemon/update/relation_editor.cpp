#include "daemon/update/relation_editor.h"

#include <array>
#include <bit>
#include <bitset>
#include <numeric>
#include <utility>

#include "daemon/device/parallel.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

using kernels::ColumnOffset;
using kernels::EdgeOffset;
using kernels::NodeId;

namespace {

// So many are worth a thread.
constexpr std::size_t kEntriesAPiece = 4096;
constexpr int kDigitBits = 8;

// One pass of a stable radix sort. Returns where each digit's entries end.
template <class Entry>
auto sort_by_digit(std::span<Entry> from, std::span<Entry> to, int shift) {
  std::array<std::size_t, 1 << kDigitBits> places{};
  const auto place_of = [&](const Entry& each) -> std::size_t& {
    return places[(each.target >> shift) % places.size()];
  };
  for (const Entry& each : from) ++place_of(each);
  std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
  for (const Entry& each : from) to[place_of(each)++] = each;
  return places;
}

template <class Entry>
void sort_by_low_bits(std::span<Entry> entries, std::span<Entry> spare, int bits) {
  for (int shift = 0; shift < bits; shift += kDigitBits) {
    sort_by_digit(entries, spare, shift);
    std::ranges::copy(spare, entries.begin());
  }
}

// A general stable sort takes four times as long. Threads share a long list by its highest digit.
template <class Entry>
void sort_by_target(std::vector<Entry>& entries, NodeId num_nodes) {
  const auto bits = static_cast<int>(std::bit_width(num_nodes));
  std::vector<Entry> spare(entries.size());
  if (entries.size() < 4 * kEntriesAPiece || bits <= kDigitBits)
    return sort_by_low_bits<Entry>(entries, spare, bits);
  const std::array ends = sort_by_digit<Entry>(entries, spare, bits - kDigitBits);
  entries.swap(spare);
  for_each_in_parallel(ends.size(), [&](std::size_t digit) {
    const std::size_t first = digit > 0 ? ends[digit - 1] : 0;
    sort_by_low_bits(std::span(entries).subspan(first, ends[digit] - first),
                     std::span(spare).subspan(first, ends[digit] - first), bits - kDigitBits);
  });
}

}  // namespace

RelationEditor::RelationEditor(Draft& draft, std::uint32_t relation, RoleValues& values)
    : draft_(draft),
      relation_(relation),
      values_(values),
      view_(draft.views().view.relations[relation]),
      is_part_(draft.base().is_part()),
      options_(draft.manifest().edge_options.value_or(EdgeOptions{})),
      edge_ids_before_(draft.manifest().relations[relation].input_edges),
      sources_before_(draft.views().view.types[view_.source_type].num_nodes),
      column_(draft, relation, values) {
  options_.undirected &= view_.source_type == view_.target_type;
}

std::vector<bool>& RelationEditor::marks() {
  marks_.resize(draft_.views().view.types[view_.source_type].num_nodes);
  return marks_;
}

void RelationEditor::note_removed(NodeId node, EdgeOffset id) {
  if (!is_part_ || view_.part.owner(node) == view_.part.rank) removed_.push_back(id);
}

std::vector<RelationEditor::Entry> RelationEditor::entries_of(Nodes sources, Nodes targets) const {
  std::vector<Entry> entries;
  entries.reserve(targets.size() * (options_.undirected ? 2 : 1));
  for (std::uint32_t i = 0; i < targets.size(); ++i) {
    entries.push_back({targets[i], sources[i], i});
    if (options_.undirected && sources[i] != targets[i])
      entries.push_back({sources[i], targets[i], i});
  }
  sort_by_target(entries, draft_.views().view.types[view_.target_type].num_nodes);
  return entries;
}

// Calls visit(run) for each run of entries with one target, whose column is then open.
template <class Visit>
void RelationEditor::for_each_column(std::span<const Entry> entries, ColumnEditor& column,
                                     Visit visit) const {
  constexpr std::size_t kAhead = 8;
  const kernels::History& history = view_.csc.overlay.history;
  const auto target_at = [&](std::size_t i) {
    return entries[std::min(i, entries.size() - 1)].target;
  };
  const auto change_of = [&](std::size_t i) {
    return target_at(i) < history.keys ? history.newest[target_at(i)] : 0;
  };
  for (std::size_t first = 0, last = 0; first < entries.size(); first = last) {
    // Each of these reads what an earlier turn has fetched.
    if (const NodeId far = target_at(first + 3 * kAhead); far < history.keys) {
      __builtin_prefetch(history.newest + far);
      if (!is_part_ && far < view_.csc.overlay.base_columns)
        __builtin_prefetch(view_.csc.offsets + far);
    }
    if (const std::uint32_t cell = change_of(first + 2 * kAhead); cell != 0) {
      __builtin_prefetch(history.cells + cell);
      __builtin_prefetch(history.cells + cell + 1);
    }
    if (const std::uint32_t cell = change_of(first + kAhead); cell != 0) {
      const kernels::ColumnChange& change = view_.csc.change_at(cell);
      if (change.link.level == change.link.level_at_jump)
        __builtin_prefetch(history.cells + change.link.jump);
      if (change.degree > change.kept && change.tail != 0) {
        __builtin_prefetch(history.cells + change.tail +
                           std::uint64_t{change.degree - change.kept - 1} *
                               view_.csc.overlay.cells_an_edge());
      }
    }
    while (last < entries.size() && entries[last].target == entries[first].target) ++last;
    if (column.open(entries[first].target)) visit(entries.subspan(first, last - first));
  }
}

// Calls edit(piece, column) for pieces of whole runs. Editing mostly waits for memory, so threads
// share it. The changes enter in the order of their targets, whichever thread made them.
template <class Edit>
void RelationEditor::edit_in_parallel(std::span<const Entry> entries, Edit edit) {
  constexpr std::size_t kPiecesAtOnce = 64;
  while (!entries.empty()) {
    std::vector<std::span<const Entry>> pieces;
    while (!entries.empty() && pieces.size() < kPiecesAtOnce) {
      std::size_t size = std::min(kEntriesAPiece, entries.size());
      while (size < entries.size() && entries[size].target == entries[size - 1].target) ++size;
      pieces.push_back(entries.first(size));
      entries = entries.subspan(size);
    }
    std::vector<ColumnChanges> changes(pieces.size());
    for_each_in_parallel(pieces.size(), [&](std::size_t i) {
      ColumnEditor column(draft_, relation_, values_);
      edit(pieces[i], column);
      changes[i] = column.take_changes();
    });
    enter(changes);
  }
}

// Scans every column here for an entry of which matches(node, entry) holds.
template <class Matches>
std::vector<NodeId> RelationEditor::columns_with(Matches matches) const {
  const kernels::CscView csc = view_.csc;
  std::vector<std::uint8_t> is_found(csc.num_nodes);
  for_each_node_in_parallel(csc.num_nodes, [&](NodeId node) {
    const kernels::Column column = is_part_ ? held_column(csc, view_.part, node) : csc.column(node);
    ColumnOffset offset = 0;
    while (offset < column.degree && !matches(csc, node, csc.entry(column, offset))) ++offset;
    is_found[node] = offset < column.degree ? 1 : 0;
  });
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < csc.num_nodes; ++node) {
    if (is_found[node] != 0) nodes.push_back(node);
  }
  return nodes;
}

void RelationEditor::enter(std::span<const ColumnChanges> pieces) {
  draft_.enter(relation_, pieces);
  for (const ColumnChanges& piece : pieces) {
    for (const auto [target, id] : piece.removed) note_removed(target, id);
    for (std::size_t i = 0; is_part_ && i < piece.columns.size(); ++i) {
      const ColumnChanges::Changed& column = piece.columns[i];
      if (column.degree != column.degree_before && view_.part.owner(column.node) == view_.part.rank)
        changed_.push_back(column.node);
    }
  }
}

void RelationEditor::enter_own_changes() { enter(std::array{column_.take_changes()}); }

// Most sources of a long column are ruled out by their low bits alone.
void RelationEditor::remove(Nodes sources, Nodes targets) {
  constexpr std::size_t kFilterBits = 4096;
  constexpr std::size_t kColumnsAhead = 4;
  if (targets.empty()) return;
  const std::vector<Entry> entries = entries_of(sources, targets);
  edit_in_parallel(entries, [&](std::span<const Entry> piece, ColumnEditor& column) {
    std::vector<NodeId> named;
    for_each_column(piece, column, [&](std::span<const Entry> run) {
      const std::size_t next = run.data() + run.size() - entries.data();
      column.prefetch(entries[std::min(next + kColumnsAhead, entries.size() - 1)].target);
      std::bitset<kFilterBits> may_be_named;
      named.clear();
      for (const Entry& each : run)
        may_be_named[named.emplace_back(each.source) % kFilterBits] = true;
      std::ranges::sort(named);
      column.drop_sources([&](NodeId source) {
        return may_be_named[source % kFilterBits] && std::ranges::binary_search(named, source);
      });
    });
  });
}

void RelationEditor::erase(Nodes sources, Nodes targets) {
  for (const NodeId node : targets) {
    if (column_.open(node)) column_.drop_sources([](NodeId /*source*/) { return true; });
    enter_own_changes();
  }
  if (sources.empty()) return;
  std::vector<bool>& is_marked = marks();
  for (const NodeId node : sources) is_marked[node] = true;
  const auto is_erased = [&](const kernels::CscView& csc, NodeId /*node*/,
                             EdgeOffset entry) -> bool { return is_marked[csc.source(entry)]; };
  for (const NodeId node : columns_with(is_erased)) {
    column_.open(node);
    column_.drop_sources([&](NodeId source) { return is_marked[source]; });
    enter_own_changes();
  }
  for (const NodeId node : sources) is_marked[node] = false;
}

void RelationEditor::revise() {
  const GraphManifest& manifest = draft_.manifest();
  const bool times_of_nodes = manifest.relations[relation_].roles.times_of_nodes;
  const auto changed_below = [&](const ArrayEntry* attribute, std::uint64_t end) {
    std::vector<std::uint64_t> ids = values_.changed(attribute);
    ids.erase(std::ranges::lower_bound(ids, end), ids.end());
    return ids;
  };
  const ArrayEntry* const weights = weights_of(manifest, relation_);
  const ArrayEntry* const times = times_of(manifest, relation_);
  const std::vector reweighted = changed_below(weights, edge_ids_before_);
  const std::vector retimed =
      changed_below(times, times_of_nodes ? sources_before_ : edge_ids_before_);
  if (reweighted.empty() && retimed.empty()) return;
  const std::vector new_weights =
      reweighted.empty() ? std::vector<double>() : values_.weights(*weights, reweighted);
  const std::vector new_times =
      retimed.empty() ? std::vector<kernels::Time>() : values_.times(*times, retimed);

  const auto is_changed = [&](const kernels::CscView& csc, NodeId node, EdgeOffset entry) {
    const EdgeOffset id =
        is_part_ ? held_edge_id(csc, view_.part, node, entry) : csc.edge_id(entry);
    return std::ranges::binary_search(reweighted, id) ||
           std::ranges::binary_search(retimed, times_of_nodes ? csc.source(entry) : id);
  };
  const auto take = [](const auto& keys, const auto& values, std::uint64_t key, auto& value) {
    const auto found = std::ranges::lower_bound(keys, key);
    if (found == keys.end() || *found != key) return false;
    value = values[found - keys.begin()];
    return true;
  };
  for (const NodeId node : columns_with(is_changed)) {
    column_.open(node);
    column_.revise([&](EditedEdge& edge) {
      const bool has_new_weight = take(reweighted, new_weights, edge.stored.id, edge.weight);
      return take(retimed, new_times, times_of_nodes ? edge.stored.source : edge.stored.id,
                  edge.stored.time) ||
             has_new_weight;
    });
    enter_own_changes();
  }
}

std::vector<RelationEditor::Entry> RelationEditor::without_repeats(std::span<const Entry> entries,
                                                                   EdgeOffset first_id) {
  std::vector<bool>& is_new = marks();
  std::vector<Entry> kept;
  for_each_column(entries, column_, [&](std::span<const Entry> run) {
    for (const Entry& each : run) is_new[each.source] = true;
    for (ColumnOffset offset = 0; offset < column_.degree(); ++offset) {
      if (is_new[column_.source_at(offset)]) is_new[column_.source_at(offset)] = false;
    }
    for (const Entry& each : run) {
      is_new[each.source] ? kept.push_back(each) : note_removed(each.target, first_id + each.edge);
      is_new[each.source] = false;
    }
  });
  return kept;
}

void RelationEditor::add(Nodes sources, Nodes targets, EdgeOffset first_id) {
  if (targets.empty()) return;
  std::vector<Entry> entries = entries_of(sources, targets);
  if (is_part_) {
    std::erase_if(entries, [&](const Entry& each) {
      return view_.part.row_of(each.target) == kernels::kNone;
    });
  }
  if (options_.coalesce) entries = without_repeats(entries, first_id);
  const auto keys = [&](bool are_sources) {
    std::vector<std::uint64_t> ids(entries.size());
    std::ranges::transform(entries, ids.begin(), [&](const Entry& each) {
      return are_sources ? each.source : first_id + each.edge;
    });
    return ids;
  };
  const GraphManifest& manifest = draft_.manifest();
  std::vector<double> weights;
  std::vector<kernels::Time> times;
  if (const ArrayEntry* const attribute = weights_of(manifest, relation_))
    weights = values_.weights(*attribute, keys(false));
  if (const ArrayEntry* const attribute = times_of(manifest, relation_))
    times = values_.times(*attribute, keys(attribute->domain == Domain::node));

  edit_in_parallel(entries, [&](std::span<const Entry> piece, ColumnEditor& column) {
    std::vector<EditedEdge> edges;
    for_each_column(piece, column, [&](std::span<const Entry> run) {
      edges.clear();
      for (const Entry& each : run) {
        const std::size_t i = &each - entries.data();
        edges.push_back({{.source = each.source,
                          .id = first_id + each.edge,
                          .time = times.empty() ? 0 : times[i]},
                         weights.empty() ? 0 : weights[i]});
      }
      if (!times.empty()) std::ranges::sort(edges, is_earlier);
      column.add(edges);
    });
  });
}

bool RelationEditor::finish(const update::Facts* facts, update::FactsT& learned) {
  if (!is_part_) {
    draft_.note_removed(relation_, removed_);
    return !removed_.empty();
  }
  if (!changed_.empty() || !removed_.empty()) {
    update::KnownColumnsT& own = protocol::append(
        learned.columns, {.relation = relation_, .nodes = changed_, .removed = removed_});
    for (const NodeId node : changed_) own.degrees.push_back(view_.part.degree(node));
  }
  bool has_removed = false;
  for (const update::KnownColumns* known :
       protocol::tables_of(facts != nullptr ? facts->columns() : nullptr)) {
    if (known->relation() != relation_) continue;
    const Nodes nodes = protocol::span_of(known->nodes());
    const std::span degrees = protocol::span_of(known->degrees());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      require_sound(i < degrees.size() && nodes[i] < view_.csc.num_nodes,
                    "an update's facts are wrong");
      if (view_.part.row_of(nodes[i]) != kernels::kNone) continue;
      ColumnChanges change;
      change.set_degree(view_.csc, nodes[i], view_.part.degree(nodes[i]), degrees[i]);
      draft_.enter(relation_, {&change, 1});
    }
    draft_.note_removed(relation_, protocol::copy_of(known->removed()));
    has_removed |= protocol::size_of(known->removed()) > 0;
  }
  return has_removed;
}

}  // namespace hopd::daemon
