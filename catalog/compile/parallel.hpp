#pragma once

#include <cstddef>
#include <functional>

namespace weir::compilation {

/// What is left to do for an item once its turn has come.
using Sequel = std::function<void()>;

/// Works on items 0 to `count` - 1 in parallel, a few for each thread at a time, and runs their
/// sequels and then `after_each` one at a time, in order. So neither what is written nor which
/// error is thrown depends on timing. With 0 `threads`, there is one for each core.
void work_in_order(std::size_t count, std::size_t threads,
                   const std::function<Sequel(std::size_t)>& work, const Sequel& after_each);

}  // namespace weir::compilation
