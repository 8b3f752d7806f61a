// A message between two daemons, and the sets of ranks that they speak of.
#pragma once

#include <hopd/error.h>
#include <peers_generated.h>
#include <zmq.hpp>

#include <bit>
#include <chrono>
#include <span>
#include <vector>

namespace hopd::daemon {

// Raise this whenever the messages of peers.fbs, or the way a sample is drawn, change.
inline constexpr std::uint32_t kPeerProtocol = 5;

// Longer payloads are cut up, so that a heartbeat never waits long behind one.
inline constexpr std::size_t kMaxPayload = std::size_t{4} << 20;

// Attribute rows cross in pieces, of which only a few are under way to one peer at a time. The
// next burst's hops then wait behind those few, and not behind all of this burst's rows.
inline constexpr std::size_t kRowPieceBytes = std::size_t{512} << 10;
inline constexpr std::size_t kRowPiecesUnderWay = 4;

using Clock = std::chrono::steady_clock;
using Rank = std::uint32_t;
using RankSet = std::uint64_t;

constexpr RankSet only(Rank rank) { return RankSet{1} << rank; }
constexpr bool has(RankSet set, Rank rank) { return (set & only(rank)) != 0; }
constexpr bool covers(RankSet set, RankSet part) { return (part & ~set) == 0; }
constexpr RankSet first_ranks(Rank count) { return count >= 64 ? ~RankSet{0} : only(count) - 1; }
constexpr Rank lowest(RankSet set) { return std::countr_zero(set); }

// The ranks that hold a part, as kernels::holds_part has it.
constexpr RankSet holders_of(Rank part, Rank ranks, std::uint32_t replicas) {
  RankSet holders = 0;
  for (std::uint32_t i = 0; i < replicas; ++i) holders |= only((part + i) % ranks);
  return holders;
}

inline std::vector<Rank> ranks_in(RankSet set) {
  std::vector<Rank> ranks;
  for (; set != 0; set &= set - 1) ranks.push_back(lowest(set));
  return ranks;
}

struct PeerMessage : peers::EnvelopeT {
  zmq::message_t payload;

  std::span<const std::byte> bytes() const { return {payload.data<std::byte>(), payload.size()}; }
};

template <class Table>
PeerMessage message_of(Table table, std::span<const std::byte> payload = {}) {
  PeerMessage message;
  message.body.Set(std::move(table));
  if (!payload.empty()) message.payload.rebuild(payload.data(), payload.size());
  return message;
}

}  // namespace hopd::daemon
