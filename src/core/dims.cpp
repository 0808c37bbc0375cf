#include <ostream>

#include <fmt/core.h>
#include <restride/dims.hpp>
#include <restride/error.hpp>

namespace restride {

void detail::throw_rank_too_high() {
  throw shape_error{
      fmt::format("dims: the rank is at most {}, but more axes were given", max_rank)};
}

std::string dims::to_string() const {
  std::string text = "(";
  for (int i = 0; i < size_; ++i) {
    if (i > 0) text += ", ";
    text += std::to_string(values_[i]);
  }
  return text + (size_ == 1 ? ",)" : ")");
}

std::ostream& operator<<(std::ostream& out, const dims& values) {
  return out << values.to_string();
}

}  // namespace restride
