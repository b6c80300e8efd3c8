// A Pipe in front of two encoders: previews go first, and no asset is worked on twice at once.

#include <cstdio>
#include <string>
#include <thread>

#include "weir/pipe.hpp"

int main() {
  weir::Pipe pipe(weir::PipeConfig::parse(R"({
    "Name": "encoders", "Capacity": 100, "OutLink": [{"Name": "jobs", "Capacity": 2}],
    "Ruleset": [
      {"Name": "preview", "JMSPropertyGroup": [{"Type": "^preview$"}], "Priority": 1},
      {"Name": "full", "Threshold": 2, "KeyTemplate": "##Asset##", "Rate": 500, "Burst": 10}]})"));
  const auto job = [](std::string type, std::string asset) {
    return weir::PipeMessage{
        .properties = {{"Type", std::move(type)}, {"Asset", std::move(asset)}}};
  };

  pipe.offer(job("full", "7"));
  pipe.offer(job("full", "7"));
  pipe.offer(job("preview", "8"));
  while (auto ticket = pipe.poll()) {
    std::printf("%s %s\n", ticket->ruleset().c_str(),
                ticket->message().properties[1].second.c_str());
    ticket->done();
  }

  const auto encode = [&] {
    while (auto ticket = pipe.wait()) ticket->done();
  };
  std::thread first(encode);
  std::thread second(encode);
  for (int asset = 0; asset < 50; ++asset) pipe.offer(job("full", std::to_string(asset % 5)));
  pipe.close();
  first.join();
  second.join();
  for (const weir::RulesetCounters& ruleset : pipe.counters()) {
    std::printf("%s: %lu done\n", ruleset.name.c_str(), ruleset.completed);
  }
}
