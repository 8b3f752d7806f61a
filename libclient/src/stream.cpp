#include <hopd/stream.h>

#include <algorithm>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/limits.h"
#include "libclient/src/read_ahead.h"

namespace hopd {
namespace detail {
namespace {

std::size_t widest_window(const StreamOptions& options, Connection& connection) {
  constexpr std::size_t kWidest = protocol::kMaxInFlight / 4;
  if (options.read_ahead) return std::min(*options.read_ahead, kWidest - 1) + 1;
  return std::clamp<std::size_t>(2 * std::size_t{connection.welcome()->burst}, 2, kWidest);
}

}  // namespace

ReadAhead::ReadAhead(std::shared_ptr<GraphHandle> graph, IdView seeds, const SampleOptions& sample,
                     const StreamOptions& stream)
    : graph_(std::move(graph)),
      requests_(*graph_, sample),
      epoch_(copy_ids(seeds), seed_of(sample), stream),
      byte_limit_(stream.read_ahead_bytes),
      widest_window_(widest_window(stream, graph_->connection())) {
  // Now, rather than an hour into the epoch.
  protocol::check_node_ids(seeds, "seeds", graph_->info().name, graph_->info().num_nodes);
  if (stream.shuffle && stream.world_size > 1 && !sample.seed) {
    throw Error(ErrorCode::invalid_argument,
                "ranks that shuffle without a seed would take overlapping shares. Give every rank "
                "the same SampleOptions::seed.");
  }
}

std::optional<Batch> ReadAhead::next() {
  if (delivered_ == epoch_.batches()) return std::nullopt;
  try {
    refill();
    Collected collected = collect(graph_->connection(), asked_.front());
    asked_.pop_front();
    adapt_window(collected);
    ++delivered_;
    return std::move(collected.batch);
  } catch (...) {
    asked_.clear();
    throw;
  }
}

void ReadAhead::refill() {
  if (asked_.size() > window_ / 2) return;
  const std::size_t end = std::min(delivered_ + window_, epoch_.batches());
  std::vector<std::shared_ptr<Call>> group;
  for (std::size_t batch = delivered_ + asked_.size(); batch < end; ++batch) {
    group.push_back(
        requests_.call_for(epoch_.nodes_of(batch), epoch_.seed_of(batch), batch > delivered_));
  }
  if (group.empty()) return;
  graph_->connection().submit(group);
  asked_.insert(asked_.end(), group.begin(), group.end());
}

// Halves when memory is short, and creeps back.
void ReadAhead::adapt_window(const Collected& collected) {
  largest_batch_ = std::max(largest_batch_, collected.bytes);
  const std::size_t wanted = delivered_ == 0 ? widest_window_ : window_ + 1;
  const std::size_t most = std::min<std::size_t>(widest_window_, byte_limit_ / largest_batch_ + 1);
  window_ = std::clamp<std::size_t>(collected.was_put_off ? window_ / 2 : wanted, 1, most);
}

}  // namespace detail

Stream::Stream(std::unique_ptr<detail::ReadAhead> read_ahead)
    : read_ahead_(std::move(read_ahead)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

std::size_t Stream::size() const { return read_ahead_->batches(); }
std::optional<Batch> Stream::next() { return read_ahead_->next(); }

}  // namespace hopd
