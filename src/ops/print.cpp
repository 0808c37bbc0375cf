#include <ostream>
#include <vector>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/copy.hpp>
#include <restride/error.hpp>
#include <restride/print.hpp>

#include "backend/access.hpp"
#include "ops/element_text.hpp"
#include "platform/float_mode.hpp"
#include "platform/trace.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

/// Which indices of an array are shown.
class shown_edges {
 public:
  shown_edges(const layout& elements, const print_options& options)
      : is_summarised_{elements.size() > options.threshold}, edge_{options.edge_items} {}

  [[nodiscard]] bool cuts(std::int64_t extent) const {
    return is_summarised_ && extent > 2 * edge_;
  }
  [[nodiscard]] std::int64_t edge() const { return edge_; }

  /// The shown elements in their order, as one layout: a cut axis becomes its two ends by the
  /// indices within an end. Extents of 1 are dropped, so the rank stays within bounds.
  [[nodiscard]] layout shown(const layout& elements) const {
    dims shape;
    dims strides;
    const auto add = [&](std::int64_t extent, std::int64_t stride) {
      if (extent == 1) return;
      shape.push_back(extent);
      strides.push_back(stride);
    };
    for (int axis = 0; axis < elements.rank(); ++axis) {
      const std::int64_t extent = elements.extent(axis);
      if (cuts(extent)) add(2, (extent - edge_) * elements.stride(axis));
      add(cuts(extent) ? edge_ : extent, elements.stride(axis));
    }
    return {elements.dtype(), shape, strides, elements.offset()};
  }

 private:
  bool is_summarised_;
  std::int64_t edge_;
};

/// Sets the texts of the shown elements in nested brackets.
class typesetter {
 public:
  typesetter(const dims& shape, const shown_edges& cut, int line_width,
             std::vector<std::string> words)
      : shape_{shape}, cut_{cut}, line_width_{line_width}, words_{std::move(words)} {}

  std::string run() && {
    write_axis(0);
    return std::move(text_);
  }

 private:
  void write_axis(int axis) {
    const bool is_cut = cut_.cuts(shape_[axis]);
    const std::int64_t items = is_cut ? 2 * cut_.edge() + 1 : shape_[axis];
    const int inner_axes = shape_.size() - 1 - axis;
    text_ += '[';
    for (std::int64_t item = 0; item < items; ++item) {
      const bool is_ellipsis = is_cut && item == cut_.edge();
      if (inner_axes == 0) {
        write_word(is_ellipsis ? "..." : words_[next_word_++], item == 0);
        continue;
      }
      if (item > 0) break_line(inner_axes, axis + 1);
      if (is_ellipsis) {
        text_ += "...";
      } else {
        write_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  void write_word(const std::string& word, bool is_first) {
    if (!is_first) {
      text_ += ' ';
      // Every line leaves room for all the closing brackets.
      if (std::ssize(text_) - line_start_ + std::ssize(word) > line_width_ - shape_.size()) {
        text_.erase(text_.find_last_not_of(' ') + 1);
        break_line(1, shape_.size());
      }
    }
    text_ += word;
  }

  void break_line(int newlines, int indent) {
    text_.append(newlines, '\n');
    line_start_ = std::ssize(text_);
    text_.append(indent, ' ');
  }

  dims shape_;
  shown_edges cut_;
  int line_width_;
  std::vector<std::string> words_;
  std::size_t next_word_ = 0;
  std::string text_;
  std::int64_t line_start_ = 0;
};

void check_request(const stream& s, device where, const print_options& options) {
  if (options.threshold < 0 || options.edge_items < 1 || options.precision < 0 ||
      options.line_width < 1) {
    throw argument_error{fmt::format(
        "print: edge_items ({}) and line_width ({}) must be positive, and threshold ({}) and "
        "precision ({}) not negative",
        options.edge_items, options.line_width, options.threshold, options.precision)};
  }
  if (where != s.device() && !where.is_cpu() && !s.device().is_cpu()) {
    throw device_error{fmt::format("print: the stream is on {}, but the view is on {}",
                                   s.device().to_string(), where.to_string())};
  }
  if (detail::access::backend(s).is_capturing()) {
    throw unsupported_error{"print: the stream is capturing a graph, so it has no results to read"};
  }
}

}  // namespace

std::string to_string(const stream& s, const any_const_view& elements,
                      const print_options& options) {
  const detail::trace_range traced{"print"};
  const detail::default_float_mode mode;
  check_request(s, elements.device(), options);
  if (elements.size() == 0) return "[]";

  const shown_edges cut{elements.layout(), options};
  const auto shown =
      detail::make_view<any_const_view>(detail::memory_of(elements), cut.shown(elements.layout()));
  any_array fetched{detail::internal_stream(device::cpu()), shown.dtype(), shown.shape(),
                    uninitialized};
  copy(s, shown, fetched);
  detail::access::backend(s).synchronize();  // The user may have pinned the heap.
  detail::report_index_fault("print", s);
  const any_const_view flat = fetched.view().reshape({shown.size()});
  if (elements.rank() == 0) return detail::scalar_text(flat);
  return typesetter{elements.shape(), cut, options.line_width,
                    detail::aligned_texts(flat, options.precision)}
      .run();
}

void print(const stream& s, std::ostream& out, const any_const_view& elements,
           const print_options& options) {
  out << to_string(s, elements, options) << '\n';
}

}  // namespace restride
