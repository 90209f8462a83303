// Making, using and destroying teams.
#include <algorithm>
#include <array>
#include <vector>

#include <belfry/collectives.hpp>

#include "hal/base/scheduler.hpp"
#include "tests/conformance/harness.hpp"

namespace belfry::test::teams_test {
namespace {

constexpr Team world = Team::world();

/// Gathers the members' numbers in the world, and passes one on by rank.
__global__ void meet_members(Context context, Verdict* verdict, Team team, int* numbers) {
  const int size = context.n_pes(team);
  const int me = context.my_pe();
  fcollect(context, team, numbers, &me, 1);
  for (int rank = 0; rank < size; ++rank) {
    EXPECT_EQ(numbers[rank], context.translate(team, rank, Team::world()));
  }
  const Context own = context.create(team);
  own.p(numbers + size, me, next_pe(own));
  own.barrier();
  EXPECT_EQ(numbers[size], numbers[previous_pe(own)]);
  own.destroy();
}

/// `members` are numbers in the world, by rank. The team is destroyed afterwards.
void check_team(Runtime& runtime, Team team, const std::vector<int>& members) {
  const Context context = runtime.context();
  const Array<int> numbers(runtime, runtime.n_pes() + 1);
  const auto place = std::ranges::find(members, runtime.my_pe());
  REQUIRE(team.valid() == (place != members.end()));
  if (!team.valid()) return;
  CHECK(context.my_pe(team) == place - members.begin());
  REQUIRE(context.n_pes(team) == std::ssize(members));
  const int me = runtime.my_pe();
  fcollect(context, team, numbers.get(), &me, 1);
  CHECK(std::equal(members.begin(), members.end(), numbers.get()));
  std::fill_n(numbers.get(), members.size(), -1);
  check_kernel(runtime, meet_members, {1, 1}, team, numbers.get());
  runtime.destroy(team);
}

std::vector<int> progression(int first, int stride, int count) {
  std::vector<int> pes(count);
  for (int rank = 0; rank < count; ++rank) pes[rank] = first + rank * stride;
  return pes;
}

TEST_CASE("a split numbers its members within the parent, whatever the stride") {
  for_each_job({}, [](Runtime& runtime) {
    const int pes = runtime.n_pes();
    const int half = (pes + 1) / 2;
    const Team reversed = runtime.split_strided(world, pes - 1, -1, pes).value();
    const Team nested = runtime.split_strided(reversed, 0, 2, half).value();
    const Team turned = runtime.split_strided(reversed, 2 * (half - 1), -2, half).value();
    check_team(runtime, reversed, progression(pes - 1, -1, pes));
    check_team(runtime, nested, progression(pes - 1, -2, half));
    check_team(runtime, turned, progression((pes - 1) % 2, 2, half));
    check_team(runtime, runtime.split_strided(world, pes / 2, 0, 1).value(), {pes / 2});
  });
}

TEST_CASE("one split can make a different team for each group of PEs") {
  for_each_job({.least_pes = 3, .most_pes = 5}, [](Runtime& runtime) {
    const int first = runtime.my_pe() % 2;
    const int size = (runtime.n_pes() + 1 - first) / 2;
    check_team(runtime, runtime.split_strided(world, first, 2, size).value(),
               progression(first, 2, size));
  });
}

TEST_CASE("a grid's last row may be short, and its width is at most the parent's size") {
  for_each_job({}, [](Runtime& runtime) {
    for (const int width : {1, 3, 1000}) {
      std::vector<int> row;
      std::vector<int> column;
      for (int pe = 0; pe < runtime.n_pes(); ++pe) {
        if (pe / width == runtime.my_pe() / width) row.push_back(pe);
        if (pe % width == runtime.my_pe() % width) column.push_back(pe);
      }
      const TeamGrid grid = runtime.split_2d(world, width).value();
      check_team(runtime, grid.row, row);
      check_team(runtime, grid.column, column);
    }
  });
}

TEST_CASE("ranks out of range fail on every PE, even if only one asks for them") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    const int pes = runtime.n_pes();
    for (const auto [start, stride, size] :
         std::initializer_list<std::array<int, 3>>{{-1, 1, 1},
                                                   {pes, 1, 1},
                                                   {0, 1, pes + 1},
                                                   {0, 1, 0},
                                                   {0, 0, 2},
                                                   {0, -1, 2},
                                                   {0, 1 << 30, 5}}) {
      CHECK_FALSE(runtime.split_strided(world, start, stride, size).has_value());
    }
    CHECK_FALSE(runtime.split_strided(world, 0, 1, runtime.my_pe() == 0 ? -1 : pes).has_value());
    CHECK_FALSE(runtime.split_strided(Team::invalid(), 0, 1, 1).has_value());
    CHECK_FALSE(runtime.split_2d(world, 0).has_value());
  });
}

TEST_CASE("PEs that disagree about a team's members end the job") {
  check_each_fails({{.pes = 3}}, {"disagree about a team's members"}, [](Runtime& runtime) {
    static_cast<void>(runtime.split_strided(world, 0, 1, runtime.my_pe() == 0 ? 3 : 2));
  });
}

