#include "daemon/cluster/commit/cluster_load_target.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/cluster/commit/part_builder.h"
#include "daemon/load/whole_image.h"

namespace hopd::daemon {
namespace {

std::optional<std::uint32_t> unless_administrator(User user) {
  return user.is_administrator ? std::nullopt : std::optional(user.uid);
}

}  // namespace

template <class Table>
std::vector<peers::ReplyT> ClusterDepot::ask_everyone(const Table& request) {
  std::vector<Calls::Pending> pending(ranks());
  for (Rank rank = 0; rank < ranks(); ++rank) {
    pending[rank] = calls_.start(rank, letter_of(request));
  }
  std::vector<peers::ReplyT> replies(ranks());
  for (Rank rank = 0; rank < ranks(); ++rank) replies[rank] = calls_.finish(pending[rank]);
  return replies;
}

// Has rank 0 commit a change, and returns once every rank that is still up has obeyed it.
template <class Table>
void ClusterDepot::decide(Table request) {
  const Calls::Pending call = calls_.start(0, letter_of(std::move(request)));
  peers::ReplyT decided;
  try {
    decided = calls_.finish(call);
  } catch (const Error& error) {
    if (!call->lost) throw;
    throw Error(
        error.code(),
        fmt::format("{} It may have committed the change, which will then show on every rank.",
                    error.what()));
  }
  std::vector<Calls::Pending> pending;
  for (Rank rank = 1; rank < ranks() && decided.manifest; ++rank) {
    pending.push_back(calls_.start(rank, letter_of(copy_of(*decided.manifest))));
  }
  for (const Calls::Pending& each : pending) {
    try {
      calls_.finish(each);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it obeys when it returns.
    }
  }
}

// One load: a copy for each rank, or a part.
class ClusterDepot::Spread final : public Destination {
 public:
  Spread(ClusterDepot& depot, std::uint64_t ticket, std::uint64_t room,
         std::optional<std::uint64_t> repairs)
      : depot_(depot),
        ticket_(ticket),
        room_(room),
        repairs_(repairs),
        shipper_(depot.calls_, ticket, depot.ranks()) {}

  // Rank 0 ignores it after a commit.
  ~Spread() override {
    try {
      peers::AbandonT abandon;
      abandon.ticket = ticket_;
      depot_.calls_.tell(0, abandon);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it stays pending for now.
    }
  }

  void show_progress() override { shipper_.show_progress(); }

  ImageWriter& open(const LoadPlan& plan, EdgeCounters& counted) override {
    // The loading rank holds a counter for each node meanwhile.
    std::uint64_t bytes = WholeImage::bytes_for(plan, counted);
    for (const EdgeCounter& each : counted) bytes += each.degrees().size_bytes();
    const bool fits = bytes <= room_;
    if (depot_.ranks() == 1 ||
        (plan.partition.method == wire::PartitionMethod::automatic && fits)) {
      whole_ = std::make_unique<WholeImage>(plan, counted, depot_.budget_);
      return *whole_;
    }
    splitter_ = std::make_unique<Splitter>(plan, counted, depot_.ranks(), shipper_);
    return *splitter_;
  }

  GraphPtr commit(const LoadPlan& plan) override {
    splitter_ ? splitter_->finish() : replicate(std::move(*whole_).finish());
    shipper_.flush();

    peers::StageT stage;
    stage.ticket = ticket_;
    stage.name = plan.name;
    peers::CommitT commit;
    commit.ticket = ticket_;
    commit.version = depot_.ask_everyone(stage).front().version.value_or(0);
    commit.overwrite = plan.overwrite;
    commit.repairs = repairs_;
    commit.user = unless_administrator(plan.user);
    commit.loaded_by = plan.loaded_by;
    // Held from here, since another load may replace it as soon as it is committed.
    const GraphPtr staged = depot_.catalog_.find(plan.name, commit.version);
    depot_.decide(commit);
    return staged ? staged : depot_.catalog_.get(plan.name);
  }

 private:
  void replicate(ImageMemory image) {
    const std::span<const std::byte> bytes = image.segment.bytes();
    const auto others = ranks_in(first_ranks(depot_.ranks()) & ~only(depot_.config_.rank));
    for (const Rank rank : others) shipper_.reserve(rank, bytes.size());
    for (std::size_t done = 0; done < bytes.size(); done += kMaxPayload) {
      const std::span piece = bytes.subspan(done, std::min(kMaxPayload, bytes.size() - done));
      for (const Rank rank : others) shipper_.write(rank, done, piece);
    }
    depot_.keeper_.receive(ticket_, std::move(image));
  }

  ClusterDepot& depot_;
  std::uint64_t ticket_;
  std::uint64_t room_;                    // The least that any rank has for graphs.
  std::optional<std::uint64_t> repairs_;  // Some ranks hold this version, and others have lost it.
  Shipper shipper_;
  std::unique_ptr<WholeImage> whole_;
  std::unique_ptr<Splitter> splitter_;
};

Depot::Start ClusterDepot::begin(const LoadPlan& plan) {
  const std::optional<std::uint64_t> layout = ranks() > 1 ? plan.stated_layout() : std::nullopt;
  const GraphPtr own = catalog_.find_loaded(plan.name, plan.content, layout, plan.overwrite);
  try {
    membership_.require_everyone("load a graph");
  } catch (const Error&) {
    // Only a survey would store it again.
    if (!own || catalog_.unstored().contains(plan.name)) throw;
    return {.loaded = own};
  }

  peers::SurveyT survey;
  survey.name = plan.name;
  survey.content_high = plan.content[0];
  survey.content_low = plan.content[1];
  survey.layout = layout;
  survey.overwrite = plan.overwrite;
  survey.user = unless_administrator(plan.user);
  const std::vector<peers::ReplyT> stock = ask_everyone(survey);
  const auto holds_own = [&](const auto& each) { return own && each.version == own->version(); };
  if (std::ranges::all_of(stock, holds_own)) return {.loaded = own};
  const auto holds_it = [](const auto& each) { return each.version.has_value(); };
  if (!own && holds_it(stock[config_.rank])) return {.later = true};  // It has just been committed.

  peers::OpenT open;
  open.name = plan.name;
  open.content = plan.content[1];
  open.surveyed_at = std::ranges::min_element(stock, {}, &peers::ReplyT::serial)->serial;
  const std::uint64_t ticket = calls_.ask(0, open).ticket;
  if (ticket == 0) return {.later = true};
  const std::uint64_t room = std::ranges::min_element(stock, {}, &peers::ReplyT::room)->room;
  const auto holder = std::ranges::find_if(stock, holds_it);
  if (holder == stock.end())
    return {.destination = std::make_unique<Spread>(*this, ticket, room, std::nullopt)};
  return {.destination = std::make_unique<Spread>(*this, ticket, room, holder->version),
          .owner = holder->loaded_by};
}

void ClusterDepot::drop(const std::string& name) {
  peers::DropOwnT own;
  own.name = name;
  if (!calls_.ask(config_.rank, own).version) return;
  membership_.require_everyone("drop a graph");
  // As for a load that replaces it: a rank that cannot change its files refuses.
  peers::SurveyT survey;
  survey.name = name;
  survey.overwrite = true;
  ask_everyone(survey);
  peers::DropT drop;
  drop.name = name;
  decide(drop);
}

}  // namespace hopd::daemon
