#include "daemon/server/server.h"

#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "daemon/common/current_error.h"
#include "daemon/server/describe.h"
#include "daemon/server/watchdog.h"
#include "libclient/protocol/limits.h"
#include "shm/spin.h"

namespace hopd::daemon {
namespace {

// The most events taken from one socket before the other sockets get their turn.
constexpr int kTurns = 64;

// Extra connections past limits.clients, so that `status` and `doctor` work on a full daemon.
constexpr std::size_t kMostPastLimit = 16;

// Makes a socket with the permissions that `admit` calls for, without a moment of wider ones.
template <class Bind>
auto bind_at(const std::string& path, Admit admit, Bind bind) {
  const mode_t shared = admit == Admit::group ? 0117 : 0111;
  const mode_t before = umask(admit == Admit::user ? 0177 : shared);
  const std::shared_ptr<void> restore(nullptr, [before](void*) { umask(before); });
  unlink(path.c_str());
  return bind();
}

zmq::socket_t bind_jobs(zmq::context_t& context, const std::string& path, const Config& config) {
  zmq::socket_t socket(context, zmq::socket_type::router);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::router_mandatory, true);
  // A client within its limit of requests in flight never fills this.
  socket.set(zmq::sockopt::sndhwm, static_cast<int>(4 * protocol::kMaxInFlight));
  socket.set(zmq::sockopt::rcvhwm, kTurns);
  // ZeroMQ silently disconnects on a larger frame. The slack lets the service reply with an error.
  socket.set(zmq::sockopt::maxmsgsize,
             static_cast<std::int64_t>(2 * protocol::max_message_bytes(config.limits.seeds)));
  bind_at(path, config.admit, [&] { socket.bind("ipc://" + path); });
  return socket;
}

bool is_member(const shm::Peer& peer, gid_t group) {
  return std::ranges::find(peer.groups, group) != peer.groups.end();
}

bool is_administrator(const shm::Peer& peer, const Config& config) {
  return peer.uid == 0 || peer.uid == geteuid() ||
         (config.admin_group && is_member(peer, *config.admin_group));
}

// A message with one reply, which answers no request by its id.
template <class Table>
std::vector<std::uint8_t> lone_reply(Table table) {
  ReplyWriter writer;
  writer.add(0, reply_of(std::move(table)));
  const std::span bytes = writer.finish();
  return {bytes.begin(), bytes.end()};
}

// ZeroMQ keeps routing ids that start with a zero byte for itself.
std::string new_token() {
  std::string token(17, 'h');
  if (getrandom(token.data() + 1, token.size() - 1, 0) != std::ssize(token) - 1) {
    shm::throw_errno("drawing a token");
  }
  return token;
}

}  // namespace

Server::Server(protocol::SocketPaths paths, const Config& config)
    : paths_(std::move(paths)),
      config_(config),
      jobs_(bind_jobs(context_, paths_.jobs, config)),
      listener_(bind_at(paths_.control, config.admit,
                        [this] { return shm::UnixSocket::listen(paths_.control); })),
      control_events_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!control_events_) shm::throw_errno("creating an epoll descriptor");
}

Server::~Server() {
  unlink(paths_.control.c_str());
  unlink(paths_.jobs.c_str());
}

