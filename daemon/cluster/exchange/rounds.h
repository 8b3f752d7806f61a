#pragma once

#include <atomic>

#include "daemon/cluster/exchange/exchange.h"
#include "daemon/cluster/exchange/round_buffers.h"
#include "daemon/store/catalog.h"

namespace hopd::daemon {

// Since the daemon started. The rounds' thread counts, and any may read.
struct Traffic {
  using Counter = std::atomic<std::uint64_t>;

  // For this rank's own jobs. A row counts if it has an edge to draw.
  Counter hops = 0;  // One for a whole burst.
  Counter rows = 0;
  Counter remote_rows = 0;
  Counter remote_edges = 0;
  Counter remote_attribute_bytes = 0;

  // For any rank's. Bytes are those that this rank sent.
  Counter rounds = 0;
  Counter exchanges = 0;
  Counter count_bytes = 0;
  Counter nccl_bytes = 0;
  Counter zeromq_bytes = 0;
};

// This rank's share in its group's rounds. A round is one step of whatever burst each member has
// reached, if any: a hop, or the fetching of attributes. It moves counts, then questions, then
// their answers. Whoever needs one starts it by sending its counts. One thread uses this.
class Rounds {
 public:
  Rounds(const ClusterConfig& config, PeerTransport& transport, Membership& membership,
         const Catalog& catalog, kernels::Router& router, Traffic& traffic);

  // Between bursts: joins a new group, or answers a round. True if there may be more to do at once.
  bool poll();

  // The ranks that `run` can ask, this one included.
  RankSet reachable() const;

  // Memory for this rank's own asks, by rank. It is valid until the next call. The device must be
  // idle, as for `run`. Throws std::bad_alloc.
  std::vector<RoundBuffers> lay_out_own(const std::vector<RoundRequests>& requests);

  // Has each rank fill its buffers, after `pack`; a rank that cannot leaves it blank. These two
  // throw GroupEnded, having left the group.
  void run(const std::vector<RoundRequests>& requests,
           const std::vector<RoundBuffers>& buffers_by_rank);
  void wait();

  // Those that had no memory for this rank's asks in the last round.
  RankSet lacked_memory() const { return lacked_memory_; }

  void trim();

 private:
  struct Buffer {
    std::shared_ptr<std::byte> memory;
    std::size_t size = 0;
    Clock::time_point last_outgrown;  // When the usual room was last too little.
  };

  // What one peer asks of this rank in a round.
  struct PeerWork {
    Rank rank;
    RoundRequests requests;
    RoundBuffers buffers;
  };

  struct Orders {
    std::vector<kernels::PickWork> picks;
    std::vector<kernels::LookupWork> rows;
  };

  void join();
  void leave(const GroupEnded& why);
  void drop_exchange();
  void reserve(Buffer& buffer, std::size_t bytes);
  std::vector<PeerWork> agree(const std::vector<RoundRequests>& requests);
  void add_orders(const RoundRequests& requests, const RoundBuffers& buffers, Orders& orders);
  void trade(std::vector<Transfer> transfers);

  const ClusterConfig& config_;
  PeerTransport& transport_;
  Membership& membership_;
  const Catalog& catalog_;
  kernels::Router& router_;
  Traffic& traffic_;

  std::size_t usual_room_;       // For each peer.
  std::vector<Buffer> buffers_;  // For each peer's asks; this rank's is for all its own.
  std::vector<GraphPtr> in_use_;
  RankSet lacked_memory_ = 0;
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<Exchange> exchange_;  // Last, so that it lets go of the buffers first.
  bool joined_ = false;
};

}  // namespace hopd::daemon
