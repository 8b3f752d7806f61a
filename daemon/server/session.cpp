#include "daemon/server/session.h"

#include <fmt/format.h>

#include <random>

#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

constexpr std::size_t kMaxHandles = 16'384;

}  // namespace

wire::ClientStatus Session::status() const {
  std::uint64_t held = 0;
  for (const auto& [number, slot] : slots_) held += slot.place().size;
  return {id_, pid_, user_.uid, batches_, queued_requests_, held};
}

GraphPtr Session::open_handle(std::uint64_t handle, GraphPtr graph) {
  if (handles_.size() >= kMaxHandles && !has_handle(handle)) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("this client has {} graph handles open. Reuse one, or let some go.",
                            kMaxHandles));
  }
  return std::exchange(handles_[handle], std::move(graph));
}

GraphPtr Session::close_handle(std::uint64_t handle) {
  auto entry = handles_.extract(handle);
  return entry ? std::move(entry.mapped()) : nullptr;
}

GraphPtr Session::graph_for(const wire::GraphRef* reference, const Catalog& catalog) {
  if (reference == nullptr) throw Error(ErrorCode::bad_message, "the request names no graph.");
  const std::string_view name = protocol::text_of(reference->name());
  if (const std::optional<std::uint64_t> schema = reference->newest_with_schema()) {
    GraphPtr newest = catalog.get(name);
    if (*schema == 0 || *schema == newest->base().schema()) return newest;
    throw Error(
        ErrorCode::graph_gone,
        fmt::format("the attributes of graph '{}' have changed meanwhile. Ask again.", name));
  }
  const auto open = handles_.find(reference->handle());
  if (open != handles_.end() && open->second) return Graph::newest_build_of(open->second);

  open_handle(reference->handle(), catalog.get(name, reference->version()));
  return handles_.at(reference->handle());
}

std::vector<GraphPtr> Session::follow_compactions() {
  std::vector<GraphPtr> left;
  for (auto& [handle, graph] : handles_) {
    if (GraphPtr newest = Graph::newest_build_of(graph); newest != graph)
      left.push_back(std::exchange(graph, std::move(newest)));
  }
  return left;
}

// The number is random, so that a restarted daemon mistakes no earlier one for its own.
std::uint64_t Session::keep_prepared(std::shared_ptr<const Array> array) {
  if (!array) return 0;
  if (prepared_.size() >= protocol::kMaxInFlight) prepared_.pop_front();
  std::random_device entropy;
  return prepared_
      .emplace_back(std::uniform_int_distribution<std::uint64_t>(1)(entropy), std::move(array))
      .first;
}

std::shared_ptr<const Array> Session::take_prepared(std::uint64_t number) {
  const auto found =
      std::ranges::find_if(prepared_, [&](const auto& each) { return each.first == number; });
  if (found == prepared_.end())
    throw Error(ErrorCode::daemon_unavailable,
                "the daemon restarted while an array was being mapped. Ask again.");
  std::shared_ptr<const Array> array = std::move(found->second);
  prepared_.erase(found);
  return array;
}

std::shared_ptr<const shm::ChunkMemory> Session::chunk(std::uint64_t id) const {
  for (const auto& [key, each] : arenas_) {
    if (auto memory = each ? each->chunk(id) : nullptr) return memory;
  }
  throw Error(ErrorCode::bad_message, "this client has no such chunk of results.");
}

bool Session::holds_results_in(const shm::Budget& budget) const {
  return std::ranges::any_of(arenas_, [&](const auto& each) {
    const std::shared_ptr<shm::Arena>& arena = each.second;
    return arena && &arena->budget() == &budget && arena->held_bytes() > 0;
  });
}

std::uint64_t Session::hand_over(shm::Slot slot) {
  ++batches_;
  if (slot.place().size == 0) return 0;
  slots_.emplace(++last_slot_, std::move(slot));
  return last_slot_;
}

ReplyTo Session::enqueue(std::uint64_t request, std::uint64_t bytes, std::uint64_t most_bytes) {
  if (queued_requests_ >= protocol::kMaxInFlight || queued_bytes_ + bytes > most_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("this client already has {} requests waiting, of {}. Collect some "
                            "answers first.",
                            queued_requests_, protocol::byte_size(queued_bytes_)));
  }
  ++queued_requests_;
  queued_bytes_ += bytes;
  return {id_, request, bytes, std::chrono::steady_clock::now()};
}

void Session::dequeue(const ReplyTo& reply_to) {
  --queued_requests_;
  queued_bytes_ -= reply_to.bytes;
  if (const auto found = cancellations_.find(reply_to.request); found != cancellations_.end())
    cancellations_.erase(found);
}

// Requests with the same id share one flag, so that cancelling that id reaches all of them.
std::shared_ptr<const std::atomic<bool>> Session::cancellation_of(const ReplyTo& reply_to) {
  const auto same = cancellations_.find(reply_to.request);
  auto flag = same != cancellations_.end() ? same->second : std::make_shared<std::atomic<bool>>();
  return cancellations_.emplace(reply_to.request, std::move(flag))->second;
}

void Session::cancel(std::uint64_t request) {
  if (const auto found = cancellations_.find(request); found != cancellations_.end())
    *found->second = true;
}

void Session::cancel_all() {
  for (const auto& [request, flag] : cancellations_) *flag = true;
}

bool Session::note_retired_chunks() {
  for (const auto& [key, each] : arenas_) {
    if (!each) continue;
    for (const std::uint64_t chunk : each->take_retired()) retired_chunks_.push_back(chunk);
  }
  return !retired_chunks_.empty();
}

bool Session::send_replies(const Send& send) {
  note_retired_chunks();
  const bool sent = send(id_, replies_.finish(std::exchange(retired_chunks_, {})));
  replies_.clear();
  return sent;
}

}  // namespace hopd::daemon
