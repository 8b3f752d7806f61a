// Exchanges buffers in GPU memory by NCCL's grouped sends and receives. No NCCL call blocks: a
// stopped peer gives NCCL no error, so each wait also watches the group and the clock.
#include <malloc.h>

#include <cstring>
#include <mutex>
#include <thread>

#include "daemon/cluster/exchange/exchange.h"
#include "daemon/cluster/exchange/nccl_library.h"
#include "daemon/cluster/exchange/nccl_sockets.h"
#include "kernels/cuda/common/runtime.h"
#include "libclient/protocol/paths.h"
#include "libclient/protocol/text.h"
#include "shm/spin.h"

namespace hopd::daemon {
namespace {

using namespace std::chrono_literals;

// Joining can be slow, because a process loads NCCL's kernels the first time.
constexpr auto kLongestJoining = 60s;
constexpr auto kJoiningPause = 2ms;
constexpr auto kPollingPause = 50us;
constexpr std::size_t kGreetingBytes = 8;

// The last NCCL id made here. Its listening socket must stay open until its group has connected.
struct NewestId {
  std::mutex mutex;
  std::vector<std::uint8_t> id;
  SocketMark made_at = 0;
  bool is_awaited = false;  // No communicator has been started with it.
};

NewestId& newest_id() {
  static NewestId newest;
  return newest;
}

// Returns the mark before which all sockets are strays, for a rank about to join with `id`.
SocketMark end_of_strays(const std::vector<std::uint8_t>& id, bool is_leader) {
  NewestId& newest = newest_id();
  const std::lock_guard lock(newest.mutex);
  const bool needs_newest = is_leader || newest.is_awaited;
  newest.is_awaited &= is_leader && newest.id != id;
  return needs_newest ? newest.made_at : mark_nccl_sockets();
}

cudaStream_t stream_of(const kernels::Router& router) {
  return static_cast<cudaStream_t>(router.stream());
}

class NcclExchange final : public Exchange {
 public:
  NcclExchange(Channel& channel, kernels::Router& router)
      : channel_(channel), greetings_(router.allocate(kGreetingBytes * (kernels::kMaxRanks + 1))) {}

  ~NcclExchange() override {
    if (communicator_ != nullptr) nccl_.ncclCommAbort(communicator_);
    malloc_trim(0);
  }

  bool join(kernels::Router& router) override {
    if (communicator_ == nullptr) start_joining();
    channel_.group().throw_if_ended();
    if (is_busy()) {
      if (Clock::now() > joining_deadline_) throw GroupEnded("its ranks did not all meet", false);
      std::this_thread::sleep_for(kJoiningPause);
      return false;
    }
    // NCCL connects a pair of ranks on first use. Do that now, so that no job waits for it.
    std::vector<Transfer> transfers;
    for (const Rank peer : channel_.peers()) {
      transfers.push_back({peer,
                           {greetings_.get(), kGreetingBytes},
                           {greetings_.get() + kGreetingBytes * (peer + 1), kGreetingBytes}});
    }
    trade(router, transfers);
    wait(router);
    shut_down_nccl_sockets(began_at_);
    return true;
  }

  void trade(kernels::Router& router, std::span<const Transfer> transfers) override {
    if (!under_way_) under_way_.emplace();
    ncclResult_t status = nccl_.ncclGroupStart();
    const auto keep_first_error = [&](ncclResult_t next) {
      if (status == ncclSuccess || status == ncclInProgress) status = next;
    };
    for (const auto& [rank, send, receive] : transfers) {
      suspects_ |= only(rank);
      if (!send.empty()) {
        keep_first_error(nccl_.ncclSend(send.data(), send.size(), ncclUint8, index_of(rank),
                                        communicator_, stream_of(router)));
      }
      if (!receive.empty()) {
        keep_first_error(nccl_.ncclRecv(receive.data(), receive.size(), ncclUint8, index_of(rank),
                                        communicator_, stream_of(router)));
      }
    }
    keep_first_error(nccl_.ncclGroupEnd());
    check(status);
    // While NCCL is busy its kernel is not yet on the stream, and the router's could overtake it.
    poll_until([&] { return !is_busy(); });
  }

