#pragma once

#ifdef __CUDACC__
#define RESTRIDE_DETAIL_HOST_DEVICE __host__ __device__
#else
#define RESTRIDE_DETAIL_HOST_DEVICE
#endif
