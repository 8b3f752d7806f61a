#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>

#include "daemon/common/config.h"
#include "daemon/common/tasks.h"
#include "daemon/engine/device_engines.h"
#include "daemon/load/loader.h"
#include "daemon/server/arenas.h"
#include "daemon/server/session.h"
#include "daemon/server/status.h"
#include "daemon/store/catalog.h"

namespace hopd::daemon {

class Cluster;

// Answers clients' requests. It knows no socket, and never blocks the one thread that calls it:
// sampling, loading and freeing run on other threads, which post their results to `tasks()`.
class Service {
 public:
  // `cluster` is null for a daemon on its own.
  Service(const Config& config, Hardware& hardware, Catalog& catalog, Cluster* cluster);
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

  // One message for each client that has been answered since the last call.
  std::vector<std::pair<std::uint64_t, wire::RepliesT>> take_replies();

 private:
  using Message = protocol::Message<wire::Requests>;
  using JobsByEngine =
      std::vector<std::vector<QueuedJob>>;  // For each device, and then for the cluster.

  // What the loader's thread answers: a body, or else a graph to open under the load's handle.
  struct LoaderReply {
    wire::ReplyBodyUnion body;
    GraphPtr graph;
  };

  void dispatch(Session& session, const wire::Request& request, const Message& message,
                JobsByEngine& queue);
  void sample(Session& session, std::uint64_t id, const wire::Sample& request, JobsByEngine& queue);
  std::size_t device_for(const Session& session, std::span<const std::uint8_t> gpu) const;

  void deliver(std::vector<Completion> completions);
  void on_loader(Session& session, std::uint64_t id, std::uint64_t handle, const Message& message,
                 std::function<LoaderReply()> work);
  void finish_loader_work(const ReplyTo& reply_to, std::uint64_t handle, LoaderReply answer);
  void reply(Session& session, std::uint64_t id, wire::ReplyBodyUnion body);
  void release_later(GraphPtr graph);
  wire::GraphInfoT info_of(const Graph& graph) const;

  const Config& config_;
  Hardware& hardware_;
  Catalog& catalog_;
  Cluster* cluster_;
  std::unique_ptr<LoadTarget> local_target_;
  LoadTarget& target_;
  std::uint64_t most_queued_bytes_;
  Counters counters_;
  std::map<std::uint64_t, Session> sessions_;
  std::uint64_t last_session_ = 0;
  std::set<std::uint64_t> answered_;
  TaskQueue tasks_;
  Loader loader_;
  Arenas arenas_;
  std::chrono::steady_clock::time_point next_tidying_;

  // The threads come last, so that they stop before what they use is destroyed.
  Worker reclaimer_{"hopd-reclaimer"};  // Freeing GPU memory can wait for the whole GPU.
  Worker loader_thread_{"hopd-loader"};
  std::vector<std::unique_ptr<DeviceEngines>> engines_;
  std::unique_ptr<EngineThread> rounds_;  // Runs partitioned jobs, apart from local ones.
};

}  // namespace hopd::daemon
