#include "daemon/update/draft.h"

#include <xxhash.h>

#include <cstring>

#include "daemon/device/parallel.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {

using kernels::Cell;
using kernels::NodeId;

namespace {

void write_to(OverlayHistory& history, std::uint32_t first, const ColumnChanges& changes) {
  Cell* const cells = history.cells();
  std::ranges::copy(changes.cells, cells + first);
  for (const auto& [cell, value] : changes.filled) cells[cell] = value;
  for (const ColumnChanges::Changed& column : changes.columns) {
    const auto cell = static_cast<std::uint32_t>(first + column.cell);
    auto& change = *reinterpret_cast<kernels::ColumnChange*>(cells + cell);
    if (column.has_new_tail) change.tail = cell + ColumnChanges::kCellsAChange;
    history.link(column.node, cell);
  }
}

}  // namespace

std::uint64_t content_after(const GraphManifest& manifest, std::uint64_t update_id) {
  return XXH3_64bits_withSeed(&update_id, sizeof update_id, manifest.content[0]);
}

std::uint64_t held_row(const kernels::GraphView& graph, const ArrayEntry& attribute,
                       std::uint64_t id) {
  if (!graph.is_part) return id;
  return graph
      .row_locator({attribute.domain == Domain::edge, static_cast<std::uint16_t>(attribute.owner)})
      .held_row(id);
}

Draft::Draft(BasePtr base, Hardware& hardware)
    : base_(std::move(base)),
      make_([&hardware, devices = base_->num_devices()](std::uint64_t bytes) {
        return std::make_shared<MirroredArray>(hardware, devices, bytes);
      }),
      now_(state_of_base()),
      settled_(now_),
      views_(*base_->placement(kOnHost)) {
  refresh_views();
}

Draft::State Draft::state_of_base() const {
  State state{base_->manifest(), base_->shape(), Overlay(base_->manifest()), {}};
  for (const RelationEntry& each : state.manifest.relations)
    state.largest.push_back({kernels::kNone, each.max_in_degree, each.max_in_degree});
  return state;
}

void Draft::refresh_views() { now_.overlay.lay_over(views_, *base_, now_.manifest, kOnHost); }

void Draft::begin(std::uint64_t update_id) {
  now_.manifest.content[1] = content_after(now_.manifest, update_id);
  ++now_.manifest.updates;
}

void Draft::finish() {
  for (std::uint32_t i = 0; i < now_.largest.size(); ++i) {
    if (now_.largest[i].degree < now_.largest[i].bound_on_others) find_largest_degree(i);
    RelationEntry& relation = now_.manifest.relations[i];
    relation.max_in_degree = now_.largest[i].degree;
    const RelationShape& before = base_->shape()[i];
    RelationShape& shape = now_.shape[i];
    const std::uint64_t targets = now_.manifest.node_types[relation.target_type].num_nodes;
    shape.num_edges = relation.num_edges;
    shape.mean_degree = static_cast<double>(shape.num_edges) /
                        static_cast<double>(std::max<std::uint64_t>(targets, 1));
    shape.mean_source_degree =
        shape.mean_degree *
        (before.num_edges > 0 ? before.mean_source_degree / before.mean_degree : 1);
  }
  refresh_views();
}

void Draft::settle() {
  settled_ = now_;
  linked_.clear();
}

// Call this before the link is made. Taking back one that never was is harmless.
void Draft::note_link(const Linked& link) {
  linked_.push_back(link);
  link.history->note_link(link.key);
}

// The histories stay as long as they have grown. Their cells are never used twice, since a reader
// may be passing through them.
void Draft::undo() {
  for (; !linked_.empty(); linked_.pop_back()) {
    const auto [history, key, earlier] = linked_.back();
    history->note_link(key);
    history->link(key, earlier);
  }
  if (settled_.manifest.updates != base_->manifest().updates) {
    for (std::size_t i = 0; i < now_.overlay.relations.size(); ++i)
      settled_.overlay.relations[i].columns = now_.overlay.relations[i].columns;
    settled_.overlay.attributes = now_.overlay.attributes;
  }
  now_ = settled_;
  views_ = *base_->placement(kOnHost);
  refresh_views();
}

