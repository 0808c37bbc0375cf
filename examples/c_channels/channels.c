// Splits a recording's interleaved samples into one row of volts for each channel, on any device.
//
//     cc -std=c99 channels.c $(pkg-config --cflags --libs restride) -o channels && ./channels
//     [DEVICE]

#include <stdio.h>
#include <stdlib.h>

#include <restride/restride.h>

enum { samples = 1000, channels = 4 };

static int16_t recording[samples][channels];
static float volts[channels][samples];

static void check(restride_status status) {
  if (status == RESTRIDE_OK) return;
  fprintf(stderr, "%s\n", restride_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  for (int t = 0; t < samples; ++t) {
    for (int c = 0; c < channels; ++c) recording[t][c] = (int16_t)(t * channels + c);
  }

  const restride_device cpu = {RESTRIDE_CPU, 0};
  restride_device device;
  restride_stream* stream;
  check(restride_device_parse(argc > 1 ? argv[1] : "auto", &device));
  check(restride_stream_create(device, &stream));

  restride_view source, on_device, result;
  restride_array* rows;
  check(restride_view_row_major(cpu, recording, RESTRIDE_INT16, 2, (int64_t[]){samples, channels},
                                &source));
  check(restride_view_permute(&source, (int64_t[]){1, 0}));
  check(restride_array_create(stream, RESTRIDE_FLOAT32, 2, source.shape, 0, &rows));
  check(restride_array_view(rows, &on_device));
  check(restride_view_row_major(cpu, volts, RESTRIDE_FLOAT32, 2, source.shape, &result));

  const double gains[channels] = {0.5, 0.25, 2, 4};
  const int32_t channel_axis = 0;
  const restride_copy_options options = {.size = sizeof options,
                                         .scale = gains,
                                         .scale_count = channels,
                                         .channel_axis = &channel_axis};
  check(restride_copy(stream, &source, &on_device, &options));  // Uploads, splits and scales.
  check(restride_copy(stream, &on_device, &result, NULL));
  check(restride_stream_synchronize(stream));

  check(restride_array_destroy(rows));
  check(restride_stream_destroy(stream));

  for (int t = 0; t < samples; ++t) {
    for (int c = 0; c < channels; ++c) {
      if (volts[c][t] != recording[t][c] * gains[c]) return 1;
    }
  }
  printf("channel 3 ends at %g V\n", volts[3][samples - 1]);
  return 0;
}
