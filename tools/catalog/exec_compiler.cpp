#include "tools/catalog/exec_compiler.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "io/failure.hpp"
#include "io/files/child.hpp"
#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "support/hash.hpp"
#include "support/read_file.hpp"
#include "tools/command/console.hpp"
#include "tools/command/signals.hpp"

namespace weir::tools {
namespace {

/// A temporary folder that only this user can read. A shell removes it when its input ends: when
/// this is destroyed, or when weir dies, however that comes about.
class PayloadFolder {
 public:
  PayloadFolder() {
    const char* const parent = secure_getenv("TMPDIR");
    path_ = fmt::format("{}/weir-XXXXXX", parent != nullptr && parent[0] == '/' ? parent : "/tmp");
    if (mkdtemp(path_.data()) == nullptr)
      throw io::run_failure("cannot make " + path_ + ": " + io::describe_errno(errno));
    try {
      remover_.emplace(R"(trap '' HUP INT TERM; read -r _; command -p rm -rf -- "$WEIR_FOLDER")",
                       io::ChildOptions{.environment = {{"WEIR_FOLDER", path_}}});
    } catch (...) {
      rmdir(path_.c_str());
      throw;
    }
  }
  PayloadFolder(const PayloadFolder&) = delete;
  PayloadFolder& operator=(const PayloadFolder&) = delete;
  ~PayloadFolder() {
    try {
      (void)remover_->wait();
    } catch (const io::Failure& failure) {
      tell(failure.what());
    }
  }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
  std::optional<io::Child> remover_;
};

/// A payload in a file, which goes when this does.
class PayloadFile {
 public:
  PayloadFile(const PayloadFolder& folder, std::string_view payload)
      : path_(folder.path() + "/XXXXXX") {
    const int descriptor = mkostemp(path_.data(), O_CLOEXEC);
    if (descriptor < 0)
      throw io::run_failure("cannot make " + path_ + ": " + io::describe_errno(errno));
    close(descriptor);
    try {
      io::FilesInUse none;
      io::OutputFile file(path_, none);
      file.write(payload);
      file.finish();
    } catch (...) {
      unlink(path_.c_str());
      throw;
    }
  }
  PayloadFile(const PayloadFile&) = delete;
  PayloadFile& operator=(const PayloadFile&) = delete;
  ~PayloadFile() { unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
};

std::string fingerprint_of(const ExecSettings& settings) {
  std::string text = fmt::format("exec {:016x}", hash_bytes(settings.command));
  for (const std::string& path : settings.fingerprint_files) {
    const std::string contents = read_file(path, settings.partition_bytes);
    if (contents.size() > settings.partition_bytes) {
      throw io::usage_failure(path + " is larger than the limit partition_bytes");
    }
    text += fmt::format(" {:016x}", hash_bytes(contents));
  }
  return text;
}

Payload run_for_partition(const ExecSettings& settings, const PayloadFolder& folder,
                          const OutputKey& key, DirectManyToMany<std::string>::Inputs inputs) {
  const auto refuse = [&](const std::string& cause) {
    return io::run_failure(fmt::format("layer {}, partition {}: {}; nothing was committed",
                                       io::shown(key.layer), io::shown(key.partition), cause));
  };
  if (key.partition.find('\0') != std::string::npos) {
    throw refuse("a name with a zero byte cannot be given to a command");
  }
  const bool has_input = inputs.front().first.role == InputRole::kInput;
  const bool has_feedback = inputs.back().first.role == InputRole::kFeedback;
  std::string input = has_input ? inputs.front().second : "";
  const PayloadFile input_file(folder, input);
  const PayloadFile feedback_file(folder, has_feedback ? inputs.back().second : std::string_view());

  io::Child child(settings.command, {{{"WEIR_LAYER", key.layer},
                                      {"WEIR_PARTITION", key.partition},
                                      {"WEIR_INPUT", input_file.path()},
                                      {"WEIR_FEEDBACK", feedback_file.path()},
                                      {"WEIR_HAS_INPUT", has_input ? "1" : "0"},
                                      {"WEIR_HAS_FEEDBACK", has_feedback ? "1" : "0"}},
                                     std::move(input),
                                     settings.partition_bytes});
  io::ChildExit exit = child.wait(std::nullopt, stop_token().descriptor());
  if (!exit.succeeded()) {
    const bool too_much = exit.cause == io::ChildExit::kTooMuchOutput;
    throw refuse("the command " + exit.describe() + (too_much ? " partition_bytes" : ""));
  }
  return exit.output.empty() ? Payload() : std::move(exit.output);
}

}  // namespace

JobResult compile_by_command(const JobInput& input, const Catalog& output,
                             const ExecSettings& settings, JobOptions options) {
  const std::string& layer = input.layers.at(0);
  options.fingerprint = fingerprint_of(settings);
  JobOutput target{output, {layer}};
  if (!settings.no_feedback) target.feedback_layers = {layer};
  Job job({input}, std::move(target), std::move(options));
  if (const auto split = job.input(input.name).partitioning(layer)) {
    job.set_partitioning(layer, *split);
  }

  const PayloadFolder folder;
  const auto outputs_of = [](const InputKey& key) {
    return std::vector<OutputKey>{{key.layer, key.partition}};
  };
  const auto inputs_of = [&](const OutputKey& key) {
    return std::vector<InputKey>{{InputRole::kInput, input.name, layer, key.partition},
                                 {InputRole::kFeedback, "", layer, key.partition}};
  };
  return job.run(DirectManyToMany<std::string>{
      {outputs_of, inputs_of},
      [](const InputKey& /*key*/, std::string payload) { return payload; },
      [&](const OutputKey& key, auto inputs) {
        return run_for_partition(settings, folder, key, inputs);
      }});
}

}  // namespace weir::tools
