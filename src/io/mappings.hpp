#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/mapped_file.hpp"
#include "stored_array.hpp"

namespace restride::detail::io {

class file_mapping;

/// Gives addresses to stored arrays, for as long as it lives. It reads none of their elements.
class mappings {
 public:
  any_const_view view_of(const stored_array& stored);

 private:
  std::map<const input_file*, std::shared_ptr<const file_mapping>> files_;
  std::vector<std::unique_ptr<const mapped_file>> arrays_;
};

}  // namespace restride::detail::io
