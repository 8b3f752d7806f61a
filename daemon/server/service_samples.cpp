// The part of the Service that turns requests for samples into jobs, and completions into replies.
#include <fmt/format.h>

#include "daemon/server/describe.h"
#include "daemon/server/read_ahead.h"
#include "daemon/server/sample_request.h"
#include "daemon/server/service.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

Memory memory_for(const wire::Sample& request) {
  return protocol::size_of(request.gpu()) == 0 ? Memory::host : Memory::gpu;
}

// Whether it is worth planning the request for the CPU, to see if it is small.
bool may_be_small(const wire::Sample& request) {
  constexpr std::size_t kMostSeeds = 1024;
  std::size_t seeds = 0;
  for (const wire::Numbers* list : protocol::tables_of(request.seeds()))
    seeds += protocol::size_of(list->values());
  return seeds <= kMostSeeds && !request.ahead() && request.walk() == nullptr;
}

}  // namespace

// `device` gets the result.
QueuedJob Service::job_for(Session& session, const wire::Sample& request, const GraphPtr& graph,
                           std::size_t engine, std::size_t device) {
  const Memory memory = memory_for(request);
  Device& writer = device == kOnHost ? *hardware_.cpu_beside_gpus : *hardware_.devices[device];
  std::shared_ptr<shm::Arena>& arena = session.arena(engine, device, memory);
  if (!arena) arena = arenas_.make(writer, memory);
  const std::size_t home = graph->is_part() ? 0 : device;
  const std::shared_ptr<const Views> views = graph->views(home);
  QueuedJob queued{
      .job = job_from(request, *graph, device, *views, config_.limits),
      .shape = {graph, &graph->shape()},
      .placement = views,
      .arena = arena,
      .allowance = {config_.limits.sample_edges, config_.limits.scored_entries, arena->quota()},
      .need = request.ahead() ? shm::Need::ahead : shm::Need::now};
  if (home != kOnHost) graph->base().note_sample(home, queued.job.requested_at);
  queued.job.most_result_bytes = arena->quota();
  if (home != device) queued.job.far_gpu = writer.description().gpu;
  plan_capacities(queued.job, graph->shape(), queued.allowance);
  return queued;
}

void Service::sample(Session& session, std::uint64_t id, const wire::Sample& request) {
  const GraphPtr graph = graph_for(session, request.graph());
  const std::span<const std::uint8_t> gpu = protocol::span_of(request.gpu());
  // A small job for host memory need not wait for its turn on a GPU, since the bytes are the same.
  std::size_t engine = cpu_engine();
  std::optional<QueuedJob> queued;
  if (cpu_beside_gpus_ && gpu.empty() && !graph->is_part() && may_be_small(request))
    queued = job_for(session, request, graph, engine, kOnHost);
  if (!queued || !is_small(*queued, hardware_.cpu_beside_gpus->description())) {
    const std::size_t device = graph->is_part() && gpu.empty() ? 0 : device_for(session, gpu);
    engine = graph->is_part() ? rounds_engine() : device;
    queued = job_for(session, request, graph, engine, device);
  }
  try {
    queued->reply_to = session.enqueue(id, queued->job.request_bytes(), most_queued_bytes_);
  } catch (const Error&) {
    if (!request.ahead()) throw;
    return reply(session, id, reply_of(wire::LaterT{}));
  }
  queued->reply_to.version = graph->version();
  queued->reply_to.usual_read_ahead = usual_read_ahead(*queued, memory_for(request), sessions_);
  queued->job.cancelled = session.cancellation_of(queued->reply_to);
  unsubmitted_[engine].push_back(std::move(*queued));
}

// Chooses the device with the UUID `gpu`. If `gpu` is empty, clients are spread over all devices.
std::size_t Service::device_for(const Session& session, std::span<const std::uint8_t> gpu) const {
  std::vector<std::size_t> able;
  for (std::size_t device = 0; device < hardware_.devices.size(); ++device) {
    const auto& uuid = hardware_.devices[device]->description().uuid;
    if (gpu.empty() || std::ranges::equal(gpu, uuid)) able.push_back(device);
  }
  if (!able.empty()) return able[session.id() % able.size()];
  throw Error(ErrorCode::device_unavailable,
              fmt::format("the daemon does not serve {}; 'hopctl status' lists what it does. Ask "
                          "for results on the CPU, or add this GPU to the daemon's --device.",
                          protocol::gpu_name(gpu.first(std::min<std::size_t>(gpu.size(), 16)))));
}

void Service::submit_jobs() {
  for (std::size_t engine = 0; engine < unsubmitted_.size(); ++engine) {
    std::vector<QueuedJob>& jobs = unsubmitted_[engine];
    if (jobs.empty()) continue;
    if (engine < engines_.size()) {
      engines_[engine]->submit(jobs);
    } else {
      (engine == rounds_engine() ? rounds_ : cpu_beside_gpus_)->submit(jobs);
    }
    // The list keeps its capacity, since a large allocation has malloc merge all its small chunks.
    jobs.clear();
  }
}

void Service::deliver(std::vector<Completion> completions) {
  for (Completion& completion : completions) {
    const auto found = sessions_.find(completion.reply_to.client);
    if (found == sessions_.end()) {
      reclaimer_.dispose(std::move(completion));
      continue;
    }
    Session& session = found->second;
    session.dequeue(completion.reply_to);
    const std::uint64_t id = completion.reply_to.request;
    if (auto* const drawn = std::get_if<Sample>(&completion.result)) {
      counters_.count_sample(*drawn, completion.reply_to);
      wire::SampledT sampled = describe(*drawn);
      sampled.version = completion.reply_to.version;
      sampled.usual_read_ahead = completion.reply_to.usual_read_ahead;
      sampled.slot = session.hand_over(std::move(drawn->slot));
      reply(session, id, reply_of(std::move(sampled)));
    } else if (const auto* const error = std::get_if<Error>(&completion.result)) {
      reply(session, id, reply_of(describe(*error)));
    } else {
      reply(session, id, reply_of(wire::LaterT{}));
    }
  }
}

}  // namespace hopd::daemon
