#pragma once

#include <deque>

#include "daemon/cluster/commit/peer_calls.h"
#include "daemon/graph/manifest.h"

namespace hopd::daemon {

// Sends one load's arrays to the ranks' PartReceivers, with a few pieces in flight. Any call may
// throw the hopd::Error of an earlier piece.
class PartSender {
 public:
  PartSender(PeerCalls& calls, std::uint64_t ticket, Rank ranks)
      : calls_(calls), ticket_(ticket), most_in_flight_(4 + ranks) {}

  void reserve(Rank rank, const GraphManifest& manifest) {
    send(rank, peers::ReserveT{}, encode(manifest));
  }

  // `array` is an index into the manifest that was given to `reserve`.
  void write(Rank rank, std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes) {
    for (std::size_t done = 0; done < bytes.size(); done += kMaxPayload) {
      const peers::WriteT request{.array = static_cast<std::uint32_t>(array),
                                  .offset = offset + done};
      send(rank, request, bytes.subspan(done, std::min(kMaxPayload, bytes.size() - done)));
    }
  }

  // `edges` must be at most kMaxPayload bytes.
  void place(Rank rank, std::uint32_t relation, std::span<const std::byte> edges) {
    send(rank, peers::PlaceT{.relation = relation}, edges);
  }

  // `rows` has 32-bit node ids, and then a row of the array for each.
  void place_rows(Rank rank, std::size_t array, std::span<const std::byte> rows) {
    send(rank, peers::PlaceRowsT{.array = static_cast<std::uint32_t>(array)}, rows);
  }

  void flush() { leave_in_flight(0); }

  // Tells rank 0 now and then that the load is alive, so that loads of the same content wait.
  void show_progress() {
    if (calls_.environment().now() < next_sign_) return;
    next_sign_ = calls_.environment().now() + std::chrono::seconds(1);
    calls_.tell(0, peers::KeepAliveT{.ticket = ticket_});
  }

 private:
  template <class Table>
  void send(Rank rank, Table request, std::span<const std::byte> payload) {
    request.ticket = ticket_;
    leave_in_flight(most_in_flight_ - 1);
    in_flight_.push_back(calls_.start(rank, message_of(request, payload)));
    show_progress();
  }

  void leave_in_flight(std::size_t most) {
    for (; in_flight_.size() > most; in_flight_.pop_front()) calls_.finish(in_flight_.front());
  }

  PeerCalls& calls_;
  std::uint64_t ticket_;
  std::size_t most_in_flight_;
  std::deque<PeerCalls::Pending> in_flight_;
  Clock::time_point next_sign_;
};

}  // namespace hopd::daemon
