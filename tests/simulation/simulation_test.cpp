// Runs three ranks' membership and commit under seeded schedules. A scenario is some loads, updates
// and drops from any ranks, with messages delayed, repeated and lost. It is run once for each of
// its steps, and the rank that takes that step crashes in it, at times with its disk.
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "tests/simulation/history.h"
#include "tools/bench/processes/private_daemon.h"

namespace hopd::test {
namespace {

constexpr int kChanges = 4;
constexpr int kMostSteps = 20'000;

class Schedule {
 public:
  Schedule(std::uint64_t scenario, int fatal_step, daemon::Hardware& hardware)
      : hardware_(hardware), random_(scenario), fatal_step_(fatal_step) {
    for (Rank rank = 0; rank < kRanks; ++rank) restart(rank);
  }

  // Returns whether it reached the fatal step.
  bool run() {
    for (; !is_over() && !testing::Test::HasFailure(); ++steps_) {
      EXPECT_LT(steps_, kMostSteps) << "the ranks do not settle: " << under_way_
                                    << " changes are under way, and " << history_.state();
      repair_something();
      if (changes_ < kChanges && is_grouped() && one_in(under_way_ == 0 ? 3 : 60)) start_a_change();
      if (changes_ < kChanges && one_in(300)) cause_a_fault();
      take_a_step();
    }
    history_.check_answers();
    return has_crashed_;
  }

  const History& history() const { return history_; }

 private:
  bool one_in(int count) { return random_() % count == 0; }
  Rank any_rank() { return static_cast<Rank>(random_() % kRanks); }
  std::filesystem::path state_dir(Rank rank) const { return folder_.path() / std::to_string(rank); }

  bool is_grouped() const {
    const auto group_of = [](const std::unique_ptr<SimulatedRank>& rank) {
      const auto group = rank ? rank->control().membership().view().group : nullptr;
      return group && group->members() == daemon::first_ranks(kRanks) ? group->epoch() : 0;
    };
    return group_of(ranks_[0]) != 0 &&
           std::ranges::count(ranks_, group_of(ranks_[0]), group_of) == kRanks;
  }

  bool is_over() const {
    return changes_ == kChanges && under_way_ == 0 && is_grouped() && history_.has_settled();
  }

  void restart(Rank rank) {
    std::filesystem::create_directory(state_dir(rank));
    ranks_[rank] =
        std::make_unique<SimulatedRank>(rank, state_dir(rank), hardware_, network_, now_);
    history_.observe(rank, state_dir(rank), ranks_[rank]->catalog());
  }

  void crash(Rank rank) {
    is_crashing_ = true;
    ranks_[rank].reset();
    is_crashing_ = false;
    network_.crash(rank, random_);
  }

  void repair_something() {
    const Rank one = any_rank();
    const Rank other = any_rank();
    if (!ranks_[one] && one_in(8)) restart(one);
    if (one != other && ranks_[one] && ranks_[other] && !network_.is_up(one, other) && one_in(2))
      network_.connect(one, other);
  }

  void cause_a_fault() {
    const Rank rank = any_rank();
    one_in(3) ? crash(rank) : network_.cut(rank, any_rank(), random_);
  }

  void start_a_change() {
    const std::uint64_t number = ++changes_;
    const std::uint64_t kind = number == 1 ? 0 : random_() % 6;
    const auto holders = static_cast<std::uint32_t>(1 + random_() % kRanks);
    SimulatedRank& rank = *ranks_[any_rank()];
    ++under_way_;
    rank.start([=, this, &rank] {
      try {
        if (kind == 5) {
          rank.control().load_target().drop(kName);
        } else if (const auto version =
                       kind < 2 ? load(rank, number, holders) : update(rank, number)) {
          history_.on_acknowledged(*version);
        }
      } catch (const Error& error) {
        if (!is_crashing_ &&
            std::string_view(error.what()).find("may have committed") == std::string::npos)
          history_.on_refused(number);
      }
      --under_way_;
    });
  }