  void wait(kernels::Router& router) override {
    poll_until([&] {
      const cudaError_t status = cudaStreamQuery(stream_of(router));
      if (status != cudaErrorNotReady) kernels::check_cuda(status, "running a round");
      return (!under_way_ || !is_busy()) && status == cudaSuccess;
    });
    suspects_ = 0;
    under_way_.reset();
  }

 private:
  int index_of(Rank rank) const {
    return std::popcount(channel_.group().members() & first_ranks(rank));
  }

  void start_joining() {
    const Group& group = channel_.group();
    ncclUniqueId id{};
    channel_.require(group.nccl_id().size() == sizeof id, lowest(group.members()));
    std::memcpy(&id, group.nccl_id().data(), sizeof id);
    shut_down_nccl_sockets(
        end_of_strays(group.nccl_id(), lowest(group.members()) == channel_.rank()));
    began_at_ = mark_nccl_sockets();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    check(nccl_.ncclCommInitRankConfig(&communicator_, std::popcount(group.members()), id,
                                       index_of(channel_.rank()), &config));
  }

  void check(ncclResult_t status) const {
    if (status == ncclSuccess || status == ncclInProgress) return;
    throw GroupEnded(fmt::format("NCCL failed on rank {} ({})", channel_.rank(),
                                 protocol::printable(nccl_.describe(status))),
                     false);
  }

  bool is_busy() const {
    ncclResult_t status = ncclSuccess;
    check(nccl_.ncclCommGetAsyncError(communicator_, &status));
    check(status);
    return status == ncclInProgress;
  }

  template <class Done>
  void poll_until(Done done) {
    if (shm::spin_until(done, shm::kSpinBesideGpu)) return;
    for (const Clock::time_point deadline = channel_.deadline(); !done();) {
      channel_.group().throw_if_ended();
      if (Clock::now() > deadline) {
        throw channel_.too_late(suspects_ != 0 ? suspects_ : only(channel_.rank()));
      }
      std::this_thread::sleep_for(kPollingPause);
    }
  }

  const NcclLibrary& nccl_ = NcclLibrary::get();
  Channel& channel_;
  std::shared_ptr<std::byte> greetings_;
  ncclComm_t communicator_ = nullptr;
  SocketMark began_at_ = 0;
  Clock::time_point joining_deadline_ = Clock::now() + kLongestJoining;
  std::optional<kernels::TransferUnderWay> under_way_;
  RankSet suspects_ = 0;  // The peers with which a transfer may be unfinished.
};

}  // namespace

void load_nccl() {
  const NcclLibrary& nccl = NcclLibrary::get();
  // NCCL's RAS monitor keeps sockets from one communicator to the next, which would seem strays.
  if (protocol::environment("NCCL_RAS_ENABLE") == "0")
    watch_sockets_of(reinterpret_cast<const void*>(nccl.ncclGetVersion));
  // Each new communicator frees tens of megabytes on new threads, whose arenas glibc would keep.
  constexpr int kMostKept = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, kMostKept);
  mallopt(M_TRIM_THRESHOLD, kMostKept);
}

std::vector<std::uint8_t> make_nccl_id() {
  const NcclLibrary& nccl = NcclLibrary::get();
  NewestId& newest = newest_id();
  const std::lock_guard lock(newest.mutex);
  newest.made_at = mark_nccl_sockets();
  ncclUniqueId id{};
  if (const ncclResult_t status = nccl.ncclGetUniqueId(&id); status != ncclSuccess) {
    throw std::runtime_error(protocol::printable(nccl.describe(status)));
  }
  newest.is_awaited = true;
  return newest.id = {std::begin(id.internal), std::end(id.internal)};
}

std::unique_ptr<Exchange> make_nccl_exchange(Channel& channel, kernels::Router& router) {
  return std::make_unique<NcclExchange>(channel, router);
}

}  // namespace hopd::daemon
