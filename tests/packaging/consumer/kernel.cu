#include <restride/cuda/accessor.hpp>

__global__ void clear_first(restride::cuda::accessor<float, 1> elements) {
  elements(0) = 0;
}