  // Some ways between two ranks are slow, so that their messages are very late.
  std::vector<std::pair<Rank, std::function<void()>>> possible_steps() {
    std::vector<std::pair<Rank, std::function<void()>>> all;
    for (Rank rank = 0; rank < kRanks; ++rank) {
      if (!ranks_[rank]) continue;
      std::vector<std::function<void()>> steps;
      ranks_[rank]->list_steps(steps);
      for (Rank from = 0; from < kRanks; ++from) {
        if (!network_.has_news(from, rank) ||
            ((slow_ways_ >> (from * kRanks + rank) & 1) != 0 && !one_in(8)))
          continue;
        steps.emplace_back(
            [=, this] { network_.deliver(from, rank, ranks_[rank]->control(), one_in(40)); });
      }
      for (auto& step : steps) all.emplace_back(rank, std::move(step));
    }
    return all;
  }

  void take_a_step() {
    const auto steps = possible_steps();
    if (steps.empty() || one_in(200)) return one_in(steps.empty() ? 16 : 1) ? tick() : void();
    const auto& [rank, step] = steps[random_() % steps.size()];
    if (changes_ > 0 && steps_taken_++ == fatal_step_) return die_in(rank, step);
    step();
    daemon::Membership& membership = ranks_[rank]->control().membership();
    const daemon::Membership::View view = membership.view();
    if (view.group && view.reachable != view.group->members()) membership.joined(*view.group);
    history_.observe(rank, state_dir(rank), ranks_[rank]->catalog());
  }

  void tick() {
    now_ += std::chrono::milliseconds(200);
    for (const auto& rank : ranks_) {
      if (rank) rank->control().on_tick();
    }
  }

  void die_in(Rank rank, const std::function<void()>& step) {
    has_crashed_ = true;
    random_.seed(random_() + fatal_step_);
    ranks_[rank]->crash_after_sending(static_cast<int>(random_() % 4));
    step();
    crash(rank);
    if (!one_in(3)) return;
    std::filesystem::remove_all(state_dir(rank));
    history_.on_disk_lost(rank);
  }

  daemon::Hardware& hardware_;
  Random random_;
  std::uint64_t slow_ways_ = random_() & random_() & random_();
  int fatal_step_;
  int steps_ = 0;
  int steps_taken_ = 0;  // By a rank, since the first change began.
  int changes_ = 0;
  int under_way_ = 0;
  bool has_crashed_ = false;
  bool is_crashing_ = false;
  bench::ScratchDir folder_;
  daemon::Clock::time_point now_{std::chrono::hours(1)};
  Network network_;
  History history_;
  std::array<std::unique_ptr<SimulatedRank>, kRanks> ranks_;
};

TEST(Simulation, NoTwoRanksDisagreeOnACommittedVersion) {
  const char* const asked = std::getenv("HOPD_TEST_SCHEDULES");
  const int wanted = asked != nullptr ? std::stoi(asked) : 10'000;
  spdlog::set_level(spdlog::level::off);
  setenv("TMPDIR", "/dev/shm", 1);  // A crash here loses no write, so syncing a disk is wasted.
  daemon::Hardware hardware({.device = {.automatic = false}, .threads = 1});
  std::uint64_t acknowledged = 0;
  for (int schedules = 0, scenario = 0, step = 0; schedules < wanted && !HasFailure();
       ++schedules) {
    SCOPED_TRACE(testing::Message() << "scenario " << scenario << ", crashing at step " << step);
    Schedule schedule(scenario, step++, hardware);
    if (!schedule.run()) std::tie(scenario, step) = std::pair(scenario + 1, 0);
    acknowledged += schedule.history().num_acknowledged();
  }
  EXPECT_TRUE(HasFailure() || acknowledged > wanted / 2U)
      << "too few changes succeed for this to prove much";
}

}  // namespace
}  // namespace hopd::test
