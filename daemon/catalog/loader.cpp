#include "daemon/catalog/loader.h"

#include <algorithm>

#include "daemon/catalog/load_plan.h"

namespace hopd::daemon {

Depot::Start Loader::begin(std::uint64_t client, const wire::BeginLoad& request) {
  const Key key{client, request.handle()};
  loads_.erase(key);
  LoadPlan plan = plan_from(request);
  const bool under_way = std::ranges::any_of(loads_, [&](const auto& entry) {
    const LoadPlan& other = entry.second.load->plan();
    return other.name == plan.name && other.content == plan.content &&
           Clock::now() - entry.second.last_step < kLoadStallsAfter;
  });
  if (under_way) return {.later = true};
  Depot& depot = plan.temporary ? local_ : depot_;
  Depot::Start start = depot.begin(plan);
  if (!start.destination) return start;
  const wire::Partitioning* const partitioning = request.partitioning();
  keep(key, std::make_unique<Load>(std::move(plan), partitioning ? partitioning->num_copied() : 0,
                                   depot.ranks(), std::move(start.destination), budget_));
  return {};
}

void Loader::add(std::uint64_t client, const wire::LoadBook& request) {
  std::unique_ptr<Load> load = take({client, request.handle()});
  load->add_book(protocol::span_of(request.owners()), protocol::span_of(request.copied()));
  keep({client, request.handle()}, std::move(load));
}

void Loader::add(std::uint64_t client, const wire::LoadEdges& request) {
  std::unique_ptr<Load> load = take({client, request.handle()});
  require_supported(request.relation() == 0, "a second relation");
  load->add_edges(protocol::span_of(request.sources()), protocol::span_of(request.targets()),
                  {protocol::copy_of(request.weights()), protocol::copy_of(request.times()),
                   protocol::copy_of(request.reverse_times())});
  keep({client, request.handle()}, std::move(load));
}

void Loader::add(std::uint64_t client, const wire::LoadArray& request) {
  std::unique_ptr<Load> load = take({client, request.handle()});
  load->add_array_bytes(request.array(), protocol::span_of(request.bytes()));
  keep({client, request.handle()}, std::move(load));
}

GraphPtr Loader::commit(std::uint64_t client, const wire::CommitLoad& request) {
  const Clock::time_point start = Clock::now();
  GraphPtr graph = take({client, request.handle()})->commit();
  // The other loads stood still for this one, and not for their clients.
  for (auto& [key, active] : loads_) active.last_step += Clock::now() - start;
  return graph;
}

void Loader::abandon_all(std::uint64_t client) {
  loads_.erase(loads_.lower_bound({client, 0}), loads_.lower_bound({client + 1, 0}));
}

std::unique_ptr<Load> Loader::take(Key key) {
  auto entry = loads_.extract(key);
  if (entry) return std::move(entry.mapped().load);
  throw Error(ErrorCode::invalid_argument,
              "the daemon knows of no such load: it failed, or the daemon restarted. Load again.");
}

void Loader::keep(Key key, std::unique_ptr<Load> load) {
  loads_[key] = {std::move(load), Clock::now()};
}

}  // namespace hopd::daemon
