#include "c/call.hpp"

#include <cstdio>
#include <cstring>
#include <new>

namespace restride::detail::c {
namespace {

// Of a fixed size, so that a lack of memory can be reported too.
thread_local std::array<char, 2048> last_message{};

}  // namespace

restride_status report_failure(const char* function) noexcept {
  const auto report = [&](restride_status status, const char* cause) {
    // The library's own messages mostly start with the same name, less its prefix.
    const std::string_view name = std::string_view{function}.substr(std::strlen("restride_"));
    if (std::string_view{cause}.starts_with(name) &&
        std::strncmp(cause + name.size(), ": ", 2) == 0)
      cause += name.size() + 2;
    std::snprintf(last_message.data(), last_message.size(), "%s: %s", function, cause);
    return status;
  };
  try {
    throw;
  } catch (const shape_error& problem) {
    return report(RESTRIDE_SHAPE_ERROR, problem.what());
  } catch (const range_error& problem) {
    return report(RESTRIDE_RANGE_ERROR, problem.what());
  } catch (const type_error& problem) {
    return report(RESTRIDE_TYPE_ERROR, problem.what());
  } catch (const overlap_error& problem) {
    return report(RESTRIDE_OVERLAP_ERROR, problem.what());
  } catch (const argument_error& problem) {
    return report(RESTRIDE_ARGUMENT_ERROR, problem.what());
  } catch (const unsupported_error& problem) {
    return report(RESTRIDE_UNSUPPORTED_ERROR, problem.what());
  } catch (const device_error& problem) {
    return report(RESTRIDE_DEVICE_ERROR, problem.what());
  } catch (const memory_error& problem) {
    return report(RESTRIDE_MEMORY_ERROR, problem.what());
  } catch (const std::bad_alloc&) {
    return report(RESTRIDE_MEMORY_ERROR, "the host is out of memory");
  } catch (const std::exception& problem) {
    return report(RESTRIDE_INTERNAL_ERROR, problem.what());
  } catch (...) {
    return report(RESTRIDE_INTERNAL_ERROR, "an unknown exception");
  }
}

dims dims_of(const std::int64_t* values, std::int64_t count, std::string_view name) {
  if (count < 0 || count > max_rank) {
    throw shape_error{
        fmt::format("{} has {} axes, but a rank is from 0 to {}", name, count, max_rank)};
  }
  dims result;
  for (const std::int64_t value : list_of(values, count, name)) result.push_back(value);
  return result;
}

}  // namespace restride::detail::c

const char* restride_last_error() {
  return restride::detail::c::last_message.data();
}

const char* restride_version() {
  return RESTRIDE_VERSION;
}
