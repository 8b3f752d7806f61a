#include "daemon/engine/scheduler.h"

#include <gmock/gmock.h>

#include "kernels/sampler.h"

namespace hopd::daemon {
namespace {

using testing::ElementsAre;

constexpr std::uint32_t kJob = 1'000'000;

QueuedJob queued_job(std::uint64_t client, std::uint32_t edges, std::uint64_t request = 0) {
  return {.reply_to = {client, request}, .job = {.steps = {{.capacity = {edges, 0}}}}};
}

void add_many(Scheduler& scheduler, std::uint64_t client, std::uint32_t edges, int count) {
  for (int i = 0; i < count; ++i) scheduler.add(queued_job(client, edges, i));
}

std::vector<std::uint64_t> next(Scheduler& scheduler,
                                std::uint64_t ReplyTo::* field = &ReplyTo::client) {
  std::vector<std::uint64_t> values;
  for (const QueuedJob& queued : scheduler.next_burst()) values.push_back(queued.reply_to.*field);
  return values;
}

TEST(Scheduler, ALoneJobGoesAtOnceWhateverItsSize) {
  Scheduler scheduler(kJob);
  scheduler.add(queued_job(1, 100 * kJob));
  EXPECT_THAT(next(scheduler), ElementsAre(1));
  EXPECT_TRUE(scheduler.empty());
}

TEST(Scheduler, ABurstEndsOnAWholeRoundOfJobs) {
  Scheduler scheduler(10 * kJob, 4);
  add_many(scheduler, 1, kJob, 11);
  EXPECT_EQ(next(scheduler).size(), 8);
  EXPECT_EQ(next(scheduler).size(), 3);
}

TEST(Scheduler, SharesByWorkAndNotByCount) {
  Scheduler scheduler(100 * kJob);
  add_many(scheduler, 1, 3 * kJob, 3);
  add_many(scheduler, 2, kJob, 6);
  EXPECT_THAT(next(scheduler), ElementsAre(1, 2, 2, 2, 1, 2, 2, 2, 1));
}

TEST(Scheduler, ANewcomerNeitherWaitsForABacklogNorOwnsTheEngine) {
  Scheduler scheduler(4 * kJob + kJob / 2);
  add_many(scheduler, 1, kJob, 100);
  for (int burst = 0; burst < 10; ++burst) next(scheduler);
  add_many(scheduler, 2, kJob, 100);
  EXPECT_THAT(next(scheduler), ElementsAre(2, 1, 2, 1));
}

TEST(Scheduler, ABurstHasAtMostWhatASamplerTakes) {
  Scheduler scheduler(100 * kJob);
  add_many(scheduler, 1, 1, 100);
  EXPECT_EQ(next(scheduler).size(), kernels::kMaxBurstJobs);
}

TEST(Scheduler, ARerunGoesFirstAndAloneIfItMust) {
  Scheduler scheduler(100 * kJob);
  add_many(scheduler, 1, kJob, 2);
  QueuedJob rerun = queued_job(1, kJob, 9);
  rerun.alone = true;
  scheduler.add_rerun(std::move(rerun));
  EXPECT_THAT(next(scheduler, &ReplyTo::request), ElementsAre(9));
  EXPECT_THAT(next(scheduler, &ReplyTo::request), ElementsAre(0, 1));
}

void add_read_ahead(Scheduler& scheduler, std::uint64_t client, int count) {
  for (int i = 0; i < count; ++i) {
    QueuedJob queued = queued_job(client, kJob, i);
    queued.need = shm::Need::ahead;
    scheduler.add(std::move(queued));
  }
}

TEST(Scheduler, AnAwaitedJobPassesItsClientsReadAhead) {
  Scheduler scheduler(100 * kJob);
  add_read_ahead(scheduler, 1, 2);
  scheduler.add(queued_job(1, kJob, 8));
  scheduler.add(queued_job(1, kJob, 9));
  EXPECT_THAT(next(scheduler, &ReplyTo::request), ElementsAre(8, 9, 0, 1));
}

TEST(Scheduler, RerunsKeepTheirOrderAndAnAwaitedOneStillPassesReadAhead) {
  Scheduler scheduler(100 * kJob);
  const auto job = [](std::uint64_t request, shm::Need need) {
    QueuedJob queued = queued_job(1, kJob, request);
    queued.reply_to.arrived += std::chrono::seconds(request);
    queued.need = need;
    return queued;
  };
  scheduler.add(job(3, shm::Need::ahead));
  scheduler.add_rerun(job(1, shm::Need::ahead));
  scheduler.add_rerun(job(2, shm::Need::ahead));
  scheduler.add_rerun(job(4, shm::Need::now));
  EXPECT_THAT(next(scheduler, &ReplyTo::request), ElementsAre(4, 1, 2, 3));
}

TEST(Scheduler, AwaitedJobsPassOthersReadAheadButDoNotStarveIt) {
  Scheduler scheduler(3 * kJob + kJob / 2);
  add_read_ahead(scheduler, 1, 100);
  add_many(scheduler, 2, kJob, 100);
  EXPECT_THAT(next(scheduler), ElementsAre(2, 2, 2));
  EXPECT_THAT(next(scheduler), testing::Contains(1));
}

TEST(Scheduler, AForgottenClientLeavesNothing) {
  Scheduler scheduler(kJob);
  add_many(scheduler, 1, kJob, 5);
  EXPECT_EQ(scheduler.forget(1).size(), 5);
  scheduler.add_rerun(queued_job(1, kJob));
  EXPECT_TRUE(scheduler.empty());
}

}  // namespace
}  // namespace hopd::daemon