GraphPtr Draft::snapshot() {
  for (const Overlay::Edges& each : now_.overlay.relations) each.columns.flush();
  for (const auto& [index, rows] : now_.overlay.attributes) {
    rows.set.flush();
    if (rows.added) rows.added->flush();
  }
  return std::make_shared<const Graph>(base_, now_.manifest, now_.shape, now_.overlay);
}

void Draft::grow_type(std::uint32_t type, std::uint64_t num_nodes) {
  NodeTypeEntry& entry = now_.manifest.node_types[type];
  entry.num_nodes = num_nodes;
  if (base_->is_part())
    entry.held_nodes = views_.view.types[type].part.rows_below(static_cast<NodeId>(num_nodes));
  grow_attributes(Domain::node, type, num_nodes);
}

kernels::EdgeOffset Draft::take_edge_ids(std::uint32_t relation, std::uint64_t count) {
  std::uint64_t& next = now_.manifest.relations[relation].input_edges;
  next += count;
  grow_attributes(Domain::edge, relation, next);
  return next - count;
}

void Draft::grow_attributes(Domain domain, std::uint32_t owner, std::uint64_t count) {
  for (std::size_t i = 0; i < now_.manifest.arrays.size(); ++i) {
    ArrayEntry& entry = now_.manifest.arrays[i];
    if (!entry.is_attribute() || entry.domain != domain || entry.owner != owner) continue;
    entry.shape[0] = count;
    const auto added_bytes = [&](const GraphManifest& manifest) {
      return (manifest.stored_rows(manifest.arrays[i]) -
              base_->manifest().stored_rows(base_->manifest().arrays[i])) *
             views_.attributes[i].stored_bytes;
    };
    const std::uint64_t before = added_bytes(settled_.manifest);
    const std::uint64_t after = added_bytes(now_.manifest);
    if (after == before) continue;
    std::shared_ptr<MirroredArray> added = now_.overlay.attributes[i].added;
    if (!added || added->bytes().size() < after) {
      const std::uint64_t room = std::max(after + before / 4, kPageBytes);
      now_.overlay.attributes[i].added = added = added ? added->grown_to(room) : make_(room);
    }
    std::memset(added->bytes().data() + before, 0, after - before);
    added->note_run(added->bytes().data() + before, after - before);
  }
  refresh_views();
}

void Draft::set_holes(std::uint32_t type, std::vector<NodeId> holes) {
  now_.overlay.types[type].holes = std::make_shared<std::vector<NodeId>>(std::move(holes));
}

void Draft::note_erased(std::uint32_t type, std::span<const NodeId> nodes) {
  NodeList& erased = now_.overlay.types[type].erased;
  std::vector<NodeId> all;
  std::ranges::set_union(erased ? std::span(*erased) : nodes, nodes, std::back_inserter(all));
  for (ArrayEntry& entry : now_.manifest.arrays) {
    if (!entry.name.starts_with(protocol::kSplitPrefix) || entry.owner != type) continue;
    entry.shape[0] = std::ranges::count_if(
        base_->arrays().array<const std::int64_t>(entry.name, Domain::node, type),
        [&](std::int64_t node) { return !std::ranges::binary_search(all, node); });
  }
  erased = std::make_shared<std::vector<NodeId>>(std::move(all));
}

void Draft::note_removed(std::uint32_t relation, std::span<const std::uint64_t> edge_ids) {
  const bool has_attributes =
      std::ranges::any_of(now_.manifest.arrays, [&](const ArrayEntry& each) {
        return each.is_attribute() && each.domain == Domain::edge && each.owner == relation;
      });
  if (has_attributes) now_.overlay.relations[relation].removed.append(edge_ids);
}

