#include "daemon/cluster/commit/update_receiver.h"

#include "daemon/update/role_values.h"

namespace hopd::daemon {

UpdateReceiver::Transfer& UpdateReceiver::transfer(std::uint64_t number) {
  const auto found = transfers_.find(number);
  if (found != transfers_.end()) return found->second;
  throw Error(ErrorCode::peer_unavailable,
              "it gave the update up when a rank was lost. Nothing was changed; try again.");
}

LogRecord UpdateReceiver::take_record(Transfer& transfer) {
  LogRecord record{transfer.incoming.record()};
  if (!transfer.facts_in.empty()) record.facts.emplace(std::exchange(transfer.facts_in, {}));
  return record;
}

peers::ReplyT UpdateReceiver::reply_with(Transfer& transfer, const update::FactsT& facts) {
  const flatbuffers::FlatBufferBuilder packed = protocol::packed(facts);
  transfer.facts_out.assign(protocol::bytes_of(packed).begin(), protocol::bytes_of(packed).end());
  transfer.facts_sent = 0;
  return more_facts(transfer);
}

peers::ReplyT UpdateReceiver::more_facts(Transfer& transfer) {
  const std::span left = std::span(transfer.facts_out).subspan(transfer.facts_sent);
  const std::span some = left.first(std::min(left.size(), kMaxPayload));
  transfer.facts_sent += some.size();
  peers::ReplyT reply;
  reply.bytes.assign(some.begin(), some.end());
  reply.has_more = some.size() < left.size();
  return reply;
}

peers::ReplyT UpdateReceiver::check(const peers::CheckUpdateT& request) {
  const Transfer& asked = transfer(request.transfer);
  const GraphPtr applied =
      updater_.check({asked.name, 0, {request.user, request.is_administrator}, request.sent_after},
                     *asked.incoming.record());
  const GraphPtr graph = applied ? applied : catalog_.get(asked.name);
  peers::ReplyT reply;
  reply.version = graph->version();
  reply.loaded_by = graph->manifest().loaded_by;
  reply.is_applied = applied != nullptr;
  return reply;
}

peers::ReplyT UpdateReceiver::answer(const PeerMessage& message) {
  const peers::BodyUnion& body = message.body;
  if (const peers::BeginUpdateT* const begin = body.AsBeginUpdate()) {
    transfers_.emplace(begin->transfer,
                       Transfer{begin->name, updater_.receive(begin->name, begin->record_bytes)});
  } else if (const peers::UpdateBytesT* const piece = body.AsUpdateBytes()) {
    Transfer& to = transfer(piece->transfer);
    const std::span bytes(message.payload.data<std::uint8_t>(), message.payload.size());
    piece->are_facts ? void(to.facts_in.insert(to.facts_in.end(), bytes.begin(), bytes.end()))
                     : to.incoming.add(bytes);
  } else if (const peers::CheckUpdateT* const request = body.AsCheckUpdate()) {
    return check(*request);
  } else if (const peers::TryUpdateT* const trial = body.AsTryUpdate()) {
    Transfer& tried = transfer(trial->transfer);
    return reply_with(tried, updater_.try_out(tried.name, take_record(tried)));
  } else if (const peers::SupplyFactsT* const supply = body.AsSupplyFacts()) {
    Transfer& asked = transfer(supply->transfer);
    return reply_with(asked, supply_wanted(*catalog_.get(asked.name),
                                           *FactsMessage(std::exchange(asked.facts_in, {}))));
  } else if (const peers::MoreFactsT* const more = body.AsMoreFacts()) {
    return more_facts(transfer(more->transfer));
  } else if (const peers::EndUpdateT* const end = body.AsEndUpdate()) {
    transfers_.erase(end->transfer);
  }
  return {};
}

Updater::Staged UpdateReceiver::stage(const peers::StageUpdateT& request) {
  Transfer& staged = transfer(request.transfer);
  if (catalog_.get(staged.name)->version() != request.parent)
    throw Error(ErrorCode::graph_gone,
                "the graph was loaded again meanwhile. Send the update again.");
  LogRecord record = take_record(staged);
  record.ticket = request.ticket;
  return updater_.stage(staged.name, record, staged.incoming.tables());
}

}  // namespace hopd::daemon
