// Exchanges buffers as ZeroMQ messages. Buffers in GPU memory are copied through the host.
#include <algorithm>

#include "daemon/cluster/exchange/exchange.h"

namespace hopd::daemon {
namespace {

class ZeromqExchange final : public Exchange {
 public:
  ZeromqExchange(Channel& channel, kernels::Router& router) : channel_(channel), router_(router) {}

  bool join() override { return true; }

  // Sending never waits, so no order of the ranks can deadlock.
  void trade(std::span<const Transfer> transfers) override {
    for (const Transfer& transfer : transfers) {
      for (std::span rest = transfer.send; !rest.empty();) {
        const std::span piece = rest.first(std::min(rest.size(), kMaxPayload));
        PeerMessage message = message_of(peers::DataT{});
        message.payload.rebuild(piece.size());
        router_.copy(piece, message.payload.data<std::byte>());
        channel_.send(transfer.rank, std::move(message));
        rest = rest.subspan(piece.size());
      }
    }
    for (const Transfer& transfer : transfers) {
      for (std::span rest = transfer.receive; !rest.empty();) {
        const PeerMessage message = channel_.take(transfer.rank, peers::Body::Data);
        channel_.require(message.bytes().size() == std::min(rest.size(), kMaxPayload),
                         transfer.rank);
        router_.copy(message.bytes(), rest.data());
        rest = rest.subspan(message.bytes().size());
      }
    }
  }

  void wait() override { router_.wait(); }

 private:
  Channel& channel_;
  kernels::Router& router_;
};

}  // namespace

std::unique_ptr<Exchange> make_zeromq_exchange(Channel& channel, kernels::Router& router) {
  return std::make_unique<ZeromqExchange>(channel, router);
}

}  // namespace hopd::daemon
