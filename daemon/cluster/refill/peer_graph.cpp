#include "daemon/cluster/refill/peer_graph.h"

#include <algorithm>

namespace hopd::daemon {

PeerGraph::PeerGraph(PeerCalls& calls, Rank rank, const peers::ListingT& listing)
    : calls_(calls), rank_(rank), name_(listing.name) {
  peers::ReplyT reply =
      calls.ask(rank, peers::ReadManifestT{.name = name_, .version = listing.version});
  manifest_ = decode_manifest(std::as_bytes(std::span(reply.bytes)));
  recent_updates_ = std::move(reply.recent_updates);
}

void PeerGraph::copy(const ArrayEntry& like, Array& to) const {
  read_pieces(like, {}, like.bytes, [&](std::uint64_t offset, std::span<const std::byte> piece) {
    to.write(offset, piece);
  });
}

void PeerGraph::read(const ArrayEntry& like, std::span<const std::uint64_t> ids,
                     std::span<std::byte> to) const {
  read_pieces(like, ids, to.size(), [&](std::uint64_t offset, std::span<const std::byte> piece) {
    std::ranges::copy(piece, to.subspan(offset).begin());
  });
}

void PeerGraph::read_pieces(const ArrayEntry& like, std::span<const std::uint64_t> ids,
                            std::uint64_t bytes, const Take& take) const {
  const ArrayEntry* const entry = find(like);
  require_sound(entry != nullptr, "the ranks have different arrays of it");
  peers::ReadArrayT request{.name = name_,
                            .version = manifest_.version(),
                            .array = static_cast<std::uint32_t>(manifest_.index_of(*entry))};
  while (request.offset < bytes) {
    const peers::ReplyT reply = calls_.ask(rank_, request, std::as_bytes(ids));
    require_sound(
        reply.bytes.size() == std::min<std::uint64_t>(kMaxPayload, bytes - request.offset),
        "the ranks disagree on the size of its arrays");
    take(request.offset, std::as_bytes(std::span(reply.bytes)));
    request.offset += reply.bytes.size();
  }
}

}  // namespace hopd::daemon
