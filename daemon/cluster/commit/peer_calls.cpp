#include "daemon/cluster/commit/peer_calls.h"

#include <spdlog/spdlog.h>

#include "daemon/common/current_error.h"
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

void answer_call(Environment& environment, Rank rank, const PeerMessage& call,
                 const std::function<peers::ReplyT()>& answer) {
  peers::ReplyT reply;
  try {
    reply = answer();
  } catch (const std::exception&) {
    const Error error = current_error();
    reply.code = static_cast<std::uint16_t>(error.code());
    reply.failure = error.marked();
    if (error.code() == ErrorCode::system) spdlog::error("{}", error.what());
  }
  if (call.call == 0) return;
  PeerMessage back = message_of(std::move(reply));
  back.call = call.call;
  environment.send(rank, std::move(back));
}

PeerCalls::Pending PeerCalls::start(Rank rank, PeerMessage message) {
  auto call = std::make_shared<Call>(Call{rank});
  const std::lock_guard lock(mutex_);
  if (!has(connected_, rank)) {
    call->reply = loss("it is down");
    return call;
  }
  message.call = ++last_call_;
  waiting_.emplace(message.call, call);
  environment_.send(rank, std::move(message));
  return call;
}

peers::ReplyT PeerCalls::finish(const Pending& call) {
  std::unique_lock lock(mutex_);
  environment_.wait_until(lock, answered_, Clock::time_point::max(),
                          [&] { return call->reply.has_value(); });
  peers::ReplyT reply = std::move(call->reply).value_or(peers::ReplyT{});
  if (reply.failure.empty()) return reply;
  const auto code = static_cast<ErrorCode>(reply.code);
  // An error about a graph's name is true of every rank, so it names no rank.
  const bool of_name = code == ErrorCode::graph_exists || code == ErrorCode::graph_not_found;
  throw Error(code, (of_name ? "" : membership_.name_of(call->rank) + ": ") +
                        protocol::printable_message(reply.failure));
}

void PeerCalls::decide(PeerMessage request, ErrorCode if_unknown) {
  const Pending call = start(0, std::move(request));
  peers::ReplyT decided;
  try {
    decided = finish(call);
  } catch (const Error& error) {
    if (!call->lost) throw;
    throw Error(
        if_unknown,
        fmt::format("{} It may have committed the change, which will then show on every rank.",
                    error.marked()));
  }
  std::vector<Pending> pending;
  for (Rank rank = 1; rank < ranks_ && decided.manifest; ++rank)
    pending.push_back(start(rank, message_of(*decided.manifest)));
  for (const Pending& each : pending) {
    try {
      finish(each);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it applies when it returns.
    }
  }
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
