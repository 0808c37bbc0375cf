// Halo exchange for a periodic 3-D grid that is shared between MPI ranks. One plan packs a block's
// 26 boundary regions and another unpacks its 26 halos.
//
//     mpirun -n 4 restride_halo_exchange [DEVICE [OUT.npy]]
//
// Each step replaces a cell by a weighted sum of the 27 around it. Rank 0 saves the whole grid,
// whose bits are the same for any number of ranks.

#include <mpi.h>

#include <array>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <vector>

#include <restride/restride.hpp>

namespace rs = restride;

namespace {

using triple = std::array<int, 3>;

constexpr triple grid_shape{24, 36, 12};
constexpr int steps = 5;
constexpr int directions = 27;  // The middle one, 13, leads nowhere.

triple way_of(int direction) {
  return {direction / 9 - 1, direction / 3 % 3 - 1, direction % 3 - 1};
}

/// How the grid is shared out.
struct partition {
  partition() {
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, blocks.data());
    for (int axis = 0; axis < 3; ++axis) {
      if (grid_shape[axis] % blocks[axis] != 0) {
        throw std::runtime_error{"this many ranks do not divide the grid evenly"};
      }
      shape[axis] = grid_shape[axis] / blocks[axis];
    }
    const triple periodic{1, 1, 1};
    MPI_Cart_create(MPI_COMM_WORLD, 3, blocks.data(), periodic.data(), 0, &world);
    MPI_Comm_rank(world, &rank);
    MPI_Cart_coords(world, rank, 3, place.data());
  }

  [[nodiscard]] int neighbour(const triple& way) const {
    const triple there{place[0] + way[0], place[1] + way[1], place[2] + way[2]};
    int found = 0;
    MPI_Cart_rank(world, there.data(), &found);
    return found;
  }

  MPI_Comm world{};
  int ranks = 0;
  int rank = 0;
  triple blocks{};
  triple place{};
  triple shape{};  ///< Of one block, without its halo.
};

/// The cells on one side of a block: its own at `depth` 1, and its halo at `depth` 0.
rs::any_view side_of(rs::any_view block, const triple& way, int depth) {
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t last = block.extent(axis) - 1;
    const std::int64_t edge = way[axis] < 0 ? depth : last - depth;
    block = way[axis] == 0 ? block.slice(axis, 1, last) : block.slice(axis, edge, edge + 1);
  }
  return block;
}

class halo_exchange {
 public:
  halo_exchange(const rs::stream& s, const partition& parts, const rs::any_view& block)
      : stream_{s},
        parts_{parts},
        packed_{s, {block.size() - side_of(block, {}, 1).size()}},
        sent_{s, packed_.shape(), rs::pinned},
        received_{s, packed_.shape(), rs::pinned},
        pack_{s.device(), pairs(block, true)},
        unpack_{s.device(), pairs(block, false)} {}

  void operator()() {
    pack_(stream_);
    rs::copy(stream_, packed_, sent_);
    stream_.synchronize();

    std::vector<MPI_Request> requests;
    for (const message& next : messages_) {
      // What a neighbour sends this way left it in the opposite direction.
      const int peer = parts_.neighbour(way_of(next.direction));
      MPI_Irecv(received_.data() + next.begin, next.cells, MPI_DOUBLE, peer,
                directions - 1 - next.direction, parts_.world, &requests.emplace_back());
      MPI_Isend(sent_.data() + next.begin, next.cells, MPI_DOUBLE, peer, next.direction,
                parts_.world, &requests.emplace_back());
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);

    rs::copy(stream_, received_, packed_);
    unpack_(stream_);
  }

 private:
  struct message {
    int direction;
    std::int64_t begin;
    int cells;
  };

