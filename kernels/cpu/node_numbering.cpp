#include "kernels/cpu/node_numbering.h"

#include <algorithm>

#include "kernels/cpu/prefetch.h"
#include "kernels/rules/node_hash.h"

namespace hopd::kernels {
namespace {

constexpr std::size_t kPrefetchDistance = 64;

}  // namespace

template <class Id, class Visit>
void NodeNumbering::visit_places(std::span<Id> ids, NodeId first, bool claim, Visit visit) {
  std::uint32_t* const words = words_.data();
  if (direct_) {
    std::uint32_t* const places = words + first;
    for_each_prefetched(
        ids.size(), kPrefetchDistance, [=](std::size_t i) { __builtin_prefetch(places + ids[i]); },
        [&](std::size_t i) { visit(ids[i], places[ids[i]]); });
    return;
  }
  const auto slots = static_cast<std::uint32_t>(words_.size() / 2);
  const auto pair = [=](std::size_t slot) { return words + 2 * slot; };
  const auto prefetch = [=](std::size_t i) {
    __builtin_prefetch(pair(home_slot(first + ids[i], slots)));
  };
  for_each_prefetched(ids.size(), kPrefetchDistance, prefetch, [&](std::size_t i) {
    const NodeId key = first + ids[i];
    std::uint32_t slot = home_slot(key, slots);
    while (pair(slot)[0] != key && pair(slot)[0] != kNone) slot = next_slot(slot, slots);
    if (claim) pair(slot)[0] = key;
    visit(ids[i], pair(slot)[1]);
  });
}

void NodeNumbering::reserve(std::size_t most, NodeId num_nodes) {
  if (direct_ && words_.size() == num_nodes && most <= kNone - base_) return;
  // Three slots a node: a mispredicted probe costs more than clearing a larger table.
  const std::uint64_t hashed_words = 2 * std::min<std::uint64_t>(3 * most + 1, kNone);
  // A direct table is used only if it is smaller, so scratch grows with the job and not the graph.
  const bool direct = num_nodes <= hashed_words;
  words_.assign(direct ? num_nodes : hashed_words, kNone);
  direct_ = direct;
  base_ = size_ = 0;
}

void NodeNumbering::enter(std::span<const NodeId> nodes, NodeId first) {
  Position next = size_;
  visit_places(nodes, first, true, [&next, base = base_](NodeId, Position& place) {
    place = base + std::min(place - base, next++);
  });
  size_ = next;
}

void NodeNumbering::number(std::span<std::uint32_t> ids, NodeId first, std::vector<NodeId>& nodes) {
  if (ids.empty()) return;
  Position next = size_;
  nodes.resize(nodes.size() + ids.size());
  NodeId* const listed = nodes.data();
  // This has no branch, since one would be mispredicted for every third edge.
  visit_places(ids, first, true, [&next, listed, base = base_](std::uint32_t& id, Position& place) {
    listed[next] = id;
    const Position position = std::min(place - base, next);
    id = position;
    place = base + position;
    next += position == next ? 1 : 0;
  });
  nodes.resize(next);
  size_ = next;
}

void NodeNumbering::look_up(std::span<std::uint32_t> ids, NodeId first) {
  visit_places(ids, first, false, [base = base_, size = size_](std::uint32_t& id, Position place) {
    id = place - base < size ? place - base : kNone;
  });
}

}  // namespace hopd::kernels
