#include "daemon/server/service.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/cluster/cluster.h"
#include "daemon/common/current_error.h"
#include "daemon/server/describe.h"
#include "daemon/server/sample_request.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using protocol::text_of;

// Longer than the pause between two epochs.
constexpr std::chrono::seconds kKeepUnusedChunks(10);

// The verifier passes a request whose body is missing.
template <class Table>
const Table& body_as(const wire::Request& request) {
  if (const Table* const body = request.body_as<Table>()) return *body;
  throw Error(ErrorCode::bad_message, "the request has no body. Use hopd's client library.");
}

bool is_watching(wire::RequestBody request) {
  return request == wire::RequestBody::Ping || request == wire::RequestBody::GetStatus ||
         request == wire::RequestBody::ListGraphs;
}

}  // namespace

Service::Service(const Config& config, Hardware& hardware, Catalog& catalog, Cluster* cluster)
    : config_(config),
      hardware_(hardware),
      catalog_(catalog),
      cluster_(cluster),
      local_target_(make_local_load_target(catalog, hardware.host_graphs)),
      target_(cluster != nullptr ? cluster->target() : *local_target_),
      most_queued_bytes_(3 * protocol::max_message_bytes(config.limits.seeds)),
      loader_(catalog, target_, *local_target_, hardware.host_graphs, config.limits.loads),
      arenas_(hardware, config.memory.client_results) {
  const auto post_completions = [this](std::vector<Completion> completions) {
    tasks_.post([this, shared = std::make_shared<std::vector<Completion>>(std::move(completions))] {
      deliver(std::move(*shared));
    });
  };
  for (const auto& device : hardware.devices)
    engines_.push_back(std::make_unique<DeviceEngines>(*device, post_completions));
  if (cluster == nullptr) return;
  const std::shared_ptr<ClusterSampler> sampler = cluster->make_sampler();
  rounds_ = std::make_unique<EngineThread>(*hardware.devices.front(), Samplers{sampler},
                                           post_completions, sampler);
}

Service::~Service() {
  for (auto& [id, session] : sessions_) session.cancel_all();
  if (cluster_ != nullptr) cluster_->stop();
}

std::uint64_t Service::open_session(std::int64_t pid, User user) {
  ++last_session_;
  sessions_.try_emplace(last_session_, last_session_, pid, user);
  return last_session_;
}

void Service::close_session(std::uint64_t client) {
  sessions_.at(client).cancel_all();
  for (const auto& engine : engines_) reclaimer_.dispose(engine->forget(client));
  if (rounds_) reclaimer_.dispose(rounds_->forget(client));
  reclaimer_.dispose(sessions_.extract(client));
  loader_thread_.post([this, client] { loader_.abandon_all(client); });
  answered_.erase(client);
}

wire::WelcomeT Service::welcome(const wire::Hello& hello) const {
  protocol::check_wire_version(hello.protocol(), "client");
  wire::WelcomeT welcome;
  welcome.protocol = protocol::kVersion;
  welcome.max_seeds = config_.limits.seeds;
  welcome.max_hops = static_cast<std::uint32_t>(config_.limits.hops);
  welcome.rank = config_.cluster.rank;
  welcome.ranks = target_.ranks();
  for (const auto& device : hardware_.devices) {
    const DeviceDescription& description = device->description();
    welcome.burst = std::max(welcome.burst, description.burst_jobs);
    welcome.bursts_at_once = std::max(welcome.bursts_at_once, description.bursts_at_once);
    if (!description.uuid.empty()) protocol::append(welcome.gpus, {.uuid = description.uuid});
  }
  return welcome;
}

