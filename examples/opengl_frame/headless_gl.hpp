#pragma once

#define GL_GLEXT_PROTOTYPES
#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>

#include <array>
#include <string_view>

/// An OpenGL context with no window, current on this thread. A program with a window gets one from
/// GLFW, SDL or Qt instead. It takes an NVIDIA GPU if there is one, and otherwise whatever works.
class headless_gl {
 public:
  headless_gl() {
    const auto list_devices =
        reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"));
    std::array<EGLDeviceEXT, 32> devices{};
    EGLint count = 0;
    if (list_devices == nullptr || !list_devices(devices.size(), devices.data(), &count)) return;
    for (const bool takes_any : {false, true}) {
      for (int i = 0; i < count; ++i) {
        if (open(devices[i]) && (takes_any || is_nvidia())) return;
        close();
      }
    }
  }
  headless_gl(const headless_gl&) = delete;
  headless_gl& operator=(const headless_gl&) = delete;
  ~headless_gl() { close(); }

  [[nodiscard]] bool is_open() const { return context_ != EGL_NO_CONTEXT; }
  [[nodiscard]] bool is_nvidia() const {
    return is_open() &&
           std::string_view{reinterpret_cast<const char*>(glGetString(GL_VENDOR))}.starts_with(
               "NVIDIA");
  }

 private:
  bool open(EGLDeviceEXT device) {
    display_ = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
    if (!eglInitialize(display_, nullptr, nullptr) || !eglBindAPI(EGL_OPENGL_API)) return false;
    context_ = eglCreateContext(display_, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, nullptr);
    return is_open() && eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_);
  }

  void close() {
    if (!is_open()) return;
    eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(display_, context_);
    context_ = EGL_NO_CONTEXT;
  }

  EGLDisplay display_ = EGL_NO_DISPLAY;
  EGLContext context_ = EGL_NO_CONTEXT;
};
