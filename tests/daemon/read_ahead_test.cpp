#include "daemon/server/read_ahead.h"

#include <gtest/gtest.h>

#include "daemon/server/arenas.h"
#include "kernels/plan/row_source.h"

namespace hopd::daemon {
namespace {

constexpr double kGiB = 1 << 30;

// The budget is 24 GiB, so a client's quota is 12.
class UsualReadAhead : public testing::Test {
 protected:
  std::shared_ptr<shm::Arena> new_client() {
    const std::uint64_t id = sessions_.size();
    Session& session = sessions_.try_emplace(id, id, 0, User{}).first->second;
    return session.arena(0, 0, Memory::host) = arenas_.make(*hardware_.devices[0], Memory::host);
  }

  double gibibytes(Memory memory) {
    return static_cast<double>(usual_read_ahead({.job = job_, .arena = own_}, memory, sessions_)) /
           kGiB;
  }

  Hardware hardware_{{.device = {.automatic = false},
                      .threads = 1,
                      .memory = {.host_results = Amount::bytes(std::uint64_t{24} << 30)}}};
  Arenas arenas_{hardware_, Amount::percent(50)};
  std::map<std::uint64_t, Session> sessions_;
  std::shared_ptr<shm::Arena> own_ = new_client();
  kernels::GraphView graph_;
  kernels::Job job_{.graph = &graph_};
};

TEST_F(UsualReadAhead, IsLongerOnlyWhereABurstSparesFetches) {
  job_.attributes.emplace_back();
  EXPECT_EQ(gibibytes(Memory::host), 1);
  EXPECT_NEAR(gibibytes(Memory::gpu), 4.8, 0.01);
  const kernels::RowSource pinned{};
  job_.attributes[0].source = &pinned;
  EXPECT_EQ(gibibytes(Memory::host), 1);
  EXPECT_EQ(gibibytes(Memory::gpu), 8);
  graph_.is_part = true;
  EXPECT_EQ(gibibytes(Memory::host), 8);
  job_.attributes.clear();
  EXPECT_EQ(gibibytes(Memory::host), 1);
}

TEST_F(UsualReadAhead, LeavesTheirSharesToClientsThatHoldResults) {
  graph_.is_part = true;
  job_.attributes.emplace_back();
  const std::array others{new_client(), new_client(), new_client()};
  EXPECT_EQ(gibibytes(Memory::host), 8);
  const std::array held{own_->allocate(1, shm::Need::now), others[0]->allocate(1, shm::Need::now),
                        others[1]->allocate(1, shm::Need::now)};
  EXPECT_NEAR(gibibytes(Memory::host), 12.0 / 3 / 9 * 8, 0.01);
}

}  // namespace
}  // namespace hopd::daemon