Service::Fetched Service::fetch(std::uint64_t client, const wire::Fetch& request) {
  Session& session = sessions_.at(client);
  if (request.graph() != nullptr) {
    const GraphPtr& graph = session.graph_for(request.graph(), catalog_);
    const wire::ArraySpec* const wanted = request.array();
    const GraphManifest& manifest = graph->manifest();
    const ArrayEntry* const entry =
        wanted == nullptr
            ? nullptr
            : manifest.find(text_of(wanted->name()), wanted->domain(), wanted->owner());
    if (entry == nullptr || entry->bytes == 0) return {-1, nullptr};
    const auto segment = graph->arrays().at(manifest.index_of(*entry)).segment_to_share();
    return {segment->descriptor().get(), segment};
  }
  const auto chunk = session.chunk(request.chunk());
  return {chunk->descriptor, chunk};
}

void Service::handle(std::uint64_t client, std::span<const std::uint8_t> bytes) {
  Session& session = sessions_.at(client);
  JobsByEngine queue(engines_.size() + 1);
  try {
    if (const auto most = protocol::max_message_bytes(config_.limits.seeds); bytes.size() > most) {
      throw Error(
          ErrorCode::limit_exceeded,
          fmt::format("the message has {} bytes, and the daemon takes at most {}. Split it.",
                      bytes.size(), most));
    }
    const Message message(bytes);
    const std::size_t count = protocol::size_of(message->requests());
    if (count == 0 || count > protocol::kMaxInFlight) {
      throw Error(ErrorCode::bad_message,
                  fmt::format("a message must hold 1 to {} requests.", protocol::kMaxInFlight));
    }
    for (const wire::Request* request : *message->requests()) {
      try {
        dispatch(session, *request, message, queue);
      } catch (const std::exception&) {
        reply(session, request->id(), reply_of(describe(current_error())));
      }
    }
  } catch (const std::exception&) {
    reply(session, 0, reply_of(describe(current_error())));
  }
  for (std::size_t engine = 0; engine < engines_.size(); ++engine)
    engines_[engine]->submit(std::move(queue[engine]));
  if (!queue.back().empty()) rounds_->submit(std::move(queue.back()));
}

void Service::dispatch(Session& session, const wire::Request& request, const Message& message,
                       JobsByEngine& queue) {
  const std::uint64_t id = request.id();
  const std::uint64_t client = session.id();
  const User user = session.user();
  const auto add_to_load = [&](const auto& piece) {
    on_loader(session, id, piece.handle(), message, [this, client, &piece] {
      loader_.add(client, piece);
      return LoaderReply{reply_of(wire::DoneT{})};
    });
  };
  if (session.only_watches && !is_watching(request.body_type())) {
    throw Error(ErrorCode::limit_exceeded,
                "the daemon has all the clients that it may, and admitted this one only to watch. "
                "Close one, or raise limits.clients in its configuration.");
  }
  switch (request.body_type()) {
    case wire::RequestBody::Sample:
      return sample(session, id, body_as<wire::Sample>(request), queue);
    case wire::RequestBody::Release:
      for (const auto slot : protocol::copy_of(body_as<wire::Release>(request).slots())) {
        session.release(slot);
      }
      return;
    case wire::RequestBody::Cancel:
      for (const auto each : protocol::copy_of(body_as<wire::Cancel>(request).requests())) {
        session.cancel(each);
      }
      return;
    case wire::RequestBody::Ping:
      return reply(session, id, reply_of(wire::DoneT{}));
    case wire::RequestBody::GetStatus:
      return reply(session, id, reply_of(status()));
    case wire::RequestBody::ListGraphs:
      return reply(session, id, reply_of(list_graphs()));
    case wire::RequestBody::OpenGraph: {
      const auto& open = body_as<wire::OpenGraph>(request);
      const std::optional<std::uint64_t> version = open.version();
      const GraphPtr graph = version ? catalog_.get(text_of(open.name()), *version)
                                     : catalog_.get(text_of(open.name()));
      release_later(session.open_handle(open.handle(), graph));
      return reply(session, id, reply_of(info_of(*graph)));
    }
    case wire::RequestBody::CloseGraph: {
      const std::uint64_t handle = body_as<wire::CloseGraph>(request).handle();
      if (!session.has_handle(handle)) return;
      if (GraphPtr graph = session.close_handle(handle)) return release_later(std::move(graph));
      return loader_thread_.post([this, client, handle] { loader_.abandon(client, handle); });
    }
    case wire::RequestBody::DropGraph:
      return on_loader(session, id, 0, message,
                       [this, user, &drop = body_as<wire::DropGraph>(request)] {
                         loader_.drop(user, std::string(text_of(drop.name())));
                         return LoaderReply{reply_of(wire::DoneT{})};
                       });
    case wire::RequestBody::BeginLoad: {
      const auto& begin = body_as<wire::BeginLoad>(request);
      release_later(session.open_handle(begin.handle(), nullptr));
      return on_loader(session, id, begin.handle(), message, [this, client, user, &begin] {
        const LoadTarget::Start start = loader_.begin(client, user, begin);
        return LoaderReply{start.later ? reply_of(wire::LaterT{}) : reply_of(wire::DoneT{}),
                           start.loaded};
      });
    }
    case wire::RequestBody::LoadBook:
      return add_to_load(body_as<wire::LoadBook>(request));
    case wire::RequestBody::LoadEdges:
      return add_to_load(body_as<wire::LoadEdges>(request));
    case wire::RequestBody::LoadArray:
      return add_to_load(body_as<wire::LoadArray>(request));
    case wire::RequestBody::CommitLoad: {
      const auto& commit = body_as<wire::CommitLoad>(request);
      return on_loader(session, id, commit.handle(), message, [this, client, user, &commit] {
        return LoaderReply{.graph = loader_.commit(client, user, commit)};
      });
    }
    default:
      throw Error(ErrorCode::bad_message,
                  fmt::format("this daemon takes no request of type {} here. Use a client of the "
                              "same release.",
                              static_cast<int>(request.body_type())));
  }
}

