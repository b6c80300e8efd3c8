#include "support/cores.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <map>

#include "tests/scratch.hpp"

namespace weir::test {
namespace {

/// `files` are under /sys/fs/cgroup.
std::size_t quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const Scratch root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, text);
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  const std::size_t quota = cgroup_cores(root.folder());
  CHECK(usable_cores(root.folder()) == std::min(quota, usable_cores("/no/such/root")));
  return quota;
}

TEST_CASE("a cgroup's quota limits the usable cores") {
  CHECK(quota_with("0::/\n", {{"cpu.max", "50000 100000\n"}}) == 1);
  CHECK(quota_with("0::/\n", {{"cpu.max", "250000 100000\n"}}) == 3);
  CHECK(quota_with("0::/\n", {{"cpu.max", "max 100000\n"}}) == SIZE_MAX);
  CHECK(quota_with("0::/a/b:c\n", {{"a/cpu.max", "200000 100000\n"},
                                   {"a/b:c/cpu.max", "800000 100000\n"},
                                   {"other/cpu.max", "100000 100000\n"}}) == 2);

  const std::string version_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n0::/\n";
  const auto in = [](const std::string& group, const std::string& quota) {
    return std::map<std::string, std::string>{{group + "/cpu.cfs_quota_us", quota},
                                              {group + "/cpu.cfs_period_us", "100000\n"}};
  };
  CHECK(quota_with(version_1, in("cpu/docker/1", "400000\n")) == 4);
  CHECK(quota_with(version_1, in("cpu", "100000\n")) == 1);
  CHECK(quota_with(version_1, in("cpu", "-1\n")) == SIZE_MAX);
  CHECK(quota_with(version_1, in("cpu/other", "100000\n")) == SIZE_MAX);
  CHECK(quota_with("", {}) == SIZE_MAX);
}

}  // namespace
}  // namespace weir::test
