#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <thread>

#include "daemon/disk/disk_array.h"

namespace hopd::daemon {
namespace {

using RowIds = std::vector<std::uint64_t>;
using Bytes = std::vector<std::byte>;

// As a container's filter does, but only for the calling thread and those that it starts.
bool forbid_io_uring() {
  std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

class OnDisk : public testing::Test {
 protected:
  // Appends random rows in pieces of random sizes.
  std::unique_ptr<DiskArray> write(std::uint64_t rows, std::uint32_t row_bytes) {
    row_bytes_ = row_bytes;
    table_.resize(rows * row_bytes);
    std::ranges::generate(table_, [&] { return static_cast<std::byte>(random_()); });
    auto array = std::make_unique<DiskArray>(
        disk_, DiskArray::Description{"g", "x", table_.size(), row_bytes}, testing::TempDir());
    for (std::span<const std::byte> rest = table_; !rest.empty();) {
      const std::span piece = rest.first(std::min<std::size_t>(rest.size(), random_() % 20'000));
      array->append(piece);
      rest = rest.subspan(piece.size());
    }
    EXPECT_EQ(array->seal().digest, digest_of(table_));
    return array;
  }

  // Returns how many came from the disk.
  std::uint64_t expect_rows(DiskArray& array, const RowIds& ids) {
    Bytes expected;
    for (const std::uint64_t id : ids)
      std::ranges::copy(std::span(table_).subspan(id * row_bytes_, row_bytes_),
                        std::back_inserter(expected));
    Bytes got(expected.size());
    const std::uint64_t from_disk = array.read(ids, got.data());
    EXPECT_TRUE(got == expected) << ids.size() << " rows of " << row_bytes_ << " bytes";
    return from_disk;
  }

  template <class ChanceOf>
  RowIds draw(ChanceOf chance_of) {
    RowIds ids;
    for (std::uint64_t id = 0; id < table_.size() / row_bytes_; ++id) {
      if (std::bernoulli_distribution(chance_of(id))(random_)) ids.push_back(id);
    }
    return ids;
  }

  void expect_any_rows_of_any_width() {
    for (const std::uint32_t row_bytes : {1, 104, 400, 4096, 4099, 70'000, 300'001}) {
      const auto array = write(row_bytes == 1 ? 100'000 : 12'000'000 / row_bytes, row_bytes);
      for (const double chance : {0.0, 0.001, 0.02, 0.3, 1.0})
        expect_rows(*array, draw([&](std::uint64_t /*id*/) { return chance; }));
    }
  }

  shm::Budget budget_{1'000'000};
  Disk disk_{budget_};

 private:
  std::mt19937 random_{1};
  Bytes table_;
  std::uint32_t row_bytes_ = 0;
};

TEST_F(OnDisk, AnyRowsOfAnyWidthAreRead) { expect_any_rows_of_any_width(); }

TEST_F(OnDisk, ThreadsReadThemWhereIoUringIsForbidden) {
  bool is_forbidden = false;
  std::thread([&] {
    is_forbidden = forbid_io_uring();
    if (is_forbidden) expect_any_rows_of_any_width();
  }).join();
  if (!is_forbidden) GTEST_SKIP() << "this kernel has no seccomp filters";
}

TEST_F(OnDisk, TheCacheComesCloseToTheBestFixedOneAndFollowsAChange) {
  constexpr std::uint64_t kRows = 10'000;
  const auto array = write(kRows, 400);
  array->fit_cache();
  for (const std::uint64_t hottest : {3000, 8000}) {
    const auto chance_of = [&](std::uint64_t id) {
      return std::min(1.0, 200.0 / static_cast<double>((id + kRows - hottest) % kRows + 1));
    };
    for (int burst = 0; burst < 400; ++burst) expect_rows(*array, draw(chance_of));
    double reads = 0;
    double misses = 0;
    for (int burst = 0; burst < 50; ++burst) {
      const RowIds ids = draw(chance_of);
      reads += static_cast<double>(ids.size());
      misses += static_cast<double>(expect_rows(*array, ids));
    }
    const std::uint64_t cached = array->cached_bytes() / 400;
    ASSERT_GT(cached, 900);
    double best_hits = 0;
    for (std::uint64_t i = 0; i < cached; ++i) best_hits += 50 * chance_of((hottest + i) % kRows);
    EXPECT_GT(1 - misses / reads, best_hits / reads - 0.03);
  }
}

TEST_F(OnDisk, TheCacheShrinksAsGraphsTakeTheBudget) {
  const auto array = write(10'000, 400);
  const RowIds all = draw([](std::uint64_t /*id*/) { return 1.0; });
  std::vector<std::optional<shm::Reservation>> graphs;
  for (int step = 0; step <= 4; ++step, graphs.push_back(budget_.reserve(250'000))) {
    array->fit_cache();
    expect_rows(*array, all);
    EXPECT_LE(array->cached_bytes(), (budget_.limit() - budget_.used()) / 2);
    EXPECT_EQ(expect_rows(*array, all), all.size() - array->cached_bytes() / 400);
  }
}

}  // namespace
}  // namespace hopd::daemon
