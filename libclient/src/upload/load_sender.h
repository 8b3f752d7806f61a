#pragma once

#include <deque>

#include "libclient/src/graph/graph_handle.h"
#include "libclient/src/upload/book_to_send.h"

namespace hopd::detail {

// Sends the messages of one load, with a few in flight. Any call may throw an earlier one's error.
class LoadSender {
 public:
  explicit LoadSender(const HandleNumber& handle) : handle_(handle) {}

  // Returns the graph's info if the name already holds this content, and otherwise Done.
  wire::ReplyBodyUnion begin(wire::BeginLoadT begin);

  // Calls on_sent(bytes) after each piece.
  void send_book(const BookToSend& book, const std::function<void(std::size_t)>& on_sent);

  template <class Piece>
  void send(Piece piece) {
    if constexpr (requires { piece.handle; }) piece.handle = handle_.get();
    leave_in_flight(kPiecesInFlight - 1);
    in_flight_.push_back(make_call(std::move(piece), Recovery::none));
    handle_.connection().submit(in_flight_.back());
  }

  void flush() { leave_in_flight(0); }
  wire::ReplyBodyUnion commit();

 private:
  static constexpr std::size_t kPiecesInFlight = 4;

  void leave_in_flight(std::size_t most);

  const HandleNumber& handle_;
  std::deque<std::shared_ptr<Call>> in_flight_;
};

}  // namespace hopd::detail
