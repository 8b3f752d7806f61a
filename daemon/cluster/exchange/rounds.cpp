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

// The old memory is freed first, so that the two are never held together.
void GrowingBuffer::reserve(kernels::Router& router, std::size_t bytes, std::size_t spare) {
  if (size >= bytes) return;
  *this = {};
  *this = {router.allocate(bytes + spare), bytes + spare};
}

std::vector<RoundBuffers> lay_out_own(kernels::Router& router, GrowingBuffer& buffer,
                                      const std::vector<RoundRequests>& requests) {
  std::size_t bytes = 0;
  for (const RoundRequests& each : requests) bytes += bytes_for(each);
  buffer.reserve(router, bytes, bytes / 4);
  std::vector<RoundBuffers> buffers_by_rank;
  std::byte* next = buffer.memory.get();
  for (const RoundRequests& each : requests) {
    buffers_by_rank.push_back(lay_out(each, next));
    router.blank(buffers_by_rank.back().checked);
    next += bytes_for(each);
  }
  return buffers_by_rank;
}

Rounds::Rounds(const ClusterConfig& config, PeerTransport& transport, Membership& membership,
               const Catalog& catalog, Traffic& traffic)
    : config_(config),
      transport_(transport),
      membership_(membership),
      catalog_(catalog),
      traffic_(traffic),
      usual_room_(config.buffer_bytes / std::max(config.ranks() - 1, 1U)),
      buffers_(config.ranks()) {}

bool Rounds::poll(kernels::Router& router) {
  std::shared_ptr<Group> group = membership_.view().group;
  if (channel_ && &channel_->group() != group.get()) drop_exchange(router);
  if (!group) return false;
  if (!channel_) {
    channel_ = std::make_shared<Channel>(config_, transport_, membership_, std::move(group));
  }
  if (!joined_) {
    join(router);
    return true;
  }
  if (!channel_->group().has_round_messages()) return false;
  try {
    run(router, std::vector<RoundRequests>(config_.ranks()),
        std::vector<RoundBuffers>(config_.ranks()));
    wait(router);
  } catch (const GroupEnded&) {  // NOLINT(bugprone-empty-catch): no job of this rank's was in it.
  }
  return true;
}

void Rounds::join(kernels::Router& router) {
  const Group& group = channel_->group();
  const auto give_up = [&](const char* why) {
    membership_.give_up_nccl(group, why);
    drop_exchange(router);
  };
  try {
    if (!exchange_) {
      exchange_ = group.uses_nccl() ? make_nccl_exchange(*channel_, router)
                                    : make_zeromq_exchange(channel_);
    }
    joined_ = exchange_->join(router);
    if (joined_) membership_.joined(group);
  } catch (const GroupEnded& why) {
    give_up(why.what());
  } catch (const std::bad_alloc&) {
    give_up("the GPU is out of memory");
  }
}

void Rounds::leave(kernels::Router& router, const GroupEnded& why) {
  membership_.leave(channel_->group(), why);
  drop_exchange(router);
}

// Work queued behind an aborted transfer now runs on partial data. Every step checks its input.
void Rounds::drop_exchange(kernels::Router& router) {
  exchange_.reset();
  channel_.reset();
  joined_ = false;
  router.wait();
  in_use_.clear();
}

RankSet Rounds::reachable() const {
  return joined_ ? channel_->group().members() : only(config_.rank);
}

