#include "weir/tiles.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/catalog/catalogs.hpp"

namespace weir::test {
namespace {

TEST_CASE("tile ids are HERE's") {
  CHECK(tile_id(52.52, 13.405, 14) == 377894444);
  CHECK(tile_id(52.5146484375, 13.359375, 14) == 377894440);
  CHECK(tile_id(52.52, 13.405, 12) == 23618402);
  CHECK((tile_id(52.52, 13.405, 30) >> 32) == 377894444);
  CHECK(tile_level(377894444) == 14);
  CHECK(tile_level(1) == 0);
  CHECK(!tile_level(0));
  CHECK(!tile_level(8));
}

TEST_CASE("a tile owns its south and west edges") {
  const auto quadkey = [](const char* digits) {
    return std::stoull(std::string("1") + digits, nullptr, 4);
  };
  CHECK(tile_id(0, 0, 2) == quadkey("12"));
  CHECK(tile_id(-1e-300, -1e-300, 2) == quadkey("01"));
  CHECK(tile_id(-90, -180, 2) == quadkey("00"));
  CHECK(tile_id(90, 180, 2) == quadkey("02"));
  CHECK(tile_id(90, std::nextafter(180.0, 0.0), 2) == quadkey("13"));
  CHECK(tile_id(90, 180, 0) == 1);
}

TEST_CASE("a point that is not on the globe has no tile") {
  CHECK(refusal(ErrorCode::kUsage, [] { (void)tile_id(91, 0, 1); }) == Containing{"latitude 91"});
  CHECK(refusal(ErrorCode::kUsage, [] { (void)tile_id(0, NAN, 1); }) == Containing{"longitude"});
  CHECK(refusal(ErrorCode::kUsage, [] { (void)tile_id(0, 0, 31); }) == Containing{"level 31"});
}

}  // namespace
}  // namespace weir::test
