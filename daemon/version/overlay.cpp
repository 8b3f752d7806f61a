#include "daemon/version/overlay.h"

#include <cstring>

#include "kernels/cpu/prefetch.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {

using kernels::Cell;

kernels::Link link_after(const kernels::History& history, std::uint32_t earlier) {
  if (earlier == 0) return {0, 0, 1, 0};
  const auto& before = history.at<kernels::Link>(earlier);
  if (before.level != before.level_at_jump) return {earlier, earlier, 1, before.level};
  const auto& far = history.at<kernels::Link>(before.jump);
  return {earlier, far.jump, static_cast<std::uint16_t>(before.level + 1), far.level_at_jump};
}

kernels::History OverlayHistory::on(std::size_t device) const {
  if (!array_) return {};
  const std::byte* const first = array_->address_on(device);
  return {reinterpret_cast<const std::uint32_t*>(first),
          reinterpret_cast<const Cell*>(first + head_bytes()), keys_, end_};
}

void OverlayHistory::grow(std::uint64_t keys, std::uint64_t cells, const MakeMirrored& make) {
  constexpr std::uint64_t kLeast = 1024;
  constexpr std::uint64_t kMostCells = UINT32_MAX;
  if (cells > kMostCells) {
    throw Error(ErrorCode::out_of_memory,
                "the graph's changes have outgrown their 64 GiB. Wait for its compaction, and "
                "update it in smaller steps.");
  }
  OverlayHistory grown = *this;
  if (keys > keys_) grown.keys_ = kernels::round_up(keys + keys / 8, kLeast);
  if (cells > room_)
    grown.room_ = std::min(std::max({cells + cells / 4, kLeast, keys / 4}), kMostCells);
  const std::uint64_t bytes = grown.head_bytes() + grown.room_ * sizeof(Cell);
  const bool keeps_layout = grown.keys_ == keys_ && array_;
  grown.array_ = keeps_layout ? array_->grown_to(bytes) : make(bytes);
  if (array_ && !keeps_layout) {
    std::memcpy(&grown.newest(0), &newest(0), head_bytes());
    std::copy_n(this->cells(), end_, grown.cells());
  }
  *this = std::move(grown);
}

std::uint32_t OverlayHistory::append(std::uint64_t keys, std::uint64_t cells,
                                     const MakeMirrored& make) {
  if (keys > keys_ || end_ + cells > room_) grow(keys, end_ + cells, make);
  array_->note_run(this->cells() + end_, cells * sizeof(Cell));
  return std::exchange(end_, static_cast<std::uint32_t>(end_ + cells));
}

void EdgeIdList::append(std::span<const std::uint64_t> more) {
  if (more.empty()) return;
  const std::size_t size = ids_.size() + more.size();
  if (!memory_ || memory_->size() < size) {
    auto larger = std::make_shared<std::vector<std::uint64_t>>(size + size / 2);
    std::ranges::copy(ids_, larger->begin());
    memory_ = std::move(larger);
  }
  std::ranges::copy(more, memory_->data() + ids_.size());
  ids_ = {memory_->data(), size};
}

std::uint64_t Overlay::bytes() const {
  std::uint64_t total = 0;
  for (const Edges& each : relations)
    total += each.columns.bytes() + each.removed.ids().size_bytes();
  for (const auto& [index, rows] : attributes)
    total += rows.set.bytes() + (rows.added ? rows.added->bytes().size() : 0);
  return total;
}

std::span<const kernels::NodeId> Overlay::holes(const BaseGraph& base, std::uint32_t type) const {
  if (types[type].holes) return *types[type].holes;
  return base.arrays().array<const kernels::NodeId>(protocol::kUnusedIds, Domain::node, type);
}

void Overlay::lay_over(Views& views, const BaseGraph& base, const GraphManifest& manifest,
                       std::size_t device) const {
  kernels::GraphView& graph = views.view;
  for (kernels::NodeId first = 0, i = 0; i < types.size(); ++i) {
    kernels::TypeView& type = graph.types[i];
    type.num_nodes = static_cast<kernels::NodeId>(manifest.node_types[i].num_nodes);
    type.first = std::exchange(first, first + type.num_nodes);
    type.part.version = manifest.version();
  }
  for (std::size_t i = 0; i < relations.size(); ++i) {
    const RelationEntry& entry = manifest.relations[i];
    kernels::RelationView& relation = graph.relations[i];
    kernels::CscView& csc = relation.csc;
    csc.num_nodes = graph.types[entry.target_type].num_nodes;
    csc.max_degree = static_cast<kernels::ColumnOffset>(entry.max_in_degree);
    csc.overlay = {relations[i].columns.on(device),
                   static_cast<kernels::NodeId>(base.manifest().stored_nodes(entry.target_type)),
                   !relations[i].columns.empty() || csc.num_nodes != relation.part.first_added,
                   entry.roles.has_weights(), entry.roles.has_times()};
    relation.part.version = manifest.version();
    relation.part.edge_id_end = entry.input_edges;
    relation.part.changes = csc.overlay.history;
  }
  for (const auto& [index, rows] : attributes) {
    views.attributes[index].overlay = {rows.set.on(device),
                                       rows.added ? rows.added->address_on(device) : nullptr,
                                       base.manifest().stored_rows(base.manifest().arrays[index])};
  }
}

void read_rows(const kernels::AttributeView& view, const Array& array,
               std::span<const std::uint64_t> ids, std::byte* to) {
  const std::size_t bytes = view.stored_bytes;
  if (array.on_disk() == nullptr) {
    return kernels::gather_rows(ids.size(), bytes, to,
                                [&](std::size_t i) { return view.row(ids[i]); });
  }
  std::vector<std::uint64_t> places(ids.size());
  std::ranges::transform(ids, places.begin(),
                         [&](std::uint64_t id) { return view.base_place(id); });
  std::erase(places, kernels::kNoRow);
  std::vector<std::byte> from_disk(places.size() * bytes);
  array.read_rows(places, bytes, from_disk.data());
  const std::byte* next = from_disk.data();
  for (const std::uint64_t id : ids) {
    const std::byte* const changed = view.overlay.find(id, view.stored_bytes);
    to = std::copy_n(changed != nullptr ? changed : std::exchange(next, next + bytes), bytes, to);
  }
}

}  // namespace hopd::daemon
