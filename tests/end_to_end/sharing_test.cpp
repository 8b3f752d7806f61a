// No client holds up another. Nothing is timed: the long jobs here would outlast any test.
#include "tests/end_to_end/fixture.h"

namespace hopd::test {
namespace {

using testing::HasSubstr;

struct GivingUp {};

class BesideALongJob : public InEachMode {
 protected:
  void SetUp() override {
    InEachMode::SetUp();
    if (IsSkipped()) return;
    daemon_.emplace(config("limits.scored_entries = 1_000_000_000_000_000"));
    other_ = daemon_->connect();
    Edges complete{1000};
    for (std::int64_t i = 0; i < 1000 * 1000; ++i) complete.add(i % 1000, i / 1000);
    load(*other_, complete);
  }

  // Every candidate is near, and so is refused 9,999 times in 10,000.
  static void walk_for_hours(const Client& client) {
    client.graph("g").walk(Ids(8000, 0), {.length = 4096, .p = 1, .q = 0.0001, .device = device()});
  }

  std::uint64_t jobs_waiting() const {
    std::uint64_t sum = 0;
    for (const ClientStatus& each : other_->status().client_list) sum += each.waiting;
    return sum;
  }

  // The client that it returns has given up, once the other one has had each size of job served.
  Client walk_beside_the_other() {
    const auto serve_the_other = [this] {
      if (jobs_waiting() == 0 || !is_walking_) return;
      const Graph graph = other_->graph("g");
      EXPECT_EQ(graph.sample({0}, {.fanouts = {5}, .device = device()}).row.size(), 5);
      EXPECT_EQ(graph.sample(first_ids(1000), {.fanouts = {100}, .device = device()}).row.size(),
                100'000);
      EXPECT_EQ(graph.walk({0}, {.length = 3, .q = 2, .device = device()}).node.shape()[1], 4);
      EXPECT_EQ(jobs_waiting(), 1);
      throw GivingUp();
    };
    Client walker = daemon_->connect({.while_waiting = serve_the_other});
    is_walking_ = true;
    EXPECT_THROW(walk_for_hours(walker), GivingUp);
    is_walking_ = false;
    return walker;
  }

  // A job that runs keeps its graph.
  bool all_jobs_end() const {
    other_->drop("g");
    return eventually([&] { return other_->status().host_graphs.used == 0; });
  }

  std::optional<PrivateDaemon> daemon_;
  std::optional<Client> other_;
  bool is_walking_ = false;
};

TEST_P(BesideALongJob, OthersAreServedAndGivingUpCancelsIt) {
  const Client walker = walk_beside_the_other();
  EXPECT_EQ(walker.graph("g").sample({0}, {.fanouts = {2}}).row.size(), 2);
  EXPECT_TRUE(all_jobs_end());
}

TEST_P(BesideALongJob, KillingItsClientCancelsIt) {
  std::optional<Child> trainer(trainer_command(*daemon_, device()));
  trainer->write_line("walk");
  ASSERT_TRUE(eventually([&] { return jobs_waiting() == 1; }));
  other_->graph("g").sample({0}, {});  // By now the walks have begun.
  trainer.reset();
  EXPECT_TRUE(all_jobs_end());
}

INSTANTIATE_TEST_SUITE_P(, BesideALongJob, testing::Values(kCpu, kGpu), mode_name);

TEST(Admission, AClientPastTheLimitIsToldSoAndMayStillWatch) {
  const PrivateDaemon daemon("device = 'cpu'\nlimits.clients = 2");
  std::vector<Client> clients;
  // The daemon may not yet have seen the probe that started it leave.
  const auto join = [&] {
    try {
      clients.push_back(daemon.connect());
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  ASSERT_TRUE(eventually(join) && eventually(join));
  load(clients[0], star(3));
  EXPECT_THAT(failure(ErrorCode::limit_exceeded, [&] { daemon.connect(); }),
              HasSubstr("limits.clients"));

  std::vector<Client> watchers;
  for (int i = 0; i < 40; ++i) {
    watchers.push_back(daemon.connect({.only_watches = true}));
    EXPECT_EQ(watchers.back().list().size(), 1);
  }
  EXPECT_THAT(failure(ErrorCode::limit_exceeded, [&] { watchers.back().drop("g"); }),
              HasSubstr("only to watch"));
  clients.pop_back();
  EXPECT_TRUE(eventually(join));
}

}  // namespace
}  // namespace hopd::test
