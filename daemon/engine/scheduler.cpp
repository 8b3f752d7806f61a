#include "daemon/engine/scheduler.h"

#include <algorithm>

#include "kernels/sampler.h"

namespace hopd::daemon {

void Scheduler::add(QueuedJob queued) {
  Client& client = clients_.try_emplace(queued.reply_to.client, &pool_).first->second;
  client.served = std::max(client.served, clock_);
  const auto place = queued.need == shm::Need::ahead
                         ? client.queue.end()
                         : std::ranges::find(client.queue, shm::Need::ahead, &QueuedJob::need);
  client.queue.insert(place, std::move(queued));
  ++waiting_;
}

void Scheduler::add_rerun(QueuedJob queued) {
  const auto client = clients_.find(queued.reply_to.client);
  if (client == clients_.end()) return;
  // Another lane's older burst may already have put its own reruns at the front.
  std::pmr::deque<QueuedJob>& queue = client->second.queue;
  const auto place = std::ranges::find_if(queue, [&](const QueuedJob& each) {
    const bool passes = queued.need == shm::Need::now && each.need == shm::Need::ahead;
    return passes || each.reply_to.arrived >= queued.reply_to.arrived;
  });
  queue.insert(place, std::move(queued));
  ++waiting_;
}

std::deque<QueuedJob> Scheduler::forget(std::uint64_t client) {
  auto entry = clients_.extract(client);
  if (!entry) return {};
  std::pmr::deque<QueuedJob>& queue = entry.mapped().queue;
  waiting_ -= queue.size();
  return {std::move_iterator(queue.begin()), std::move_iterator(queue.end())};
}

Scheduler::Client* Scheduler::least_served() {
  // Awaited jobs pass read-ahead by only one burst's work, since it too will be awaited in time.
  const auto rank_of = [this](const Client& client) {
    return client.served + (client.queue.front().need == shm::Need::ahead ? burst_work_ : 0);
  };
  Client* least = nullptr;
  for (auto& [id, client] : clients_) {
    if (!client.queue.empty() && (least == nullptr || rank_of(client) < rank_of(*least))) {
      least = &client;
    }
  }
  return least;
}

bool Scheduler::next_is_alone(std::uint64_t work) {
  const Client* const client = least_served();
  return client != nullptr &&
         (client->queue.front().alone || client->queue.front().job.work() > work);
}

std::vector<QueuedJob> Scheduler::next_burst() {
  std::vector<QueuedJob> burst;
  std::uint64_t work = 0;
  std::size_t steps = 0;
  while (Client* const client = least_served()) {
    QueuedJob& queued = client->queue.front();
    work += queued.alone ? burst_work_ : queued.job.work();
    steps += queued.job.steps.size();
    const bool is_full =
        work > burst_work_ || steps > kernels::kMaxSteps || burst.size() == kernels::kMaxBurstJobs;
    if (is_full && !burst.empty()) break;
    clock_ = std::max(clock_, client->served);
    client->served += queued.job.work();
    burst.push_back(std::move(queued));
    client->queue.pop_front();
    --waiting_;
    const std::size_t rounds = burst.size() / round_jobs_;
    if (burst.size() % round_jobs_ == 0 && work + work / rounds > burst_work_) break;
  }
  return burst;
}

}  // namespace hopd::daemon
