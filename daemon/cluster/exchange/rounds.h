#pragma once

#include <atomic>

#include "daemon/cluster/exchange/exchange.h"
#include "daemon/cluster/exchange/round_buffers.h"
#include "daemon/store/catalog.h"

namespace hopd::daemon {

// Counters since the daemon started. The rounds' thread writes them, and any thread may read.
struct Traffic {
  using Counter = std::atomic<std::uint64_t>;

  // These count this rank's own jobs. `rows` and `remote_rows` count targets with edges to draw.
  Counter hops = 0;  // One for a whole burst.
  Counter rows = 0;
  Counter remote_rows = 0;
  Counter remote_edges = 0;
  Counter remote_attribute_bytes = 0;

  // These count every rank's jobs. Bytes are those that this rank sent.
  Counter rounds = 0;
  Counter exchanges = 0;
  Counter count_bytes = 0;
  Counter nccl_bytes = 0;
  Counter zeromq_bytes = 0;
};

// Device memory that is kept from round to round, and grows when one needs more.
struct GrowingBuffer {
  // It keeps no content. The device must be idle. Throws std::bad_alloc.
  void reserve(kernels::Router& router, std::size_t bytes, std::size_t spare = 0);

  std::shared_ptr<std::byte> memory;
  std::size_t size = 0;
};

// Returns the buffers for this rank's requests to each rank, which lie in `buffer`.
std::vector<RoundBuffers> lay_out_own(kernels::Router& router, GrowingBuffer& buffer,
                                      const std::vector<RoundRequests>& requests);

// Runs this rank's side of its group's rounds. A round is one step of whatever burst each member
// has reached, if any: a hop, or a fetch of attributes. It moves counts, then questions (targets or
// ids), then answers. Any rank starts a round by sending its counts. One thread uses this class,
// and each round runs on the router that it is given.
class Rounds {
 public:
  Rounds(const ClusterConfig& config, PeerTransport& transport, Membership& membership,
         const Catalog& catalog, Traffic& traffic);

  // Call it between rounds, to join a new group or answer a round. True means call again at once.
  bool poll(kernels::Router& router);

  // The ranks that `run` can ask, this one included.
  RankSet reachable() const;

  struct Answers {
    RankSet lacked_memory = 0;           // The ranks that had no memory for this rank's requests.
    std::unique_ptr<IncomingRows> rows;  // Null if `wait` covers the rows too.
  };

  // Call `run` after Router::pack, and `wait` before the next round. Each rank fills in its
  // answers, or leaves them blank if it cannot. All three leave the group before they throw
  // GroupEnded. If `wait_for` has thrown, call `poll` before the next round.
  Answers run(kernels::Router& router, const std::vector<RoundRequests>& requests,
              const std::vector<RoundBuffers>& buffers_by_rank);
  void wait(kernels::Router& router);
  void wait_for(IncomingRows& rows);

  // Whether this rank has lacked memory for a round since the last call.
  bool was_short_of_memory() { return std::exchange(was_short_, false); }

  void trim();

 private:
  struct PeerBuffer : GrowingBuffer {
    Clock::time_point last_outgrown;  // When a round last needed more than `usual_room_`.
  };

  // What one peer asks of this rank in a round.
  struct PeerWork {
    Rank rank;
    RoundRequests requests;
    RoundBuffers buffers;
  };

  struct RoundWork {
    std::vector<kernels::PickWork> picks;
    std::vector<kernels::LookupWork> rows;
  };

  void join(kernels::Router& router);
  void leave(kernels::Router& router, const GroupEnded& why);
  void drop_exchange(kernels::Router& router);
  std::vector<PeerWork> agree(kernels::Router& router, const std::vector<RoundRequests>& requests,
                              RankSet& lacked_memory);
  void add_work(const RoundRequests& requests, const RoundBuffers& buffers, RoundWork& work);
  bool count_exchange(std::vector<Transfer>& transfers);

  const ClusterConfig& config_;
  PeerTransport& transport_;
  Membership& membership_;
  const Catalog& catalog_;
  Traffic& traffic_;

  std::size_t usual_room_;           // The bytes of buffer kept ready for each peer.
  std::vector<PeerBuffer> buffers_;  // By the rank that makes the requests.
  std::map<std::uint64_t, std::pair<GraphPtr, std::shared_ptr<const Views>>>
      in_use_;  // By version.
  bool was_short_ = false;
  std::shared_ptr<Channel> channel_;
  std::unique_ptr<Exchange> exchange_;  // It uses the buffers, so it is destroyed before them.
  bool joined_ = false;
};

}  // namespace hopd::daemon
