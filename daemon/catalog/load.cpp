#include "daemon/catalog/load.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

namespace hopd::daemon {
namespace {

void require_as_planned(bool holds) {
  if (holds) return;
  throw Error(
      ErrorCode::invalid_argument,
      "what arrived is not the graph that was announced. Leave the arrays or the file alone "
      "until the load returns.");
}

shm::Directory directory_for(const LoadPlan& plan, CscSizes sizes) {
  shm::Directory directory{
      .content = plan.content,
      .node_types = {{.num_nodes = plan.num_nodes}},
      .relations = {{.num_edges = sizes.num_edges, .max_in_degree = sizes.max_in_degree}}};
  const auto add = [&](std::string_view name, const char* dtype, std::uint64_t width,
                       std::uint64_t count) {
    directory.arrays.push_back(
        {std::string(name), shm::Domain::edge, 0, dtype, {count}, width * count});
  };
  add(shm::kOffsets, "uint64", 8, plan.num_nodes + 1);
  add(shm::kSources, "uint32", 4, sizes.num_edges);
  if (sizes.needs_edge_ids) add(shm::kEdgeIds, "uint64", 8, sizes.num_edges);
  directory.arrays.insert(directory.arrays.end(), plan.arrays.begin(), plan.arrays.end());
  return directory;
}

// Refuses a graph that cannot fit before any of it is sent.
shm::Reservation reserve_counters(const LoadPlan& plan, shm::Budget& budget) {
  const std::uint64_t counters = plan.num_nodes * sizeof(std::uint64_t);
  reserve_for_graph(budget, 2 * counters + plan.num_edges * sizeof(std::uint32_t));
  return reserve_for_graph(budget, counters);
}

}  // namespace

Load::Draft::Draft(const LoadPlan& plan, CscSizes sizes, shm::Budget& budget)
    : directory(directory_for(plan, sizes)),
      memory(budget, shm::lay_out(directory)),
      image(shm::GraphImage::format(memory.segment.bytes(), directory)) {}

CscArrays Load::Draft::csc() const {
  return {image.array<std::uint64_t>(shm::kOffsets, shm::Domain::edge),
          image.array<std::uint32_t>(shm::kSources, shm::Domain::edge),
          image.array<std::uint64_t>(shm::kEdgeIds, shm::Domain::edge)};
}

std::span<std::uint8_t> Load::Draft::array(const shm::ArrayEntry& entry) const {
  return image.array<std::uint8_t>(entry.name, entry.domain, entry.owner);
}

Load::Load(LoadPlan plan, shm::Budget& budget)
    : plan_(std::move(plan)),
      budget_(budget),
      counters_(reserve_counters(plan_, budget)),
      builder_(plan_.num_nodes, plan_.num_edges, plan_.undirected),
      array_bytes_(plan_.arrays.size()) {
  start_draft_once_counted();
}

void Load::start_draft_once_counted() {
  if (builder_.has_counted()) {
    builder_.begin_placing(draft_.emplace(plan_, builder_.sizes(), budget_).csc());
  }
}

Load::Draft& Load::draft() {
  require_as_planned(draft_.has_value());
  return *draft_;  // NOLINT(bugprone-unchecked-optional-access)
}

void Load::add_edges(CscBuilder::Ids sources, CscBuilder::Ids targets) {
  if (draft_) {
    builder_.place(sources, targets);
    hash_.add_edges(sources, targets);
  } else {
    builder_.count(sources, targets);
    start_draft_once_counted();
  }
}

void Load::add_array_bytes(std::size_t array, std::span<const std::uint8_t> bytes) {
  require_as_planned(array >= current_array_ && array < plan_.arrays.size());
  current_array_ = array;
  const std::span room = draft().array(plan_.arrays[array]).subspan(array_bytes_[array]);
  require_as_planned(bytes.size() <= room.size());
  std::ranges::copy(bytes, room.begin());
  hash_.add_array_bytes(bytes);
  array_bytes_[array] += bytes.size();
}

ImageMemory Load::finish() && {
  Draft& built = draft();
  require_as_planned(
      builder_.has_placed() &&
      std::ranges::equal(array_bytes_, plan_.arrays, {}, {}, &shm::ArrayEntry::bytes) &&
      hash_.finish(plan_.num_nodes, plan_.undirected, plan_.coalesce) == plan_.content);
  built.image.verify_ids(0);

  if (plan_.coalesce) {
    const CscSizes sizes = coalesced_sizes(built.csc());
    if (sizes.num_edges < built.csc().sources.size()) {
      Draft smaller(plan_, sizes, budget_);
      coalesce(built.csc(), smaller.csc());
      for (const shm::ArrayEntry& entry : plan_.arrays) {
        std::ranges::copy(built.array(entry), smaller.array(entry).begin());
      }
      built = std::move(smaller);
    }
  }
  built.image.finish();
  return std::move(built.memory);
}

}  // namespace hopd::daemon
