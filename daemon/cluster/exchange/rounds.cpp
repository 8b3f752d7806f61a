#include "daemon/cluster/exchange/rounds.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace hopd::daemon {
namespace {

constexpr std::chrono::seconds kKeepGrownBuffers(10);

std::size_t packed_size(const PeerMessage& message) {
  flatbuffers::FlatBufferBuilder packed;
  packed.Finish(peers::Envelope::Pack(packed, &message));
  return packed.GetSize();
}

// Returns none unless every attribute has the kind and the width that the request states.
std::vector<kernels::AttributeView> attributes_for(const RowRequest& request, const Views& placed) {
  const kernels::IdList list{request.of_edges, request.owner};
  std::vector<kernels::AttributeView> attributes;
  for (const peers::Attribute each : request.attributes) {
    const auto found =
        std::ranges::find_if(placed.attributes, [&](const kernels::AttributeView& own) {
          return own.index == each.index() && own.stored_bytes == each.row_bytes() &&
                 own.list == list;
        });
    if (found == placed.attributes.end()) return {};
    attributes.push_back(*found);
  }
  return attributes;
}

}  // namespace

Rounds::Rounds(const ClusterConfig& config, PeerTransport& transport, Membership& membership,
               const Catalog& catalog, kernels::Router& router, Traffic& traffic)
    : config_(config),
      transport_(transport),
      membership_(membership),
      catalog_(catalog),
      router_(router),
      traffic_(traffic),
      usual_room_(config.buffer_bytes / std::max(config.ranks() - 1, 1U)),
      buffers_(config.ranks()) {}

bool Rounds::poll() {
  std::shared_ptr<Group> group = membership_.view().group;
  if (channel_ && &channel_->group() != group.get()) drop_exchange();
  if (!group) return false;
  if (!channel_) {
    channel_ = std::make_unique<Channel>(config_, transport_, membership_, std::move(group));
  }
  if (!joined_) {
    join();
    return true;
  }
  if (!channel_->group().has_messages()) return false;
  try {
    run(std::vector<RoundRequests>(config_.ranks()), std::vector<RoundBuffers>(config_.ranks()));
    wait();
  } catch (const GroupEnded&) {  // NOLINT(bugprone-empty-catch): no job of this rank's was in it.
  }
  return true;
}

void Rounds::join() {
  const Group& group = channel_->group();
  const auto give_up = [&](const char* why) {
    membership_.give_up_nccl(group, why);
    drop_exchange();
  };
  try {
    if (!exchange_) {
      exchange_ = group.uses_nccl() ? make_nccl_exchange(*channel_, router_)
                                    : make_zeromq_exchange(*channel_, router_);
    }
    joined_ = exchange_->join();
    if (joined_) membership_.joined(group);
  } catch (const GroupEnded& why) {
    give_up(why.what());
  } catch (const std::bad_alloc&) {
    give_up("the GPU is out of memory");
  }
}

void Rounds::leave(const GroupEnded& why) {
  membership_.leave(channel_->group(), why);
  drop_exchange();
}

// Work queued behind an aborted transfer now runs on partial data. Every step checks its input.
void Rounds::drop_exchange() {
  exchange_.reset();
  channel_.reset();
  joined_ = false;
  router_.wait();
  in_use_.clear();
}

RankSet Rounds::reachable() const {
  return joined_ ? channel_->group().members() : only(config_.rank);
}

// The old buffer is freed first, so that the two never take memory together.
void Rounds::reserve(Buffer& buffer, std::size_t bytes) {
  if (buffer.size >= bytes) return;
  buffer = {};
  buffer = {router_.allocate(bytes), bytes};
}

std::vector<RoundBuffers> Rounds::lay_out_own(const std::vector<RoundRequests>& requests) {
  Buffer& buffer = buffers_[config_.rank];
  std::size_t bytes = 0;
  for (const RoundRequests& each : requests) bytes += bytes_for(each);
  if (bytes > buffer.size) reserve(buffer, bytes + bytes / 4);
  std::vector<RoundBuffers> buffers_by_rank;
  std::byte* next = buffer.memory.get();
  for (const RoundRequests& each : requests) {
    buffers_by_rank.push_back(lay_out(each, next));
    router_.blank(buffers_by_rank.back().checked);
    next += bytes_for(each);
  }
  return buffers_by_rank;
}

