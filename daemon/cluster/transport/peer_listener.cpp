#include "daemon/cluster/transport/peer_listener.h"

#include <spdlog/spdlog.h>
#include <zmq_addon.hpp>

#include <algorithm>

#include "daemon/cluster/transport/network.h"
#include "libclient/protocol/message.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

// ZeroMQ sends its authentication requests here (ZAP, RFC 27).
constexpr const char* kKeyCheckEndpoint = "inproc://zeromq.zap.01";
enum KeyRequestFrame : std::uint8_t { kVersion, kRequest, kAddress = 3, kKey = 6 };

constexpr std::size_t kKeyBytes = 32;
constexpr std::size_t kMostAddressesLogged = 256;

std::string key_text(const zmq::message_t& key) {
  std::string text(kKeyBytes * 5 / 4 + 1, '\0');
  if (key.size() == kKeyBytes) zmq_z85_encode(text.data(), key.data<std::uint8_t>(), kKeyBytes);
  text.pop_back();
  return text;
}

}  // namespace

PeerListener::PeerListener(zmq::context_t& context, const ClusterConfig& config)
    : config_(config),
      keys_(context, zmq::socket_type::rep),
      messages_(context, zmq::socket_type::router) {
  // The key check is bound first, because without a ZAP handler CURVE admits any key.
  keys_.set(zmq::sockopt::linger, 0);
  keys_.bind(kKeyCheckEndpoint);

  const protocol::Address address = listening_address(config);
  messages_.set(zmq::sockopt::linger, 0);
  messages_.set(zmq::sockopt::curve_server, true);
  messages_.set(zmq::sockopt::curve_secretkey, config.secret_key);
  messages_.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(2 * kMaxPayload));
  messages_.set(zmq::sockopt::tcp_keepalive, 1);
  messages_.set(zmq::sockopt::ipv6, address.is_ipv6());
  try {
    messages_.bind("tcp://" + address.text());
  } catch (const zmq::error_t& error) {
    throw Error(ErrorCode::system,
                fmt::format("cannot listen for peers on {}: {}. Check that this is rank {}'s "
                            "machine and that the port is free, or set cluster.listen.",
                            address.text(), error.what(), config.rank));
  }
}

void PeerListener::check_keys() {
  std::vector<zmq::message_t> request;
  while (zmq::recv_multipart(keys_, std::back_inserter(request), zmq::recv_flags::dontwait)) {
    request.resize(kKey + 1);
    const auto listed = std::ranges::find(config_.public_keys, key_text(request[kKey]));
    const auto rank = static_cast<Rank>(listed - config_.public_keys.begin());
    const bool admitted = listed != config_.public_keys.end() && rank != config_.rank;
    if (!admitted && refused_addresses_.size() < kMostAddressesLogged &&
        refused_addresses_.insert(request[kAddress].to_string()).second) {
      spdlog::warn("refused a peer at {}: its key is no other rank's in cluster.public_keys",
                   protocol::printable(request[kAddress].to_string_view()));
    }
    const std::array<std::string, 6> reply{
        request[kVersion].to_string(), request[kRequest].to_string(),
        admitted ? "200" : "400",      "",
        std::to_string(rank),          ""};
    for (const std::string& frame : reply) {
      keys_.send(zmq::buffer(frame),
                 &frame == &reply.back() ? zmq::send_flags::none : zmq::send_flags::sndmore);
    }
    request.clear();
  }
}

std::optional<PeerListener::Arrival> PeerListener::receive() {
  std::vector<zmq::message_t> frames;
  if (!zmq::recv_multipart(messages_, std::back_inserter(frames), zmq::recv_flags::dontwait)) {
    return std::nullopt;
  }
  Arrival arrival{static_cast<Rank>(std::stoul(frames[1].gets("User-Id"))), frames[0].to_string()};
  try {
    const std::span bytes(frames[1].data<std::uint8_t>(), frames[1].size());
    protocol::Message<peers::Envelope>(bytes)->UnPackTo(&arrival.message);
    if (frames.size() > 2) arrival.message.payload = std::move(frames[2]);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is left without a body.
  }
  if (arrival.message.body.value == nullptr) arrival.message.body.type = peers::Body::NONE;
  return arrival;
}

}  // namespace hopd::daemon
