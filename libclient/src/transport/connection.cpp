#include "libclient/src/transport/connection.h"

#include <condition_variable>
#include <mutex>
#include <tuple>

#include "libclient/protocol/limits.h"
#include "libclient/src/transport/dispatcher.h"
#include "libclient/src/transport/errors.h"
#include "libclient/src/transport/ticker.h"

namespace hopd::detail {
namespace {

constexpr std::chrono::milliseconds kListenSlice(100);
constexpr std::chrono::milliseconds kReconnectSlice(20);
constexpr std::chrono::milliseconds kTidyEvery(500);

}  // namespace

// The state that a forked child abandons: its lock may be held, and ZeroMQ's threads are gone.
class Connection::Shared {
 public:
  Shared(const protocol::SocketPaths& paths, const ConnectOptions& options)
      : dispatcher_(paths, options), while_waiting_(options.while_waiting) {}

  // Locks the dispatcher for one thread. The destructor wakes waiting threads if there is news.
  class Turn {
   public:
    explicit Turn(Shared& shared) : shared_(shared), lock_(shared.mutex_) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { shared_.spread_news(); }

    Dispatcher* operator->() { return &shared_.dispatcher_; }

    // Starts the thread that returns memory even if the program never calls again. The constructor
    // of Shared cannot start it, because a child runs that inside fork.
    void keep_tidying() {
      if (shared_.ticker_) return;
      shared_.ticker_ = reporting_errors([&shared = shared_] {
        return std::make_unique<Ticker>(kTidyEvery, [&shared] { shared.tidy(); });
      });
    }

    // Releases the lock while it sleeps.
    template <class Done>
    void wait_until(Done done) {
      while (!look(done)) {
        shared_.sleep(lock_);
        shared_.tell_the_caller(lock_);
      }
    }

    template <class Done>
    bool look(Done done) {
      if (done()) return true;
      shared_.dispatcher_.receive();
      if (done()) return true;
      shared_.dispatcher_.attend();
      shared_.dispatcher_.receive();
      return done();
    }

   private:
    Shared& shared_;
    std::unique_lock<std::mutex> lock_;
  };

 private:
  void tidy() noexcept {
    try {
      shm::work_beside_stream_capture();
      Turn turn(*this);
      turn->tidy();
      turn->receive();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The program's next call meets the same failure, and can report it.
    }
  }

  void spread_news() {
    if (news_spread_ == dispatcher_.news()) return;
    news_spread_ = dispatcher_.news();
    changed_.notify_all();
    if (listening_) wakeup_->signal();
  }

  // One thread sleeps on the sockets, and the rest until it has read them.
  void sleep(std::unique_lock<std::mutex>& lock) {
    spread_news();
    const std::shared_ptr<DaemonSockets> sockets = listening_ ? nullptr : dispatcher_.sockets();
    if (!sockets) {
      changed_.wait_for(lock, listening_ ? kListenSlice : kReconnectSlice);
      return;
    }
    if (!wakeup_) wakeup_ = reporting_errors([] { return std::make_unique<shm::Wakeup>(); });
    listening_ = true;
    lock.unlock();
    sockets->sleep(wakeup_->fd(), kListenSlice);
    lock.lock();
    listening_ = false;
    wakeup_->clear();
    changed_.notify_all();
  }

  // Runs the callback unlocked, since it may use this connection or wait for a thread that does.
  void tell_the_caller(std::unique_lock<std::mutex>& lock) const {
    if (!while_waiting_) return;
    lock.unlock();
    std::exception_ptr failure;
    try {
      while_waiting_();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) std::rethrow_exception(failure);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Dispatcher dispatcher_;
  std::function<void()> while_waiting_;
  std::unique_ptr<shm::Wakeup> wakeup_;
  bool listening_ = false;
  std::uint64_t news_spread_ = 0;
  std::unique_ptr<Ticker> ticker_;  // Last, so that it stops first.
};

Connection::Connection(protocol::SocketPaths paths, ConnectOptions options)
    : paths_(std::move(paths)),
      options_(std::move(options)),
      shared_(std::make_unique<Shared>(paths_, options_)),
      after_fork_([this] {
        std::ignore = shared_.release();
        shared_ = std::make_unique<Shared>(paths_, options_);
      }) {
  Shared::Turn turn(*shared_);
  reporting_errors([&] { turn->connect(options_.silence_limit, options_.while_waiting); });
  first_welcome_ = turn->sockets()->welcome();
}

Connection::~Connection() = default;

void Connection::submit(std::span<const std::shared_ptr<Call>> calls) {
  Shared::Turn turn(*shared_);
  turn.wait_until([&] { return turn->in_flight() + calls.size() <= protocol::kMaxInFlight; });
  turn.keep_tidying();
  turn->submit(calls);
}

bool Connection::is_answered(const std::shared_ptr<Call>& call) {
  // The answer to a call from before a fork goes to the parent, so a child asks again.
  if (call->generation != process_generation()) submit(call);
  return Shared::Turn(*shared_).look([&] { return call->answer.has_value(); });
}

bool Connection::is_put_off(const std::shared_ptr<Call>& call) {
  if (call->generation != process_generation()) submit(call);
  Shared::Turn turn(*shared_);
  const std::optional<Answer>& answer = call->answer;
  turn.wait_until([&] { return answer.has_value(); });
  return answer && answer->body.AsLater() != nullptr;
}

Answer Connection::take_answer(const std::shared_ptr<Call>& call) {
  if (call->generation != process_generation()) submit(call);
  Shared::Turn turn(*shared_);
  turn.wait_until([&] { return call->answer.has_value(); });
  Answer answer = std::exchange(call->answer, std::nullopt).value_or(Answer{});
  if (answer.error) throw Error(*answer.error);
  return answer;
}

void Connection::close_handle(std::uint64_t handle) noexcept {
  try {
    wire::CloseGraphT close;
    close.handle = handle;
    Shared::Turn turn(*shared_);
    turn->notify(protocol::body_of<wire::RequestBodyUnion>(close));
    turn->receive();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The handle then closes with the connection.
  }
}

bool Connection::make_room(const Call& refused) {
  std::shared_ptr<ReturnedSlots> returned;
  {
    Shared::Turn turn(*shared_);
    turn.wait_until([&] { return !turn->read_ahead_in_flight(); });
    turn->drop_read_ahead();
    returned = turn->returned_slots();
  }
  // This waits for the caller's own kernels, so other threads go on meanwhile.
  returned->fence_all_streams();
  std::vector<std::uint64_t> slots = returned->take(true);
  Shared::Turn turn(*shared_);
  if (returned != turn->returned_slots()) return true;  // A new daemon holds nothing.
  turn->release(std::move(slots));
  turn->receive();
  return turn->releases() != refused.releases_before;
}

shm::Descriptor Connection::fetch(wire::FetchT what) {
  ask(wire::PingT{});  // Reconnects if need be.
  Shared::Turn turn(*shared_);
  if (!turn->sockets())
    throw Error(ErrorCode::daemon_unavailable, "the daemon has gone. Restart it.");
  return reporting_errors([&] { return turn->fetch(std::move(what)); });
}

std::shared_ptr<const wire::WelcomeT> Connection::welcome() {
  Shared::Turn turn(*shared_);
  return turn->sockets() ? turn->sockets()->welcome() : first_welcome_;
}

}  // namespace hopd::detail
