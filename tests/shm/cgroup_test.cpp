#include "shm/cgroup.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

namespace hopd::shm {
namespace {

namespace fs = std::filesystem;

// With files as the kernel's manual shows them, since a machine has only one version.
class CgroupFiles : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "hopd-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
  }
  void TearDown() override { fs::remove_all(root_); }

  void write(const fs::path& path, const char* text) const {
    fs::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text << '\n';
  }

  Cgroups listed_as(const char* listing) const {
    write("listing", listing);
    return Cgroups(root_ / "listing", root_);
  }

  fs::path root_;
};

TEST_F(CgroupFiles, InVersion2TheTightestAncestorCountsAndCachedFilesAreFree) {
  write("job/memory.max", "1000");
  write("job/memory.current", "900");
  write("job/memory.stat", "anon 500\nfile 400\nshmem 250\ninactive_file 100\nactive_file 50");
  write("job/cpu.max", "250000 100000");
  write("job/step/memory.max", "800");
  write("job/step/memory.current", "10");
  write("job/step/cpu.max", "max 100000");
  write("job/step/task/memory.max", "max");
  const Cgroups groups = listed_as("0::/job/step/task");
  EXPECT_EQ(groups.memory_limit(), 800);
  EXPECT_EQ(groups.memory_left(), 250);
  EXPECT_EQ(groups.cores(), 3);
}

TEST_F(CgroupFiles, InVersion1AContainerFindsItsOwnGroupAtTheTop) {
  write("memory/memory.limit_in_bytes", "1000");
  write("memory/memory.usage_in_bytes", "1000");
  write("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 30\ntotal_active_file 20");
  write("cpu/cpu.cfs_quota_us", "50000");
  write("cpu/cpu.cfs_period_us", "100000");
  const Cgroups groups =
      listed_as("5:cpuset:/\n4:memory:/docker/a:b\n3:cpu,cpuacct:/docker/a:b\n0::/");
  EXPECT_EQ(groups.memory_left(), 50);
  EXPECT_EQ(groups.cores(), 1);
}

TEST_F(CgroupFiles, NoLimitIsNone) {
  write("memory/memory.limit_in_bytes", "9223372036854771712");
  write("cpu/cpu.cfs_quota_us", "-1");
  write("cpu/cpu.cfs_period_us", "100000");
  const Cgroups groups = listed_as("4:memory:/\n3:cpu:/");
  EXPECT_EQ(groups.memory_left(), std::nullopt);
  EXPECT_EQ(groups.cores(), std::nullopt);
}

}  // namespace
}  // namespace hopd::shm
