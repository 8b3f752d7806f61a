#include "libclient/src/upload/load_sender.h"

#include <thread>

#include "libclient/protocol/limits.h"

namespace hopd::detail {

// The daemon says "later" only while another client's load of this content makes progress.
wire::ReplyBodyUnion LoadSender::begin(wire::BeginLoadT begin) {
  constexpr std::chrono::milliseconds kAskAgainAfter(50);
  begin.handle = handle_.get();
  for (;; std::this_thread::sleep_for(kAskAgainAfter)) {
    wire::ReplyBodyUnion reply = handle_.connection().ask(wire::BeginLoadT(begin), Recovery::none);
    if (reply.AsLater() == nullptr) return reply;
  }
}

void LoadSender::send_book(const BookToSend& book,
                           const std::function<void(std::size_t)>& on_sent) {
  const auto send_list = [&]<class T>(std::vector<T> wire::LoadBookT::* field,
                                      const std::vector<T>& values) {
    constexpr std::size_t kPiece = protocol::kMessageBytes / sizeof(T);
    for (std::size_t done = 0; done < values.size(); done += kPiece) {
      const std::span some =
          std::span(values).subspan(done, std::min(kPiece, values.size() - done));
      wire::LoadBookT piece;
      (piece.*field).assign(some.begin(), some.end());
      send(std::move(piece));
      on_sent(some.size_bytes());
    }
  };
  send_list(&wire::LoadBookT::owners, book.owners);
  send_list(&wire::LoadBookT::copied, book.copied);
}

wire::ReplyBodyUnion LoadSender::commit() {
  flush();
  return handle_.connection().ask(wire::CommitLoadT{.handle = handle_.get()}, Recovery::none);
}

void LoadSender::leave_in_flight(std::size_t most) {
  for (; in_flight_.size() > most; in_flight_.pop_front())
    handle_.connection().take_answer(in_flight_.front());
}

}  // namespace hopd::detail
