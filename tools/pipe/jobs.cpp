#include "tools/pipe/jobs.hpp"

#include <algorithm>
#include <cctype>
#include <system_error>
#include <utility>

#include "tools/io/child.hpp"
#include "tools/io/failure.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

/// Linux's bound on one variable, with its name.
constexpr std::size_t kMostVariableBytes = (std::size_t{128} << 10) - 2;

/// A command that ran without one of its properties could do harm, so that is a failure.
auto variables_for(const PipeMessage& message) {
  std::vector<std::pair<std::string, std::string>> variables;
  // Later variables replace earlier ones: the first of equal names wins, and one that needed no
  // change wins over one that did.
  for (const bool unchanged : {false, true}) {
    for (std::size_t i = message.properties.size(); i-- > 0;) {
      const auto& [name, value] = message.properties[i];
      std::string variable = "WEIR_" + name;
      std::ranges::replace_if(variable, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      if (variable.ends_with(name) != unchanged) continue;
      if (value.find('\0') != std::string::npos ||
          variable.size() + value.size() > kMostVariableBytes) {
        throw run_failure("the property " + shown(name) +
                          " does not fit a variable: it has a zero byte or over 128 KiB");
      }
      variables.emplace_back(std::move(variable), value);
    }
  }
  return variables;
}

}  // namespace

Jobs::~Jobs() {
  while (!wait(std::chrono::hours(1))) {
  }
}

void Jobs::start(Ticket ticket, std::string input) {
  join_ended();
  const std::scoped_lock lock(mutex_);
  const auto job = running_.insert(running_.end(), {std::move(ticket), std::move(input), {}});
  try {
    job->thread = std::thread([this, job] {
      run(*job);
      const std::scoped_lock ending(mutex_);
      ended_.splice(ended_.end(), running_, job);
      one_ended_.notify_one();
    });
  } catch (const std::system_error& error) {
    on_failure_(job->ticket, "cannot run the command: " + error.code().message());
    running_.erase(job);
  }
}

void Jobs::run(Job& job) noexcept {
  try {
    Child child(command_, {.environment = variables_for(job.ticket.message()),
                           .input = std::move(job.input),
                           .shares_output = true});
    const ChildExit exit = child.wait(job.ticket.timeout());
    if (exit.succeeded()) return job.ticket.done();
    on_failure_(job.ticket, "the command " + exit.describe());
  } catch (const std::exception& error) {
    on_failure_(job.ticket, error.what());
  }
  job.ticket.fail();
}

bool Jobs::wait(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  const bool all_ended = one_ended_.wait_for(lock, patience, [&] { return running_.empty(); });
  lock.unlock();
  join_ended();
  return all_ended;
}

void Jobs::join_ended() {
  std::list<Job> ended;
  {
    const std::scoped_lock lock(mutex_);
    ended.swap(ended_);
  }
  for (Job& job : ended) job.thread.join();
}

}  // namespace weir::tools
