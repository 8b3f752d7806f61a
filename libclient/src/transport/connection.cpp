#include "libclient/src/transport/connection.h"

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <tuple>

#include "libclient/protocol/limits.h"
#include "libclient/src/transport/dispatcher.h"
#include "libclient/src/transport/errors.h"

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
  class DispatcherLock {
   public:
    explicit DispatcherLock(Shared& shared) : shared_(shared), lock_(shared.mutex_) {}
    DispatcherLock(const DispatcherLock&) = delete;
    DispatcherLock& operator=(const DispatcherLock&) = delete;
    ~DispatcherLock() { shared_.spread_news(); }

    Dispatcher* operator->() { return &shared_.dispatcher_; }

    // Starts the thread that returns memory even if the program never calls again. The constructor
    // of Shared cannot start it, because a child runs that inside fork.
    void keep_tidying() {
      if (shared_.tidier_.joinable()) return;
      shared_.tidier_ = reporting_errors(
          [this] { return std::jthread(std::bind_front(&Shared::tidy_until, &shared_)); });
    }

    // Releases the lock while it sleeps.
    template <class Done>
    void wait_until(Done done) {
      while (!look(done)) {
        shared_.sleep(lock_);
        shared_.run_wait_callback(lock_);
      }
    }

    template <class Done>
    bool look(Done done) {
      if (done()) return true;
      shared_.dispatcher_.receive();
      if (done()) return true;
      shared_.dispatcher_.check_liveness();
      shared_.dispatcher_.receive();
      return done();
    }

   private:
    Shared& shared_;
    std::unique_lock<std::mutex> lock_;
  };

 private:
  void tidy_until(const std::stop_token& stop) {
    // The program's signals are for its own threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::mutex mutex;
    std::condition_variable_any timer;
    std::unique_lock lock(mutex);
    while (!timer.wait_for(lock, stop, kTidyEvery, [&] { return stop.stop_requested(); })) tidy();
  }

  void tidy() noexcept {
    try {
      shm::work_beside_stream_capture();
      DispatcherLock locked(*this);
      locked->tidy();
      locked->receive();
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
  void run_wait_callback(std::unique_lock<std::mutex>& lock) const {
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
  std::jthread tidier_;  // Last, so that it stops first.
};

Connection::Connection(protocol::SocketPaths paths, ConnectOptions options)
    : paths_(std::move(paths)),
      options_(std::move(options)),
      shared_(std::make_unique<Shared>(paths_, options_)),
      after_fork_([this] {
        std::ignore = shared_.release();
        shared_ = std::make_unique<Shared>(paths_, options_);
      }) {
  Shared::DispatcherLock locked(*shared_);
  reporting_errors([&] { locked->connect(options_.silence_limit, options_.while_waiting); });
  first_welcome_ = locked->sockets()->welcome();
}

Connection::~Connection() = default;

void Connection::submit(std::span<const std::shared_ptr<Call>> calls) {
  Shared::DispatcherLock locked(*shared_);
  locked.wait_until([&] { return locked->in_flight() + calls.size() <= protocol::kMaxInFlight; });
  locked.keep_tidying();
  locked->submit(calls);
}

bool Connection::is_answered(const std::shared_ptr<Call>& call) {
  // The answer to a call from before a fork goes to the parent, so a child asks again.
  if (call->generation != process_generation()) submit(call);
  return Shared::DispatcherLock(*shared_).look([&] { return call->answer.has_value(); });
}

bool Connection::is_deferred(const std::shared_ptr<Call>& call) {
  if (call->generation != process_generation()) submit(call);
  Shared::DispatcherLock locked(*shared_);
  const std::optional<Answer>& answer = call->answer;
  locked.wait_until([&] { return answer.has_value(); });
  return answer && answer->body.AsLater() != nullptr;
}

Answer Connection::take_answer(const std::shared_ptr<Call>& call) {
  if (call->generation != process_generation()) submit(call);
  Shared::DispatcherLock locked(*shared_);
  locked.wait_until([&] { return call->answer.has_value(); });
  Answer answer = std::exchange(call->answer, std::nullopt).value_or(Answer{});
  if (answer.error) throw Error(*answer.error);
  return answer;
}

void Connection::close_handle(std::uint64_t handle) noexcept {
  try {
    wire::CloseGraphT close;
    close.handle = handle;
    Shared::DispatcherLock locked(*shared_);
    locked->notify(protocol::body_of<wire::RequestBodyUnion>(close));
    locked->receive();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The handle then closes with the connection.
  }
}

bool Connection::make_room(const Call& refused) {
  std::shared_ptr<ReturnedSlots> returned;
  {
    Shared::DispatcherLock locked(*shared_);
    locked.wait_until([&] { return !locked->read_ahead_in_flight(); });
    locked->drop_read_ahead();
    returned = locked->returned_slots();
  }
  // This waits for the caller's own kernels, so other threads go on meanwhile.
  returned->fence_all_streams();
  std::vector<std::uint64_t> slots = returned->take(true);
  Shared::DispatcherLock locked(*shared_);
  if (returned != locked->returned_slots()) return true;  // A new daemon holds nothing.
  locked->release(std::move(slots));
  locked->receive();
  return locked->releases() != refused.releases_before;
}

shm::Descriptor Connection::fetch(wire::FetchT what) {
  Shared::DispatcherLock locked(*shared_);
  if (!locked->sockets())
    throw Error(ErrorCode::daemon_unavailable, "the daemon has gone. Restart it.");
  return reporting_errors([&] { return locked->fetch(what); });
}

std::shared_ptr<const wire::WelcomeT> Connection::welcome() {
  Shared::DispatcherLock locked(*shared_);
  return locked->sockets() ? locked->sockets()->welcome() : first_welcome_;
}

}  // namespace hopd::detail
