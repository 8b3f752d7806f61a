#include "libclient/src/transport/daemon_sockets.h"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <mutex>
#include <system_error>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"
#include "libclient/src/transport/fork_guard.h"
#include "shm/spin.h"

namespace hopd::detail {
namespace {

using std::chrono::milliseconds;

// One for the process, and never destroyed: libzmq's PGM support races when one context ends while
// another starts. A forked child needs its own, as the inherited one has lost its threads.
zmq::context_t& process_context() {
  struct Lazy {
    std::mutex mutex;
    std::unique_ptr<zmq::context_t> context;
  };
  static Lazy* current = new Lazy;
  [[maybe_unused]] static const auto* const renew = new ForkHandler([] { current = new Lazy; });
  const std::lock_guard lock(current->mutex);
  if (!current->context) current->context = std::make_unique<zmq::context_t>();
  return *current->context;
}

shm::UnixSocket connect_control(const std::string& path) {
  try {
    return shm::UnixSocket::connect(path);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::permission_denied) {
      throw Error(ErrorCode::permission_denied,
                  fmt::format("this user may not open {}. Join the daemon's group and log in "
                              "again, or run a daemon of your own.",
                              protocol::quote(path)));
    }
    if (error.code() == std::errc::too_many_files_open) throw;
    throw ConnectionLost(
        fmt::format("no daemon is listening at {} ({}). Start hopd, or name its directory with "
                    "`runtime-dir` or HOPD_RUNTIME_DIR."_marked,
                    protocol::quote(path), error.code().message()));
  }
}

// Signals interrupt ZeroMQ even where they restart system calls.
template <class Call>
auto despite_signals(Call call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

wire::RepliesT unpack(std::span<const std::uint8_t> bytes) {
  wire::RepliesT replies;
  protocol::Message<wire::Replies>(bytes)->UnPackTo(&replies);
  for (const auto& reply : replies.replies) {
    if (reply->body.value == nullptr) reply->body.type = wire::ReplyBody::NONE;
  }
  return replies;
}

// Counts in slices, so that time which this process spends stopped does not use up `patience`.
bool await_readable(int fd, milliseconds patience, const std::function<void()>& while_waiting) {
  constexpr milliseconds kSlice(100);
  pollfd watched{fd, POLLIN, 0};
  while (patience > milliseconds(0)) {
    const auto start = std::chrono::steady_clock::now();
    if (poll(&watched, 1, static_cast<int>(std::min(kSlice, patience).count())) > 0) return true;
    patience -=
        std::min(kSlice, std::chrono::ceil<milliseconds>(std::chrono::steady_clock::now() - start));
    if (while_waiting) while_waiting();
  }
  return false;
}

}  // namespace

void throw_if_failure(const wire::ReplyBodyUnion& body) {
  if (const wire::FailureT* failure = body.AsFailure()) {
    throw Error(static_cast<ErrorCode>(failure->code), failure->message);
  }
}

DaemonSockets::DaemonSockets(const protocol::SocketPaths& paths, bool only_watches,
                             milliseconds patience, const std::function<void()>& while_waiting)
    : control_(connect_control(paths.control)), jobs_(process_context(), zmq::socket_type::dealer) {
  jobs_.set(zmq::sockopt::linger, 0);
  wire::HelloT hello;
  hello.protocol = protocol::kVersion;
  hello.only_watches = only_watches;
  Answer answer = ask(protocol::body_of<wire::RequestBodyUnion>(hello), patience, while_waiting);
  if (answer.body.AsWelcome() == nullptr)
    throw ConnectionLost("the daemon's greeting made no sense.");
  welcome_ = std::make_shared<wire::WelcomeT>(std::move(*answer.body.AsWelcome()));
  protocol::check_wire_version(welcome_->protocol, "daemon");

  jobs_.set(zmq::sockopt::routing_id, zmq::buffer(welcome_->token));
  jobs_.set(zmq::sockopt::reconnect_ivl, -1);
  // kMaxInFlight bounds both queues.
  jobs_.set(zmq::sockopt::sndhwm, 0);
  jobs_.set(zmq::sockopt::rcvhwm, 0);
  despite_signals([&] { jobs_.connect("ipc://" + paths.jobs); });
  jobs_fd_ = jobs_.get(zmq::sockopt::fd);
  close_in_children(control_.fd());
}

DaemonSockets::~DaemonSockets() { keep_in_children(control_.fd()); }

void DaemonSockets::send(std::span<const wire::RequestT* const> requests) {
  constexpr std::size_t kUsualRequestBytes = 9 << 10;
  flatbuffers::FlatBufferBuilder message(requests.size() * kUsualRequestBytes);
  std::vector<flatbuffers::Offset<wire::Request>> packed;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    packed.push_back(wire::Request::Pack(message, requests[i]));
    const bool has_room =
        message.GetSize() < protocol::kMessageBytes && packed.size() < protocol::kMaxInFlight;
    if (i + 1 < requests.size() && has_room) continue;
    message.Finish(wire::CreateRequestsDirect(message, &packed));
    const zmq::const_buffer frame(message.GetBufferPointer(), message.GetSize());
    if (!despite_signals([&] { return jobs_.send(frame, zmq::send_flags::dontwait); })) {
      throw ConnectionLost("the daemon has closed the connection.");
    }
    message.Clear();
    packed.clear();
  }
}

