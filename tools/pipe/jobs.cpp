#include "tools/pipe/jobs.hpp"

#include <fmt/core.h>

#include <cctype>
#include <map>
#include <system_error>
#include <utility>

#include "io/failure.hpp"
#include "io/files/child.hpp"
#include "io/text/names.hpp"

namespace weir::tools {
namespace {

/// Linux's bound on one variable, with its name.
constexpr std::size_t kMostVariableBytes = (std::size_t{128} << 10) - 2;

/// A command that ran without one of its properties could do harm, so that is a failure.
auto variables_for(const PipeMessage& message) {
  std::map<std::string_view, std::string_view> values;  // The first of equal names wins.
  std::map<std::string, int> claims;
  for (const auto& [name, value] : message.properties) {
    if (values.emplace(name, value).second) ++claims[variable_name(name)];
  }
  std::map<std::string, std::string> variables;
  for (const auto& [name, value] : values) {
    const std::string variable = variable_name(name, claims[variable_name(name)] > 1);
    if (value.find('\0') != std::string::npos ||
        variable.size() + value.size() > kMostVariableBytes) {
      throw io::run_failure("the property " + io::shown(name) +
                            " does not fit a variable: it has a zero byte or over 128 KiB");
    }
    if (!variables.emplace(variable, value).second)
      throw io::run_failure("two properties would share the variable " + io::shown(variable));
  }
  return std::vector<std::pair<std::string, std::string>>(variables.begin(), variables.end());
}

}  // namespace

std::string variable_name(std::string_view property, bool spells_all) {
  std::string variable = "WEIR_";
  for (const char letter : property) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x80 && (std::isalnum(byte) != 0 || letter == '_')) {
      variable += letter;
    } else {
      variable += byte >= 0x80 || spells_all ? fmt::format("_{:02X}", byte) : "_";
    }
  }
  return variable;
}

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
    io::Child child(command_, {.environment = variables_for(job.ticket.message()),
                               .input = std::move(job.input),
                               .shares_output = true,
                               .withheld_prefix = variable_name("")});
    const io::ChildExit exit = child.wait(job.ticket.timeout());
    if (exit.succeeded()) return job.ticket.done();
    on_failure_(job.ticket, "the command " + exit.describe());
    if (exit.cause == io::ChildExit::kTimedOut) return job.ticket.time_out();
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
