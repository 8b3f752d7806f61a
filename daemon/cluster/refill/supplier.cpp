#include "daemon/cluster/refill/supplier.h"

#include <cstring>
#include <numeric>

#include "daemon/cluster/commit/peer_calls.h"
#include "daemon/cluster/refill/rows_by_id.h"

namespace hopd::daemon {
namespace {

// Appends what fits of `bytes`, after passing over `skip` bytes.
void append(peers::ReplyT& reply, std::span<const std::byte> bytes, std::uint64_t& skip) {
  const std::uint64_t passed = std::min<std::uint64_t>(skip, bytes.size());
  skip -= passed;
  const auto* const first = reinterpret_cast<const std::uint8_t*>(bytes.data()) + passed;
  reply.bytes.insert(reply.bytes.end(), first,
                     first + std::min(bytes.size() - passed, kMaxPayload - reply.bytes.size()));
}

// An array on disk is read in whole rows.
void append_from_disk(peers::ReplyT& reply, const Array& array, const ArrayEntry& entry,
                      std::uint64_t offset) {
  const std::uint64_t row_bytes = entry.row_bytes();
  const std::uint64_t end = std::min(entry.bytes, offset + kMaxPayload);
  std::vector<std::uint64_t> rows(kernels::divide_up(end, row_bytes) - offset / row_bytes);
  std::iota(rows.begin(), rows.end(), offset / row_bytes);
  std::vector<std::byte> bytes(rows.size() * row_bytes);
  array.read_rows(rows, row_bytes, bytes.data());
  std::uint64_t skip = offset % row_bytes;
  append(reply, bytes, skip);
}

}  // namespace

void Supplier::on_message(Rank rank, PeerMessage message) {
  post_([this, rank, call = std::make_shared<PeerMessage>(std::move(message))] {
    answer_call(environment_, rank, *call, [&] {
      const peers::ReadManifestT* const request = call->body.AsReadManifest();
      return request != nullptr ? read(*request) : read(*call->body.AsReadArray(), call->bytes());
    });
  });
}

GraphPtr Supplier::compacted(const std::string& name, std::uint64_t version) {
  if (catalog_.get(name)->has_overlay()) updater_.compact(name);
  GraphPtr graph = catalog_.get(name);
  if (graph->version() != version) throw Error(ErrorCode::graph_gone, "it has another version.");
  if (graph->has_overlay())
    throw Error(ErrorCode::out_of_memory, "it could not compact the graph. See its log.");
  return graph;
}

peers::ReplyT Supplier::read(const peers::ReadManifestT& request) {
  const std::vector<std::byte> manifest =
      encode(compacted(request.name, request.version)->base().manifest());
  peers::ReplyT reply;
  std::uint64_t skip = 0;
  append(reply, manifest, skip);
  const std::shared_ptr<NameLocks> locks = catalog_.locks_of(request.name);
  const std::lock_guard state(locks->state);
  if (const TimelinePtr timeline = catalog_.timeline(request.name))
    reply.recent_updates = timeline->recent();
  return reply;
}

peers::ReplyT Supplier::read(const peers::ReadArrayT& request, std::span<const std::byte> ids) {
  const GraphPtr graph = compacted(request.name, request.version);
  const GraphArrays& arrays = graph->base().arrays();
  const ArrayEntry& entry = arrays.manifest().arrays.at(request.array);
  const Array& array = arrays.at(request.array);
  peers::ReplyT reply;
  std::uint64_t skip = request.offset;
  if (ids.empty()) {
    if (array.on_disk() != nullptr && skip < entry.bytes) {
      append_from_disk(reply, array, entry, skip);
    } else {
      append(reply, array.bytes(), skip);
    }
    return reply;
  }
  const RowsById rows(arrays, entry);
  for (std::uint64_t id = 0; ids.size() >= sizeof id; ids = ids.subspan(sizeof id)) {
    std::memcpy(&id, ids.data(), sizeof id);
    append(reply, rows.at(id), skip);
  }
  return reply;
}

}  // namespace hopd::daemon