std::optional<wire::RepliesT> DaemonSockets::receive() {
  zmq::message_t frame;
  if (!despite_signals([&] { return jobs_.recv(frame, zmq::recv_flags::dontwait); })) {
    return std::nullopt;
  }
  return unpack({frame.data<std::uint8_t>(), frame.size()});
}

// The daemon never writes to the Unix socket unasked, so a readable socket has been closed.
bool DaemonSockets::daemon_has_gone() const {
  pollfd watched{control_.fd(), POLLIN, 0};
  return poll(&watched, 1, 0) > 0;
}

void DaemonSockets::sleep(int wake_fd, milliseconds longest) const {
  std::array<pollfd, 3> watched{
      {{jobs_fd_, POLLIN, 0}, {control_.fd(), POLLIN, 0}, {wake_fd, POLLIN, 0}}};
  const auto news_within = [&](milliseconds wait) {
    return poll(watched.data(), watched.size(), static_cast<int>(wait.count())) != 0;
  };
  const auto news_now = [&] { return news_within({}); };
  if (welcome_->gpus.empty() || !shm::spin_until(news_now, shm::kSpinBesideGpu)) {
    news_within(longest);
  }
}

shm::Descriptor DaemonSockets::fetch(wire::FetchT what, milliseconds patience) {
  return ask(protocol::body_of<wire::RequestBodyUnion>(what), patience).descriptor;
}

DaemonSockets::Answer DaemonSockets::ask(wire::RequestBodyUnion body, milliseconds patience,
                                         const std::function<void()>& while_waiting) {
  wire::RequestsT requests;
  requests.requests.push_back(std::make_unique<wire::RequestT>());
  requests.requests[0]->body = std::move(body);
  flatbuffers::FlatBufferBuilder message;
  message.Finish(wire::Requests::Pack(message, &requests));
  // If this fails the daemon has hung up, perhaps after saying why.
  control_.send(protocol::bytes_of(message));

  if (!await_readable(control_.fd(), patience, while_waiting)) {
    throw ConnectionLost(
        fmt::format("the daemon did not answer within {} ms. It may be stopped, or "
                    "still opening its graphs: see its log.",
                    patience.count()));
  }
  std::optional<shm::Packet> packet = control_.receive();
  if (!packet || packet->bytes.empty())
    throw ConnectionLost("the daemon has closed the connection.");
  wire::RepliesT replies = unpack(packet->bytes);
  if (replies.replies.size() != 1) throw ConnectionLost("the daemon's answer made no sense.");
  throw_if_failure(replies.replies[0]->body);
  if (packet->descriptor_lost) {
    throw Error(ErrorCode::system,
                "this process has too many files open to receive shared memory. Close some, or "
                "raise the limit with 'ulimit -n'.");
  }
  return {std::move(replies.replies[0]->body), std::move(packet->descriptor)};
}

}  // namespace hopd::detail
