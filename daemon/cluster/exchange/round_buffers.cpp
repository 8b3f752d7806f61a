#include "daemon/cluster/exchange/round_buffers.h"

#include <algorithm>

namespace hopd::daemon {
namespace {

// Far past any memory, and small enough that a round's sum does not wrap.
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

Shipment lay_out(const Asks& asks, Cursor& memory) {
  Shipment shipment;
  for (const PickAsk& ask : asks.picks) {
    shipment.picks.push_back({.rows = memory.take<kernels::RoutedRow>(ask.demand.rows)});
    if (ask.rule.limit == kernels::Limit::none) continue;
    shipment.picks.back().limits = memory.take<kernels::Time>(ask.demand.rows);
  }
  for (const RowAsk& ask : asks.rows) {
    shipment.rows.push_back({.ids = memory.take<std::uint64_t>(ask.rows), .rows = ask.rows});
  }
  shipment.questions = memory.since(0);

  const std::size_t answers = memory.used();
  for (std::size_t i = 0; i < asks.picks.size(); ++i) {
    const kernels::Position edges = asks.picks[i].demand.edges;
    if (asks.picks[i].rule.leaves_gaps()) {
      shipment.picks[i].unanswered = memory.take<std::uint32_t>(1);
    }
    shipment.picks[i].sources = memory.take<kernels::NodeId>(edges);
    if (asks.picks[i].edge_ids) {
      shipment.picks[i].edge_ids = memory.take<kernels::EdgeOffset>(edges);
    }
  }
  for (kernels::RowParcel& parcel : shipment.rows) {
    parcel.missing = memory.take<std::uint8_t>(parcel.rows);
  }
  shipment.checked = memory.since(answers);
  for (std::size_t i = 0; i < asks.rows.size(); ++i) {
    shipment.rows[i].values = memory.take<std::byte>(asks.rows[i].value_bytes());
  }
  shipment.answers = memory.since(answers);
  return shipment;
}

bool is_sound(const PickAsk& ask) {
  const auto [strategy, replace, fanout, limit] = ask.rule;
  const bool may_replace =
      kernels::draws_with_replacement(strategy) && fanout != kernels::kWholeColumn;
  return strategy <= kernels::Strategy::labor && limit <= kernels::Limit::source &&
         (may_replace || !replace) && ask.demand.rows > 0 && ask.demand.rows <= ask.demand.edges &&
         ask.demand.edges <= kernels::kMaxJobSize;
}

bool is_sound(const RowAsk& ask) {
  const auto is_too_wide = [](auto each) { return each.row_bytes() > kernels::kMaxRowBytes; };
  return ask.rows > 0 && ask.rows <= kernels::kMaxJobSize && !ask.attributes.empty() &&
         ask.attributes.size() <= kernels::kMaxTables &&
         std::ranges::none_of(ask.attributes, is_too_wide) && ask.value_bytes() <= kMostValueBytes;
}

}  // namespace

std::uint64_t RowAsk::value_bytes() const {
  std::uint64_t bytes = 0;
  for (const peers::Attribute each : attributes) {
    bytes += kernels::table_bytes_in_parcel(rows, each.row_bytes());
  }
  return bytes;
}

std::size_t bytes_for(const Asks& asks) {
  Cursor counter(nullptr);
  lay_out(asks, counter);
  return counter.used();
}

Shipment lay_out(const Asks& asks, std::byte* memory) {
  Cursor cursor(memory);
  return lay_out(asks, cursor);
}

peers::CountsT counts_of(const Asks& asks, std::uint64_t room) {
  peers::CountsT counts;
  counts.room = room;
  for (const PickAsk& ask : asks.picks) {
    peers::AskT& sent = *counts.asks.emplace_back(std::make_unique<peers::AskT>());
    sent.version = ask.version;
    sent.key = ask.key;
    sent.relation = ask.relation;
    sent.strategy = static_cast<std::uint8_t>(ask.rule.strategy);
    sent.replace = ask.rule.replace;
    sent.fanout = ask.rule.fanout;
    sent.limit = static_cast<std::uint8_t>(ask.rule.limit);
    sent.edge_ids = ask.edge_ids;
    sent.rows = ask.demand.rows;
    sent.edges = ask.demand.edges;
  }
  for (const RowAsk& ask : asks.rows) {
    peers::RowAskT& sent = *counts.row_asks.emplace_back(std::make_unique<peers::RowAskT>());
    sent.version = ask.version;
    sent.of_edges = ask.list.of_edges;
    sent.owner = ask.list.owner;
    sent.rows = ask.rows;
    sent.attributes = ask.attributes;
  }
  return counts;
}

std::optional<Asks> asks_in(const peers::CountsT& counts) {
  if (counts.asks.size() > kernels::kMaxSteps ||
      counts.row_asks.size() > kernels::kMaxBurstJobs * kernels::kMaxTables) {
    return std::nullopt;
  }
  Asks asks;
  for (const auto& sent : counts.asks) {
    asks.picks.push_back({sent->version,
                          {static_cast<kernels::Strategy>(sent->strategy), sent->replace,
                           sent->fanout, static_cast<kernels::Limit>(sent->limit)},
                          sent->key,
                          sent->edge_ids,
                          {.edges = sent->edges, .rows = sent->rows},
                          sent->relation});
    if (!is_sound(asks.picks.back())) return std::nullopt;
  }
  for (const auto& sent : counts.row_asks) {
    asks.rows.push_back(
        {sent->version, {sent->of_edges, sent->owner}, sent->rows, sent->attributes});
    if (!is_sound(asks.rows.back())) return std::nullopt;
  }
  return asks;
}

}  // namespace hopd::daemon
