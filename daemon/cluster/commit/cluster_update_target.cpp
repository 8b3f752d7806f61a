#include "daemon/cluster/commit/cluster_update_target.h"

#include <fmt/format.h>

#include <random>

#include "daemon/cluster/commit/manifest.h"

namespace hopd::daemon {
namespace {

// Another rank's update of the graph is awaited for this long, before the client is told to send
// anew.
constexpr std::chrono::seconds kAwaitTurnFor(5);
constexpr std::chrono::milliseconds kAskForTurnEvery(1);

// Each trial learns the rows that the last one lacked, and few steps depend on the one before.
constexpr int kMostTrials = 8;

std::uint64_t new_transfer() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

template <class Table>
void move_all(std::vector<Table>& from, std::vector<Table>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

class ClusterUpdate final : public UpdateTransaction {
 public:
  ClusterUpdate(const ClusterConfig& config, const Catalog& catalog, PeerCalls& calls,
                UpdateRequest request)
      : config_(config), catalog_(catalog), calls_(calls), request_(std::move(request)) {}
  ClusterUpdate(const ClusterUpdate&) = delete;
  ClusterUpdate& operator=(const ClusterUpdate&) = delete;

  // Rank 0 takes back the ticket by the transfer's number. This rank may never have learnt the
  // ticket, if it gave up on rank 0 just after asking for it.
  ~ClusterUpdate() override {
    try {
      for (Rank rank = 0; rank < config_.ranks(); ++rank)
        calls_.tell(rank, peers::EndUpdateT{.transfer = transfer_});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it stays pending for now.
    }
  }

  void begin() {
    calls_.ask_everyone(peers::BeginUpdateT{
        .transfer = transfer_, .name = request_.name, .record_bytes = request_.record_bytes});
  }

  void add(std::span<const std::uint8_t> piece) override { send(piece, false); }

  GraphPtr commit() override {
    take_turn();
    const peers::ReplyT checked = calls_.ask(
        config_.rank, peers::CheckUpdateT{.transfer = transfer_,
                                          .user = request_.user.uid,
                                          .is_administrator = request_.user.is_administrator,
                                          .sent_after = request_.sent_after});
    const std::uint64_t parent = checked.version.value_or(0);
    if (checked.is_applied) return held_or_newest(catalog_.find(request_.name, parent));
    if (catalog_.get(request_.name)->is_part()) send(gather_facts());
    const peers::StageUpdateT stage{.transfer = transfer_, .ticket = ticket_, .parent = parent};
    const peers::CommitT commit{.ticket = ticket_,
                                .version = calls_.ask_everyone(stage).front().version.value_or(0),
                                .repairs = parent,
                                .loaded_by = checked.loaded_by};
    // The version is held before the commit, since another update may follow right afterwards.
    const GraphPtr staged = catalog_.find(request_.name, commit.version);
    // If the outcome is unknown, the client sends the update again, as after this daemon's own
    // death.
    calls_.decide(message_of(commit), ErrorCode::daemon_unavailable);
    return held_or_newest(staged);
  }

 private:
  GraphPtr held_or_newest(const GraphPtr& held) const {
    return held ? held : catalog_.get(request_.name);
  }

  void send(std::span<const std::uint8_t> bytes, bool are_facts) {
    for (std::size_t done = 0; done < bytes.size(); done += kMaxPayload) {
      calls_.ask_everyone(
          peers::UpdateBytesT{.transfer = transfer_, .are_facts = are_facts},
          std::as_bytes(bytes.subspan(done, std::min(kMaxPayload, bytes.size() - done))));
    }
  }

  void send(const update::FactsT& facts) {
    send(protocol::bytes_of(protocol::packed(facts)), true);
  }

  // Gets the graph's one ticket for updates. Every rank then has the version that this one follows.
  void take_turn() {
    const peers::OpenT open{
        .name = request_.name, .content = transfer_, .probed_at = UINT64_MAX, .is_update = true};
    peers::ReplyT opened = calls_.ask(0, open);
    Environment& environment = calls_.environment();
    for (const auto end = environment.now() + kAwaitTurnFor; !opened.manifest;
         opened = calls_.ask(0, open)) {
      if (environment.now() > end)
        throw Error(ErrorCode::graph_gone, "other updates are under way. Send this one again.");
      environment.sleep_for(kAskForTurnEvery);
    }
    ticket_ = opened.ticket;
    calls_.ask_everyone(*opened.manifest);
    if (listing_of(*opened.manifest, request_.name) != nullptr) return;
    catalog_.get(request_.name);
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("graph '{}' was loaded outside the cluster, and only this rank has it. Load it "
                    "again before you update it.",
                    request_.name));
  }

  // Joins the facts with which all ranks answer `request`.
  template <class Request>
  update::FactsT collect(const Request& request) {
    std::vector<peers::ReplyT> replies = calls_.ask_everyone(request);
    update::FactsT all;
    for (Rank rank = 0; rank < config_.ranks(); ++rank) {
      std::vector<std::uint8_t> bytes = std::move(replies[rank].bytes);
      for (bool has_more = replies[rank].has_more; has_more;) {
        const peers::ReplyT more = calls_.ask(rank, peers::MoreFactsT{.transfer = transfer_});
        bytes.insert(bytes.end(), more.bytes.begin(), more.bytes.end());
        has_more = more.has_more;
      }
      update::FactsT theirs;
      FactsMessage(std::move(bytes))->UnPackTo(&theirs);
      move_all(theirs.rows, all.rows);
      move_all(theirs.columns, all.columns);
      move_all(theirs.wanted, all.wanted);
    }
    return all;
  }

  // A part lacks some weights and times, and the new degrees of the columns that it does not hold.
  update::FactsT gather_facts() {
    update::FactsT known;
    for (int trial = 0; trial < kMostTrials; ++trial) {
      update::FactsT learned = collect(peers::TryUpdateT{.transfer = transfer_});
      if (learned.wanted.empty()) {
        known.columns = std::move(learned.columns);
        return known;
      }
      learned.columns.clear();
      send(learned);
      update::FactsT supplied = collect(peers::SupplyFactsT{.transfer = transfer_});
      move_all(supplied.rows, known.rows);
      send(known);
    }
    throw Error(ErrorCode::internal, "the ranks could not supply the rows that the update needs.");
  }

  const ClusterConfig& config_;
  const Catalog& catalog_;
  PeerCalls& calls_;
  UpdateRequest request_;
  std::uint64_t transfer_ = new_transfer();
  std::uint64_t ticket_ = 0;
};

class ClusterUpdateTarget final : public UpdateTarget {
 public:
  ClusterUpdateTarget(const ClusterConfig& config, const Catalog& catalog, const Updater& updater,
                      Membership& membership, PeerCalls& calls)
      : config_(config),
        catalog_(catalog),
        updater_(updater),
        membership_(membership),
        calls_(calls) {}

  std::unique_ptr<UpdateTransaction> begin(UpdateRequest request) override {
    updater_.check_rights(request);
    membership_.require_everyone("update a graph");
    auto update = std::make_unique<ClusterUpdate>(config_, catalog_, calls_, std::move(request));
    update->begin();
    return update;
  }

 private:
  const ClusterConfig& config_;
  const Catalog& catalog_;
  const Updater& updater_;
  Membership& membership_;
  PeerCalls& calls_;
};

}  // namespace

std::unique_ptr<UpdateTarget> make_cluster_update_target(const ClusterConfig& config,
                                                         const Catalog& catalog,
                                                         const Updater& updater,
                                                         Membership& membership, PeerCalls& calls) {
  return std::make_unique<ClusterUpdateTarget>(config, catalog, updater, membership, calls);
}

}  // namespace hopd::daemon