// Exchanges Counts with each peer: the requests, and the buffer that is ready for the other side's.
// Only where that buffer is too small does a Grant follow, to say whether it could be grown.
std::vector<Rounds::PeerWork> Rounds::agree(kernels::Router& router,
                                            const std::vector<RoundRequests>& requests,
                                            RankSet& lacked_memory) {
  const std::vector<Rank> peers = channel_->peers();
  channel_->next_round();
  ++traffic_.rounds;
  ++traffic_.exchanges;
  const auto find_room = [&](Rank rank, std::size_t bytes) {
    try {
      buffers_[rank].reserve(router, bytes);
      return true;
    } catch (const std::bad_alloc&) {
      was_short_ = true;
      return false;
    }
  };
  for (const Rank rank : peers) {
    PeerBuffer& buffer = buffers_[rank];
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
      lacked_memory |= only(rank);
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

// Drops the empty transfers, and returns whether any is left.
bool Rounds::count_exchange(std::vector<Transfer>& transfers) {
  std::erase_if(transfers, [](auto& each) { return each.send.empty() && each.receive.empty(); });
  if (transfers.empty()) return false;
  ++traffic_.exchanges;
  auto& bytes = channel_->group().uses_nccl() ? traffic_.nccl_bytes : traffic_.zeromq_bytes;
  for (const Transfer& transfer : transfers) bytes += transfer.send.size();
  return true;
}

Rounds::Answers Rounds::run(kernels::Router& router, const std::vector<RoundRequests>& requests,
                            const std::vector<RoundBuffers>& buffers_by_rank) try {
  Answers answers;
  const bool needs_peers = joined_ && std::ranges::any_of(channel_->peers(), [&](Rank rank) {
                             return !requests[rank].empty();
                           });
  const bool together = needs_peers || (joined_ && channel_->group().has_round_messages());
  const std::vector<PeerWork> peer_work =
      together ? agree(router, requests, answers.lacked_memory) : std::vector<PeerWork>();

  RoundWork work;
  std::vector<Transfer> questions;
  std::vector<Transfer> edges;
  std::vector<Transfer> rows;
  add_work(requests[config_.rank], buffers_by_rank[config_.rank], work);
  for (const PeerWork& peer : peer_work) {
    add_work(peer.requests, peer.buffers, work);
    router.blank(peer.buffers.checked);
    const RoundBuffers own =
        has(answers.lacked_memory, peer.rank) ? RoundBuffers{} : buffers_by_rank[peer.rank];
    questions.push_back({peer.rank, own.questions, peer.buffers.questions});
    edges.push_back({peer.rank, peer.buffers.edge_answers, own.edge_answers});
    rows.push_back({peer.rank, peer.buffers.row_answers, own.row_answers});
  }
  // Planning comes first: it allocates, which would wait for a transfer without a deadline.
  try {
    router.fetcher().plan_lookups({});  // Clears the last round's plan, in case of failure.
    router.plan_picks(work.picks);
    router.fetcher().plan_lookups(work.rows);
  } catch (const std::bad_alloc&) {
    spdlog::error("a round goes unanswered: the device has no memory left to pick its edges in");
    answers.lacked_memory |= only(config_.rank);
    was_short_ = true;
  }
  if (count_exchange(questions)) exchange_->trade(router, questions);
  router.pick();
  router.fetcher().look_up();
  if (count_exchange(edges)) exchange_->trade(router, edges);
  if (count_exchange(rows)) answers.rows = exchange_->trade_rows(router, rows);
  return answers;
} catch (const GroupEnded& why) {
  leave(router, why);
  throw;
} catch (const std::bad_alloc&) {
  const GroupEnded why(membership_.name_of(config_.rank) + " ran out of memory", false);
  if (!channel_) throw;
  leave(router, why);
  throw GroupEnded(why);
}

void Rounds::wait(kernels::Router& router) try {
  joined_ ? exchange_->wait(router) : router.wait();
  in_use_.clear();
} catch (const GroupEnded& why) {
  leave(router, why);
  throw;
}

// Their group may no longer be the present one. If it is, the next `poll` drops its exchange.
void Rounds::wait_for(IncomingRows& rows) try { rows.wait(); } catch (const GroupEnded& why) {
  membership_.leave(rows.group(), why);
  throw;
}

void Rounds::trim() { std::ranges::fill(buffers_, PeerBuffer{}); }

}  // namespace hopd::daemon
