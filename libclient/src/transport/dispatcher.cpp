#include "libclient/src/transport/dispatcher.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/src/transport/errors.h"
#include "libclient/src/transport/fork_guard.h"
#include "shm/segment.h"

namespace hopd::detail {
namespace {

using std::chrono::milliseconds;

// A longer gap between calls of check_liveness() means that this process was stopped or busy.
constexpr milliseconds kLongestCountedGap(250);

// The limit on one attempt to reconnect, which blocks this client's other threads.
constexpr milliseconds kGreetingPatience(500);

// No call has this id, so any reply to notify() is ignored.
constexpr std::uint64_t kNoticeId = ~std::uint64_t{0};

Answer deferred() { return {.body = protocol::body_of<wire::ReplyBodyUnion>(wire::LaterT{})}; }

MappedChunk map_chunk(const shm::Descriptor& descriptor, std::size_t size, Device device) {
  if (device.is_cuda()) {
    const shm::GpuSegment segment = shm::map_gpu_segment(device.index(), descriptor, size);
    return {segment.address, {segment.address.get(), segment.size}, device};
  }
  const auto segment =
      std::make_shared<shm::Segment>(shm::Segment::map(descriptor, shm::Access::read_write));
  return {segment, segment->bytes(), device};
}

}  // namespace

Dispatcher::Dispatcher(protocol::SocketPaths paths, ConnectOptions options)
    : paths_(std::move(paths)), options_(std::move(options)) {}

void Dispatcher::connect(milliseconds patience, const std::function<void()>& while_waiting) {
  sockets_ =
      std::make_shared<DaemonSockets>(paths_, options_.only_watches, patience, while_waiting);
  waited_ = {};
  pinged_ = false;
  ++news_;
}

void Dispatcher::submit(std::span<const std::shared_ptr<Call>> calls) {
  returned_->fence_all_streams();
  receive();
  cancel_abandoned();
  std::vector<std::uint64_t> released = returned_->take(false);
  if (unanswered_.empty()) last_attended_ = Clock::now();
  for (const auto& call : calls) {
    call->request.id = ++last_id_;
    call->answer.reset();
    call->generation = process_generation();
    call->sends = 0;
    unanswered_.emplace(call->request.id, call);
  }

  if (sockets_) {
    send(calls, std::move(released));
  } else {
    lose_connection("the daemon has closed the connection.");
  }
  // Sending can use up the signal that a sleeping thread needed for a reply.
  receive();
}

// The slots go back in the calls' own message, since a message costs more than a small request.
void Dispatcher::send(std::span<const std::shared_ptr<Call>> calls,
                      std::vector<std::uint64_t> released) {
  std::vector<const wire::RequestT*> requests;
  wire::RequestT release{.id = kNoticeId};
  if (!released.empty()) {
    releases_ += released.size();
    release.body.Set(wire::ReleaseT{.slots = std::move(released)});
    requests.push_back(&release);
  }
  for (const auto& call : calls) {
    ++call->sends;
    call->releases_before = releases_;
    requests.push_back(&call->request);
  }
  try {
    sockets_->send(requests);
  } catch (const ConnectionLost& lost) {
    lose_connection(lost.marked());
  }
}

void Dispatcher::notify(wire::RequestBodyUnion body) {
  if (!sockets_) return;
  wire::RequestT request;
  request.id = kNoticeId;
  request.body = std::move(body);
  try {
    sockets_->send(std::array{static_cast<const wire::RequestT*>(&request)});
  } catch (const ConnectionLost& lost) {
    lose_connection(lost.marked());
  }
}

void Dispatcher::tidy() {
  receive();
  if (sockets_) release(returned_->take(false));
  cancel_abandoned();
}

void Dispatcher::cancel_abandoned() {
  std::erase_if(cancelled_, [this](std::uint64_t id) { return !unanswered_.contains(id); });
  wire::CancelT cancel;
  for (const auto& [id, call] : unanswered_) {
    if (call.expired() && cancelled_.insert(id).second) cancel.requests.push_back(id);
  }
  if (!cancel.requests.empty())
    notify(protocol::body_of<wire::RequestBodyUnion>(std::move(cancel)));
}

void Dispatcher::release(std::vector<std::uint64_t> slots) {
  if (sockets_ && !slots.empty()) send({}, std::move(slots));
}

void Dispatcher::receive() {
  if (!sockets_) return;
  try {
    const bool gone = sockets_->daemon_has_gone();
    while (std::optional<wire::RepliesT> message = sockets_->receive()) {
      waited_ = {};
      pinged_ = false;
      for (const std::uint64_t chunk : message->retired_chunks) chunks_.erase(chunk);
      std::erase_if(read_ahead_, [](const auto& earlier) { return earlier.expired(); });
      for (const auto& reply : message->replies) deliver(*reply);
    }
    if (gone) throw ConnectionLost("the daemon has closed the connection.");
  } catch (const Error& error) {
    lose_connection(error.marked());
  }
}

void Dispatcher::deliver(wire::ReplyT& reply) {
  // The daemon could not tell which request it was refusing.
  if (reply.id == 0) throw_if_failure(reply.body);
  const auto entry = unanswered_.find(reply.id);
  if (entry == unanswered_.end()) return;
  const wire::SampledT* const result = reply.body.AsSampled();
  const bool has_slot = result != nullptr && result->slot != 0;  // An empty sample has none.
  if (const std::shared_ptr<Call> call = entry->second.lock()) {
    Answer answer;
    try {
      throw_if_failure(reply.body);
      if (has_slot) answer.lease = lease(*result, call->device);
    } catch (const ConnectionLost&) {
      throw;  // The result went with the daemon, so the call is still unanswered.
    } catch (const std::exception&) {
      answer.error = current_error();
    }
    answer.body = std::move(reply.body);
    call->answer = std::move(answer);
    if (call->is_read_ahead()) read_ahead_.push_back(call);
  } else if (has_slot) {
    returned_->add({.slot = result->slot});
  }
  unanswered_.erase(entry);
  ++news_;
}

// Maps the result's chunk if it is new. If that fails, the slot goes back.
std::shared_ptr<Lease> Dispatcher::lease(const wire::SampledT& result, Device device) {
  auto found = chunks_.find(result.chunk);
  if (found == chunks_.end()) {
    try {
      wire::FetchT what;
      what.chunk = result.chunk;
      const shm::Descriptor descriptor = sockets_->fetch(what, options_.silence_limit);
      const auto chunk =
          std::make_shared<MappedChunk>(map_chunk(descriptor, result.chunk_bytes, device));
      found = chunks_.emplace(result.chunk, chunk).first;
    } catch (...) {
      returned_->add({.slot = result.slot});
      throw;
    }
  }
  return std::make_shared<Lease>(result.slot, found->second, returned_);
}

void Dispatcher::lose_connection(const std::string& cause) {
  if (sockets_) waited_ = {};
  sockets_.reset();
  chunks_.clear();
  returned_ = std::make_shared<ReturnedSlots>();
  ++news_;
  std::erase_if(unanswered_, [&](const auto& entry) {
    const std::shared_ptr<Call> call = entry.second.lock();
    if (!call) return true;
    if (call->recovery == Recovery::resend && call->sends < 2) return false;
    if (call->recovery == Recovery::if_unsent && call->sends == 0) return false;
    // A request that two daemons died with may be the cause, so it fails. Read-ahead may sit
    // through any number of unrelated restarts, so it is deferred until it is needed.
    if (call->is_read_ahead()) {
      call->answer = deferred();
      return true;
    }
    call->answer = {.error = Error(ErrorCode::daemon_unavailable,
                                   fmt::format("the request was cut short{}: {} See the daemon's "
                                               "log, and try again once it runs.",
                                               call->sends > 1 ? " twice" : "", cause))};
    return true;
  });
}

void Dispatcher::check_liveness() {
  const Clock::time_point now = Clock::now();
  waited_ += std::min<Clock::duration>(now - last_attended_, kLongestCountedGap);
  last_attended_ = now;
  if (!sockets_) {
    reconnect();
  } else if (waited_ > options_.silence_limit) {
    fail_all(Error(ErrorCode::daemon_unavailable,
                   fmt::format("the daemon has said nothing for {} ms, even when pinged. See "
                               "whether it is stopped, and continue or restart it.",
                               options_.silence_limit.count())));
    lose_connection("");
  } else if (!pinged_ && waited_ > options_.silence_limit / 4) {
    pinged_ = true;
    notify(protocol::body_of<wire::RequestBodyUnion>(wire::PingT{}));
  }
}

void Dispatcher::reconnect() {
  try {
    connect(kGreetingPatience);
  } catch (const ConnectionLost& lost) {
    waited_ += Clock::now() - last_attended_;
    last_attended_ = Clock::now();
    const milliseconds wait = options_.reconnect_wait.value_or(milliseconds());
    if (waited_ < wait) return;
    fail_all(Error(ErrorCode::daemon_unavailable,
                   fmt::format("the daemon has gone, and did not come back within {} ms: {}",
                               wait.count(), lost.marked())));
    return;
  } catch (const std::exception&) {
    fail_all(current_error());
    return;
  }
  std::erase_if(unanswered_, [](const auto& entry) { return entry.second.expired(); });
  std::vector<std::shared_ptr<Call>> calls;
  for (const auto& [id, waiting] : unanswered_) {
    if (auto call = waiting.lock()) calls.push_back(std::move(call));
  }
  send(calls);
}

void Dispatcher::fail_all(const Error& error) {
  for (const auto& [id, waiting] : unanswered_) {
    if (const auto call = waiting.lock()) call->answer = {.error = error};
  }
  unanswered_.clear();
  waited_ = {};
  ++news_;
}

bool Dispatcher::read_ahead_in_flight() const {
  return std::ranges::any_of(unanswered_, [](const auto& entry) {
    const std::shared_ptr<Call> call = entry.second.lock();
    return !call || call->is_read_ahead();
  });
}

void Dispatcher::drop_read_ahead() {
  for (const auto& answered : std::exchange(read_ahead_, {})) {
    const std::shared_ptr<Call> call = answered.lock();
    if (!call) continue;
    std::optional<Answer>& answer = call->answer;
    if (!answer || !answer->lease || !call->is_read_ahead()) continue;
    answer = deferred();
  }
}

shm::Descriptor Dispatcher::fetch(wire::FetchT what) {
  try {
    return sockets_->fetch(what, options_.silence_limit);
  } catch (const ConnectionLost& lost) {
    lose_connection(lost.marked());
    throw;
  }
}

}  // namespace hopd::detail
