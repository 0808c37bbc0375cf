#include <algorithm>
#include <future>

#include "backend/cpu/threads.hpp"
#include "probe/levels.hpp"
#include "probe/tests.hpp"

namespace restride::detail::probing {
namespace {

constexpr std::int64_t piece_words = 64 * kibibyte;

// Its pages are touched, and it holds what `args` would write.
std::shared_ptr<u32[]> host_buffer(stream_backend& queue, bool pinned, std::int64_t bytes,
                                   const probe_args& args) {
  const std::int64_t words = bytes / word_bytes;
  auto buffer = pinned ? std::static_pointer_cast<u32[]>(queue.owner().allocate_pinned(bytes))
                       : std::shared_ptr<u32[]>{new u32[words]};
  cpu::parallel_for((words + piece_words - 1) / piece_words, [&](std::int64_t piece) {
    const std::int64_t first = piece * piece_words;
    expected_words(args, first, &buffer[first], std::min(piece_words, words - first));
  });
  return buffer;
}

}  // namespace

void measure_transfer(workbench& bench, probe_result& row) {
  const bool pinned = row.test.ends_with("pinned");
  const bool up = !row.test.starts_with("device_to_host");
  const bool down = !row.test.starts_with("host_to_device");
  const std::int64_t bytes = workbench::transfer_bytes(bench.size());
  row.bytes = row.footprint_bytes = up && down ? 2 * bytes : bytes;
  row.counting = "transferred";
  // A device in the host's memory copies from one place in it to another.
  row.level = bench.device().info().is_gpu ? "link" : level_of(2 * *row.bytes, bench.caches());

  stream_backend& queue = bench.device().queue();
  const probe_args sent{0, PROBE_WRITE, 0, 0, bench.next_seed()};
  const auto outgoing = host_buffer(queue, pinned, up ? bytes : word_bytes, sent);
  const auto incoming = host_buffer(queue, pinned, down ? bytes : word_bytes, sent);
  const auto second_queue = up && down ? queue.owner().make_stream() : nullptr;
  stream_backend& down_queue = second_queue ? *second_queue : queue;
  const auto upload = [&] { queue.upload(outgoing.get(), {bench.destination()}, bytes); };
  const auto download = [&] { down_queue.download({bench.source()}, incoming.get(), bytes); };
  queue.synchronize();

  bench.time(row, [&]() -> pending_time {
    if (pinned && up != down) return time_on(queue, [&] { up ? upload() : download(); });
    // The host takes part in these, so its clock times them. A pageable copy holds its thread.
    const stopwatch clock;
    std::future<void> beside;
    if (up && down && !pinned) {
      beside = std::async(std::launch::async, download);
    } else if (down) {
      download();
    }
    if (up) upload();
    if (beside.valid()) beside.get();
    queue.synchronize();
    down_queue.synchronize();
    return [seconds = clock.seconds()] { return seconds; };
  });

  if (up) bench.check_buffer(row.test, bench.destination(), bytes, sent);
  if (down) {
    bench.check_host(row.test, incoming.get(), 0, bytes / word_bytes, {0, PROBE_COPY, 0, 0, 0});
  }
}

}  // namespace restride::detail::probing
