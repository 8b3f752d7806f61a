#include "daemon/cluster/exchange/round_buffers.h"

#include <algorithm>

namespace hopd::daemon {
namespace {

// This limit is far above any real memory, yet small enough that a round's sum does not wrap.
constexpr std::uint64_t kMostValueBytes = std::uint64_t{1} << 48;

// Hands out memory front to back. Without an address it only counts.
class Cursor {
 public:
  explicit Cursor(std::byte* base) : base_(base) {}

  template <class T>
  T* take(std::uint64_t count) {
    const std::size_t at = std::exchange(used_, used_ + kernels::round_up(count * sizeof(T), 16UL));
    return base_ != nullptr ? reinterpret_cast<T*>(base_ + at) : nullptr;
  }

  std::size_t used() const { return used_; }
  std::span<std::byte> since(std::size_t start) const {
    return base_ != nullptr ? std::span(base_ + start, used_ - start) : std::span<std::byte>();
  }

 private:
  std::byte* base_;
  std::size_t used_ = 0;
};

RoundBuffers lay_out(const RoundRequests& requests, Cursor& memory) {
  RoundBuffers buffers;
  for (const PickRequest& request : requests.picks) {
    buffers.picks.push_back(
        {.targets = memory.take<kernels::RoutedTarget>(request.demand.targets)});
    if (request.rule.limit == kernels::Limit::none) continue;
    buffers.picks.back().limits = memory.take<kernels::Time>(request.demand.targets);
  }
  for (const RowRequest& request : requests.rows) {
    buffers.rows.push_back({.ids = memory.take<std::uint64_t>(request.rows), .rows = request.rows});
  }
  buffers.questions = memory.since(0);

  const std::size_t answers = memory.used();
  for (std::size_t i = 0; i < requests.picks.size(); ++i) {
    const kernels::Position edges = requests.picks[i].demand.edges;
    if (requests.picks[i].rule.leaves_gaps()) {
      buffers.picks[i].unanswered = memory.take<std::uint32_t>(1);
    }
    buffers.picks[i].sources = memory.take<kernels::NodeId>(edges);
    if (requests.picks[i].edge_ids) {
      buffers.picks[i].edge_ids = memory.take<kernels::EdgeOffset>(edges);
    }
  }
  buffers.edge_answers = memory.since(answers);

  const std::size_t rows = memory.used();
  for (kernels::RowBuffer& buffer : buffers.rows) {
    buffer.missing = memory.take<std::uint8_t>(buffer.rows);
  }
  buffers.checked = memory.since(answers);
  for (std::size_t i = 0; i < requests.rows.size(); ++i) {
    buffers.rows[i].values = memory.take<std::byte>(value_bytes(requests.rows[i]));
  }
  buffers.row_answers = memory.since(rows);
  return buffers;
}

bool is_sound(const PickRequest& request) {
  const auto [strategy, replace, fanout, limit, window] = request.rule;
  if (static_cast<std::size_t>(strategy) >= kStrategies.size()) return false;
  const bool may_replace = info_of(strategy).may_replace && fanout != kernels::kWholeColumn;
  const bool has_sound_window =
      window.width >= 0 &&
      (window.kind == kernels::Window::Kind::of_floats || window.width < 0x1p63);
  return has_sound_window && limit <= kernels::Limit::source && (may_replace || !replace) &&
         request.demand.targets > 0 && request.demand.targets <= request.demand.edges &&
         request.demand.edges <= kernels::kMaxJobSize;
}

bool is_sound(const RowRequest& request) {
  const auto is_too_wide = [](auto each) { return each.row_bytes() > kernels::kMaxRowBytes; };
  return request.rows > 0 && request.rows <= kernels::kMaxJobSize && !request.attributes.empty() &&
         request.attributes.size() <= kernels::kMaxAttributes &&
         std::ranges::none_of(request.attributes, is_too_wide) &&
         value_bytes(request) <= kMostValueBytes;
}

}  // namespace

std::uint64_t value_bytes(const RowRequest& request) {
  std::uint64_t bytes = 0;
  for (const peers::Attribute each : request.attributes) {
    bytes += kernels::attribute_bytes_in_buffer(request.rows, each.row_bytes());
  }
  return bytes;
}

std::size_t bytes_for(const RoundRequests& requests) {
  Cursor counter(nullptr);
  lay_out(requests, counter);
  return counter.used();
}

RoundBuffers lay_out(const RoundRequests& requests, std::byte* memory) {
  Cursor cursor(memory);
  return lay_out(requests, cursor);
}

peers::CountsT counts_of(const RoundRequests& requests, std::uint64_t room) {
  peers::CountsT counts;
  counts.room = room;
  for (const PickRequest& request : requests.picks) {
    peers::PickRequestT& sent =
        *counts.pick_requests.emplace_back(std::make_unique<peers::PickRequestT>());
    sent.version = request.version;
    sent.key = request.key;
    sent.relation = request.relation;
    sent.strategy = static_cast<std::uint8_t>(request.rule.strategy);
    sent.replace = request.rule.replace;
    sent.fanout = request.rule.fanout;
    sent.limit = static_cast<std::uint8_t>(request.rule.limit);
    sent.window = request.rule.window.width;
    sent.window_kind = static_cast<std::uint8_t>(request.rule.window.kind);
    sent.edge_ids = request.edge_ids;
    sent.targets = request.demand.targets;
    sent.edges = request.demand.edges;
  }
  for (const RowRequest& request : requests.rows) {
    counts.row_requests.push_back(std::make_unique<RowRequest>(request));
  }
  return counts;
}

std::optional<RoundRequests> requests_in(const peers::CountsT& counts) {
  if (counts.pick_requests.size() > kernels::kMaxSteps ||
      counts.row_requests.size() > kernels::kMaxBurstJobs * kernels::kMaxAttributes) {
    return std::nullopt;
  }
  RoundRequests requests;
  for (const auto& sent : counts.pick_requests) {
    requests.picks.push_back(
        {sent->version,
         {static_cast<Strategy>(sent->strategy),
          sent->replace,
          sent->fanout,
          static_cast<kernels::Limit>(sent->limit),
          {sent->window, static_cast<kernels::Window::Kind>(sent->window_kind)}},
         sent->key,
         sent->edge_ids,
         {.edges = sent->edges, .targets = sent->targets},
         sent->relation});
    if (!is_sound(requests.picks.back())) return std::nullopt;
  }
  for (const auto& sent : counts.row_requests) {
    requests.rows.push_back(*sent);
    if (!is_sound(requests.rows.back())) return std::nullopt;
  }
  return requests;
}

}  // namespace hopd::daemon
