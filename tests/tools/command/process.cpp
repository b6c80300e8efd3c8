#include "tests/tools/command/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace weir::test {
namespace {

constexpr int kPatienceMs = 60'000;

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  return ends;
}

void shut(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

void collect(int& descriptor, std::string& text) {
  std::array<char, 1 << 16> bytes;
  const ssize_t count = read(descriptor, bytes.data(), bytes.size());
  if (count <= 0) return shut(descriptor);
  text.append(bytes.data(), static_cast<std::size_t>(count));
}

}  // namespace

Process::Process(const Scratch& folder, std::string_view arguments) {
  std::vector<std::string> words{WEIR_COMMAND};
  std::istringstream split{std::string(arguments)};
  for (std::string word; split >> word;) words.push_back(word);
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  std::signal(SIGPIPE, SIG_IGN);
  const auto in = make_pipe();
  const auto out = make_pipe();
  const auto err = make_pipe();
  id_ = fork();
  if (id_ < 0) throw std::runtime_error("cannot fork");
  if (id_ == 0) {
    std::signal(SIGPIPE, SIG_DFL);
    dup2(in[0], STDIN_FILENO);
    dup2(out[1], STDOUT_FILENO);
    dup2(err[1], STDERR_FILENO);
    if (chdir(folder.folder().c_str()) == 0) execv(argv[0], argv.data());
    _exit(127);
  }
  for (const int theirs : {in[0], out[1], err[1]}) close(theirs);
  in_ = in[1];
  out_ = out[0];
  err_ = err[0];
  fcntl(in_, F_SETFL, O_NONBLOCK);
}

Process::~Process() {
  if (id_ > 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  for (int* descriptor : {&in_, &out_, &err_}) shut(*descriptor);
}

void Process::exchange(std::string_view& unsent) {
  std::array<pollfd, 3> watched{
      {{unsent.empty() ? -1 : in_, POLLOUT, 0}, {out_, POLLIN, 0}, {err_, POLLIN, 0}}};
  if (poll(watched.data(), watched.size(), kPatienceMs) == 0) {
    throw std::runtime_error("weir is silent; it said: " + exit_.err);
  }
  if (watched[0].revents != 0) {
    const ssize_t count = write(in_, unsent.data(), unsent.size());
    if (count >= 0) unsent.remove_prefix(static_cast<std::size_t>(count));
    if (count < 0 && errno == EPIPE) unsent = {};
  }
  if (watched[1].revents != 0) collect(out_, exit_.out);
  if (watched[2].revents != 0) collect(err_, exit_.err);
}

void Process::send(std::string_view bytes) {
  while (!bytes.empty()) exchange(bytes);
}

std::string Process::receive_line() {
  std::string_view nothing;
  while (exit_.out.find('\n') == std::string::npos) {
    if (out_ < 0) throw std::runtime_error("weir's output ended; it said: " + wait().err);
    exchange(nothing);
  }
  std::string line = exit_.out.substr(0, exit_.out.find('\n'));
  exit_.out.erase(0, line.size() + 1);
  return line;
}

void Process::close_input() { shut(in_); }
void Process::close_output() { shut(out_); }
void Process::interrupt() const { kill(id_, SIGINT); }
void Process::signal(int number) const { kill(id_, number); }

Exit Process::wait() {
  std::string_view nothing;
  while (out_ >= 0 || err_ >= 0) exchange(nothing);
  int status = 0;
  waitpid(std::exchange(id_, -1), &status, 0);
  exit_.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  return exit_;
}

Workspace::Workspace() {
  write("sum.json", R"({
    "operators": [
      {"id": "in", "type": "Input", "portTypes": ["vector_number"]},
      {"id": "per_key", "type": "KeyedPipeline", "key_index": 0, "prototype": {
        "operators": [{"id": "value", "type": "VectorExtract", "index": 1},
                      {"id": "sum", "type": "CumulativeSum"}],
        "connections": [{"from": "value", "to": "sum"}],
        "entry": {"operator": "value"}, "output": {"operator": "sum"}}}],
    "connections": [{"from": "in", "to": "per_key"}],
    "entryOperator": "in", "output": {"per_key": ["o1"]}})");
  write("copy.json", R"({
    "operators": [{"id": "in", "type": "Input", "portTypes": ["vector_number"]}],
    "connections": [], "entryOperator": "in", "output": {"in": ["o1"]}})");
  write("ports.json", R"({
    "operators": [{"id": "in", "type": "Input",
                   "portTypes": ["number", "boolean", "vector_number", "vector_boolean"]}],
    "connections": [], "entryOperator": "in", "output": {"in": ["o1", "o2", "o3", "o4"]}})");
}

Exit Workspace::weir(std::string_view arguments, std::string_view input) const {
  Process process(*this, arguments);
  process.send(input);
  process.close_input();
  return process.wait();
}

}  // namespace weir::test
