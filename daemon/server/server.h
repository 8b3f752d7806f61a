#pragma once

#include <zmq.hpp>

#include <map>

#include "daemon/common/config.h"
#include "daemon/server/service.h"
#include "libclient/protocol/paths.h"
#include "shm/unix_socket.h"

namespace hopd::daemon {

// The daemon's two sockets, and the loop that carries messages between them and a Service.
//
// A client starts on the Unix socket, which tells who it is and when it has died, and passes
// descriptors. There it gets the random token that is its routing id on the ZeroMQ socket.
class Server {
 public:
  // Listens at once, so that clients queue while graphs are opened. The caller holds the runtime
  // directory's lock, without which this could unlink a live daemon's sockets.
  Server(protocol::SocketPaths paths, const Config& config);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Serves until `stop_fd` is readable.
  void run(Service& service, int stop_fd);

 private:
  struct Client {
    shm::UnixSocket control;
    std::string token;  // Empty until it has said hello.
    bool is_past_limit = false;
  };

  void accept_clients(Service& service);
  void check_admission(const shm::Peer& peer) const;
  std::size_t clients_past_limit() const;
  void make_room_to_watch(Service& service);
  void admit_past_limit(Service& service, std::uint64_t id, const wire::Hello& hello);
  void serve_control_sockets(Service& service);
  bool answer_packet(Service& service, std::uint64_t id, std::span<const std::uint8_t> bytes);
  void receive_jobs(Service& service);
  void send_replies(Service& service);
  bool send_to(zmq::const_buffer token, std::span<const std::uint8_t> message);
  void disconnect(Service& service, std::uint64_t id);

  protocol::SocketPaths paths_;
  const Config& config_;
  zmq::context_t context_;
  zmq::socket_t jobs_;
  shm::UnixSocket listener_;
  shm::Descriptor control_events_;  // An epoll over every client's Unix socket.
  bool accepting_ = true;
  std::map<std::uint64_t, Client> clients_;
  std::map<std::string, std::uint64_t, std::less<>> tokens_;
};

}  // namespace hopd::daemon
