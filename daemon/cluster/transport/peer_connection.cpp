#include "daemon/cluster/transport/peer_connection.h"

#include <fmt/format.h>
#include <zmq_addon.hpp>

#include <atomic>
#include <cstring>

namespace hopd::daemon {
namespace {

constexpr int kRetryMilliseconds = 100;

// The kernel's connect retries back off, and would leave a repaired network unused for minutes.
constexpr int kConnectMilliseconds = 2000;

constexpr int kWatched = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                         ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                         ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_DISCONNECTED;

}  // namespace

PeerConnection::PeerConnection(zmq::context_t& context, const ClusterConfig& config, Rank peer)
    : socket_(context, zmq::socket_type::dealer), events_(context, zmq::socket_type::pair) {
  socket_.set(zmq::sockopt::linger, 0);
  socket_.set(zmq::sockopt::sndhwm, 0);  // Rounds and loads bound what they have in flight.
  socket_.set(zmq::sockopt::reconnect_ivl, kRetryMilliseconds);
  socket_.set(zmq::sockopt::connect_timeout, kConnectMilliseconds);
  socket_.set(zmq::sockopt::ipv6, config.hosts[peer].is_ipv6());
  socket_.set(zmq::sockopt::curve_serverkey, config.public_keys[peer]);
  socket_.set(zmq::sockopt::curve_publickey, public_key_of(config.secret_key));
  socket_.set(zmq::sockopt::curve_secretkey, config.secret_key);

  static std::atomic<std::uint64_t> count = 0;
  const std::string endpoint = fmt::format("inproc://outbound-{}", ++count);
  if (zmq_socket_monitor(socket_.handle(), endpoint.c_str(), kWatched) != 0) throw zmq::error_t();
  events_.set(zmq::sockopt::linger, 0);
  events_.connect(endpoint);
  socket_.connect("tcp://" + config.hosts[peer].text());
}

// Stops the monitor first, since an event that no one reads would block ZeroMQ's thread.
PeerConnection::~PeerConnection() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

std::optional<PeerConnection::Event> PeerConnection::next_event() {
  std::vector<zmq::message_t> frames;
  if (!zmq::recv_multipart(events_, std::back_inserter(frames), zmq::recv_flags::dontwait)) {
    return std::nullopt;
  }
  std::uint16_t event = 0;
  std::int32_t value = 0;
  std::memcpy(&event, frames[0].data(), sizeof event);
  std::memcpy(&value, frames[0].data<std::byte>() + sizeof event, sizeof value);
  if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) return Event::opened;
  if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) return Event::key_refused;
  const bool timed_out = event == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL && value == EAGAIN;
  return event == ZMQ_EVENT_DISCONNECTED || timed_out ? Event::closed : Event::handshake_failed;
}

void PeerConnection::send(PeerMessage message) {
  if (message.body.type != peers::Body::Rows) return send_now(std::move(message));
  // The peer would drop the rows of a group that has ended, and they would delay these.
  while (!waiting_rows_.empty() && waiting_rows_.front().epoch != message.epoch)
    waiting_rows_.pop_front();
  waiting_rows_.push_back(std::move(message));
  send_waiting_rows();
}

void PeerConnection::on_rows_taken() {
  if (rows_under_way_ > 0) --rows_under_way_;  // The piece may be from before `forget_rows`.
  send_waiting_rows();
}

void PeerConnection::forget_rows() {
  waiting_rows_.clear();
  rows_under_way_ = 0;
}

void PeerConnection::send_waiting_rows() {
  for (; !waiting_rows_.empty() && rows_under_way_ < kRowPiecesUnderWay; ++rows_under_way_) {
    send_now(std::move(waiting_rows_.front()));
    waiting_rows_.pop_front();
  }
}

void PeerConnection::send_now(PeerMessage message) {
  flatbuffers::FlatBufferBuilder envelope;
  envelope.Finish(peers::Envelope::Pack(envelope, &message));
  const bool more = !message.payload.empty();
  // Sending fails only once the connection has ended, which `next_event` reports.
  const auto sent = socket_.send(
      zmq::const_buffer(envelope.GetBufferPointer(), envelope.GetSize()),
      more ? zmq::send_flags::dontwait | zmq::send_flags::sndmore : zmq::send_flags::dontwait);
  if (sent && more) socket_.send(message.payload, zmq::send_flags::dontwait);
}

}  // namespace hopd::daemon