TEST_CASE("one team too many fails on all the parent's PEs, and they can go on") {
  for_each_cluster({{.pes = 3}}, [](Runtime& runtime, Cluster&, const Job& job) {
    std::vector<Team> teams(job.settings().teams);
    for (Team& team : teams) team = runtime.split_strided(world, 1, 1, 1).value();
    CHECK_FALSE(runtime.split_strided(world, 0, 1, 2).has_value());
    check_team(runtime, runtime.split_strided(world, 0, 2, 2).value(), {0, 2});
    runtime.destroy(teams[7]);
    CHECK_FALSE(runtime.split_2d(world, 2).has_value());
    check_team(runtime, runtime.split_strided(world, 0, 1, 3).value(), {0, 1, 2});
  });
}

TEST_CASE("a new team in an old one's slot starts afresh on both sides") {
  for_each_job({.least_pes = 3, .most_pes = 3}, [](Runtime& runtime) {
    // PE 1 is in every team, with partners that have counted other numbers of collectives.
    for (int turn = 0; turn < 6; ++turn) {
      const int first = turn % 2;
      const int size = turn % 3 == 0 ? 3 - first : 2;
      const Team team = runtime.split_strided(world, first, 1, size).value();
      if (team.valid()) CHECK(team.index() == Team::predefined);
      check_team(runtime, team, progression(first, 1, size));
    }
  });
}

TEST_CASE("a split involves only the PEs of its parent") {
  for_each_job({.least_pes = 3, .most_pes = 5}, [](Runtime& runtime) {
    const Team pair = runtime.split_strided(world, 1, 1, 2).value();
    const Team last = pair.valid() ? runtime.split_strided(pair, 1, 1, 1).value() : Team::invalid();
    check_team(runtime, last, {2});
    runtime.destroy(pair);
  });
}

TEST_CASE("host threads that split different parents at once get different teams") {
  for_each_job({.least_pes = 2, .most_pes = 3}, [](Runtime& runtime) {
    const int pes = runtime.n_pes();
    const Team reversed = runtime.split_strided(world, pes - 1, -1, pes).value();
    constexpr int each = 8;
    std::array<Team, 2 * each> made{};
    const auto split = [&](Team parent, int first) {
      for (int i = first; i < first + each; ++i) {
        made.at(i) = runtime.split_strided(parent, 0, 1, pes).value_or(Team::invalid());
      }
    };
    {
      const auto other = hal::scheduler().spawn(
          "splitter", {.scheduler = hal::current_task().scheduler}, [&] { split(reversed, each); });
      split(world, 0);
    }
    for (int i = 0; i < 2 * each; ++i) {
      REQUIRE(std::ranges::count(made, made.at(i)) == 1);
      CHECK(runtime.context().translate(made.at(i), 0, world) == (i < each ? 0 : pes - 1));
      sync(runtime.context(), made.at(i));
      runtime.destroy(made.at(i));
    }
    runtime.destroy(reversed);
  });
}

TEST_CASE("destroying a team completes and frees its host contexts, and no others") {
  for_each_cluster({{.pes = 2}}, [](Runtime& runtime, Cluster&, const Job& job) {
    const Context context = runtime.context();
    const Array<int> word(runtime);
    const Context kept = context.create();
    for (int turn = 1; turn <= 2; ++turn) {
      const Team team = runtime.split_strided(world, 0, 1, 2).value();
      CHECK(runtime.team_contexts(team) == 0);
      runtime.set_team_contexts(team, 5);
      CHECK(runtime.team_contexts(team) == 5);
      for (int i = 2; i < job.settings().host_contexts; ++i) REQUIRE(context.create(team).valid());
      context.create(team).p(word.get(), turn, next_pe(context));
      runtime.destroy(team);
      kept.sync();
      CHECK(*word == turn);
    }
    runtime.destroy(world);
    runtime.destroy(Team::shared());
    kept.barrier(Team::shared());
    kept.destroy();
  });
}

TEST_CASE("a destroyed team is refused") {
  check_each_fails({{.pes = 2}}, {"the team has been destroyed"}, [](Runtime& runtime) {
    const Team team = runtime.split_strided(world, 0, 1, 2).value();
    runtime.destroy(team);
    runtime.destroy(team);
  });
}

TEST_CASE("a destroyed team does not pass for the one that has its entry now") {
  check_each_fails({{.pes = 1}}, {"the team has been destroyed"}, [](Runtime& runtime) {
    const Team old = runtime.split_strided(world, 0, 1, 1).value();
    runtime.destroy(old);
    const Team newer = runtime.split_strided(world, 0, 1, 1).value();
    CHECK(newer.index() == old.index());
    CHECK(newer != old);
    CHECK(runtime.context().create(newer).team() == newer);
    runtime.context().sync(old);
  });
}

}  // namespace
}  // namespace belfry::test::teams_test
