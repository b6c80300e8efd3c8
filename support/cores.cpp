#include "support/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <thread>

namespace weir {
namespace {

std::size_t quota_of(const std::string& group, bool version_2) {
  // Where there is no quota, a file is absent or has "max" or -1.
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (version_2) {
    std::ifstream(group + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<std::size_t>((quota - 1) / period + 1) : SIZE_MAX;
}

}  // namespace

std::size_t cgroup_cores(const std::string& root) {
  std::size_t cores = SIZE_MAX;
  // A line is "0::/path" in version 2, and such as "4:cpu,cpuacct:/path" in version 1.
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool version_2 = controllers.empty();
    if (!version_2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Each ancestor's quota holds too. A container may see only its own group, at the top.
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      cores = std::min(cores, quota_of(mount + path, version_2));
    }
  }
  return cores;
}

std::size_t usable_cores(const std::string& root) {
  cpu_set_t allowed;
  // It fails on a machine with more cores than the set has bits.
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::thread::hardware_concurrency();
  return std::clamp<std::size_t>(cores, 1, cgroup_cores(root));
}

}  // namespace weir
