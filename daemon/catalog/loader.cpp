#include "daemon/catalog/loader.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/book.h"
#include "libclient/protocol/checks.h"

namespace hopd::daemon {
namespace {

// Far past any memory, and small enough that no size computed from it wraps.
constexpr std::uint64_t kMaxCount = std::uint64_t{1} << 48;

void require_supported(bool holds, const char* what) {
  if (holds) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("this daemon cannot load {}. Use a client of the same release.", what));
}

shm::ArrayEntry id_array(const wire::ArraySpec& spec, std::string_view name, const char* dtype,
                         std::uint64_t width) {
  const std::vector<std::uint64_t> shape = protocol::copy_of(spec.shape());
  require_supported(protocol::text_of(spec.name()) == name && spec.domain() == wire::Domain::node &&
                        spec.owner() == 0 && protocol::text_of(spec.dtype()) == dtype &&
                        shape.size() == 1 && shape[0] <= kMaxCount,
                    "arrays other than an id map");
  return {std::string(name), shm::Domain::node, 0, dtype, shape, shape[0] * width};
}

PartitionPlan partition_from(const wire::Partitioning* request) {
  if (request == nullptr) return {.layout = protocol::layout_of({}, {}, {})};
  require_supported(request->method() <= wire::PartitionMethod::MAX, "with that partitioner");
  const std::string_view label = protocol::text_of(request->label());
  protocol::check_partition_label(label);
  return {request->method(), std::string(label), request->layout()};
}

LoadPlan plan_from(const wire::BeginLoad& request) {
  protocol::check_graph_name(protocol::text_of(request.name()));
  require_supported(
      protocol::size_of(request.node_types()) == 1 && protocol::size_of(request.relations()) == 1,
      "anything but one node type and one relation");
  LoadPlan plan{.name = request.name()->str(),
                .num_nodes = request.node_types()->Get(0)->num_nodes(),
                .num_edges = request.relations()->Get(0)->num_edges(),
                .undirected = request.undirected(),
                .overwrite = request.overwrite(),
                .partition = partition_from(request.partitioning())};
  if (plan.num_nodes > shm::kMaxNodes || plan.num_edges > kMaxCount) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a graph may have {} nodes and {} edges, and this one has {} and {}. "
                            "Load a part of it.",
                            shm::kMaxNodes, kMaxCount, plan.num_nodes, plan.num_edges));
  }
  require_supported(protocol::size_of(request.content()) == sizeof plan.content,
                    "a graph without its content hash");
  std::memcpy(plan.content.data(), request.content()->data(), sizeof plan.content);
  if (protocol::size_of(request.arrays()) > 0) {
    require_supported(request.arrays()->size() == 2, "arrays other than an id map");
    plan.arrays = {id_array(*request.arrays()->Get(0), shm::kIdOffsets, "uint64", 8),
                   id_array(*request.arrays()->Get(1), shm::kIdText, "uint8", 1)};
  }
  return plan;
}

}  // namespace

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
  Depot::Start start = depot_.begin(plan);
  if (!start.destination) return start;
  const wire::Partitioning* const partitioning = request.partitioning();
  keep(key, std::make_unique<Load>(std::move(plan), partitioning ? partitioning->num_copied() : 0,
                                   depot_.ranks(), std::move(start.destination), budget_));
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
  load->add_edges(protocol::span_of(request.sources()), protocol::span_of(request.targets()));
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