void Service::sample(Session& session, std::uint64_t id, const wire::Sample& request,
                     JobsByEngine& queue) {
  const GraphPtr& graph = session.graph_for(request.graph(), catalog_);
  const std::span<const std::uint8_t> gpu = protocol::span_of(request.gpu());
  const std::size_t device = graph->is_part() && gpu.empty() ? 0 : device_for(session, gpu);
  const std::size_t engine = graph->is_part() ? engines_.size() : device;
  const Memory memory = gpu.empty() ? Memory::host : Memory::gpu;
  std::shared_ptr<shm::Arena>& arena = session.arena(engine, device, memory);
  if (!arena) arena = arenas_.make(*hardware_.devices[device], memory);
  QueuedJob queued{
      .job = job_from(request, *graph, device, config_.limits),
      .shape = {graph, &graph->shape()},
      .arena = arena,
      .allowance = {config_.limits.sample_edges, config_.limits.scored_entries, arena->quota()},
      .need = request.ahead() ? shm::Need::ahead : shm::Need::now};
  queued.job.most_result_bytes = arena->quota();
  if (graph->is_part() && device != 0)
    queued.job.far_gpu = hardware_.devices[device]->description().gpu;
  plan_capacities(queued.job, graph->shape(), queued.allowance);
  try {
    queued.reply_to = session.enqueue(id, queued.job.request_bytes(), most_queued_bytes_);
  } catch (const Error&) {
    if (!request.ahead()) throw;
    return reply(session, id, reply_of(wire::LaterT{}));
  }
  queued.job.cancelled = session.cancellation_of(queued.reply_to);
  queue[engine].push_back(std::move(queued));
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

void Service::tidy() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_tidying_) return;
  next_tidying_ = now + kTidyEvery;
  reclaimer_.post([this, now] { arenas_.retire_unused_since(now - kKeepUnusedChunks); });
  for (auto& [id, session] : sessions_) {
    if (session.note_retired_chunks()) answered_.insert(id);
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
    wire::ReplyBodyUnion body = reply_of(wire::LaterT{});
    if (auto* const drawn = std::get_if<Sample>(&completion.result)) {
      counters_.count_sample(*drawn, completion.reply_to);
      wire::SampledT sampled = describe(*drawn);
      sampled.slot = session.hand_over(std::move(drawn->slot));
      body = reply_of(std::move(sampled));
    } else if (const auto* const error = std::get_if<Error>(&completion.result)) {
      body = reply_of(describe(*error));
    }
    reply(session, completion.reply_to.request, std::move(body));
  }
}

