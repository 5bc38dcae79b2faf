#include "core/crew.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "core/interrupt.hpp"

namespace deepassay {
namespace {

std::exception_ptr attempt(const Crew::Task& task, std::unique_lock<std::mutex>& lock) {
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

Crew::~Crew() {
  rest();
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  work_waits_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Crew::do_needed(const Task& task, std::unique_lock<std::mutex>& lock) {
  if (!failure_) {
    const std::exception_ptr failure = attempt(task, lock);
    if (!failure_) failure_ = failure;
  }
  if (--unfinished_ == 0 || failure_) spare_.clear();
}

void Crew::do_spare(const Task& task, std::unique_lock<std::mutex>& lock) {
  {
    const Interruptible scope(ahead_[task.name].stop.get_token());
    attempt(task, lock);
  }
  const std::optional<Task> follower = std::move(ahead_.extract(task.name).mapped().follower);
  if (follower) do_needed(*follower, lock);
}

void Crew::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_waits_.wait(lock, [&] { return is_closing_ || !needed_.empty() || !spare_.empty(); });
    if (is_closing_) return;
    const bool is_needed = !needed_.empty();
    std::deque<Task>& queue = is_needed ? needed_ : spare_;
    const Task task = std::move(queue.front());
    queue.pop_front();
    if (is_needed) {
      do_needed(task, lock);
    } else {
      do_spare(task, lock);
    }
    work_ended_.notify_all();
  }
}

void Crew::assign(std::vector<Task> needed, std::vector<Task> spare) {
  std::set<std::string> names;
  while (threads_.size() < std::min(size_, needed.empty() ? 0 : needed.size() + spare.size()))
    threads_.emplace_back([this] { serve(); });
  unfinished_ = needed.size();
  for (Task& task : needed) {
    names.insert(task.name);
    if (const auto head = ahead_.find(task.name); head != ahead_.end()) {
      head->second.follower = std::move(task);
    } else {
      needed_.push_back(std::move(task));
    }
  }
  for (Task& task : spare) {
    if (names.insert(task.name).second && unfinished_ > 0 && !ahead_.contains(task.name))
      spare_.push_back(std::move(task));
  }
  for (auto& [name, head] : ahead_) {
    if (!names.contains(name)) head.stop.request_stop();
  }
}

void Crew::run(std::vector<Task> needed, std::vector<Task> spare,
               const std::function<void()>& tick) {
  const bool looks_ahead = !spare.empty();
  std::unique_lock lock(mutex_);
  assign(std::move(needed), std::move(spare));
  work_waits_.notify_all();
  while (!work_ended_.wait_for(lock, std::chrono::milliseconds(200),
                               [&] { return unfinished_ == 0; })) {
    const std::exception_ptr failure = attempt({.work = tick}, lock);
    if (!failure_) failure_ = failure;
  }
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  lock.unlock();
  if (failure || !looks_ahead) rest();
  if (failure) std::rethrow_exception(failure);
}

void Crew::rest() {
  std::unique_lock lock(mutex_);
  for (auto& [name, head] : ahead_) head.stop.request_stop();
  work_ended_.wait(lock, [&] { return ahead_.empty(); });
}

}  // namespace deepassay
