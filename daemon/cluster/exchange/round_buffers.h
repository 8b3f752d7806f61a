// The memory layout of one rank's requests to another. Both derive it from the Counts message.
#pragma once

#include <span>
#include <vector>

#include "daemon/cluster/transport/peer_message.h"
#include "kernels/router.h"

namespace hopd::daemon {

// The edges that one rank is to pick for one step of one job.
struct PickRequest {
  std::uint64_t version;
  kernels::PickRule rule;
  kernels::RandomKey key;
  bool edge_ids;
  kernels::Demand demand;
  std::uint32_t relation;
};

// The attribute rows that one RowPool needs from one rank.
using RowRequest = peers::RowRequestT;

std::uint64_t value_bytes(const RowRequest& request);

struct RoundRequests {
  std::vector<PickRequest> picks;
  std::vector<RowRequest> rows;

  bool empty() const { return picks.empty() && rows.empty(); }
};

// The questions come first, then the edges and then the rows, so that each is one transfer.
struct RoundBuffers {
  std::span<std::byte> questions;
  std::span<std::byte> edge_answers;
  std::span<std::byte> row_answers;
  std::span<std::byte> checked;  // The part of the answers that stays blank if none came.
  std::vector<kernels::ExchangeBuffer> picks;  // This and `rows` have one for each request.
  std::vector<kernels::RowBuffer> rows;
};

// The result is a multiple of 16.
std::size_t bytes_for(const RoundRequests& requests);

// `memory` must have bytes_for(requests) bytes, and be aligned to 16.
RoundBuffers lay_out(const RoundRequests& requests, std::byte* memory);

peers::CountsT counts_of(const RoundRequests& requests, std::uint64_t room);

// Returns nothing if a peer's requests are outside the kernels' limits.
std::optional<RoundRequests> requests_in(const peers::CountsT& counts);

}  // namespace hopd::daemon
