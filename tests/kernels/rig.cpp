#include "tests/kernels/rig.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/cpu_sampler.h"
#include "kernels/plan/result.h"
#include "kernels/router.h"
#include "kernels/rules/result_layout.h"

#ifdef HOPD_WITH_CUDA
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/cuda_sampler.h"
#endif

namespace hopd::test {
namespace {

constexpr std::int64_t kUnwritten = -77;

Sample read_sample(const kernels::Job& job, const kernels::Outcome& outcome,
                   const std::int64_t* result) {
  const kernels::ResultMap map = kernels::map_result(job, outcome);
  const kernels::Range edges = map.relations[0].range;
  const auto read = [&](std::uint64_t at, std::size_t size) {
    return Ids(result + at, result + at + size);
  };
  return {.node = read(map.layout.node, map.types[0].range.count),
          .row = read(kernels::ResultLayout::row(edges), edges.count),
          .col = read(kernels::ResultLayout::col(edges), edges.count),
          .edge = read(map.layout.edge, job.edge_ids ? edges.count : 0),
          .num_sampled_nodes = map.types[0].counts,
          .num_sampled_edges = map.relations[0].counts};
}

std::vector<const kernels::Job*> pointers_to(const std::vector<kernels::Job>& jobs) {
  std::vector<const kernels::Job*> pointers(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) pointers[i] = &jobs[i];
  return pointers;
}

}  // namespace

Rig::Rig(Backend backend) : backend_(backend) {
#ifdef HOPD_WITH_CUDA
  if (backend == Backend::cuda) {
    sampler_ = std::make_unique<kernels::CudaSampler>(0);
    return;
  }
#endif
  sampler_ = std::make_unique<kernels::CpuSampler>(backend_ == Backend::one_thread ? 1 : 4);
}

bool Rig::available(Backend backend) {
#ifdef HOPD_WITH_CUDA
  int count = 0;
  if (backend == Backend::cuda) return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
#endif
  return backend != Backend::cuda;
}

std::unique_ptr<kernels::Router> Rig::make_router() const {
#ifdef HOPD_WITH_CUDA
  if (backend_ == Backend::cuda) return kernels::make_cuda_router(0);
#endif
  return kernels::make_cpu_router(backend_ == Backend::one_thread ? 1 : 4);
}

std::shared_ptr<void> Rig::share(std::size_t bytes) const {
#ifdef HOPD_WITH_CUDA
  if (backend_ == Backend::cuda) {
    const auto pinned = std::make_shared<kernels::PinnedBuffer>(0, bytes + 1);
    return {pinned, pinned->data()};
  }
#endif
  const auto memory = std::make_shared<std::vector<std::byte>>(bytes);
  return {memory, memory->data()};
}

const kernels::GraphView* Rig::view_of(kernels::CscView csc, kernels::PartIndex part) {
  return &views_.emplace_back(
      kernels::GraphView{{{0, csc.num_nodes, part}}, {{csc, part}}, part.ranks > 0});
}

const kernels::GraphView* Rig::place(const Reference& graph, bool edge_ids) {
  std::vector<kernels::EdgeOffset> offsets{0};
  std::vector<kernels::NodeId> sources;
  std::vector<kernels::EdgeOffset> ids;
  std::size_t max_degree = 0;
  for (std::int64_t node = 0; node < graph.edges().num_nodes; ++node) {
    for (const std::int64_t id : graph.column(node)) {
      sources.push_back(static_cast<kernels::NodeId>(graph.edges().sources[id]));
      ids.push_back(id);
    }
    offsets.push_back(sources.size());
    max_degree = std::max(max_degree, graph.column(node).size());
  }
  return view_of({.offsets = keep(offsets),
                  .sources = keep(sources),
                  .edge_ids = edge_ids ? keep(ids) : nullptr,
                  .num_nodes = static_cast<kernels::NodeId>(graph.edges().num_nodes),
                  .max_degree = static_cast<kernels::ColumnOffset>(max_degree)});
}

std::vector<Sample> Rig::run(const std::vector<kernels::Job>& jobs) {
  const Burst burst = pointers_to(jobs);
  sampler_->begin(burst);
  return finish(burst, *sampler_, [&](std::size_t hop) { sampler_->expand(hop); });
}

std::vector<Sample> Rig::run(const std::vector<kernels::Job>& jobs, kernels::Router& router,
                             const std::function<void(std::size_t)>& expand) {
  const Burst burst = pointers_to(jobs);
  router.begin(burst);
  return finish(burst, router.sampler(), expand);
}

std::vector<Sample> Rig::finish(const Burst& jobs, kernels::Sampler& sampler,
                                const std::function<void(std::size_t)>& expand) {
  std::vector<std::size_t> ends;  // One guard element follows each result.
  std::size_t hops = 0;
  for (const kernels::Job* job : jobs) {
    const std::size_t room = kernels::largest_result_size(*job);
    ends.push_back((ends.empty() ? 0 : ends.back() + 1) + room);
    hops = std::max<std::size_t>(hops, job->hops());
  }
  const auto memory =
      std::static_pointer_cast<std::int64_t>(share((ends.back() + 1) * sizeof(std::int64_t)));
  std::fill_n(memory.get(), ends.back() + 1, kUnwritten);
  std::vector<kernels::Result> results;
  results.reserve(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    results.emplace_back(memory.get() + (i == 0 ? 0 : ends[i - 1] + 1), memory.get() + ends[i]);
  }

  for (std::size_t hop = 0; hop < hops; ++hop) {
    expand(hop);
    sampler.merge(hop);
  }
  std::vector<kernels::Result> too_small;
  too_small.reserve(results.size());
  for (const kernels::Result result : results) too_small.push_back(result.first(0));
  sampler.emit(too_small);
  EXPECT_EQ(*memory, kUnwritten) << "a result was written where it did not fit";
  outcomes_ = sampler.emit(results);

  std::vector<Sample> samples;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    EXPECT_EQ(memory.get()[ends[i]], kUnwritten) << "job " << i << " wrote past its result";
    const bool overflowed = kernels::overflowed_hop(*jobs[i], outcomes_[i]).has_value();
    samples.push_back(overflowed ? Sample{}
                                 : read_sample(*jobs[i], outcomes_[i], results[i].data()));
  }
  return samples;
}

kernels::Job job_for(const kernels::GraphView* graph, const Question& question, Strategy strategy,
                     kernels::Position capacity, std::uint64_t seed) {
  kernels::Job job{.graph = graph,
                   .seeds = {question.seeds.begin(), question.seeds.end()},
                   .seed_lists = {{0, static_cast<kernels::Position>(question.seeds.size())}},
                   .seed = seed,
                   .edge_ids = true};
  std::vector<kernels::PickRule> rules;
  for (const std::int64_t fanout : question.fanouts) {
    const bool replace = question.draw == Draw::with_replacement && fanout != -1;
    rules.push_back({strategy, replace, static_cast<std::uint32_t>(fanout)});
  }
  job.add_hops({rules}, question.expand_all ? Frontier::all : Frontier::newest);
  for (kernels::Step& step : job.steps) step.capacity = {capacity, UINT64_MAX};
  return job;
}

std::string backend_name(const testing::TestParamInfo<Backend>& info) {
  return std::array{"OneThread", "FourThreads", "Gpu"}.at(static_cast<std::size_t>(info.param));
}

}  // namespace hopd::test