void Draft::set_rows(const ArrayEntry& attribute, std::span<const std::uint64_t> ids,
                     const std::byte* rows, std::size_t stride, double largest_error) {
  const std::size_t index = now_.manifest.index_of(attribute);
  ArrayEntry& entry = now_.manifest.arrays[index];
  entry.largest_error = std::max(entry.largest_error, largest_error);
  const std::uint64_t bytes = views_.attributes[index].stored_bytes;
  if (bytes == 0 || ids.empty()) return;
  // No reader has the rows from `first_new` on, so those are written where they lie.
  const std::uint64_t first_new = settled_.manifest.stored_rows(settled_.manifest.arrays[index]);
  const std::uint64_t first_added = base_->manifest().stored_rows(base_->manifest().arrays[index]);
  const auto row_of = [&](std::uint64_t id) { return held_row(views_.view, attribute, id); };
  const std::uint64_t changes =
      std::ranges::count_if(ids, [&](std::uint64_t id) { return row_of(id) < first_new; });
  const std::uint64_t cells = 1 + kernels::divide_up<std::uint64_t>(bytes, sizeof(Cell));
  Overlay::Rows& overlay = now_.overlay.attributes[index];
  std::uint64_t cell = changes > 0 ? overlay.set.append(first_new, changes * cells, make_) : 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::uint64_t row = row_of(ids[i]);
    if (row == kernels::kNoRow) continue;
    if (row >= first_new) {
      std::memcpy(overlay.added->bytes().data() + (row - first_added) * bytes, rows + i * stride,
                  bytes);
      continue;
    }
    std::memcpy(overlay.set.cells() + cell + 1, rows + i * stride, bytes);
    const kernels::History history = overlay.set.on(kOnHost);
    const std::uint32_t earlier = history.find(row);
    *reinterpret_cast<kernels::Link*>(overlay.set.cells() + cell) = link_after(history, earlier);
    note_link({&overlay.set, row, earlier});
    overlay.set.link(row, static_cast<std::uint32_t>(std::exchange(cell, cell + cells)));
  }
  refresh_views();
}

// One thread gives each piece its place, and keeps the counts. The writes to the history are
// scattered and mostly wait for memory, so threads share them.
void Draft::enter(std::uint32_t relation, std::span<const ColumnChanges> pieces) {
  std::vector<std::uint64_t> starts{0};
  for (const ColumnChanges& piece : pieces) starts.push_back(starts.back() + piece.cells.size());
  if (starts.back() == 0) return;
  kernels::RelationView& view = views_.view.relations[relation];
  OverlayHistory& history = now_.overlay.relations[relation].columns;
  const std::uint32_t first = history.append(view.csc.num_nodes, starts.back(), make_);
  RelationShape& shape = now_.shape[relation];
  for (const ColumnChanges& piece : pieces) {
    for (const ColumnChanges::Filled& each : piece.filled) history.note_cell(each.cell);
    for (const ColumnChanges::Changed& column : piece.columns) {
      note_link({&history, column.node, column.earlier});
      note_degree(relation, column.node, column.degree_before, column.degree);
    }
    if (base_->is_part()) now_.manifest.relations[relation].held_edges += piece.more_held_edges;
    shape.earliest = std::min(shape.earliest, piece.earliest);
    shape.latest = std::max(shape.latest, piece.latest);
  }
  for_each_in_parallel(pieces.size(), [&](std::size_t i) {
    write_to(history, static_cast<std::uint32_t>(first + starts[i]), pieces[i]);
  });
  view.part.changes = view.csc.overlay.history = history.on(kOnHost);
  view.csc.overlay.is_present = true;
}

void Draft::note_degree(std::uint32_t relation, NodeId node, std::uint64_t before,
                        std::uint64_t degree) {
  now_.manifest.relations[relation].num_edges += degree - before;
  LargestDegree& largest = now_.largest[relation];
  if (node == largest.node || (largest.node == kernels::kNone && before == largest.degree)) {
    largest = {node, degree, largest.bound_on_others};
  } else if (degree > largest.degree) {
    largest = {node, degree, std::max(largest.bound_on_others, largest.degree)};
  } else {
    largest.bound_on_others = std::max(largest.bound_on_others, degree);
  }
}

void Draft::find_largest_degree(std::uint32_t relation) {
  const kernels::RelationView& view = views_.view.relations[relation];
  LargestDegree largest{kernels::kNone, 0, 0};
  for (NodeId node = 0; node < view.csc.num_nodes; ++node) {
    const std::uint64_t degree =
        base_->is_part() ? view.part.degree(node) : view.csc.column(node).degree;
    largest.bound_on_others = std::max(largest.bound_on_others, std::min(degree, largest.degree));
    if (degree > largest.degree) largest = {node, degree, largest.bound_on_others};
  }
  now_.largest[relation] = largest;
}

}  // namespace hopd::daemon
