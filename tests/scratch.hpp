#pragma once

#include <ostream>
#include <string>
#include <string_view>

namespace weir::test {

/// A temporary folder of files, which goes when this does.
class Scratch {
 public:
  /// In memory, where the system has a place for that, a commit does not wait for the disk. There
  /// may be little room.
  enum class Place { kDisk, kMemory };

  explicit Scratch(Place place = Place::kDisk);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + '/' + name; }

  /// Returns the path.
  std::string write(const std::string& name, std::string_view contents) const;
  [[nodiscard]] std::string read(const std::string& name) const;

 private:
  std::string folder_;
};

/// For CHECK(text == Containing{"part"}), which shows both sides when it fails.
struct Containing {
  std::string part;

  friend bool operator==(const std::string& text, const Containing& wanted) {
    return text.find(wanted.part) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& out, const Containing& wanted) {
    return out << "..." << wanted.part << "...";
  }
};

}  // namespace weir::test
