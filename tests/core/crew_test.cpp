#include "core/crew.hpp"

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

TEST(Crew, AnIdleThreadGetsAheadAndTheNextRoundTakesOverItsWork) {
  Crew crew(2);
  std::latch started(1);
  std::latch may_end(1);
  std::vector<std::string> events;
  const auto get_ahead = [&] {
    started.count_down();
    may_end.wait();
    throw_if_interrupted();
    events.emplace_back("ahead");
  };
  crew.run({{"first", [&] { started.wait(); }}}, {{"next", get_ahead}});
  crew.run(
      {{"next", [&] { events.emplace_back("needed"); }}, {"other", [&] { may_end.count_down(); }}},
      {});
  EXPECT_THAT(events, testing::ElementsAre("ahead", "needed"));
}

TEST(Crew, AWrongGuessIsInterruptedAndItsThreadIsFreeAgain) {
  Crew crew(2);
  std::latch started(1);
  const auto guess = [&] {
    started.count_down();
    wait_for_interruption();
  };
  crew.run({{"first", [&] { started.wait(); }}}, {{"guess", guess}});
  std::latch both(2);
  std::atomic<int> done = 0;
  const auto meet = [&] {
    both.arrive_and_wait();
    throw_if_interrupted();
    ++done;
  };
  crew.run({{"a", meet}, {"b", meet}}, {});
  EXPECT_EQ(done, 2);
}

TEST(Crew, SpareWorkNeverDelaysNeededWork) {
  Crew crew(1);
  std::vector<int> order;
  crew.run({{"a", [&] { order.push_back(1); }}, {"b", [&] { order.push_back(2); }}},
           {{"c", [&] { order.push_back(3); }}});
  crew.rest();
  EXPECT_THAT(order, testing::ElementsAre(1, 2));
}

TEST(Crew, AFailureEndsTheRoundAndNotTheCrew) {
  Crew crew(1);
  int done = 0;
  const Crew::Task counting{"count", [&] { ++done; }};
  EXPECT_THROW(crew.run({{"fail", [] { throw RunError("full"); }}, counting}, {}), RunError);
  EXPECT_EQ(done, 0);
  crew.run({counting}, {});
  EXPECT_EQ(done, 1);
}

}  // namespace deepassay
