#include "daemon/server/service.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/cluster/cluster.h"
#include "daemon/common/current_error.h"
#include "daemon/server/describe.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/limits.h"

namespace hopd::daemon {
namespace {

using protocol::text_of;

// Longer than the pause between two epochs.
constexpr std::chrono::seconds kKeepUnusedChunks(10);

bool is_watching(wire::RequestBody request) {
  return request == wire::RequestBody::Ping || request == wire::RequestBody::GetStatus ||
         request == wire::RequestBody::ListGraphs;
}

}  // namespace

Service::Service(const Config& config, Hardware& hardware, Catalog& catalog, Updater& updater,
                 Cluster* cluster)
    : config_(config),
      hardware_(hardware),
      catalog_(catalog),
      updater_(updater),
      cluster_(cluster),
      local_target_(make_local_load_target(catalog, hardware.host_graphs)),
      target_(cluster != nullptr ? cluster->control().load_target() : *local_target_),
      local_updates_(make_local_update_target(updater)),
      most_queued_bytes_(3 * protocol::max_message_bytes(config.limits.seeds)),
      loader_(catalog, target_, *local_target_, hardware.host_graphs, config.limits.loads),
      intake_(cluster != nullptr ? cluster->control().update_target() : *local_updates_),
      arenas_(hardware, config.memory.client_results) {
  const auto post_completions = [this](std::vector<Completion> completions) {
    tasks_.post([this, shared = std::make_shared<std::vector<Completion>>(std::move(completions))] {
      deliver(std::move(*shared));
    });
  };
  for (const auto& device : hardware.devices)
    engines_.push_back(std::make_unique<DeviceEngines>(*device, post_completions));
  unsubmitted_.resize(cpu_engine() + 1);
  if (const auto& cpu = hardware.cpu_beside_gpus)
    cpu_beside_gpus_ =
        std::make_unique<EngineThread>(*cpu, Samplers{cpu->make_sampler()}, post_completions);
  if (cluster == nullptr) return;
  rounds_ = cluster->make_engine(post_completions);
  cluster->control().take_forwarded(
      [this](Task task) { loader_thread_.post(std::move(task)); },
      [this](std::uint32_t user, std::span<const std::byte> piece) {
        const auto* const bytes = reinterpret_cast<const std::uint8_t*>(piece.data());
        loader_.add_share(user,
                          *protocol::Message<wire::LoadShare>(std::span(bytes, piece.size())));
      });
}

Service::~Service() {
  for (auto& [id, session] : sessions_) session.cancel_all();
  updater_.stop();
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
  if (cpu_beside_gpus_) reclaimer_.dispose(cpu_beside_gpus_->forget(client));
  reclaimer_.dispose(sessions_.extract(client));
  updater_thread_.post([this, client] { intake_.abandon_all(client); });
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
  if (request.array() != 0) {
    std::shared_ptr<const Array> array = session.take_prepared(request.array());
    const auto segment = array->segment_to_share();
    reclaimer_.dispose(std::move(array));
    return {segment->descriptor().get(), segment};
  }
  const auto chunk = session.chunk(request.chunk());
  return {chunk->descriptor, chunk};
}

void Service::handle(std::uint64_t client, std::span<const std::uint8_t> bytes) {
  Session& session = sessions_.at(client);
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
        dispatch(session, *request, message);
      } catch (const std::exception&) {
        reply(session, request->id(), reply_of(describe(current_error())));
      }
    }
  } catch (const std::exception&) {
    reply(session, 0, reply_of(describe(current_error())));
  }
}

void Service::dispatch(Session& session, const wire::Request& request, const Message& message) {
  const std::uint64_t id = request.id();
  if (session.only_watches && !is_watching(request.body_type())) {
    throw Error(ErrorCode::limit_exceeded,
                "the daemon has all the clients that it may, and admitted this one only to watch. "
                "Close one, or raise limits.clients in its configuration.");
  }
  switch (request.body_type()) {
    case wire::RequestBody::Sample:
      return sample(session, id, body_as<wire::Sample>(request));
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
    case wire::RequestBody::CloseGraph:
      return close_handle(session, body_as<wire::CloseGraph>(request).handle());
    case wire::RequestBody::FindIds:
    case wire::RequestBody::GetIds:
    case wire::RequestBody::PrepareArray:
      return look_up(session, request, message);
    default:
      return dispatch_to_worker(session, request, message);
  }
}

// A request may be a graph's last holder. Freeing the graph then falls to the reclaimer.
GraphPtr Service::graph_for(Session& session, const wire::GraphRef* reference) {
  GraphPtr graph = session.graph_for(reference, catalog_);
  const Graph* const address = graph.get();
  return {address, [this, graph = std::move(graph)](const Graph* /*same*/) mutable {
            if (graph.use_count() == 1) reclaimer_.dispose(std::move(graph));
          }};
}

void Service::tidy() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_tidying_) return;
  next_tidying_ = now + kTidyEvery;
  reclaimer_.post([this, now] { arenas_.retire_unused_since(now - kKeepUnusedChunks); });
  for (auto& [id, session] : sessions_) {
    if (session.note_retired_chunks()) answered_.insert(id);
    for (GraphPtr& graph : session.follow_compactions()) release_later(std::move(graph));
  }
}

void Service::reply(Session& session, std::uint64_t id, const wire::ReplyBodyUnion& body) {
  if (body.AsFailure() != nullptr) counters_.count_failure();
  session.reply(id, body);
  answered_.insert(session.id());
}

void Service::release_later(GraphPtr graph) {
  if (graph) reclaimer_.dispose(std::move(graph));
}

std::vector<std::uint64_t> Service::send_replies(const Session::Send& send) {
  std::vector<std::uint64_t> failed;
  for (const std::uint64_t client : std::exchange(answered_, {})) {
    if (!sessions_.at(client).send_replies(send)) failed.push_back(client);
  }
  return failed;
}

wire::GraphInfoT Service::info_of(const Graph& graph) const {
  return describe(graph, hardware_, cluster_ != nullptr ? &cluster_->parts() : nullptr);
}

std::chrono::steady_clock::duration Service::longest_burst() const {
  std::chrono::steady_clock::duration longest{};
  // `rounds_` is left out, since a cluster's rounds have a deadline of their own.
  for (const auto& device : engines_) {
    for (const EngineThread* engine : device->all()) {
      auto time = engine->time_in_burst();
      // A slow disk may take any time over a burst, which is not stuck while reads keep ending.
      if (engine->is_reading_disk()) time = std::min(time, hardware_.disk.time_since_a_read());
      longest = std::max(longest, time);
    }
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
  if (cpu_beside_gpus_) count_work(engines_.size(), *cpu_beside_gpus_);
  status.updates = updater_.updates();
  status.compactions = updater_.compactions();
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
