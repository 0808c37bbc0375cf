#include <unistd.h>

#include <array>
#include <numeric>
#include <vector>

#include <gtest/gtest.h>

#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(checkpoints);

constexpr std::int64_t matrix_rows = 301;
constexpr std::int64_t matrix_columns = 997;

std::vector<std::int32_t> counted_matrix() {
  std::vector<std::int32_t> values(matrix_rows * matrix_columns);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

any_view as_matrix(std::vector<std::int32_t>& values) {
  return host_view(static_cast<void*>(values.data()),
                   {dtype::int32, {matrix_rows, matrix_columns}});
}

TEST(Safetensors, HasTheFormatsOwnBytes) {
  scratch_folder folder;
  std::int16_t values[] = {1, 2, 3, 4, 5, 6};
  const any_view matrix = host_view(static_cast<void*>(values), {dtype::int16, {2, 3}});
  save(stream{device::cpu()}, {{"w", matrix.permute({1, 0})}}, folder.path("x.safetensors"));
  std::string header = R"({"w":{"dtype":"I16","shape":[3,2],"data_offsets":[0,12]}})";
  header.resize(120, ' ');
  EXPECT_EQ(read_file(folder.path("x.safetensors")),
            packed<std::uint64_t>({120}) + header + packed<std::int16_t>({1, 4, 2, 5, 3, 6}));
}

TEST_P(checkpoints, are_saved_in_shards_and_loaded_by_slices) {
  scratch_folder folder;
  std::vector<std::int32_t> values = counted_matrix();
  any_array weights{s, dtype::int32, {matrix_rows, matrix_columns}};
  copy(s, as_matrix(values), weights);
  const auto paths =
      save(s, {{"plain", weights}, {"turned", weights.view().permute({1, 0}), dtype::float64}},
           folder.path("model"),
           {.metadata = {{"step", "7"}}, .shard_bytes = 1 << 20, .blocks = {100'000}});
  EXPECT_EQ(paths.size(), 2);

  const array_file model = open(folder.path("model"));
  EXPECT_EQ(model.names(), (std::vector<std::string>{"plain", "turned"}));
  EXPECT_EQ(model.metadata().at("step"), "7");
  any_array loaded{s, dtype::int32, {matrix_rows, matrix_columns}};
  copy(s, model["plain"].slice(1, 0, 400), loaded.view().slice(1, 0, 400));
  copy(s, model["turned"].slice(0, 400, matrix_columns).permute({1, 0}),
       loaded.view().slice(1, 400, matrix_columns));
  std::ranges::fill(values, -1);
  copy(s, loaded, as_matrix(values));
  s.synchronize();
  EXPECT_EQ(values, counted_matrix());
  EXPECT_REFUSED(model["absent"], io_error, "no member 'absent'", "'plain'");
}

TEST_P(checkpoints, that_shrink_give_an_error) {
  scratch_folder folder;
  std::vector<std::int32_t> values = counted_matrix();
  const std::string path = folder.path("x.npy");
  save(s, as_matrix(values), path);
  const array_file file = open(path);
  ASSERT_EQ(::truncate(path.c_str(), 200), 0);
  any_array turned{s, dtype::int32, {matrix_columns, matrix_rows}};
  EXPECT_REFUSED(copy(s, file.view().permute({1, 0}), turned), io_error, "changed");
  EXPECT_REFUSED(stats_in_blocks(s, file.view()), io_error, "changed");
}

/// Element (i, j) is `i * matrix_columns + j`, and is stored nowhere.
class counting_store final : public sliceable {
 public:
  counting_store()
      : sliceable{
            {.is_thread_safe = true}, dtype::int32, {matrix_rows, matrix_columns}, {16, 100}} {}

 private:
  [[nodiscard]] any_const_view read_slices(const slices& box, block_buffer& buffer) const override {
    const any_view block = buffer.take(dtype::int32, box.count);
    auto* next = static_cast<std::int32_t*>(block.data());
    for (std::int64_t i = 0; i < box.count[0]; ++i) {
      for (std::int64_t j = 0; j < box.count[1]; ++j) {
        *next++ = static_cast<std::int32_t>((box.first[0] + i * box.step[0]) * matrix_columns +
                                            box.first[1] + j * box.step[1]);
      }
    }
    return block;
  }
};

TEST_P(checkpoints, take_a_store_of_the_users_own) {
  const auto store = std::make_shared<counting_store>();
  std::vector<std::int32_t> values(matrix_rows * matrix_columns, -1);
  const block_copy all{{store, store->whole().flip(1)}, as_matrix(values).flip(1)};
  std::int64_t reported = 0;
  copy_in_blocks(s, {&all, 1}, {100'000, [&](std::int64_t bytes) { reported += bytes; }});
  EXPECT_EQ(values, counted_matrix());
  EXPECT_EQ(reported, 4 * matrix_rows * matrix_columns);
  EXPECT_NEAR(stats_in_blocks(s, all.source, {}, {100'000}).mean[0],
              (matrix_rows * matrix_columns - 1) / 2.0, 1e-3);
}

/// Notes its letter at each write.
class logging_store final : public block_store {
 public:
  logging_store(std::string& log, char letter)
      : block_store{{.is_thread_safe = true}}, log_{log}, letter_{letter} {}

  void write(const layout& /*part*/, const any_const_view& /*elements*/,
             block_buffer& /*buffer*/) const override {
    log_ += letter_;
  }

 private:
  std::string& log_;
  char letter_;
};

TEST(Blocks, AdvanceAllDestinationsAtOneRate) {
  std::vector<std::int32_t> values = counted_matrix();
  std::string log;
  const auto into = [&](char letter, std::int64_t rows) {
    return block_copy{as_matrix(values).slice(0, 0, rows),
                      {std::make_shared<logging_store>(log, letter),
                       layout{dtype::int32, {rows, matrix_columns}}}};
  };
  const detail::openmp_team alone{1};
  constexpr std::int64_t room_for_one_row = 3 * 8 * matrix_columns;
  copy_in_blocks(stream{device::cpu()}, std::array{into('s', 3), into('L', 9)}, {room_for_one_row});
  EXPECT_EQ(log, "sLLLsLLLsLLL");
}

TEST_P(checkpoints, stay_whole_when_another_reader_closes_them) {
  scratch_folder folder;
  std::vector<std::int32_t> values = counted_matrix();
  const std::string path = folder.path("x.npy");
  constexpr std::int64_t copies = 33;  // More than two pieces to unmap.
  save(s, as_matrix(values).broadcast({copies, matrix_rows, matrix_columns}), path);
  const array_file kept = open(path);
  any_array columns{s, dtype::int32, {copies, matrix_rows, 400}};
  copy(s, kept.view().slice(2, 0, 400), columns);
  {
    const array_file closed = open(path);
    copy(s, closed.view().slice(2, 0, 400), columns);
  }
  std::ranges::fill(values, -1);
  copy(s, kept.view().select(0, copies - 1), as_matrix(values));
  s.synchronize();
  EXPECT_EQ(values, counted_matrix());
}

}  // namespace
}  // namespace restride::test