void Server::run(Service& service, int stop_fd) {
  std::array<zmq::pollitem_t, 5> items{{{nullptr, stop_fd, ZMQ_POLLIN, 0},
                                        {nullptr, service.tasks().fd(), ZMQ_POLLIN, 0},
                                        {jobs_.handle(), 0, ZMQ_POLLIN, 0},
                                        {nullptr, control_events_.get(), ZMQ_POLLIN, 0},
                                        {nullptr, listener_.fd(), ZMQ_POLLIN, 0}}};
  auto& [stop, tasks, jobs, control, listener] = items;
  Watchdog watchdog;
  const auto longest_sleep =
      watchdog.is_on() ? std::min(watchdog.interval(), Service::kTidyEvery) : Service::kTidyEvery;
  for (bool was_busy = false;;) {
    // With no descriptor to accept into, the listener stays readable: leave it out for a while.
    listener.events = accepting_ ? ZMQ_POLLIN : 0;
    int ready = 0;
    const auto poll_for = [&](long milliseconds) {
      ready = zmq_poll(items.data(), items.size(), milliseconds);
      return ready != 0;
    };
    const bool found = was_busy && shm::spin_until([&] { return poll_for(0); }, service.spin());
    const bool may_sleep_on = accepting_ && clients_.empty() && !watchdog.is_on();
    if (!found) poll_for(may_sleep_on ? -1 : longest_sleep.count());
    was_busy = ready > 0;
    if (ready < 0 && errno == EINTR) continue;
    if (ready < 0) shm::throw_errno("waiting for requests");
    if (stop.revents != 0) break;
    if (tasks.revents != 0) service.tasks().run_posted();
    if (jobs.revents != 0) receive_jobs(service);
    service.submit_jobs();
    if (control.revents != 0) serve_control_sockets(service);
    if (listener.revents != 0 || !accepting_) accept_clients(service);
    service.tidy();
    send_replies(service);
    if (watchdog.is_on()) watchdog.feed(service.longest_burst());
  }
  // Disconnects now, so that clients need not wait for the engines and the loader to wind down.
  clients_.clear();
}

void Server::accept_clients(Service& service) {
  for (int turn = 0; turn < kTurns; ++turn) {
    std::optional<shm::UnixSocket> socket;
    try {
      socket = listener_.accept();
      accepting_ = true;
    } catch (const std::system_error& error) {
      if (std::exchange(accepting_, false)) spdlog::warn("new clients must wait: {}", error.what());
    }
    if (!socket) return;

    std::uint64_t id = 0;
    try {
      const shm::Peer peer = socket->peer();
      check_admission(peer);
      make_room_to_watch(service);
      id = service.open_session(peer.pid, {peer.uid, is_administrator(peer, config_)});
      epoll_event event{.events = EPOLLIN, .data = {.u64 = id}};
      if (epoll_ctl(control_events_.get(), EPOLL_CTL_ADD, socket->fd(), &event) != 0) {
        shm::throw_errno("watching a client");
      }
      spdlog::debug("client {} is process {} of user {}", id, peer.pid, peer.uid);
      const bool is_full = clients_.size() - clients_past_limit() >= config_.limits.clients;
      clients_.emplace(id, Client{.control = std::move(*socket), .is_past_limit = is_full});
    } catch (const std::exception& error) {
      spdlog::warn("refused a client: {}", error.what());
      socket->send(lone_reply(describe(current_error())));
      if (id != 0) service.close_session(id);
    }
  }
}

void Server::check_admission(const shm::Peer& peer) const {
  const bool admitted = peer.uid == 0 || peer.uid == geteuid() ||
                        config_.admit == Admit::everyone ||
                        (config_.admit == Admit::group && is_member(peer, getegid()));
  if (!admitted) {
    throw Error(ErrorCode::permission_denied,
                fmt::format("user {} may not use this daemon. Join its group, or change `admit` in "
                            "its configuration.",
                            peer.uid));
  }
}

std::size_t Server::clients_past_limit() const {
  return std::ranges::count_if(clients_,
                               [](const auto& each) { return each.second.is_past_limit; });
}

// Drops the oldest connection past the limit, or else silent ones could keep all newcomers out.
void Server::make_room_to_watch(Service& service) {
  if (clients_past_limit() < kMostPastLimit) return;
  disconnect(service, std::ranges::find_if(clients_, [](const auto& each) {
                        return each.second.is_past_limit;
                      })->first);
}

void Server::admit_past_limit(Service& service, std::uint64_t id, const wire::Hello& hello) {
  const std::size_t admitted = clients_.size() - clients_past_limit();
  if (admitted < config_.limits.clients) {
    clients_.at(id).is_past_limit = false;
  } else if (hello.only_watches()) {
    service.restrict_to_watching(id);
  } else {
    spdlog::warn("refused a client: the daemon already has {}", admitted);
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the daemon already has {} clients. Close one, or raise limits.clients "
                            "in its configuration.",
                            admitted));
  }
}

