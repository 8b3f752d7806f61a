// Exchanges buffers as ZeroMQ messages. Buffers in GPU memory are copied through the host.
#include <algorithm>

#include "daemon/cluster/exchange/exchange.h"

namespace hopd::daemon {
namespace {

void delete_sent_copy(void* data, void* /*hint*/) { delete[] static_cast<std::byte*>(data); }

// The copy may wait long for the network. Unlike ZeroMQ's malloc, `new` first claims its memory.
zmq::message_t copy_of(kernels::Router& router, std::span<const std::byte> bytes) {
  auto copy = std::make_unique_for_overwrite<std::byte[]>(bytes.size());
  router.copy(bytes, copy.get());
  return {copy.release(), bytes.size(), delete_sent_copy};
}

// Sending never waits, so no order of the ranks can deadlock.
template <class Piece>
void send_pieces(Channel& channel, kernels::Router& router, std::span<const Transfer> transfers,
                 std::size_t piece_bytes) {
  // The peers take turns, so that all their links start at once.
  for (std::size_t sent = 0;
       std::ranges::any_of(transfers, [&](auto& each) { return each.send.size() > sent; });
       sent += piece_bytes) {
    for (const Transfer& transfer : transfers) {
      if (transfer.send.size() <= sent) continue;
      PeerMessage message = message_of(Piece{});
      const std::span rest = transfer.send.subspan(sent);
      message.payload = copy_of(router, rest.first(std::min(rest.size(), piece_bytes)));
      channel.send(transfer.rank, std::move(message));
    }
  }
}

// Leaves in `rest.receive` what is still to come.
void receive_piece(const Channel& channel, kernels::Router& router, const PeerMessage& piece,
                   std::size_t piece_bytes, Transfer& rest) {
  channel.require(piece.bytes().size() == std::min(rest.receive.size(), piece_bytes), rest.rank);
  router.copy(piece.bytes(), rest.receive.data());
  rest.receive = rest.receive.subspan(piece.bytes().size());
}

class RowsInPieces final : public IncomingRows {
 public:
  RowsInPieces(std::shared_ptr<Channel> channel, kernels::Router& router,
               std::span<const Transfer> transfers)
      : channel_(std::move(channel)),
        router_(router),
        round_(channel_->round()),
        rest_(transfers.begin(), transfers.end()) {}

  bool poll() override {
    try {
      return failure_ || take_pieces(false);
    } catch (const GroupEnded& why) {
      failure_ = why;
      return true;
    }
  }

  void wait() override {
    if (failure_) throw GroupEnded(*failure_);
    take_pieces(true);
  }

  const Group& group() const override { return channel_->group(); }

 private:
  // Returns whether all have arrived. The deadline runs from the last piece, so a slow link passes.
  bool take_pieces(bool waits) {
    if (!deadline_) deadline_ = channel_->deadline();
    Clock::time_point deadline = *deadline_;
    RankSet awaited = 0;
    for (Transfer& rest : rest_) {
      while (!rest.receive.empty()) {
        const auto piece = channel_->take_rows(rest.rank, round_, waits ? deadline : Clock::now());
        if (!piece) break;
        receive_piece(*channel_, router_, *piece, kRowPieceBytes, rest);
        deadline = channel_->deadline();
      }
      if (!rest.receive.empty()) awaited |= only(rest.rank);
    }
    deadline_ = deadline;
    if (awaited != 0 && (waits || Clock::now() > deadline)) throw channel_->too_late(awaited);
    return awaited == 0;
  }

  std::shared_ptr<Channel> channel_;
  kernels::Router& router_;
  std::uint64_t round_;
  std::vector<Transfer> rest_;
  std::optional<Clock::time_point> deadline_;  // It is not set while earlier rows are awaited.
  std::optional<GroupEnded> failure_;
};

class ZeromqExchange final : public Exchange {
 public:
  explicit ZeromqExchange(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  bool join(kernels::Router& /*router*/) override { return true; }

  void trade(kernels::Router& router, std::span<const Transfer> transfers) override {
    send_pieces<peers::DataT>(*channel_, router, transfers, kMaxPayload);
    for (Transfer rest : transfers) {
      while (!rest.receive.empty()) {
        const PeerMessage piece = channel_->take(rest.rank, peers::Body::Data);
        receive_piece(*channel_, router, piece, kMaxPayload, rest);
      }
    }
  }

  std::unique_ptr<IncomingRows> trade_rows(kernels::Router& router,
                                           std::span<const Transfer> transfers) override {
    send_pieces<peers::RowsT>(*channel_, router, transfers, kRowPieceBytes);
    if (std::ranges::all_of(transfers, [](auto& each) { return each.receive.empty(); }))
      return nullptr;
    return std::make_unique<RowsInPieces>(channel_, router, transfers);
  }

  void wait(kernels::Router& router) override { router.wait(); }

 private:
  std::shared_ptr<Channel> channel_;
};

}  // namespace

std::unique_ptr<Exchange> make_zeromq_exchange(std::shared_ptr<Channel> channel) {
  return std::make_unique<ZeromqExchange>(std::move(channel));
}

}  // namespace hopd::daemon
