#pragma once

// Programs and messages in the specification's notation, so that a test reads like its table.

#include <doctest/doctest.h>

#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "weir/weir.hpp"

namespace weir::test {

inline constexpr const char* kVector = "vector_number";

/// JSON, with ' for ".
std::string json(std::string text);

/// An Input "in" with these port types, `operators` after it, and o1 of `output` reported.
/// Links are "from>to", where either end may be "id.port".
std::string graph(const std::string& ports, const std::string& operators, const std::string& links,
                  const std::string& output, const std::string& more = "");
/// One operator "op" with these fields, after an Input of one `port`.
std::string single(const std::string& fields, const std::string& port = "number");
/// An inline prototype from "a" to `output`.
std::string prototype(const std::string& operators, const std::string& links,
                      const std::string& output);
/// A KeyedPipeline's fields: element `index` of each row, through one operator "b".
std::string per_key(const std::string& key, const std::string& fields, int index = 1);
/// A program that sums element 1 of each row, for each key.
std::string keyed_sum(const std::string& key = "'key_index':0");
/// A program of one operator with a window_size.
std::string window(const std::string& type, std::size_t size, const std::string& more = "");

/// Pushes messages such as "5", "3:5", "[1,NA]", "i2/3:[abc,2]", "@9" (an advance), "$"
/// (finish) and "|" (collect, and restore into another Engine), and gives the results as
/// "time:value". Without a time, a message has its place, from 1. The schema comes from each port's
/// first message, and a tick is a second.
std::string run(const std::string& program, const std::string& messages,
                const EngineOptions& options = {}, const Limits& limits = {});
/// The same, without the times.
std::string values(const std::string& program, const std::string& messages);
std::string format(const Results& results, std::span<const Output> outputs);

/// The message of the Error that `action` throws, which must have this code.
std::string error_of(ErrorCode code, const std::function<void()>& action);
std::string load_error(const std::string& program);

/// For CHECK: shows both sides when `text` lacks a word.
struct Mentions {
  std::vector<std::string> words;
};
bool operator==(const std::string& text, const Mentions& mentions);
doctest::String toString(const Mentions& mentions);  // NOLINT(readability-identifier-naming)

}  // namespace weir::test
