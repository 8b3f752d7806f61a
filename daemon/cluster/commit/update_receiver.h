#pragma once

#include "daemon/cluster/transport/peer_message.h"
#include "daemon/store/updater.h"

namespace hopd::daemon {

// This rank's side of the updates that any rank coordinates. One thread uses it.
class UpdateReceiver {
 public:
  UpdateReceiver(const Catalog& catalog, Updater& updater) : catalog_(catalog), updater_(updater) {}

  // Answers the calls from BeginUpdate on in peers.fbs, except StageUpdate. Throws hopd::Error.
  peers::ReplyT answer(const PeerMessage& message);
  Updater::Staged stage(const peers::StageUpdateT& request);

  void abandon_all() { transfers_.clear(); }

 private:
  struct Transfer {
    std::string name;
    IncomingUpdate incoming;
    std::vector<std::uint8_t> facts_in{};
    std::vector<std::uint8_t> facts_out{};
    std::size_t facts_sent = 0;
  };

  Transfer& transfer(std::uint64_t number);
  peers::ReplyT check(const peers::CheckUpdateT& request);
  static LogRecord take_record(Transfer& transfer);
  static peers::ReplyT reply_with(Transfer& transfer, const update::FactsT& facts);
  static peers::ReplyT more_facts(Transfer& transfer);

  const Catalog& catalog_;
  Updater& updater_;
  std::map<std::uint64_t, Transfer> transfers_;
};

}  // namespace hopd::daemon
