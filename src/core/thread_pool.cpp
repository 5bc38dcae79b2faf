#include "core/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "core/interrupt.hpp"

namespace deepassay {
namespace {

std::exception_ptr attempt(const ThreadPool::WorkItem& task, std::unique_lock<std::mutex>& lock) {
  std::exception_ptr failure;
  lock.unlock();
  try {
    throw_if_interrupted();
    task.work();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  return failure;
}

}  // namespace

ThreadPool::~ThreadPool() {
  cancel_speculative();
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  work_waits_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::do_needed(const WorkItem& task, std::unique_lock<std::mutex>& lock) {
  if (!failure_) {
    const std::exception_ptr failure = attempt(task, lock);
    if (!failure_) failure_ = failure;
  }
  if (--unfinished_ == 0 || failure_) speculative_.clear();
}

void ThreadPool::do_speculative(const WorkItem& task, std::unique_lock<std::mutex>& lock) {
  {
    const Interruptible scope(in_flight_[task.name].stop.get_token());
    attempt(task, lock);
  }
  const std::optional<WorkItem> follower =
      std::move(in_flight_.extract(task.name).mapped().follower);
  if (follower) do_needed(*follower, lock);
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_waits_.wait(lock,
                     [&] { return is_closing_ || !needed_.empty() || !speculative_.empty(); });
    if (is_closing_) return;
    const bool is_needed = !needed_.empty();
    std::deque<WorkItem>& queue = is_needed ? needed_ : speculative_;
    const WorkItem task = std::move(queue.front());
    queue.pop_front();
    if (is_needed) {
      do_needed(task, lock);
    } else {
      do_speculative(task, lock);
    }
    work_ended_.notify_all();
  }
}

void ThreadPool::assign(std::vector<WorkItem> needed, std::vector<WorkItem> speculative) {
  std::set<std::string> names;
  while (threads_.size() < std::min(size_, needed.empty() ? 0 : needed.size() + speculative.size()))
    threads_.emplace_back([this] { serve(); });
  unfinished_ = needed.size();
  for (WorkItem& task : needed) {
    names.insert(task.name);
    if (const auto running = in_flight_.find(task.name); running != in_flight_.end()) {
      running->second.follower = std::move(task);
    } else {
      needed_.push_back(std::move(task));
    }
  }
  for (WorkItem& task : speculative) {
    if (names.insert(task.name).second && unfinished_ > 0 && !in_flight_.contains(task.name))
      speculative_.push_back(std::move(task));
  }
  for (auto& [name, running] : in_flight_) {
    if (!names.contains(name)) running.stop.request_stop();
  }
}

void ThreadPool::run(std::vector<WorkItem> needed, std::vector<WorkItem> speculative,
                     const std::function<void()>& tick) {
  const bool speculates = !speculative.empty();
  std::unique_lock lock(mutex_);
  assign(std::move(needed), std::move(speculative));
  work_waits_.notify_all();
  // Five ticks a second keep a progress display current at little cost.
  while (!work_ended_.wait_for(lock, std::chrono::milliseconds(200),
                               [&] { return unfinished_ == 0; })) {
    const std::exception_ptr failure = attempt({.work = tick}, lock);
    if (!failure_) failure_ = failure;
  }
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  lock.unlock();
  if (failure || !speculates) cancel_speculative();
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::cancel_speculative() {
  std::unique_lock lock(mutex_);
  for (auto& [name, running] : in_flight_) running.stop.request_stop();
  work_ended_.wait(lock, [&] { return in_flight_.empty(); });
}

}  // namespace deepassay
