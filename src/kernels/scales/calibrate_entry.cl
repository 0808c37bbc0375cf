__kernel void run(__global const u8* source, __global u8* destination, __global const u8* scale,
                  __global const u8* bias, __global const u8* mean, __global const u8* deviation,
                  const calibration_args args) {
  calibrate(source, destination, scale, bias, mean, deviation, &args);
}
