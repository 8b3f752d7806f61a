#include "daemon/cluster/commit/cluster_load_target.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/cluster/commit/part_builder.h"
#include "daemon/load/graph_builder.h"

namespace hopd::daemon {
namespace {

std::optional<std::uint32_t> unless_administrator(User user) {
  return user.is_administrator ? std::nullopt : std::optional(user.uid);
}

}  // namespace

// One load. It sends each rank either a whole copy of the graph or a part.
class ClusterLoadTarget::Transaction final : public LoadTransaction {
 public:
  Transaction(ClusterLoadTarget& target, std::uint64_t ticket, std::uint64_t room,
              std::optional<std::uint64_t> repairs)
      : target_(target),
        ticket_(ticket),
        room_(room),
        repairs_(repairs),
        sender_(target.calls_, ticket, target.ranks()) {}

  // Abandons the load. Rank 0 ignores that if the load has committed.
  ~Transaction() override {
    try {
      target_.calls_.tell(0, peers::AbandonT{.ticket = ticket_});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it stays pending for now.
    }
  }

  void show_progress() override { sender_.show_progress(); }

  GraphWriter& open(const LoadPlan& plan, EdgeCounters& counted) override {
    // The loading rank also holds a degree counter for each node while it builds the graph.
    std::uint64_t bytes = whole_manifest(plan, counted).host_bytes();
    for (const EdgeCounter& each : counted) bytes += each.degrees().size_bytes();
    const bool fits = bytes <= room_;
    if (target_.ranks() == 1 ||
        (plan.partition.method == wire::PartitionMethod::automatic && fits)) {
      whole_ = std::make_unique<GraphBuilder>(plan, counted, target_.budget_);
      return *whole_;
    }
    builder_ = std::make_unique<PartBuilder>(plan, counted, target_.ranks(), sender_);
    return *builder_;
  }

  GraphPtr commit(const LoadPlan& plan) override {
    builder_ ? builder_->finish() : replicate(std::move(*whole_).finish());
    sender_.flush();

    const peers::StageT stage{.ticket = ticket_, .name = plan.name};
    const peers::CommitT commit{
        .ticket = ticket_,
        .version = target_.calls_.ask_everyone(stage).front().version.value_or(0),
        .overwrite = plan.overwrite,
        .repairs = repairs_,
        .user = unless_administrator(plan.user),
        .loaded_by = plan.loaded_by,
        .holders = builder_ ? plan.partition.replicas : target_.ranks()};
    // The graph is held before the commit, since another load may replace it right afterwards.
    const GraphPtr staged = target_.catalog_.find(plan.name, commit.version);
    target_.calls_.decide(message_of(commit));
    return staged ? staged : target_.catalog_.get(plan.name);
  }

 private:
  void replicate(GraphArrays arrays) {
    const auto others = ranks_in(first_ranks(target_.ranks()) & ~only(target_.config_.rank));
    for (const Rank rank : others) sender_.reserve(rank, arrays.manifest());
    for (std::size_t i = 0; i < arrays.manifest().arrays.size(); ++i) {
      const std::span<const std::byte> bytes = arrays.at(i).bytes();
      for (std::size_t done = 0; done < bytes.size(); done += kMaxPayload) {
        const std::span piece = bytes.subspan(done, std::min(kMaxPayload, bytes.size() - done));
        for (const Rank rank : others) sender_.write(rank, i, done, piece);
      }
    }
    target_.applier_.receive(ticket_, std::move(arrays));
  }

  ClusterLoadTarget& target_;
  std::uint64_t ticket_;
  std::uint64_t room_;                    // The least free memory for graphs on any rank.
  std::optional<std::uint64_t> repairs_;  // Some ranks hold this version, and others have lost it.
  PartSender sender_;
  std::unique_ptr<GraphBuilder> whole_;
  std::unique_ptr<PartBuilder> builder_;
};

LoadTarget::Start ClusterLoadTarget::begin(const LoadPlan& plan) {
  std::optional<std::uint64_t> layout = ranks() > 1 ? plan.stated_layout() : std::nullopt;
  // Whole copies are replicas enough, but parts must have those that are asked for.
  const GraphPtr served = catalog_.served(plan.name);
  if (plan.partition.replicas > 1 && served && served->is_part()) layout = plan.partition.layout;
  const GraphPtr own = catalog_.find_loaded(plan.name, plan.content, layout, plan.overwrite);
  try {
    membership_.require_everyone("load a graph");
  } catch (const Error&) {
    // With a rank down, a loaded graph will do unless its files are lost: only a probe writes them.
    if (!own || catalog_.unstored().contains(plan.name)) throw;
    return {.loaded = own};
  }

  const peers::ProbeT probe{.name = plan.name,
                            .content_high = plan.content[0],
                            .content_low = plan.content[1],
                            .layout = layout,
                            .overwrite = plan.overwrite,
                            .user = unless_administrator(plan.user)};
  const std::vector<peers::ReplyT> probed = calls_.ask_everyone(probe);
  const auto holds_own = [&](const auto& each) { return own && each.version == own->version(); };
  if (std::ranges::all_of(probed, holds_own)) return {.loaded = own};
  const auto holds_it = [](const auto& each) { return each.version.has_value(); };
  if (!own && holds_it(probed[config_.rank]))
    return {.later = true};  // Another load has just committed this content.

  const std::uint64_t serial = std::ranges::min_element(probed, {}, &peers::ReplyT::serial)->serial;
  const peers::OpenT open{.name = plan.name, .content = plan.content[1], .probed_at = serial};
  const std::uint64_t ticket = calls_.ask(0, open).ticket;
  if (ticket == 0) return {.later = true};
  const std::uint64_t room = std::ranges::min_element(probed, {}, &peers::ReplyT::room)->room;
  const auto holder = std::ranges::find_if(probed, holds_it);
  if (holder == probed.end())
    return {.transaction = std::make_unique<Transaction>(*this, ticket, room, std::nullopt)};
  return {.transaction = std::make_unique<Transaction>(*this, ticket, room, holder->version),
          .owner = holder->loaded_by};
}

void ClusterLoadTarget::drop(const std::string& name) {
  if (!calls_.ask(config_.rank, peers::DropOwnT{.name = name}).version) return;
  membership_.require_everyone("drop a graph");
  // The probe makes the drop fail early if any rank cannot change its files.
  calls_.ask_everyone(peers::ProbeT{.name = name, .overwrite = true});
  calls_.decide(message_of(peers::DropT{.name = name}));
}

}  // namespace hopd::daemon
