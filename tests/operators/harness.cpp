#include "tests/operators/harness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace weir::test {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find(separator, at), text.size());
    if (end > at) parts.push_back(text.substr(at, end - at));
    at = end + 1;
  }
  return parts;
}

std::string connections(const std::string& links) {
  std::vector<std::string> items;
  for (const std::string& link : split(links, ' ')) {
    const auto end = [&](std::size_t side, const char* name) {
      const std::vector<std::string> parts = split(split(link, '>')[side], '.');
      return fmt::format("'{}':'{}'", name, parts[0]) +
             (parts.size() > 1 ? fmt::format(",'{}Port':'{}'", name, parts[1]) : "");
    };
    items.push_back(fmt::format("{{{},{}}}", end(0, "from"), end(1, "to")));
  }
  return fmt::format("'connections':[{}]", fmt::join(items, ","));
}

struct Message {
  char command = 0;
  std::size_t port = 0;
  Time time = 0;
  std::vector<std::string> cells;
};

Message parse_message(std::string text, Time place) {
  if (text[0] == '$' || text[0] == '|') return {text[0]};
  if (text[0] == '@') return {'@', 0, std::stoll(text.substr(1))};
  Message message{0, 0, place};
  if (text.size() > 2 && text[2] == '/') {
    message.port = text[1] - '1';
    text.erase(0, 3);
  }
  if (const std::size_t colon = text.find(':'); colon != std::string::npos) {
    message.time = std::stoll(text);
    text.erase(0, colon + 1);
  }
  message.cells = split(text[0] == '[' ? text.substr(1, text.size() - 2) : text, ',');
  return message;
}

Value value_of(const std::string& cell) {
  if (cell == "NA") return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(cell.c_str(), &end);
  return *end == '\0' ? Value(number) : Value(cell);
}

}  // namespace

std::string json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

std::string graph(const std::string& ports, const std::string& operators, const std::string& links,
                  const std::string& output, const std::string& more) {
  return json(
      fmt::format("{{'operators':[{{'id':'in','type':'Input','portTypes':['{}']}},{}],{},'"
                  "entryOperator':'in','output':{{'{}':['o1']}}{}}}",
                  fmt::join(split(ports, ' '), "','"), operators, connections(links), output,
                  more.empty() ? "" : "," + more));
}

std::string single(const std::string& fields, const std::string& port) {
  return graph(port, "{'id':'op'," + fields + "}", "in>op", "op");
}

std::string prototype(const std::string& operators, const std::string& links,
                      const std::string& output) {
  return fmt::format(
      "{{'operators':[{}],{},'entry':{{'operator':'a'}},'output':{{'operator':'{}'}}}}", operators,
      connections(links), output);
}

std::string per_key(const std::string& key, const std::string& fields, int index) {
  return fmt::format(
      "'type':'KeyedPipeline',{},'prototype':{}", key,
      prototype(fmt::format("{{'id':'a','type':'VectorExtract','index':{}}},{{'id':'b',{}}}", index,
                            fields),
                "a>b", "b"));
}

std::string keyed_sum(const std::string& key) {
  return single(per_key(key, "'type':'CumulativeSum'"), kVector);
}

std::string window(const std::string& type, std::size_t size, const std::string& more) {
  return single("'type':'" + type + "','window_size':" + std::to_string(size) + more);
}

std::string format(const Results& results, std::span<const Output> outputs) {
  std::string text;
  for (const auto row : results) {
    const Output& output = outputs[row.output()];
    std::vector<std::string> cells;
    for (std::size_t i = 0; i < output.columns.size(); ++i) {
      const Kind kind = output.columns[i].kind;
      if (!row.has(i)) {
        cells.emplace_back("NA");
      } else if (kind == Kind::kNumber) {
        cells.push_back(row.number(i) != row.number(i) ? "nan" : fmt::format("{}", row.number(i)));
      } else {
        cells.push_back(kind == Kind::kText ? std::string(row.text(i))
                                            : std::to_string(row.int64(i)));
      }
    }
    const bool vector =
        output.type == PortType::kVectorNumber || output.type == PortType::kVectorBoolean;
    text += fmt::format(" {}:{}{}{}", row.time(), vector ? "[" : "", fmt::join(cells, ","),
                        vector ? "]" : "");
  }
  for (const Skip& skip : results.skipped()) {
    constexpr std::array kReasons{"late", "keyless", "kind", "width", "port"};
    text += fmt::format(" ({})", kReasons[static_cast<std::size_t>(skip.reason)]);
  }
  return text;
}

std::string run(const std::string& program, const std::string& messages,
                const EngineOptions& options, const Limits& limits) {
  std::vector<Message> parsed;
  Schema schema;
  schema.tick = std::chrono::seconds(1);
  for (const std::string& text : split(messages, ' ')) {
    const Message& message =
        parsed.emplace_back(parse_message(text, static_cast<Time>(parsed.size()) + 1));
    schema.ports.resize(std::max(schema.ports.size(), message.port + 1));
    if (!schema.ports[message.port].empty()) continue;
    for (const std::string& cell : message.cells) {
      auto& columns = schema.ports[message.port];
      columns.push_back(
          {std::string(1, static_cast<char>('a' + columns.size() % 26)), value_of(cell).kind()});
    }
  }

  Engine engine(Program::parse(program, limits), schema, options);
  std::string text;
  for (const Message& message : parsed) {
    std::vector<Value> row;
    row.reserve(message.cells.size());
    for (const std::string& cell : message.cells) row.push_back(value_of(cell));
    if (message.command == 0) engine.push(static_cast<Port>(message.port), message.time, row);
    if (message.command == '|') {
      Engine next(Program::parse(program, limits), schema, options);
      next.restore(engine.collect());
      engine = std::move(next);
    }
    if (message.command == '@') engine.advance(message.time);
    if (message.command == '$') engine.finish();
    text += format(engine.results(), engine.outputs());
  }
  return text.empty() ? text : text.substr(1);
}

std::string values(const std::string& program, const std::string& messages) {
  std::vector<std::string> results = split(run(program, messages), ' ');
  for (std::string& result : results) result.erase(0, result.find(':') + 1);
  return fmt::format("{}", fmt::join(results, " "));
}

std::string error_of(ErrorCode code, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    CHECK_MESSAGE(error.code() == code, std::string(error.what()));
    return error.what();
  }
  return "(no error)";
}

std::string load_error(const std::string& program) {
  return error_of(ErrorCode::kProgram, [&] { (void)Program::parse(program); });
}

bool operator==(const std::string& text, const Mentions& mentions) {
  return std::ranges::all_of(mentions.words, [&](const std::string& word) {
    return text.find(word) != std::string::npos;
  });
}

doctest::String toString(const Mentions& mentions) {  // NOLINT(readability-identifier-naming)
  return fmt::format("text with {}", fmt::join(mentions.words, " and ")).c_str();
}

}  // namespace weir::test