// Exchanges Counts with each peer: the requests, and the buffer that is ready for the other side's.
// Only where that buffer is too small does a Grant follow, to say whether it could be grown.
std::vector<Rounds::PeerWork> Rounds::agree(const std::vector<RoundRequests>& requests) {
  const std::vector<Rank> peers = channel_->peers();
  channel_->next_round();
  ++traffic_.rounds;
  ++traffic_.exchanges;
  const auto find_room = [&](Rank rank, std::size_t bytes) {
    try {
      reserve(buffers_[rank], bytes);
      return true;
    } catch (const std::bad_alloc&) {
      was_short_ = true;
      return false;
    }
  };
  for (const Rank rank : peers) {
    Buffer& buffer = buffers_[rank];
    if (buffer.size > usual_room_ && Clock::now() > buffer.last_outgrown + kKeepGrownBuffers) {
      buffer = {};
    }
    find_room(rank, usual_room_);
    PeerMessage counts = message_of(counts_of(requests[rank], buffers_[rank].size));
    traffic_.count_bytes += packed_size(counts);
    channel_->send(rank, std::move(counts));
  }

  std::vector<PeerWork> peer_work;
  RankSet awaited = 0;
  bool grown = false;
  for (const Rank rank : peers) {
    const PeerMessage message = channel_->take(rank, peers::Body::Counts);
    if (bytes_for(requests[rank]) > message.body.AsCounts()->room) awaited |= only(rank);
    const std::optional<RoundRequests> sound = requests_in(*message.body.AsCounts());
    channel_->require(sound.has_value(), rank);
    RoundRequests theirs = sound.value_or(RoundRequests{});
    if (const std::size_t bytes = bytes_for(theirs); bytes > buffers_[rank].size) {
      const peers::GrantT grant{.granted = find_room(rank, bytes + bytes / 4)};
      if (!grant.granted) theirs = {};
      channel_->send(rank, message_of(grant));
      grown = true;
    }
    if (bytes_for(theirs) > usual_room_) buffers_[rank].last_outgrown = Clock::now();
    peer_work.push_back({rank, theirs, lay_out(theirs, buffers_[rank].memory.get())});
  }
  for (const Rank rank : ranks_in(awaited)) {
    if (!channel_->take(rank, peers::Body::Grant).body.AsGrant()->granted) {
      lacked_memory_ |= only(rank);
    }
  }
  if (grown || awaited != 0) ++traffic_.exchanges;
  return peer_work;
}

void Rounds::add_work(const RoundRequests& requests, const RoundBuffers& buffers, RoundWork& work) {
  const auto placement_of = [&](std::uint64_t version) {
    auto& [graph, views] = in_use_[version];
    if (!graph) graph = catalog_.find_part(version);
    if (graph && !views) views = graph->views(0);
    return views.get();
  };
  for (std::size_t i = 0; i < requests.picks.size(); ++i) {
    const PickRequest& request = requests.picks[i];
    const Views* const placed = placement_of(request.version);
    if (placed == nullptr || request.relation >= placed->view.relations.size()) continue;
    const kernels::RelationView& relation = placed->view.relations[request.relation];
    if (!request.rule.suits(relation.csc)) continue;
    work.picks.push_back(
        {relation.csc, relation.part, request.rule, request.key, request.demand, buffers.picks[i]});
  }
  for (std::size_t i = 0; i < requests.rows.size(); ++i) {
    const RowRequest& request = requests.rows[i];
    const Views* const placed = placement_of(request.version);
    if (placed == nullptr) continue;
    std::vector<kernels::AttributeView> attributes = attributes_for(request, *placed);
    if (attributes.empty()) continue;
    const kernels::IdList list{request.of_edges, request.owner};
    work.rows.push_back({placed->view.row_locator(list), std::move(attributes), buffers.rows[i]});
  }
}

void Rounds::trade(std::vector<Transfer> transfers) {
  std::erase_if(transfers, [](auto& each) { return each.send.empty() && each.receive.empty(); });
  if (transfers.empty()) return;
  ++traffic_.exchanges;
  auto& bytes = channel_->group().uses_nccl() ? traffic_.nccl_bytes : traffic_.zeromq_bytes;
  for (const Transfer& transfer : transfers) bytes += transfer.send.size();
  exchange_->trade(transfers);
}

void Rounds::run(const std::vector<RoundRequests>& requests,
                 const std::vector<RoundBuffers>& buffers_by_rank) try {
  lacked_memory_ = 0;
  const bool needs_peers = joined_ && std::ranges::any_of(channel_->peers(), [&](Rank rank) {
                             return !requests[rank].empty();
                           });
  const bool together = needs_peers || (joined_ && channel_->group().has_messages());
  const std::vector<PeerWork> peer_work = together ? agree(requests) : std::vector<PeerWork>();

  RoundWork work;
  std::vector<Transfer> questions;
  std::vector<Transfer> answers;
  add_work(requests[config_.rank], buffers_by_rank[config_.rank], work);
  for (const PeerWork& peer : peer_work) {
    add_work(peer.requests, peer.buffers, work);
    router_.blank(peer.buffers.checked);
    const RoundBuffers own =
        has(lacked_memory_, peer.rank) ? RoundBuffers{} : buffers_by_rank[peer.rank];
    questions.push_back({peer.rank, own.questions, peer.buffers.questions});
    answers.push_back({peer.rank, peer.buffers.answers, own.answers});
  }
  // Planning comes first: it allocates, which would wait for a transfer without a deadline.
  try {
    router_.fetcher().plan_lookups({});  // Clears the last round's plan, in case of failure.
    router_.plan_picks(work.picks);
    router_.fetcher().plan_lookups(work.rows);
  } catch (const std::bad_alloc&) {
    spdlog::error("a round goes unanswered: the device has no memory left to pick its edges in");
    lacked_memory_ |= only(config_.rank);
    was_short_ = true;
  }
  trade(std::move(questions));
  router_.pick();
  router_.fetcher().look_up();
  trade(std::move(answers));
} catch (const GroupEnded& why) {
  leave(why);
  throw;
} catch (const std::bad_alloc&) {
  const GroupEnded why(membership_.name_of(config_.rank) + " ran out of memory", false);
  if (!channel_) throw;
  leave(why);
  throw GroupEnded(why);
}

void Rounds::wait() try {
  joined_ ? exchange_->wait() : router_.wait();
  in_use_.clear();
} catch (const GroupEnded& why) {
  leave(why);
  throw;
}

void Rounds::trim() { std::ranges::fill(buffers_, Buffer{}); }

}  // namespace hopd::daemon
