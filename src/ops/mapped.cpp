#include "ops/mapped.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "backend/prepare.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {

void submit_mapped(const stream& s, const mapped_call& call) {
  const any_const_view destination = call.destination;
  const auto is_same = [](const index_map& map) { return map.rule == index_rule::same; };
  if (call.sources.size() == 1 && std::ranges::all_of(call.maps, is_same))
    return copy(s, call.sources[0], call.destination, call.options);

  std::vector<memory> operands;
  operands.reserve(call.sources.size() + 2);
  // The side that a list leads into may have no elements, and so no memory to give the kernel.
  operands.push_back(operand(destination.size() == 0 ? call.sources[0] : destination));
  plan_key key{
      "mapped",           destination, call.options, call.constants.bytes, call.constants.vary,
      call.sources.size()};
  if (call.constants.vary) key.add(call.options.channel_axis.value_or(0));
  for (const index_map& map : call.maps) key.add(static_cast<int>(map.rule), map.before);
  for (const any_const_view& source : call.sources) {
    operands.push_back(source.size() == 0 ? operands[0] : operand(source));
    key.add(source);
  }
  if (call.indices != nullptr && !call.indices->device().is_cpu()) {
    operands.push_back(operand(*call.indices));
    key.add(*call.indices);
  }
  if (const list_checks& checks = call.checks; call.indices != nullptr)
    key.add(checks.ignored.has_value(), checks.ignored.value_or(0), checks.finds_repeats,
            checks.asserts);
  const auto prepare_work = [&] {
    mapped_copy copy =
        map_copy(call.sources, destination, call.maps, call.options, call.constants, call.indices);
    copy.list.checks = call.checks;
    return prepare(backend_of(s.device()), copy);
  };
  submit(s, {call.operation, operands, std::array{&call.options}, call.host_bytes}, key,
         std::ref(prepare_work));
}

}  // namespace restride::detail
