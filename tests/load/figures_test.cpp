#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "io/failure.hpp"
#include "load/report/checks.hpp"
#include "load/report/percentiles.hpp"
#include "load/units.hpp"
#include "tests/scratch.hpp"

namespace weir::load {
namespace {

TEST_CASE("a percentile is never too low, and less than 1/256 too high") {
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> values{0, UINT64_MAX};
  while (values.size() < 1000) {
    const std::uint64_t shift = random() % 64;
    values.push_back(random() >> shift);
  }
  Histogram histogram;
  for (const std::uint64_t value : values) histogram.record(value);
  std::ranges::sort(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t found = histogram.quantile(static_cast<double>(i + 1) / 1000);
    REQUIRE(found >= values[i]);
    REQUIRE(found - values[i] <= values[i] / 256);
  }
  CHECK(Histogram().quantile(0.5) == 0);
}

TEST_CASE(".hgrm is HdrHistogram's percentile distribution, in milliseconds") {
  Histogram histogram;
  for (const std::uint64_t nanoseconds : {100, 300}) histogram.record(nanoseconds);
  CHECK(hgrm_text(histogram) ==
        "       Value     Percentile TotalCount 1/(1-Percentile)\n\n"
        "    0.000100 0.000000000000          1           1.00\n"
        "    0.000100 0.100000000000          1           1.11\n"
        "    0.000100 0.200000000000          1           1.25\n"
        "    0.000100 0.300000000000          1           1.43\n"
        "    0.000100 0.400000000000          1           1.67\n"
        "    0.000100 0.500000000000          1           2.00\n"
        "    0.000300 0.550000000000          2           2.22\n"
        "    0.000300 1.000000000000          2\n"
        "#[Mean    =     0.000200, StdDeviation   =     0.000100]\n"
        "#[Max     =     0.000300, Total count    =            2]\n"
        "#[Buckets =           56, SubBuckets     =          512]\n");
}

TEST_CASE("figures are spelt to three digits") {
  CHECK(spell_nanoseconds(4.256) == "4.26 ns");
  CHECK(spell_nanoseconds(999.7) == "1 µs");
  CHECK(spell_nanoseconds(3.6e12) == "3600 s");
  CHECK(spell_quantity(0) == "0");
  CHECK(spell_quantity(12'490) == "12.5k");
}

TEST_CASE("a requirement takes units, and one that was not measured is missed") {
  const Figures figures =
      Figures::parse(R"({"latency_ns":{"p99":5000000},"rate":1500,"seconds":0.5})");
  for (const char* held :
       {"latency_ns.p99<=5ms", " latency_ns.p99 < 5.1 ms ", "latency_ns.p99>4999µs",
        "latency_ns.p99==5e6", "rate>=1.5k", "seconds=500ms"}) {
    CHECK_MESSAGE(Requirement(held).check(figures).held, held);
  }
  for (const char* missed : {"latency_ns.p99<5ms", "rate>1500", "rate=0", "keys<=5"}) {
    CHECK_MESSAGE(!Requirement(missed).check(figures).held, missed);
  }
  for (const char* wrong : {"rate", "rate=<5", "rate<5ms", "rate<", "rate<nan", "latency_ns.p99<5M",
                            "latency<5ms", "rate<-1"}) {
    CHECK_THROWS_AS_MESSAGE(Requirement{wrong}, io::Failure, wrong);
  }
}

TEST_CASE_FIXTURE(test::Scratch,
                  "a comparison allows its tolerance, in the direction that is worse") {
  const auto stats = [](const std::string& figures) {
    return R"({"format_version":1,"workload":{"command":"bench","rate":5},)" + figures + '}';
  };
  const auto holds = [&](const std::string& before, const std::string& after) {
    const Baseline old(write("old.json", "\xEF\xBB\xBF" + stats(before)));
    return std::ranges::all_of(old.compare(Figures::parse(stats(after)), 10), &Verdict::held);
  };
  CHECK(holds(R"("ns_per_row":100)", R"("ns_per_row":110)"));
  CHECK(holds(R"("ns_per_row":100)", R"("ns_per_row":1)"));
  CHECK(!holds(R"("ns_per_row":100)", R"("ns_per_row":111)"));
  CHECK(holds(R"("max_rate":100)", R"("max_rate":900)"));
  CHECK(!holds(R"("max_rate":100)", R"("max_rate":89)"));
  CHECK(!holds(R"("sweep":[{"ns_per_row":1},{"ns_per_row":5}])",
               R"("sweep":[{"ns_per_row":1},{"ns_per_row":6}])"));
  CHECK(holds(R"("latency_ns":{"p50":1000})", R"("latency_ns":{"p50":9000})"));
  CHECK(!holds(R"("latency_ns":{"p50":1000})", R"("latency_ns":{"p50":200000})"));
  CHECK(!holds(R"("rows_unanswered":0)", R"("rows_unanswered":1)"));
  CHECK(!holds(R"("bytes_per_key":8)", R"("keys":0)"));
}

}  // namespace
}  // namespace weir::load