void Server::serve_control_sockets(Service& service) {
  std::array<epoll_event, kTurns> events{};
  const int count = epoll_wait(control_events_.get(), events.data(), kTurns, 0);
  for (int i = 0; i < count; ++i) {
    const std::uint64_t id = events[i].data.u64;
    const std::optional<shm::Packet> packet = clients_.at(id).control.receive();
    if (!packet) continue;
    if (packet->bytes.empty() || !answer_packet(service, id, packet->bytes)) {
      disconnect(service, id);
    }
  }
}

// False if the client does not read its answers.
bool Server::answer_packet(Service& service, std::uint64_t id,
                           std::span<const std::uint8_t> bytes) {
  Client& client = clients_.at(id);
  const auto answer = [&](auto table, int descriptor = -1) {
    return client.control.send(lone_reply(std::move(table)), descriptor);
  };
  try {
    const protocol::Message<wire::Requests> message(bytes);
    const wire::Request* const request =
        protocol::size_of(message->requests()) == 1 ? message->requests()->Get(0) : nullptr;
    if (request != nullptr && request->body_as_Hello() != nullptr && client.token.empty()) {
      wire::WelcomeT welcome = service.welcome(*request->body_as_Hello());
      if (client.is_past_limit) admit_past_limit(service, id, *request->body_as_Hello());
      client.token = new_token();
      tokens_.emplace(client.token, id);
      welcome.token.assign(client.token.begin(), client.token.end());
      return answer(std::move(welcome));
    }
    if (request != nullptr && request->body_as_Fetch() != nullptr && !client.token.empty()) {
      const Service::Fetched fetched = service.fetch(id, *request->body_as_Fetch());
      return answer(wire::DoneT{}, fetched.descriptor);
    }
    throw Error(ErrorCode::bad_message, "this socket takes one Hello, and then only Fetch.");
  } catch (const std::exception&) {
    return answer(describe(current_error()));
  }
}

void Server::receive_jobs(Service& service) {
  zmq::message_t token;
  zmq::message_t body;
  for (int turn = 0; turn < kTurns; ++turn) {
    // A large message is slow to check, so after one the other sockets get their turn.
    if (body.size() > protocol::kMessageBytes / 4) return;
    if (!jobs_.recv(token, zmq::recv_flags::dontwait)) return;
    int frames = 0;
    for (bool more = token.more(); more && jobs_.recv(body, zmq::recv_flags::dontwait); ++frames) {
      more = body.more();
    }
    const auto client = tokens_.find(token.to_string_view());
    if (client != tokens_.end()) {
      // A message in several frames is passed on as an empty one, which is refused.
      service.handle(client->second, {body.data<std::uint8_t>(), frames == 1 ? body.size() : 0});
      continue;
    }
    const Error unknown(ErrorCode::permission_denied,
                        "the routing id is no token of this daemon's. Say Hello on the control "
                        "socket first, as the client library does.");
    send_to({token.data(), token.size()}, lone_reply(describe(unknown)));
  }
}

void Server::send_replies(Service& service) {
  const auto send = [this](std::uint64_t id, std::span<const std::uint8_t> replies) {
    return send_to(zmq::buffer(clients_.at(id).token), replies);
  };
  for (const std::uint64_t id : service.send_replies(send)) disconnect(service, id);
}

// False if the peer has gone, or has let its queue fill.
bool Server::send_to(zmq::const_buffer token, std::span<const std::uint8_t> message) {
  try {
    return jobs_.send(token, zmq::send_flags::sndmore | zmq::send_flags::dontwait) &&
           jobs_.send(zmq::const_buffer(message.data(), message.size()), zmq::send_flags::dontwait);
  } catch (const zmq::error_t& error) {
    if (error.num() != EHOSTUNREACH) throw;
    return false;
  }
}

void Server::disconnect(Service& service, std::uint64_t id) {
  spdlog::debug("client {} has gone", id);
  const auto client = clients_.extract(id);
  tokens_.erase(client.mapped().token);
  epoll_ctl(control_events_.get(), EPOLL_CTL_DEL, client.mapped().control.fd(), nullptr);
  service.close_session(id);
}

}  // namespace hopd::daemon
