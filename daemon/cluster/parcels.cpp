#include "daemon/cluster/parcels.h"

namespace hopd::daemon {
namespace {

std::size_t row_bytes(const Ask& ask) { return ask.demand.rows * sizeof(kernels::RoutedRow); }

std::size_t source_bytes(const Ask& ask) {
  return kernels::round_up(ask.demand.edges * sizeof(kernels::NodeId), sizeof(kernels::EdgeOffset));
}

std::size_t edge_bytes(const Ask& ask) {
  return source_bytes(ask) + (ask.edge_ids ? ask.demand.edges * sizeof(kernels::EdgeOffset) : 0);
}

std::size_t sum(const Asks& asks, std::size_t (&bytes_of)(const Ask&)) {
  std::size_t bytes = 0;
  for (const Ask& ask : asks) bytes += bytes_of(ask);
  return bytes;
}

bool is_sound(const Ask& ask) {
  const auto [strategy, replace, fanout] = ask.rule;
  const bool may_replace =
      strategy == kernels::Strategy::uniform && fanout != kernels::kWholeColumn;
  return strategy <= kernels::Strategy::first && (may_replace || !replace) && ask.demand.rows > 0 &&
         ask.demand.rows <= ask.demand.edges && ask.demand.edges <= kernels::kMaxJobSize;
}

}  // namespace

std::size_t bytes_for(const Asks& asks) { return sum(asks, row_bytes) + sum(asks, edge_bytes); }

Shipment lay_out(const Asks& asks, std::byte* memory) {
  Shipment shipment{.rows = {memory, sum(asks, row_bytes)}};
  shipment.edges = {memory + shipment.rows.size(), sum(asks, edge_bytes)};
  std::byte* rows = memory;
  std::byte* edges = shipment.edges.data();
  for (const Ask& ask : asks) {
    std::byte* const ids = ask.edge_ids ? edges + source_bytes(ask) : nullptr;
    shipment.parcels.push_back({reinterpret_cast<kernels::RoutedRow*>(rows),
                                reinterpret_cast<kernels::NodeId*>(edges),
                                reinterpret_cast<kernels::EdgeOffset*>(ids)});
    rows += row_bytes(ask);
    edges += edge_bytes(ask);
  }
  return shipment;
}

peers::CountsT counts_of(const Asks& asks, std::uint64_t room) {
  peers::CountsT counts;
  counts.room = room;
  for (const Ask& ask : asks) {
    peers::AskT& sent = *counts.asks.emplace_back(std::make_unique<peers::AskT>());
    sent.version = ask.version;
    sent.key = ask.key;
    sent.strategy = static_cast<std::uint8_t>(ask.rule.strategy);
    sent.replace = ask.rule.replace;
    sent.fanout = ask.rule.fanout;
    sent.edge_ids = ask.edge_ids;
    sent.rows = ask.demand.rows;
    sent.edges = ask.demand.edges;
  }
  return counts;
}

std::optional<Asks> asks_in(const peers::CountsT& counts) {
  if (counts.asks.size() > kernels::kMaxBurstJobs) return std::nullopt;
  Asks asks;
  for (const auto& sent : counts.asks) {
    asks.push_back({sent->version,
                    {static_cast<kernels::Strategy>(sent->strategy), sent->replace, sent->fanout},
                    sent->key,
                    sent->edge_ids,
                    {.edges = sent->edges, .rows = sent->rows}});
    if (!is_sound(asks.back())) return std::nullopt;
  }
  return asks;
}

}  // namespace hopd::daemon
