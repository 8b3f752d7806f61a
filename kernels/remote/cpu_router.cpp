#include <algorithm>
#include <array>

#include "kernels/cpu/picker.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/remote/cpu_fetcher.h"
#include "kernels/router.h"

namespace hopd::kernels {
namespace {

constexpr Position kPickTileTargets = 1024;
constexpr std::size_t kTargetsAhead = 8;
constexpr std::uint32_t kMostPrefetched = 64;

struct TargetRoute {
  RoutedTarget target;
  std::uint32_t rank;
  std::uint32_t edges;
};

// The routes of one step's targets. They are in the frontier's order, as is each rank's buffer.
struct Routing {
  Workspace* work = nullptr;
  std::uint32_t step = 0;
  std::vector<TargetRoute> routes;
  std::vector<Demand> demands;
  std::vector<ExchangeBuffer> buffers;
};

void route_step(Routing& routing) {
  Workspace& work = *routing.work;
  const PartIndex part = work.job->relation_of(routing.step).part;
  const PickRule rule = work.job->steps[routing.step].rule;
  routing.routes.clear();
  routing.demands.assign(part.ranks, {});
  const Range targets = work.frontier(routing.step);
  Progress wanted{};
  for (Position position = targets.begin; position < targets.begin + targets.count; ++position) {
    const NodeId node = work.nodes[position];
    const ColumnOffset degree = part.degree(node);
    const PickPlan plan = plan_column(rule, degree);
    if (plan.count == 0) continue;
    routing.routes.push_back({{node, position}, part.rank_to_ask(node), plan.count});
    wanted.edges_wanted += plan.count;
    wanted.scores_wanted += scores_for(plan, degree);
  }
  work.after(routing.step) = wanted;
  if (!work.fits(routing.step)) routing.routes.clear();
  for (const TargetRoute& route : routing.routes) {
    ++routing.demands[route.rank].targets;
    routing.demands[route.rank].edges += route.edges;
  }
}

// Copies the replies into the job's scratch. Returns a rank whose reply was missing or invalid.
std::optional<std::uint32_t> stitch_step(Routing& routing) {
  Workspace& work = *routing.work;
  const NodeId num_sources = work.job->sources_of(routing.step).num_nodes;
  const EdgeOffset id_end = work.job->relation_of(routing.step).part.edge_id_end;
  std::optional<std::uint32_t> failed;
  Position edge = work.first_pick(routing.step);
  for (const TargetRoute& route : routing.routes) {
    ExchangeBuffer& buffer = routing.buffers[route.rank];
    for (const Position end = edge + route.edges; edge < end; ++edge) {
      const NodeId source = *buffer.sources++;
      const EdgeOffset id = work.job->edge_ids ? *buffer.edge_ids++ : 0;
      const bool is_edge = source < num_sources && id < id_end;
      const bool gap = source == kNone && buffer.unanswered != nullptr && *buffer.unanswered == 0;
      if (!is_edge && !gap) failed = route.rank;
      work.sources[edge] = is_edge || gap ? source : 0;
      work.targets[edge] = route.target.position;
      if (work.job->edge_ids) work.edge_ids[edge] = is_edge ? id : 0;
    }
  }
  return failed;
}

// Some targets of one PickWork: what a thread takes at a time.
struct PickTile {
  const PickWork* work;
  std::span<const RoutedTarget> targets;
  std::uint64_t edges = 0;
  std::uint64_t first_edge = 0;
};

std::uint64_t count_edges(const PickTile& tile) {
  const PickWork& work = *tile.work;
  std::uint64_t edges = 0;
  for (const RoutedTarget target : tile.targets) {
    edges += plan_column(work.rule, held_column(work.graph, work.part, target.node).degree).count;
  }
  return edges;
}

// Writes the offsets that the target draws in its column, and gaps up to its count of places.
void draw_offsets(const PickWork& work, const RoutedTarget& target, Column whole, Picker& picker,
                  std::span<ColumnOffset> offsets) {
  const PickRule rule = work.rule;
  const ExchangeBuffer& buffer = work.buffer;
  const Column column =
      rule.limit == Limit::none
          ? whole
          : column_within(work.graph, whole, rule, buffer.limits[&target - buffer.targets]);
  const PickPlan plan = plan_column(rule, column.degree);
  picker.pick(
      plan, {work.graph, rule.strategy, key_for(rule.strategy, work.key, target.position), column},
      offsets.data());
  for (ColumnOffset& offset : offsets.first(plan.count)) {
    offset += static_cast<ColumnOffset>(column.begin - whole.begin);
    if (plan.count <= kMostPrefetched)
      __builtin_prefetch(&work.graph.source(work.graph.entry(whole, offset)));
  }
  std::ranges::fill(offsets.subspan(plan.count), kNone);
}

// Each target is drawn some turns before its edges are read, so that the cache misses overlap.
void pick_edges(const PickTile& tile) {
  const PickWork& work = *tile.work;
  const ExchangeBuffer& buffer = work.buffer;
  std::array<Column, kPickTileTargets> columns;  // NOLINT(*-member-init): it is written first.
  for (std::size_t i = 0; i < tile.targets.size(); ++i)
    columns[i] = held_column(work.graph, work.part, tile.targets[i].node);
  Picker picker;
  std::uint64_t drawn = tile.first_edge;
  const auto draw = [&](std::size_t i) {
    const std::uint32_t places = plan_column(work.rule, columns[i].degree).count;
    draw_offsets(work, tile.targets[i], columns[i], picker, {buffer.sources + drawn, places});
    drawn += places;
  };
  std::uint64_t edge = tile.first_edge;
  for_each_prefetched(tile.targets.size(), kTargetsAhead, draw, [&](std::size_t i) {
    for (const std::uint64_t end = edge + plan_column(work.rule, columns[i].degree).count;
         edge < end; ++edge) {
      if (buffer.sources[edge] == kNone) continue;
      const EdgeOffset entry = work.graph.entry(columns[i], buffer.sources[edge]);
      buffer.sources[edge] =
          is_gap(work.graph, work.rule.strategy, entry) ? kNone : work.graph.source(entry);
      if (buffer.edge_ids == nullptr) continue;
      buffer.edge_ids[edge] = held_edge_id(work.graph, work.part, tile.targets[i].node, entry);
    }
  });
}

class CpuRouter final : public Router {
 public:
  explicit CpuRouter(std::size_t threads) : sampler_(threads), fetcher_(sampler_) {}