// The task holds `message`, so `work` may refer to the request inside it.
void Service::on_loader(Session& session, std::uint64_t id, std::uint64_t handle,
                        const Message& message, std::function<LoaderReply()> work) {
  const ReplyTo reply_to = session.enqueue(id, message.size(), most_queued_bytes_);
  loader_thread_.post([this, reply_to, handle, message, work = std::move(work)] {
    const auto answer = std::make_shared<LoaderReply>();
    try {
      *answer = work();
    } catch (const std::exception&) {
      answer->body = reply_of(describe(current_error()));
    }
    tasks_.post([this, reply_to, handle, answer] {
      finish_loader_work(reply_to, handle, std::move(*answer));
    });
  });
}

void Service::finish_loader_work(const ReplyTo& reply_to, std::uint64_t handle,
                                 LoaderReply answer) {
  if (const auto found = sessions_.find(reply_to.client); found != sessions_.end()) {
    Session& session = found->second;
    session.dequeue(reply_to);
    if (answer.graph) answer.body = reply_of(info_of(*answer.graph));
    if (answer.graph && session.has_handle(handle)) {
      release_later(session.open_handle(handle, answer.graph));
    }
    reply(session, reply_to.request, std::move(answer.body));
  }
  release_later(std::move(answer.graph));
}

void Service::reply(Session& session, std::uint64_t id, wire::ReplyBodyUnion body) {
  if (body.AsFailure() != nullptr) counters_.count_failure();
  session.reply(id, std::move(body));
  answered_.insert(session.id());
}

void Service::release_later(GraphPtr graph) {
  if (graph) reclaimer_.dispose(std::move(graph));
}

std::vector<std::pair<std::uint64_t, wire::RepliesT>> Service::take_replies() {
  std::vector<std::pair<std::uint64_t, wire::RepliesT>> messages;
  for (const std::uint64_t client : std::exchange(answered_, {})) {
    messages.emplace_back(client, sessions_.at(client).take_replies());
  }
  return messages;
}

wire::GraphInfoT Service::info_of(const Graph& graph) const {
  return describe(graph, hardware_, cluster_ != nullptr ? &cluster_->parts() : nullptr);
}

std::chrono::steady_clock::duration Service::longest_burst() const {
  std::chrono::steady_clock::duration longest{};
  // `rounds_` is left out, since a cluster's rounds have a deadline of their own.
  for (const auto& device : engines_) {
    for (const EngineThread* engine : device->all())
      longest = std::max(longest, engine->time_in_burst());
  }
  return longest;
}

wire::StatusT Service::status() const {
  wire::StatusT status = status_of(config_, hardware_, catalog_);
  counters_.add_to(status);
  status.clients = sessions_.size();
  for (const auto& [id, session] : sessions_) status.client_list.push_back(session.status());
  const auto count_work = [&](std::size_t device, const EngineThread& engine) {
    status.engines[device]->bursts += engine.bursts();
    status.engines[device]->batches += engine.batches();
  };
  for (std::size_t device = 0; device < engines_.size(); ++device) {
    for (const EngineThread* engine : engines_[device]->all()) count_work(device, *engine);
  }
  if (cluster_ == nullptr) return status;
  status.cluster = std::make_unique<wire::ClusterStatusT>(cluster_->status());
  count_work(0, *rounds_);
  return status;
}

wire::GraphListT Service::list_graphs() const {
  wire::GraphListT list;
  for (const GraphPtr& graph : catalog_.list()) {
    list.graphs.push_back(std::make_unique<wire::GraphInfoT>(info_of(*graph)));
  }
  return list;
}

}  // namespace hopd::daemon
