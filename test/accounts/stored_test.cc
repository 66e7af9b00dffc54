// Usage as it is stored, and as people read it.
#include <fmt/format.h>

#include "codec/timestamp.h"
#include "explain/usage.h"
#include "live/state/usage_format.h"
#include "support/dice.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

using namespace std::chrono_literals;

constexpr Day kFirstOfMarch = 2025y / 3 / 1;

std::string fixture() { return read_file(source_path("test/accounts/usage-v1.json")); }

TEST(StoredUsage, Version1OpensWhole) {
  const UsageReport usage = read_usage(fixture()).value();
  const UsageAccount ada{"research", "vision", "ada", "NVIDIA-H100-80GB-HBM3"};
  EXPECT_EQ(usage.until, parse_timestamp("2025-03-02T12:00:00Z").value() + 500ms);
  EXPECT_EQ(usage.days, (DailyUsage{{kFirstOfMarch, {{ada, {691200, 0}}}},
                                    {kFirstOfMarch + std::chrono::days(1),
                                     {{ada, {3600, 1800}}, {{"default", "ml", "ml"}, {60, 0}}}}}));
  EXPECT_THAT(usage.past,
              ElementsAre(PastUse{"research", "", "", 0.25}, PastUse{"research", "vision", "", 6.5},
                          PastUse{"research", "vision", "ada", 6.5}));
  const UsageReport again = read_usage(write_usage(usage)).value();
  EXPECT_EQ(std::tie(again.until, again.days, again.past),
            std::tie(usage.until, usage.days, usage.past));
}

TEST(StoredUsage, DamageAndNewerVersionsAreRefusedWithTheirCause) {
  for (const auto& [good, bad, cause] :
       std::vector<std::array<std::string, 3>>{{R"("version":1)", R"("version":2)", "version"},
                                               {"691200", "-1", "account number 1"},
                                               {"[0,60]", "[0,60,60]", "account number 2"},
                                               {"2025-03-02", "2025-03-01", "day number 2"},
                                               {"0.25", R"("much")", "past use number 1"},
                                               {"1740916800500", "1e300", "untilMillis"},
                                               {R"("days")", R"("daze")", "days"}}) {
    std::string text = fixture();
    const Result<UsageReport> usage = read_usage(text.replace(text.find(good), good.size(), bad));
    ASSERT_FALSE(usage) << bad;
    EXPECT_THAT(usage.error().message, HasSubstr(cause));
  }
  const std::string whole = fixture();
  for (size_t size = 0; size + 1 < whole.size(); ++size)
    EXPECT_FALSE(read_usage(whole.substr(0, size))) << size;
}

// Everybody works on every day, and loses some work on every tenth.
UsageReport busy_month(int users) {
  Dice dice(1);
  UsageReport usage;
  for (int user = 0; user < users; ++user) {
    const UsageAccount account{fmt::format("team-{}", user / 5 % 20),
                               fmt::format("project-{}", user / 5),
                               fmt::format("firstname.lastname{}", user), "NVIDIA-H100-80GB-HBM3"};
    for (int day = 0; day < 31; ++day) {
      usage.days[kFirstOfMarch + std::chrono::days(day)][account] = {
          1.0 * dice.roll(1, 999'999), dice.chance(10) ? dice.roll(1, 99'999) : 0.0};
    }
  }
  return usage;
}

TEST(StoredUsage, AMonthOfAThousandUsersIsKeptInFull) {
  const UsageReport usage = busy_month(1000);
  const std::string text = write_usage(usage);
  RecordProperty("bytes", std::to_string(text.size()));
  EXPECT_LT(text.size(), 400 << 10);
  EXPECT_TRUE(read_usage(text).value().days == usage.days);
}

TEST(StoredUsage, BeyondItsSizeTheSmallestUsersAreMergedAndTheSumsStay) {
  const UsageReport usage = busy_month(3200);
  const std::string text = write_usage(usage);
  EXPECT_LE(text.size(), kMostUsageBytes);
  const DailyUsage kept = read_usage(text).value().days;
  const std::vector<std::string> columns = {"queue", "namespace", "model", "day"};
  EXPECT_TRUE(sum_up(kept, columns, "").rows == sum_up(usage.days, columns, "").rows);
  EXPECT_TRUE(sum_up(kept, {"user"}, "").rows.contains({std::string(kOthers)}));
}

TEST(UsageCsv, NamesStayTextInASpreadsheet) {
  for (const auto& [name, cell] : std::map<std::string, std::string>{{"ada", R"("ada")"},
                                                                     {"=1+1", R"("'=1+1")"},
                                                                     {"-x", R"("'-x")"},
                                                                     {"@sum", R"("'@sum")"},
                                                                     {"007", R"("'007")"},
                                                                     {"1e5", R"("'1e5")"},
                                                                     {"mar-1", R"("'mar-1")"},
                                                                     {"TRUE", R"("'TRUE")"},
                                                                     {"a,\"b", R"("a,""b")"}}) {
    const DailyUsage days = {{kFirstOfMarch, {{{"q", "ns", name}, {5400, 900}}}}};
    EXPECT_EQ(to_csv(sum_up(days, {"user", "day"}, "")),
              "user,day,gpuHours,lostGpuHours\n" + cell + ",2025-03-01,1.500000,0.250000\n");
  }
}

}  // namespace
}  // namespace platoon::test
