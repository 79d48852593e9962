// A container's limits, read from copies of the kernel's tables.
#include "support/resources.hpp"

#include <gtest/gtest.h>

#include <map>

#include "tests/helpers/files.hpp"

namespace pixlane::test {
namespace {

class Machine : public Scratch {
 public:
  explicit Machine(const std::map<std::string, std::string>& files) {
    for (const auto& [name, content] : files) {
      std::filesystem::create_directories((path() / name).parent_path());
      put(name, content);
    }
  }
};

int processors_under(const std::map<std::string, std::string>& files) {
  return core::available_processors(Machine(files).path());
}

TEST(CpuQuota, LimitsTheProcessorsInEitherKindOfControlGroup) {
  const int all = processors_under({});
  if (all < 2) GTEST_SKIP() << "it takes two processors";
  const auto unified = [](const char* own, const char* parents) {
    return processors_under({{"proc/self/cgroup", "0::/pod/app\n"},
                             {"sys/fs/cgroup/pod/app/cpu.max", own},
                             {"sys/fs/cgroup/pod/cpu.max", parents}});
  };
  EXPECT_EQ(unified("max 100000\n", "max 100000\n"), all);
  EXPECT_EQ(unified("100000 100000\n", "max 100000\n"), 1);
  EXPECT_EQ(unified("150000 100000\n", "max 100000\n"), 2);
  EXPECT_EQ(unified("max 100000\n", "20000 100000\n"), 1);
  // A container sees its own group at the top, whatever its name.
  const auto separate = [](const char* quota) {
    return processors_under({{"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n"},
                             {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                             {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(separate("-1\n"), all);
  EXPECT_EQ(separate("50000\n"), 1);
}

TEST(AvailableMemory, CountsCachedFilesAsFreeAndKeepsWithinTheControlGroup) {
  const Machine machine({{"proc/meminfo", "MemFree: 10 kB\nMemAvailable: 9000 kB\n"},
                         {"sys/fs/cgroup/memory.max", "5000000\n"},
                         {"sys/fs/cgroup/memory.stat", "anon 1000000\nfile 3900000\n"}});
  EXPECT_EQ(core::available_bytes(machine.path()), 9000U * 1024);
  std::filesystem::create_directories(machine / "proc/self");
  machine.put("proc/self/cgroup", "0::/\n");
  EXPECT_EQ(core::available_bytes(machine.path()), 4'000'000U);
}

}  // namespace
}  // namespace pixlane::test
