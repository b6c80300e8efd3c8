#pragma once

#include <cstddef>
#include <string>

namespace weir {

/// How many threads can run at once, and at least 1: the cores that this thread may run on, or the
/// CPU quota of the process's cgroup, rounded up, if that is less. oneTBB and
/// std::thread::hardware_concurrency() do not see the quota.
///
/// It reads /proc and /sys under `root`, so call it once and not for each task.
[[nodiscard]] std::size_t usable_cores(const std::string& root = "");

/// The quota alone, in cores rounded up, or SIZE_MAX if there is none.
[[nodiscard]] std::size_t cgroup_cores(const std::string& root = "");

}  // namespace weir
