#include "daemon/engine/scheduler.h"

#include <algorithm>

#include "kernels/sampler.h"

namespace hopd::daemon {

void Scheduler::add(Order order) {
  Client& client = clients_[order.ticket.client];
  client.served = std::max(client.served, clock_);
  const auto place = order.need == shm::Need::ahead
                         ? client.orders.end()
                         : std::ranges::find(client.orders, shm::Need::ahead, &Order::need);
  client.orders.insert(place, std::move(order));
  ++waiting_;
}

void Scheduler::add_rerun(Order order) {
  const auto client = clients_.find(order.ticket.client);
  if (client == clients_.end()) return;
  client->second.orders.push_front(std::move(order));
  ++waiting_;
}

std::deque<Order> Scheduler::forget(std::uint64_t client) {
  auto entry = clients_.extract(client);
  if (!entry) return {};
  waiting_ -= entry.mapped().orders.size();
  return std::move(entry.mapped().orders);
}

Scheduler::Client* Scheduler::least_served() {
  // The head start is bounded, since read-ahead that is put off for long will be waited for too.
  const auto rank_of = [this](const Client& client) {
    return client.served + (client.orders.front().need == shm::Need::ahead ? burst_work_ : 0);
  };
  Client* least = nullptr;
  for (auto& [id, client] : clients_) {
    if (!client.orders.empty() && (least == nullptr || rank_of(client) < rank_of(*least))) {
      least = &client;
    }
  }
  return least;
}

bool Scheduler::next_is_alone(std::uint64_t work) {
  const Client* const client = least_served();
  return client != nullptr &&
         (client->orders.front().alone || client->orders.front().work() > work);
}

std::vector<Order> Scheduler::next_burst() {
  std::vector<Order> burst;
  std::uint64_t work = 0;
  std::size_t steps = 0;
  while (Client* const client = least_served()) {
    Order& order = client->orders.front();
    work += order.alone ? burst_work_ : order.work();
    steps += order.job.steps.size();
    const bool is_full =
        work > burst_work_ || steps > kernels::kMaxSteps || burst.size() == kernels::kMaxBurstJobs;
    if (is_full && !burst.empty()) break;
    clock_ = std::max(clock_, client->served);
    client->served += order.work();
    burst.push_back(std::move(order));
    client->orders.pop_front();
    --waiting_;
    const std::size_t rounds = burst.size() / round_jobs_;
    if (burst.size() % round_jobs_ == 0 && work + work / rounds > burst_work_) break;
  }
  return burst;
}

}  // namespace hopd::daemon
