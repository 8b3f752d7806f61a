#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>

#include "daemon/common/config.h"
#include "daemon/common/tasks.h"
#include "daemon/engine/device_engines.h"
#include "daemon/load/loader.h"
#include "daemon/load/update_intake.h"
#include "daemon/server/arenas.h"
#include "daemon/server/session.h"
#include "daemon/server/status.h"
#include "daemon/store/catalog.h"

namespace hopd::daemon {

class Cluster;

// Answers clients' requests. It knows no socket, and never blocks the one thread that calls it:
// sampling, loading, updating and freeing run on other threads, which post their results to
// `tasks()`.
class Service {
 public:
  // `cluster` is null for a daemon on its own.
  Service(const Config& config, Hardware& hardware, Catalog& catalog, Updater& updater,
          Cluster* cluster);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  std::uint64_t open_session(std::int64_t pid, User user);
  void close_session(std::uint64_t client);
  void restrict_to_watching(std::uint64_t client) { sessions_.at(client).only_watches = true; }

  // The server adds the token to this reply.
  wire::WelcomeT welcome(const wire::Hello& hello) const;

  // The descriptor is open while `owner` lives.
  struct Fetched {
    int descriptor;
    std::shared_ptr<const void> owner;
  };
  Fetched fetch(std::uint64_t client, const wire::Fetch& request);

  // `bytes` need not be a valid message: whatever is wrong with them becomes a reply.
  void handle(std::uint64_t client, std::span<const std::uint8_t> bytes);

  // Gives the engines the jobs of the messages handled since the last call, so that one wake-up
  // serves many. Call it before any session is closed.
  void submit_jobs();

  // Gives up result memory that has lain unused, and tells its clients. Call it every kTidyEvery
  // or more often.
  static constexpr std::chrono::milliseconds kTidyEvery{1000};
  void tidy();

  wire::StatusT status() const;
  wire::GraphListT list_graphs() const;
  // How long the oldest burst that is still running, on any device, has run.
  std::chrono::steady_clock::duration longest_burst() const;

  TaskQueue& tasks() { return tasks_; }
  std::chrono::microseconds spin() const { return hardware_.devices.front()->description().spin; }

  // Sends one message to each client that has been answered since the last call. Returns those for
  // which `send` failed.
  std::vector<std::uint64_t> send_replies(const Session::Send& send);

 private:
  using Message = protocol::Message<wire::Requests>;

  // What a worker answers: a body, a graph to open under the request's handle, or a prepared array.
  struct WorkerReply {
    wire::ReplyBodyUnion body;
    GraphPtr graph;
    std::shared_ptr<const Array> array;
  };

  void dispatch(Session& session, const wire::Request& request, const Message& message);

  // ---- In service_samples.cpp
  void sample(Session& session, std::uint64_t id, const wire::Sample& request);
  QueuedJob job_for(Session& session, const wire::Sample& request, const GraphPtr& graph,
                    std::size_t engine, std::size_t device);
  std::size_t device_for(const Session& session, std::span<const std::uint8_t> gpu) const;
  void deliver(std::vector<Completion> completions);
  std::size_t rounds_engine() const { return engines_.size(); }
  std::size_t cpu_engine() const { return engines_.size() + 1; }

  // ---- In service_graphs.cpp
  void dispatch_to_worker(Session& session, const wire::Request& request, const Message& message);
  void load_share(Session& session, std::uint64_t id, const wire::LoadShare& share,
                  const Message& message);
  void look_up(Session& session, const wire::Request& request, const Message& message);
  void close_handle(Session& session, std::uint64_t handle);
  void on_worker(Worker& worker, Session& session, std::uint64_t id, std::uint64_t handle,
                 const Message& message, std::function<WorkerReply()> work);
  void finish_work(Session& session, std::uint64_t id, std::uint64_t handle, WorkerReply answer);

  GraphPtr graph_for(Session& session, const wire::GraphRef* reference);
  void reply(Session& session, std::uint64_t id, const wire::ReplyBodyUnion& body);
  void release_later(GraphPtr graph);
  wire::GraphInfoT info_of(const Graph& graph) const;

  const Config& config_;
  Hardware& hardware_;
  Catalog& catalog_;
  Updater& updater_;
  Cluster* cluster_;
  std::unique_ptr<LoadTarget> local_target_;
  LoadTarget& target_;
  std::unique_ptr<UpdateTarget> local_updates_;
  std::uint64_t most_queued_bytes_;
  Counters counters_;
  std::map<std::uint64_t, Session> sessions_;
  std::uint64_t last_session_ = 0;
  std::set<std::uint64_t> answered_;
  TaskQueue tasks_;
  Loader loader_;
  UpdateIntake intake_;
  Arenas arenas_;
  std::chrono::steady_clock::time_point next_tidying_;
  // For each device, then for the cluster's rounds, and then for the CPU beside GPUs.
  std::vector<std::vector<QueuedJob>> unsubmitted_;

  // The threads come last, so that they stop before what they use is destroyed.
  Worker reclaimer_{"hopd-reclaimer"};  // Freeing GPU memory can wait for the whole GPU.
  Worker loader_thread_{"hopd-loader"};
  // The loader of one rank must never wait for that of another, which may be waiting for it.
  Worker forwarder_thread_{"hopd-forwarder"};
  Worker updater_thread_{"hopd-updater"};
  Worker lookup_thread_{"hopd-lookup"};
  Worker array_thread_{"hopd-arrays"};
  std::vector<std::unique_ptr<DeviceEngines>> engines_;
  std::unique_ptr<EngineThread> rounds_;  // Runs partitioned jobs, apart from local ones.
  std::unique_ptr<EngineThread> cpu_beside_gpus_;
};

// The verifier passes a request whose body is missing.
template <class Table>
const Table& body_as(const wire::Request& request) {
  if (const Table* const body = request.body_as<Table>()) return *body;
  throw Error(ErrorCode::bad_message, "the request has no body. Use hopd's client library.");
}

}  // namespace hopd::daemon
