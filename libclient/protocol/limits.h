// What both ends of a connection must agree on, besides the schema.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hopd::protocol {

inline constexpr std::uint32_t kVersion = 7;

// Requests that one client may have unanswered. It bounds what a daemon queues for a client that
// has stopped reading.
inline constexpr std::size_t kMaxInFlight = 1024;

// A client starts a new message once one has grown past this, and cuts arrays into pieces this big.
inline constexpr std::size_t kMessageBytes = std::size_t{4} << 20;

// An update's own size. Whole attributes do not count.
inline constexpr std::uint64_t kMaxUpdateBytes = std::uint64_t{1} << 30;

inline constexpr std::size_t kMaxNodeTypes = 256;
inline constexpr std::size_t kMaxRelations = 1024;

// As a target in LoadEdges, this leaves the edge out of the graph.
inline constexpr std::uint32_t kLeftOut = 0xffffffff;

// A request may have as many times and excluded edges as seeds.
constexpr std::uint64_t max_message_bytes(std::uint64_t max_seeds) {
  return 3 * max_seeds * sizeof(std::int64_t) + 2 * kMessageBytes;
}

}  // namespace hopd::protocol
