// Sends an update until its outcome is known. The daemon knows it again by its id.
#include "libclient/src/upload/update.h"

#include <fmt/format.h>

#include <deque>
#include <random>
#include <thread>

#include "libclient/protocol/limits.h"
#include "libclient/src/upload/update_to_send.h"

namespace hopd::detail {
namespace {

constexpr std::size_t kUpdatePiecesInFlight = 4;

// An update that so many daemons died with may be the cause.
constexpr int kMostLosses = 5;
constexpr int kMostDeferrals = 100;
constexpr std::chrono::milliseconds kAwaitPeerEvery(50);

std::uint64_t new_update_id() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

struct SendAnew {};

// One sending of an update.
class Attempt {
 public:
  Attempt(const std::shared_ptr<Connection>& connection, wire::UpdateStartT start)
      : handle_(connection), start_(std::move(start)) {}

  // Returns null if the update is to be sent anew.
  std::shared_ptr<GraphHandle> send(UpdateToSend& update) try {
    const std::span record = protocol::bytes_of(update.record);
    start_.update_bytes = record.size();
    for (std::size_t done = 0; done < record.size(); done += protocol::kMessageBytes)
      add(record.subspan(done, std::min(protocol::kMessageBytes, record.size() - done)));
    for (ArrayToSend& table : update.tables)
      table.for_each_piece(
          [&](std::span<const std::uint8_t> piece, std::size_t /*share*/) { add(piece); });
    leave_in_flight(0);
    const wire::ReplyBodyUnion reply = answer_to(last_ = submit(true));
    return std::make_shared<GraphHandle>(std::move(handle_), expect(reply.AsGraphInfo()));
  } catch (const SendAnew&) {
    return nullptr;
  }

  bool has_reached_a_daemon() const { return first_ && first_->sends > 0; }
  bool has_sent_all() const { return last_ && last_->sends > 0; }

 private:
  // A piece waits for the next, since the last must say so. Only the first waits for a lost daemon.
  void add(std::span<const std::uint8_t> piece) {
    if (!waiting_.empty()) {
      in_flight_.push_back(submit(false));
      leave_in_flight(in_flight_.back() == first_ ? 0 : kUpdatePiecesInFlight - 1);
    }
    waiting_.assign(piece.begin(), piece.end());
  }

  std::shared_ptr<Call> submit(bool is_last) {
    wire::UpdatePieceT piece;
    piece.handle = handle_.get();
    piece.bytes = std::exchange(waiting_, {});
    piece.is_last = is_last;
    if (!first_) piece.first = std::make_unique<wire::UpdateStartT>(start_);
    std::shared_ptr<Call> call =
        make_call(std::move(piece), first_ ? Recovery::none : Recovery::if_unsent);
    if (!first_) first_ = call;
    handle_.connection().submit(call);
    return call;
  }

  wire::ReplyBodyUnion answer_to(const std::shared_ptr<Call>& call) {
    wire::ReplyBodyUnion reply = handle_.connection().take_answer(call).body;
    if (reply.AsLater() != nullptr) throw SendAnew();
    return reply;
  }

  void leave_in_flight(std::size_t most) {
    for (; in_flight_.size() > most; in_flight_.pop_front()) answer_to(in_flight_.front());
  }

  HandleNumber handle_;
  wire::UpdateStartT start_;
  std::vector<std::uint8_t> waiting_;
  std::deque<std::shared_ptr<Call>> in_flight_;
  std::shared_ptr<Call> first_;
  std::shared_ptr<Call> last_;
};

class UpdateSender {
 public:
  UpdateSender(GraphHandle& graph, const Update& update)
      : graph_(graph), update_(update), seen_(graph.last_seen()) {}

  std::shared_ptr<GraphHandle> send() try {
    try {
      written_ = update_to_send(*seen_, update_, id_);
    } catch (const Error& error) {
      if (!may_be_outdated(error)) throw;
      write_for_newest();
    }
    for (int deferrals = 0; deferrals < kMostDeferrals; ++deferrals) {
      if (std::shared_ptr<GraphHandle> made = send_despite_losses()) return made;
      write_for_newest();
    }
    throw Error(ErrorCode::daemon_unavailable,
                "other changes to the graph kept coming first. Try again.");
  } catch (const Error& error) {
    if (!sent_after_) throw;
    throw Error(error.code(),
                error.marked() + " The update was cut short earlier, and may have been applied.");
  }

 private:
  void write_for_newest() {
    graph_.open_newest();
    seen_ = graph_.last_seen();
    written_ = update_to_send(*seen_, update_, id_);
  }

  std::shared_ptr<GraphHandle> send_despite_losses() {
    using Clock = std::chrono::steady_clock;
    Clock::time_point awaits_peers_until;
    for (int losses = 0;;) {
      wire::UpdateStartT start{.name = seen_->info().name};
      start.sent_after = sent_after_;
      Attempt attempt(graph_.shared_connection(), std::move(start));
      try {
        return attempt.send(written_);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::peer_unavailable && Clock::now() < awaits_peers_until) {
          std::this_thread::sleep_for(kAwaitPeerEvery);
          continue;
        }
        if (error.code() != ErrorCode::daemon_unavailable) throw;
        if (attempt.has_sent_all() && !sent_after_) sent_after_ = seen_->info().updates;
        if (!attempt.has_reached_a_daemon() || ++losses == kMostLosses) throw;
        awaits_peers_until = Clock::now() + graph_.connection().options().reconnect_wait.value_or(
                                                std::chrono::milliseconds());
      }
    }
  }

  GraphHandle& graph_;
  const Update& update_;
  std::shared_ptr<GraphHandle> seen_;
  std::uint64_t id_ = new_update_id();
  UpdateToSend written_;
  std::optional<std::uint64_t> sent_after_;  // Set once a daemon may have applied the update.
};

}  // namespace

std::shared_ptr<GraphHandle> update_graph(GraphHandle& graph, const Update& update) {
  if (graph.description().is_temporary) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("graph '{}' is temporary, so it cannot be updated. Load it as a stored graph.",
                    graph.info().name));
  }
  std::shared_ptr<GraphHandle> made = UpdateSender(graph, update).send();
  graph.note_seen(*made);
  return made;
}

}  // namespace hopd::detail
