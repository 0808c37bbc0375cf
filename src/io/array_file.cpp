#include <mutex>
#include <unordered_map>

#include <fmt/core.h>

#include <restride/error.hpp>
#include <restride/files.hpp>

#include "formats.hpp"
#include "mappings.hpp"

namespace restride {

namespace io = detail::io;

class io::opened_file {
 public:
  opened_file(const std::filesystem::path& path, const read_options& options)
      : contents{open_contents("open", path, options)}, chosen{options.member} {
    for (const file_member& member : contents.members) {
      names.push_back(member.name);
      if (by_name_.emplace(member.name, &member).second) continue;
      throw io_error{fmt::format("{} has more than one member '{}'", contents.subject,
                                 printable(member.name))};
    }
  }

  [[nodiscard]] bool contains(std::string_view name) const { return by_name_.contains(name); }
  [[nodiscard]] const file_member& member(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? *found->second : choose_member(contents, std::string{name});
  }

  [[nodiscard]] any_const_view view_of(const file_member& wanted) const {
    const std::lock_guard lock{mutex_};
    auto found = views_.find(&wanted);
    if (found == views_.end())
      found = views_.emplace(&wanted, mapped_.view_of(wanted.open())).first;
    return found->second;
  }

  file_contents contents;
  std::optional<std::string> chosen;
  std::vector<std::string> names;

 private:
  std::unordered_map<std::string_view, const file_member*> by_name_;
  mutable std::mutex mutex_;
  mutable mappings mapped_;
  mutable std::unordered_map<const file_member*, any_const_view> views_;
};

array_file::array_file(const std::filesystem::path& path, const read_options& options)
    : opened_{std::make_shared<const io::opened_file>(path, options)} {}

file_format array_file::format() const noexcept {
  return opened_->contents.format;
}

bool array_file::has_names() const noexcept {
  return format() == file_format::npz || format() == file_format::safetensors;
}

const std::vector<std::string>& array_file::names() const noexcept {
  return opened_->names;
}

bool array_file::contains(std::string_view name) const {
  return opened_->contains(name);
}

const file_metadata& array_file::metadata() const noexcept {
  return opened_->contents.metadata;
}

any_const_view array_file::operator[](std::string_view name) const& {
  return opened_->view_of(opened_->member(name));
}

const std::string& array_file::only_name() const {
  return io::choose_member(opened_->contents, opened_->chosen).name;
}

std::string_view array_file::foreign_type(std::string_view name) const {
  return opened_->member(name).foreign_type;
}

array_reader array_file::reader(std::string_view name) const {
  return array_reader{io::open_member(opened_->contents, opened_->member(name))};
}

}  // namespace restride