  std::vector<rs::copy_pair> pairs(const rs::any_view& block, bool packs) {
    std::vector<rs::copy_pair> all;
    const rs::any_view packed = packed_;
    std::int64_t begin = 0;
    for (int direction = 0; direction < directions; ++direction) {
      if (direction == directions / 2) continue;
      const rs::any_view side = side_of(block, way_of(direction), packs ? 1 : 0);
      const rs::any_view slot = packed.slice(0, begin, begin + side.size()).reshape(side.shape());
      all.push_back(packs ? rs::copy_pair{side, slot} : rs::copy_pair{slot, side});
      if (packs) messages_.push_back({direction, begin, static_cast<int>(side.size())});
      begin += side.size();
    }
    return all;
  }

  rs::stream stream_;
  partition parts_;
  std::vector<message> messages_;
  rs::array<double, 1> packed_;
  rs::array<double, 1> sent_;
  rs::array<double, 1> received_;
  rs::batch_plan pack_;
  rs::batch_plan unpack_;
};

template <class Value>
void set_each(rs::array<double, 3>& cells, const Value& value) {
  const auto at = rs::host_accessor(cells.view());
  const auto shape = cells.shape();
  for (int z = 0; z < shape[0]; ++z) {
    for (int y = 0; y < shape[1]; ++y) {
      for (int x = 0; x < shape[2]; ++x) at(z, y, x) = value(z, y, x);
    }
  }
}

/// Stands in for a solver's own kernel. It works on the host, so that any device will do.
void smooth(const rs::stream& s, const rs::array<double, 3>& block, rs::array<double, 3>& inside) {
  rs::array<double, 3> around{inside.stream(), block.shape()};
  rs::copy(s, block, around);
  const auto cell = rs::host_accessor(around.view());
  set_each(inside, [&](int z, int y, int x) {
    double sum = 0;
    for (int direction = 0; direction < directions; ++direction) {
      const triple way = way_of(direction);
      sum += (direction + 1) * cell(z + 1 + way[0], y + 1 + way[1], x + 1 + way[2]);
    }
    return sum / (0.5 * directions * (directions + 1));
  });
}

void save_whole_grid(const partition& parts, const rs::array<double, 3>& inside, const char* path) {
  const auto [nz, ny, nx] = parts.shape;
  const auto [bz, by, bx] = parts.blocks;
  const rs::stream& host = inside.stream();
  rs::array<double, 6> blocks{host, {bz, by, bx, nz, ny, nx}};
  const int cells = nz * ny * nx;
  MPI_Gather(inside.data(), cells, MPI_DOUBLE, blocks.data(), cells, MPI_DOUBLE, 0, parts.world);
  if (parts.rank != 0) return;
  rs::array<double, 3> grid{host, {bz * nz, by * ny, bx * nx}};
  rs::copy(host, blocks.view().permute({0, 3, 1, 4, 2, 5}),
           grid.view().reshape({bz, nz, by, ny, bx, nx}));
  rs::save_npy(host, grid, path);
}

void simulate(rs::device where, const char* path) {
  const partition parts;
  const auto [nz, ny, nx] = parts.shape;
  const rs::stream s{where};
  rs::array<double, 3> block{s, {nz + 2, ny + 2, nx + 2}};
  rs::array<double, 3> inside{rs::stream{rs::device::cpu()}, {nz, ny, nx}};
  set_each(inside, [&](int z, int y, int x) {
    const auto global = [&](int axis, int i) { return parts.place[axis] * parts.shape[axis] + i; };
    const double number =
        (global(0, z) * grid_shape[1] + global(1, y)) * grid_shape[2] + global(2, x);
    return number * number;
  });

  halo_exchange exchange{s, parts, block};
  for (int step = 0; step < steps; ++step) {
    rs::copy(s, inside, side_of(block, {}, 1));
    exchange();
    smooth(s, block, inside);
  }
  if (path != nullptr) save_whole_grid(parts, inside, path);
  if (parts.rank == 0) {
    std::cout << steps << " steps on " << where << ", in " << rs::dims{parts.blocks}
              << " blocks of " << rs::dims{parts.shape} << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    simulate(rs::device::parse(argc > 1 ? argv[1] : "auto"), argc > 2 ? argv[2] : nullptr);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
