#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

#include "daemon/device/device.h"
#include "daemon/engine/queued_job.h"
#include "daemon/server/reply_writer.h"
#include "daemon/store/catalog.h"

namespace hopd::daemon {

// All that the daemon keeps for one client. Only the server's thread uses it. Bad requests throw
// hopd::Error.
class Session {
 public:
  using Send = std::function<bool(std::uint64_t client, std::span<const std::uint8_t> message)>;

  Session(std::uint64_t id, std::int64_t pid, User user) : id_(id), pid_(pid), user_(user) {}

  // The client connected past limits.clients, and may only ping, list graphs and ask for status.
  bool only_watches = false;

  std::uint64_t id() const { return id_; }
  User user() const { return user_; }
  wire::ClientStatus status() const;

  // A handle holds its graph, or null during a load. Both calls return what the handle held before.
  GraphPtr open_handle(std::uint64_t handle, GraphPtr graph);
  GraphPtr close_handle(std::uint64_t handle);
  bool has_handle(std::uint64_t handle) const { return handles_.contains(handle); }

  // Opens the handle again if it is from before a restart or a fork.
  GraphPtr graph_for(const wire::GraphRef* reference, const Catalog& catalog);

  // Moves the handles to the graphs that compaction has built for their versions. Returns the
  // others.
  std::vector<GraphPtr> follow_compactions();

  // Keeps an array until the client fetches it, by the number that this returns.
  std::uint64_t keep_prepared(std::shared_ptr<const Array> array);
  std::shared_ptr<const Array> take_prepared(std::uint64_t number);

  // The arena for results that one engine writes to one device's memory. Null until it is set.
  std::shared_ptr<shm::Arena>& arena(std::size_t engine, std::size_t device, Memory memory) {
    return arenas_[{engine, device, memory}];
  }
  std::shared_ptr<const shm::ChunkMemory> chunk(std::uint64_t id) const;
  bool holds_results_in(const shm::Budget& budget) const;

  // Keeps a written slot until the client releases it, and returns its id (0 if it is empty).
  std::uint64_t hand_over(shm::Slot slot);
  void release(std::uint64_t slot) { slots_.erase(slot); }

  // Counts a request as waiting. Throws if too many requests or bytes are waiting already.
  ReplyTo enqueue(std::uint64_t request, std::uint64_t bytes, std::uint64_t most_bytes);
  void dequeue(const ReplyTo& reply_to);

  // Returns a queued sample's flag, which `cancel` and `cancel_all` set.
  std::shared_ptr<const std::atomic<bool>> cancellation_of(const ReplyTo& reply_to);
  void cancel(std::uint64_t request);
  void cancel_all();

  void reply(std::uint64_t request, const wire::ReplyBodyUnion& body) {
    replies_.add(request, body);
  }
  bool note_retired_chunks();           // Returns whether the next replies will list any.
  bool send_replies(const Send& send);  // Returns what `send` does.

 private:
  std::uint64_t id_;
  std::int64_t pid_;
  User user_;
  std::uint64_t batches_ = 0;
  std::unordered_map<std::uint64_t, GraphPtr> handles_;
  std::map<std::tuple<std::size_t, std::size_t, Memory>, std::shared_ptr<shm::Arena>> arenas_;
  std::unordered_map<std::uint64_t, shm::Slot> slots_;
  std::uint64_t last_slot_ = 0;
  std::deque<std::pair<std::uint64_t, std::shared_ptr<const Array>>> prepared_;
  std::unordered_multimap<std::uint64_t, std::shared_ptr<std::atomic<bool>>> cancellations_;
  std::size_t queued_requests_ = 0;
  std::uint64_t queued_bytes_ = 0;
  ReplyWriter replies_;
  std::vector<std::uint64_t> retired_chunks_;
};

}  // namespace hopd::daemon
