#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

std::string select(const std::string& formulas, const std::string& where = "") {
  return single("'type':'Expression','select':['" + formulas + "']" +
                    (where.empty() ? "" : ",'where':'" + where + "'"),
                "vector_number");
}

TEST_CASE("operators bind as in mathematics") {
  CHECK(values(select("1 + 2 * 3','-2^2','2^3^2','2^-1','7 % 4 - 1','not 1 > 2 and 0 or 5 <> 5','8 "
                      "/ 4 / 2"),
               "[0]") == "[7,-4,512,0.5,2,0,1]");
}

TEST_CASE("a missing value leaves an empty cell, and other columns alone") {
  CHECK(run(select("s = sum(a)','t = sum(b)','q = a / b"), "[1,2] [NA,3] [NA,NA] [4,0]") ==
        "1:[1,2,0.5] 2:[NA,5,NA] 4:[5,5,NA]");
  CHECK(values(select("if(a > 0, a, b)"), "[1,NA] [0,NA] [0,7] [NA,7]") == "[1] [7]");
}

TEST_CASE("windows of rows, of time, and of everything") {
  CHECK(
      values(
          select("mean(a, 2)','mean(a, 2s)','mean(a)','count(a, 2)','count()','diff(a)','prev(a)"),
          "1:[2] 2:[4] 9:[9]") == "[NA,2,2,NA,1,NA,NA] [3,3,3,2,2,2,2] [6.5,9,5,2,3,5,4]");
  CHECK(values(select("std(a)','std(a, 1)','std(a, 9s)','max(a)"), "[1] [3] [2]") ==
        "[NA,NA,NA,1] [1.4142135623730951,NA,1.4142135623730951,3] [1,NA,1,3]");
  CHECK(values(select("mean(mean(a, 2), 2)"), "[2] [4] [6] [8]") == "[4] [6]");
}

TEST_CASE("var is the sample variance, over each kind of window") {
  const std::string program = select("var(a, 3)','var(a, 3s)','var(a)','var(a, 1)");
  CHECK(values(program, "1:[1] 2:[3] 3:[5] 5:[13] 9:[9]") ==
        "[NA,2,2,NA] [4,4,4,NA] [28,32,27.666666666666668,NA] [16,NA,23.2,NA]");
  CHECK(values(select("var(a, 2)','var(a, 2s)"), "[1] [nan] [2] [4] [4]") ==
        "[nan,nan] [nan,nan] [2,2] [0,0]");
  // These distances are scaled while they are summed.
  CHECK(values(select("var(a * 2^450, 2) / 2^900"), "[1] [3] [7]") == "[2] [8]");
}

TEST_CASE("var goes on from a snapshot with the same bits") {
  const std::string program = select("var(a, 5)','var(a, 300)','var(a, 7s)','var(a)");
  std::string straight;
  std::string restored;
  for (int i = 1; i < 700; ++i) {
    const std::string value = i % 97 == 0 ? "1e17" : std::to_string(i * i % 1009) + ".1";
    const std::string row = std::to_string(i) + ":[" + value + "] ";
    straight += row;
    restored += row + (i % 13 == 0 ? "| " : "");
  }
  CHECK(values(program, restored) == values(program, straight));
}

TEST_CASE("where filters only what is emitted, and sees the outputs") {
  CHECK(run(select("total = sum(A)','b", "total > 2 and a < 9"),
            "[1,x] [2,y] [9,z] [1,long_text_value]") == "2:[3,y] 4:[13,long_text_value]");
}

TEST_CASE("errors point at the character") {
  CHECK(
      load_error(select("z = (a + 1")) ==
      Mentions{{"'op'", "'select'", "expected ')'", "character 11\n  z = (a + 1\n            ^"}});
  CHECK(load_error(select("é + meen(a)")) == Mentions{{"did you mean 'mean'", "character 5\n"}});
  CHECK(load_error(select("mean(a, 2.5)")) == Mentions{{"whole number", "character 9"}});
  CHECK(load_error(select("mean(a, 5min)")) == Mentions{{"duration"}});
  CHECK(load_error(select("1 < a < 3")) == Mentions{{"do not chain"}});
  CHECK(load_error(select("x = 1','x = 2")) == Mentions{{"two outputs"}});
  CHECK(load_error(select(std::string(5000, '('))) == Mentions{{"nesting"}});
  CHECK(error_of(ErrorCode::kSchema, [] { run(select("1 + price"), "[1]"); }) ==
        Mentions{{"no column 'price'", "character 5"}});
  CHECK(error_of(ErrorCode::kSchema, [] { run(select("a * 2"), "[abc]"); }) ==
        Mentions{{"'a' is text"}});
}

}  // namespace
}  // namespace weir::test
