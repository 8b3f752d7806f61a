#include "daemon/load/update_intake.h"

#include "libclient/protocol/checks.h"

namespace hopd::daemon {

GraphPtr UpdateIntake::add(std::uint64_t client, User user, const wire::UpdatePiece& piece) {
  const std::pair key(client, piece.handle());
  auto earlier = updates_.extract(key);
  std::unique_ptr<UpdateTransaction> update;
  if (const wire::UpdateStart* const start = piece.first()) {
    protocol::check_graph_name(protocol::text_of(start->name()));
    update =
        target_.begin({start->name()->str(), start->update_bytes(), user, start->sent_after()});
  } else if (earlier) {
    update = std::move(earlier.mapped());
  } else {
    throw Error(ErrorCode::graph_gone, "the daemon knows of no such update. Send it again.");
  }
  update->add(protocol::span_of(piece.bytes()));
  if (piece.is_last()) return update->commit();
  updates_[key] = std::move(update);
  return nullptr;
}

}  // namespace hopd::daemon
