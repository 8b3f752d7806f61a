#include "daemon/load/loader.h"

#include <algorithm>

#include "daemon/load/load_plan.h"
#include "libclient/protocol/cluster/book.h"

namespace hopd::daemon {
namespace {

// Turns graph_exists, which advises overwriting, into `refusal` for a user who may not overwrite.
template <class Step>
auto unless_refused(const std::optional<Error>& refusal, Step step) try {
  return step();
} catch (const Error& error) {
  if (refusal && error.code() == ErrorCode::graph_exists) throw Error(*refusal);
  throw;
}

void add_edges(Load& load, const wire::LoadEdges& piece) {
  load.add_edges(piece.relation(), protocol::span_of(piece.sources()),
                 protocol::span_of(piece.targets()),
                 {protocol::copy_of(piece.weights()), protocol::copy_of(piece.times()),
                  protocol::copy_of(piece.reverse_times())});
}

}  // namespace

LoadTarget::Start Loader::begin(std::uint64_t client, User user, const wire::BeginLoad& request) {
  const Key key{client, request.handle()};
  loads_.erase(key);
  LoadPlan plan = plan_from(request, limits_);
  protocol::check_replicas(plan.partition.replicas, target_.ranks());
  plan.user = user;
  plan.loaded_by = user.uid;
  // A hash that cannot be checked must not be able to name the version of another user's graph.
  const std::array<std::uint64_t, 3> claim{plan.content[0], plan.content[1], user.uid};
  if (plan.secret != 0) plan.content = digest_of(std::as_bytes(std::span(claim)));
  const bool under_way = std::ranges::any_of(loads_, [&](const auto& entry) {
    const LoadPlan& other = entry.second.load->plan();
    return other.name == plan.name && other.content == plan.content &&
           Clock::now() - entry.second.last_step < kLoadStallsAfter;
  });
  if (under_way) return {.later = true};
  LoadTarget& target = plan.temporary ? local_ : target_;
  const std::optional<Error> refusal = catalog_.refusal_to_change(plan.name, user);
  // A user who may not overwrite may still restore a graph to ranks that lost it, but not own it.
  if (const GraphPtr held = refusal ? catalog_.served(plan.name) : nullptr) {
    plan.loaded_by = held->manifest().loaded_by;
  }
  plan.overwrite &= !refusal;
  LoadTarget::Start start = unless_refused(refusal, [&] { return target.begin(plan); });
  if (!start.transaction) return start;
  plan.loaded_by = start.owner.value_or(plan.loaded_by);
  const wire::Partitioning* const partitioning = request.partitioning();
  keep(key, std::make_unique<Load>(std::move(plan), partitioning ? partitioning->num_copied() : 0,
                                   target.ranks(), std::move(start.transaction), budget_));
  return {};
}

void Loader::add(std::uint64_t client, const wire::LoadBook& request) {
  std::unique_ptr<Load> load = take({client, request.handle()});
  load->add_book(protocol::span_of(request.owners()), protocol::span_of(request.copied()));
  keep({client, request.handle()}, std::move(load));
}

void Loader::add(std::uint64_t client, const wire::LoadEdges& request) {
  std::unique_ptr<Load> load = take({client, request.handle()});
  add_edges(*load, request);
  keep({client, request.handle()}, std::move(load));
}

void Loader::add(std::uint64_t client, const wire::LoadArray& request) {
  std::unique_ptr<Load> load = take({client, request.handle()});
  load->add_array_bytes(request.array(), protocol::span_of(request.bytes()));
  keep({client, request.handle()}, std::move(load));
}

void Loader::add_share(std::uint32_t user, const wire::LoadShare& request) {
  const auto found = std::ranges::find_if(loads_, [&](const auto& entry) {
    const LoadPlan& plan = entry.second.load->plan();
    return plan.secret != 0 && plan.secret == request.secret() && plan.user.uid == user;
  });
  if (found == loads_.end()) {
    throw Error(ErrorCode::invalid_argument,
                "the daemon knows of no such load: it failed, or the trainers are not one user of "
                "one cluster. Load again.");
  }
  const Key key = found->first;
  std::unique_ptr<Load> load = take(key);
  if (request.edges() != nullptr) add_edges(*load, *request.edges());
  if (const wire::LoadArray* const piece = request.array()) {
    const NodeSpan nodes = protocol::span_of(request.nodes());
    nodes.empty() ? load->add_array_bytes(piece->array(), protocol::span_of(piece->bytes()))
                  : load->add_rows(piece->array(), nodes, protocol::span_of(piece->bytes()));
  }
  keep(key, std::move(load));
}

GraphPtr Loader::commit(std::uint64_t client, User user, const wire::CommitLoad& request) {
  const Clock::time_point start = Clock::now();
  const std::unique_ptr<Load> load = take({client, request.handle()});
  // Someone else may have taken the name meanwhile.
  const std::optional<Error> refusal = catalog_.refusal_to_change(load->plan().name, user);
  if (refusal) load->forbid_overwrite();
  GraphPtr graph = unless_refused(refusal, [&] { return load->commit(); });
  // The other loads waited for this commit, and that time must not count as their stalling.
  for (auto& [key, active] : loads_) active.last_step += Clock::now() - start;
  return graph;
}

void Loader::drop(User user, const std::string& name) {
  if (const std::optional<Error> refusal = catalog_.refusal_to_change(name, user))
    throw Error(*refusal);
  target_.drop(name);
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
