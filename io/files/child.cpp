#include "io/files/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <string_view>

#include "io/failure.hpp"

namespace weir::io {
namespace {

[[noreturn]] void cannot_run_command(int code) {
  throw run_failure("cannot run the command: " + describe_errno(code));
}

void open_pipe(int& reading, int& writing) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_run_command(errno);
  reading = ends[0];
  writing = ends[1];
}

std::vector<std::string> environment_with(const ChildOptions& options) {
  std::vector<std::string> variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view variable = *inherited;
    if (options.withheld_prefix.empty() || !variable.starts_with(options.withheld_prefix))
      variables.emplace_back(variable);
  }
  for (const auto& [name, value] : options.environment) {
    const std::string start = name + '=';
    std::erase_if(variables, [&](const std::string& old) { return old.starts_with(start); });
    variables.push_back(start + value);
  }
  return variables;
}

int spawn_shell(std::string command, std::vector<std::string> variables, int input, int output) {
  std::vector<char*> environment;
  environment.reserve(variables.size() + 1);
  for (std::string& variable : variables) environment.push_back(variable.data());
  environment.push_back(nullptr);
  std::string shell = "sh";
  std::string option = "-c";
  const std::array<char*, 4> arguments{shell.data(), option.data(), command.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);

  // What weir ignores or blocks, the command must not.
  sigset_t none;
  sigemptyset(&none);
  sigset_t ignored = none;
  sigaddset(&ignored, SIGPIPE);
  sigaddset(&ignored, SIGXFSZ);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &ignored);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t id = -1;
  const int error =
      posix_spawn(&id, "/bin/sh", &files, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) cannot_run_command(error);
  return id;
}

}  // namespace

std::string ChildExit::describe() const {
  switch (cause) {
    case kExited:
      return "ended with status " + std::to_string(code);
    case kSignalled:
      return "was killed by signal " + std::to_string(code);
    case kTimedOut:
      return "ran out of time";
    case kCancelled:
      return "was interrupted";
    case kTooMuchOutput:
      break;
  }
  return "printed more than the limit";
}

void Child::Descriptor::close() noexcept {
  if (number >= 0) ::close(std::exchange(number, -1));
}

Child::Child(const std::string& command, ChildOptions options) : options_(std::move(options)) {
  Descriptor its_input;
  Descriptor its_output;
  open_pipe(its_input.number, input_.number);
  fcntl(input_.number, F_SETFL, O_NONBLOCK);
  if (options_.output_bytes) open_pipe(output_.number, its_output.number);
  const int uncollected = options_.shares_output ? STDOUT_FILENO : STDERR_FILENO;
  id_ = spawn_shell(command, environment_with(options_), its_input.number,
                    options_.output_bytes ? its_output.number : uncollected);
  ending_.number = static_cast<int>(syscall(SYS_pidfd_open, id_, 0));
}

Child::~Child() { kill_group(); }

ChildExit Child::wait(std::optional<std::chrono::nanoseconds> patience, int cancel) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  ChildExit exit;
  const auto give_up = [&](ChildExit::Cause cause) {
    kill_group();
    exit.cause = cause;
    return std::move(exit);
  };

  for (;;) {
    // The shell is reaped last: until then, its id cannot go to another group.
    const bool output_ended = output_.number < 0;
    int status = 0;
    if (const pid_t ended = output_ended ? waitpid(id_, &status, WNOHANG) : 0; ended != 0) {
      id_ = -1;
      if (ended < 0) cannot_run_command(errno);
      exit.cause = WIFEXITED(status) ? ChildExit::kExited : ChildExit::kSignalled;
      exit.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
      return exit;
    }

    milliseconds nap = ending_.number >= 0 ? 1h : 5ms;
    if (patience) {
      const auto left = *patience - (steady_clock::now() - start);
      if (left <= 0ns) return give_up(ChildExit::kTimedOut);
      nap = std::min(nap, ceil<milliseconds>(left));
    }
    std::array<pollfd, 4> events{{{cancel, POLLIN, 0},
                                  {input_.number, POLLOUT, 0},
                                  {output_.number, POLLIN, 0},
                                  {output_ended ? ending_.number : -1, POLLIN, 0}}};
    if (poll(events.data(), events.size(), static_cast<int>(nap.count())) < 0 && errno != EINTR) {
      cannot_run_command(errno);
    }
    if (events[0].revents != 0) return give_up(ChildExit::kCancelled);
    if (events[1].revents != 0) send_input();
    if (events[2].revents != 0) receive_output(exit.output);
    if (exit.output.size() > options_.output_bytes.value_or(0)) {
      return give_up(ChildExit::kTooMuchOutput);
    }
  }
}

/// A command need not read its input. That is EPIPE here, since weir ignores SIGPIPE.
void Child::send_input() {
  const std::string_view rest = std::string_view(options_.input).substr(sent_);
  const ssize_t count = write(input_.number, rest.data(), rest.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  sent_ += count < 0 ? rest.size() : static_cast<std::size_t>(count);
  if (sent_ == options_.input.size()) input_.close();
}

void Child::receive_output(std::string& output) {
  std::array<char, 65536> bytes;
  const ssize_t count = read(output_.number, bytes.data(), bytes.size());
  if (count < 0 && errno != EINTR) cannot_run_command(errno);
  if (count == 0) output_.close();
  if (count > 0) output.append(bytes.data(), static_cast<std::size_t>(count));
}

void Child::kill_group() noexcept {
  if (id_ < 0) return;
  kill(-id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
  id_ = -1;
}

}  // namespace weir::io
