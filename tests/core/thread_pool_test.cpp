#include "core/thread_pool.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>

#include "core/error.hpp"
#include "core/interrupt.hpp"

namespace deepassay {
namespace {

void wait_for_interruption() {
  while (true) {
    throw_if_interrupted();
    std::this_thread::yield();
  }
}

}  // namespace

TEST(ThreadPool, AnIdleThreadGetsAheadAndTheNextRoundTakesOverItsWork) {
  ThreadPool pool(2);
  std::latch started(1);
  std::latch may_end(1);
  std::vector<std::string> events;
  const auto get_ahead = [&] {
    started.count_down();
    may_end.wait();
    throw_if_interrupted();
    events.emplace_back("ahead");
  };
  pool.run({{"first", [&] { started.wait(); }}}, {{"next", get_ahead}});
  pool.run(
      {{"next", [&] { events.emplace_back("needed"); }}, {"other", [&] { may_end.count_down(); }}},
      {});
  EXPECT_THAT(events, testing::ElementsAre("ahead", "needed"));
}

TEST(ThreadPool, AWrongGuessIsInterruptedAndItsThreadIsFreeAgain) {
  ThreadPool pool(2);
  std::latch started(1);
  const auto guess = [&] {
    started.count_down();
    wait_for_interruption();
  };
  pool.run({{"first", [&] { started.wait(); }}}, {{"guess", guess}});
  std::latch both(2);
  std::atomic<int> done = 0;
  const auto meet = [&] {
    both.arrive_and_wait();
    throw_if_interrupted();
    ++done;
  };
  pool.run({{"a", meet}, {"b", meet}}, {});
  EXPECT_EQ(done, 2);
}

TEST(ThreadPool, SpareWorkNeverDelaysNeededWork) {
  ThreadPool pool(1);
  std::vector<int> order;
  pool.run({{"a", [&] { order.push_back(1); }}, {"b", [&] { order.push_back(2); }}},
           {{"c", [&] { order.push_back(3); }}});
  pool.cancel_speculative();
  EXPECT_THAT(order, testing::ElementsAre(1, 2));
}

TEST(ThreadPool, AFailureEndsTheRoundAndNotThePool) {
  ThreadPool pool(1);
  int done = 0;
  const ThreadPool::WorkItem counting{"count", [&] { ++done; }};
  EXPECT_THROW(pool.run({{"fail", [] { throw RunError("full"); }}, counting}, {}), RunError);
  EXPECT_EQ(done, 0);
  pool.run({counting}, {});
  EXPECT_EQ(done, 1);
}

}  // namespace deepassay
