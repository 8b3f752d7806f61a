#include "libclient/src/sampling/read_ahead.h"

#include <algorithm>
#include <thread>

#include "libclient/protocol/limits.h"
#include "libclient/src/sampling/answers.h"

namespace hopd::detail {
namespace {

constexpr std::size_t kWidestWindow = protocol::kMaxInFlight / 4;

// How many batches of this size make up a usual one, at most 6. A GPU finishes a small batch sooner
// than a request reaches it through the threads, so more must be in flight.
std::size_t smallness_of(std::uint64_t batch_bytes, const wire::WelcomeT& daemon) {
  constexpr std::uint64_t kUsualBatchBytes = 20 << 20;
  return daemon.gpus.empty() ? 1 : std::clamp<std::uint64_t>(kUsualBatchBytes / batch_bytes, 1, 6);
}

}  // namespace

ReadAhead::ReadAhead(std::shared_ptr<GraphHandle> graph, std::optional<std::size_t> batch_limit,
                     std::optional<std::size_t> byte_limit)
    : graph_(std::move(graph)),
      batch_limit_(batch_limit),
      byte_limit_(byte_limit),
      daemon_(graph_->connection().welcome()) {}

// Retries while a peer is down, for as long as the client would wait for its own daemon.
Batch ReadAhead::pop() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kRetryEvery(50);
  const ConnectOptions& options = graph_->connection().options();
  for (std::optional<Clock::time_point> first_refusal;;) {
    try {
      return take_first();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::peer_unavailable) throw;
      if (!first_refusal) first_refusal = Clock::now();
      if (Clock::now() - *first_refusal >= options.reconnect_wait) throw;
    }
    std::this_thread::sleep_for(kRetryEvery);
    if (options.while_waiting) options.while_waiting();
  }
}

Batch ReadAhead::take_first() try {
  refill();
  if (asked_.front()->is_read_ahead() && graph_->connection().is_deferred(asked_.front())) {
    // The later calls were deferred too. Resend them together, or each would be its own burst.
    asked_.clear();
    window_ = std::max<std::size_t>(window_ / 2, 1);
    refill();
  }
  Collected collected = collect(graph_->connection(), asked_.front());
  asked_.pop_front();
  planned_.pop_front();
  widen_window(collected.bytes, collected.usual_read_ahead);
  ++delivered_;
  return std::move(collected.batch);
} catch (...) {
  asked_.clear();
  throw;
}

// On a partitioned graph a window of odd size is refilled by both its halves in turn. The network
// would stand idle between bursts if only the larger half were in flight.
bool ReadAhead::is_refill_due() const {
  const bool only_last_group_is_left = asked_.size() <= last_group_;
  const bool takes_smaller_half = only_last_group_is_left && !graph_->info().parts.empty();
  const std::size_t half = takes_smaller_half ? window_ / 2 : window_ - window_ / 2;
  return asked_.size() + std::min(group_, half) <= window_;
}

void ReadAhead::refill() {
  if (!is_refill_due()) return;
  std::vector<std::shared_ptr<Call>> group;
  for (std::size_t i = asked_.size(); i < std::min(window_, planned_.size()); ++i) {
    group.push_back(planned_[i](i > 0));
  }
  if (group.empty()) return;
  graph_->connection().submit(group);
  last_group_ = group.size();
  asked_.insert(asked_.end(), group.begin(), group.end());
}

// After memory was short, the window grows back by one batch for each window that is delivered.
void ReadAhead::widen_window(std::uint64_t batch_bytes, std::uint64_t usual_byte_limit) {
  largest_batch_ = std::max(largest_batch_, batch_bytes);
  const std::size_t burst = std::max(daemon_->burst, 1U);
  const std::size_t smallness = smallness_of(largest_batch_, *daemon_);
  group_ = burst * std::min<std::size_t>(smallness, 2);
  const std::size_t enough =
      std::max<std::size_t>((daemon_->bursts_at_once + 1) * burst * smallness, 2) - 1;
  const std::size_t widest =
      1 + std::min({batch_limit_.value_or(enough),
                    byte_limit_.value_or(usual_byte_limit) / largest_batch_, kWidestWindow - 1});
  const std::size_t step = delivered_ % window_ == 0 ? 1 : 0;
  window_ = delivered_ == 0 ? widest : std::min(window_ + step, widest);
}

}  // namespace hopd::detail
