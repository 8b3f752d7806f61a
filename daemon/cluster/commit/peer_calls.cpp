#include "daemon/cluster/commit/peer_calls.h"

#include <fmt/format.h>

#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

peers::ReplyT loss(const std::string& why) {
  peers::ReplyT reply;
  reply.code = static_cast<std::uint16_t>(ErrorCode::peer_unavailable);
  reply.failure = fmt::format("{}. Try again once it is up.", why);
  return reply;
}

}  // namespace

PeerCalls::Pending PeerCalls::start(Rank rank, PeerMessage message) {
  auto call = std::make_shared<Call>(Call{rank});
  const std::lock_guard lock(mutex_);
  if (!has(connected_, rank)) {
    call->reply = loss("it is down");
    return call;
  }
  message.call = ++last_call_;
  waiting_.emplace(message.call, call);
  transport_.send(rank, std::move(message));
  return call;
}

peers::ReplyT PeerCalls::finish(const Pending& call) {
  std::unique_lock lock(mutex_);
  answered_.wait(lock, [&] { return call->reply.has_value(); });
  peers::ReplyT reply = std::move(call->reply).value_or(peers::ReplyT{});
  if (reply.failure.empty()) return reply;
  const auto code = static_cast<ErrorCode>(reply.code);
  // An error about a graph's name is true of every rank, so it names no rank.
  const bool of_name = code == ErrorCode::graph_exists || code == ErrorCode::graph_not_found;
  throw Error(code, (of_name ? "" : membership_.name_of(call->rank) + ": ") +
                        protocol::printable_message(reply.failure));
}

void PeerCalls::on_connected(Rank rank) {
  const std::lock_guard lock(mutex_);
  connected_ |= only(rank);
}

void PeerCalls::on_lost(Rank rank, const std::string& why) {
  const std::lock_guard lock(mutex_);
  connected_ &= ~only(rank);
  std::erase_if(waiting_, [&](const auto& entry) {
    Call& call = *entry.second;
    if (call.rank == rank) call = {rank, loss(why), true};
    return call.rank == rank;
  });
  answered_.notify_all();
}

void PeerCalls::on_reply(Rank rank, PeerMessage message) {
  const std::lock_guard lock(mutex_);
  const auto found = waiting_.find(message.call);
  if (found == waiting_.end() || found->second->rank != rank) return;
  found->second->reply = std::move(*message.body.AsReply());
  waiting_.erase(found);
  answered_.notify_all();
}

}  // namespace hopd::daemon
