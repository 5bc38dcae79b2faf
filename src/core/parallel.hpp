#pragma once

#include <cstddef>
#include <functional>

namespace deepassay {

/// Calls `work` for each index on `workers` threads, and `tick` on this one while it waits. After
/// an exception no new work starts, and it is thrown here once the work in flight has ended.
void for_each_index(
    std::size_t count, int workers, const std::function<void(std::size_t)>& work,
    const std::function<void()>& tick = [] {});

}  // namespace deepassay
