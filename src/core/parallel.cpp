#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <vector>

#include "core/interrupt.hpp"

namespace deepassay {

void for_each_index(std::size_t count, int workers, const std::function<void(std::size_t)>& work,
                    const std::function<void()>& tick) {
  std::atomic<std::size_t> next = 0;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        throw_if_interrupted();
        work(index);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  while (threads.size() < std::min(count, static_cast<std::size_t>(workers))) {
    threads.push_back(std::async(std::launch::async, take_work));
  }
  for (const std::future<void>& thread : threads) {
    // Five ticks a second keep a progress display current at little cost.
    while (thread.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) tick();
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace deepassay