  Sampler& sampler() override { return sampler_; }
  Fetcher& fetcher() override { return fetcher_; }

  void begin(std::span<const Job* const> jobs) override { sampler_.begin(jobs); }

  void route(std::size_t hop) override {
    sampler_.run_queued_steps();
    steps_ = 0;
    for (Workspace& work : sampler_.burst()) {
      for (const std::uint32_t step : work.job->steps_of(hop)) {
        grow_to(routings_, steps_ + 1);
        routings_[steps_].work = &work;
        routings_[steps_++].step = step;
      }
    }
    sampler_.pool().for_each(steps_, [&](std::size_t i) { route_step(routings_[i]); });
    for (Workspace& work : sampler_.burst()) work.place_picks(hop);
  }

  std::span<const Demand> demands(std::size_t step) const override {
    return routings_[step].demands;
  }

  void pack(std::size_t /*hop*/, std::span<const ExchangeBuffer> buffers) override {
    sampler_.pool().for_each(steps_, [&](std::size_t i) {
      Routing& routing = routings_[i];
      const std::span own = buffers.subspan(i * routing.demands.size(), routing.demands.size());
      routing.buffers.assign(own.begin(), own.end());
      for (const TargetRoute& route : routing.routes) {
        ExchangeBuffer& buffer = routing.buffers[route.rank];
        *buffer.targets++ = route.target;
        if (buffer.limits != nullptr)
          *buffer.limits++ = routing.work->limit_of(route.target.position);
      }
    });
  }

  void plan_picks(std::span<const PickWork> all_work) override {
    tiles_.clear();
    work_.assign(all_work.begin(), all_work.end());
    std::vector<PickTile> tiles;
    for (const PickWork& work : work_) {
      for (Position done = 0; done < work.demand.targets; done += kPickTileTargets) {
        const Position count = std::min(kPickTileTargets, work.demand.targets - done);
        tiles.push_back({&work, {work.buffer.targets + done, count}});
      }
    }
    tiles_ = std::move(tiles);
  }

  void pick() override {
    for (const PickTile& tile : tiles_) {
      if (tile.work->buffer.unanswered != nullptr) *tile.work->buffer.unanswered = 0;
    }
    sampler_.pool().for_each(tiles_.size(),
                             [&](std::size_t i) { tiles_[i].edges = count_edges(tiles_[i]); });
    for (std::size_t i = 1; i < tiles_.size(); ++i) {
      const PickTile& before = tiles_[i - 1];
      if (before.work == tiles_[i].work) tiles_[i].first_edge = before.first_edge + before.edges;
    }
    sampler_.pool().for_each(tiles_.size(), [&](std::size_t i) {
      const PickTile& tile = tiles_[i];
      if (tile.first_edge + tile.edges <= tile.work->demand.edges) pick_edges(tile);
    });
  }

  void stitch(std::size_t /*hop*/) override {
    std::vector<std::optional<std::uint32_t>> failed(steps_);
    sampler_.pool().for_each(steps_, [&](std::size_t i) { failed[i] = stitch_step(routings_[i]); });
    for (std::size_t i = 0; i < steps_; ++i) {
      if (failed[i]) routings_[i].work->failed_rank = failed[i];
    }
  }

  std::optional<std::uint32_t> failed_rank(std::size_t job) const override {
    return sampler_.burst()[job].failed_rank;
  }

  void wait() override {}

  void trim() override {
    sampler_.trim();
    fetcher_.trim();
    routings_.clear();
  }

  // The memory is not cleared, so that pages cost nothing until they are used.
  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    return {new std::byte[bytes], std::default_delete<std::byte[]>()};
  }

  void blank(std::span<std::byte> memory) override { std::ranges::fill(memory, std::byte{0xff}); }
  void copy(std::span<const std::byte> from, std::byte* to) override {
    std::ranges::copy(from, to);
  }
  void* stream() const override { return nullptr; }

 private:
  CpuSampler sampler_;
  CpuFetcher fetcher_;
  std::vector<Routing> routings_;
  std::size_t steps_ = 0;  // How many of `routings_` the current hop uses.
  std::vector<PickWork> work_;
  std::vector<PickTile> tiles_;
};

}  // namespace

std::unique_ptr<Router> make_cpu_router(std::size_t threads) {
  return std::make_unique<CpuRouter>(threads);
}

}  // namespace hopd::kernels
