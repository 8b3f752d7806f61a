// How the asks between two ranks lie in memory. Both ends work it out alike from the counts.
#pragma once

#include <span>
#include <vector>

#include "daemon/cluster/transport/peer_message.h"
#include "kernels/router.h"

namespace hopd::daemon {

// One step of one job, as far as it concerns one rank.
struct PickRequest {
  std::uint64_t version;
  kernels::PickRule rule;
  kernels::RandomKey key;
  bool edge_ids;
  kernels::Demand demand;
  std::uint32_t relation;
};

// The attribute rows of one of a job's lists, likewise.
struct RowRequest {
  std::uint64_t version;
  kernels::IdList list;
  kernels::Position rows;
  std::vector<peers::Attribute> attributes;

  std::uint64_t value_bytes() const;
};

struct RoundRequests {
  std::vector<PickRequest> picks;
  std::vector<RowRequest> rows;

  bool empty() const { return picks.empty() && rows.empty(); }
};

// All that is asked, then all the answers, so that each direction is one transfer.
struct RoundBuffers {
  std::span<std::byte> questions;
  std::span<std::byte> answers;
  std::span<std::byte> checked;                // The answers that, left blank, show that none came.
  std::vector<kernels::ExchangeBuffer> picks;  // One an ask, like the next.
  std::vector<kernels::RowBuffer> rows;
};

// A multiple of 16.
std::size_t bytes_for(const RoundRequests& requests);

// `memory` has that many bytes, from a multiple of 16.
RoundBuffers lay_out(const RoundRequests& requests, std::byte* memory);

peers::CountsT counts_of(const RoundRequests& requests, std::uint64_t room);

// Nothing unless the kernels can take them.
std::optional<RoundRequests> requests_in(const peers::CountsT& counts);

}  // namespace hopd::daemon
