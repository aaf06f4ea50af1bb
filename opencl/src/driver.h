// OpenCL's C++ bindings, on a loader that is opened at run time. A program that linked to the loader would
// not start without it.
#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.h>

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

namespace voxwarp::opencl {

/// Null if there is no loader, or it lacks the function.
void* find_function(const char* name);
/// Whether this process was forked after OpenCL had started. A driver's threads do not survive a fork, and a
/// command would wait for them for ever, so every call then fails instead.
bool is_forked();

template <std::size_t kSize>
struct FunctionName {
  constexpr FunctionName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize]{};
};

template <class Pointer, FunctionName kName>
struct Late;

template <class Result, class... Arguments, FunctionName kName>
struct Late<Result (*)(Arguments...), kName> {
  static Result call(Arguments... arguments) {
    static const auto kFunction = reinterpret_cast<Result (*)(Arguments...)>(find_function(kName.text));
    if (kFunction != nullptr && !is_forked()) return kFunction(arguments...);
    if constexpr (std::is_pointer_v<Result>) {
      return nullptr;
    } else {
      return CL_PLATFORM_NOT_FOUND_KHR;
    }
  }
};

}  // namespace voxwarp::opencl

// A function that is used but missing here fails to link.
#define VOXWARP_LATE(name) voxwarp::opencl::Late<decltype(&(name)), #name>::call
#define clBuildProgram VOXWARP_LATE(clBuildProgram)
#define clCreateBuffer VOXWARP_LATE(clCreateBuffer)
#define clCreateCommandQueue VOXWARP_LATE(clCreateCommandQueue)
#define clCreateContext VOXWARP_LATE(clCreateContext)
#define clCreateKernel VOXWARP_LATE(clCreateKernel)
#define clCreateProgramWithBinary VOXWARP_LATE(clCreateProgramWithBinary)
#define clCreateProgramWithSource VOXWARP_LATE(clCreateProgramWithSource)
#define clCreateUserEvent VOXWARP_LATE(clCreateUserEvent)
#define clEnqueueCopyBuffer VOXWARP_LATE(clEnqueueCopyBuffer)
#define clEnqueueFillBuffer VOXWARP_LATE(clEnqueueFillBuffer)
#define clEnqueueNDRangeKernel VOXWARP_LATE(clEnqueueNDRangeKernel)
#define clEnqueueReadBuffer VOXWARP_LATE(clEnqueueReadBuffer)
#define clEnqueueReadBufferRect VOXWARP_LATE(clEnqueueReadBufferRect)
#define clEnqueueWriteBuffer VOXWARP_LATE(clEnqueueWriteBuffer)
#define clEnqueueWriteBufferRect VOXWARP_LATE(clEnqueueWriteBufferRect)
#define clFinish VOXWARP_LATE(clFinish)
#define clFlush VOXWARP_LATE(clFlush)
#define clGetContextInfo VOXWARP_LATE(clGetContextInfo)
#define clGetDeviceIDs VOXWARP_LATE(clGetDeviceIDs)
#define clGetDeviceInfo VOXWARP_LATE(clGetDeviceInfo)
#define clGetEventInfo VOXWARP_LATE(clGetEventInfo)
#define clGetEventProfilingInfo VOXWARP_LATE(clGetEventProfilingInfo)
#define clGetPlatformIDs VOXWARP_LATE(clGetPlatformIDs)
#define clGetPlatformInfo VOXWARP_LATE(clGetPlatformInfo)
#define clGetProgramBuildInfo VOXWARP_LATE(clGetProgramBuildInfo)
#define clGetProgramInfo VOXWARP_LATE(clGetProgramInfo)
#define clReleaseCommandQueue VOXWARP_LATE(clReleaseCommandQueue)
#define clReleaseContext VOXWARP_LATE(clReleaseContext)
#define clReleaseDevice VOXWARP_LATE(clReleaseDevice)
#define clReleaseEvent VOXWARP_LATE(clReleaseEvent)
#define clReleaseKernel VOXWARP_LATE(clReleaseKernel)
#define clReleaseMemObject VOXWARP_LATE(clReleaseMemObject)
#define clReleaseProgram VOXWARP_LATE(clReleaseProgram)
#define clRetainCommandQueue VOXWARP_LATE(clRetainCommandQueue)
#define clRetainContext VOXWARP_LATE(clRetainContext)
#define clRetainDevice VOXWARP_LATE(clRetainDevice)
#define clRetainEvent VOXWARP_LATE(clRetainEvent)
#define clRetainKernel VOXWARP_LATE(clRetainKernel)
#define clRetainMemObject VOXWARP_LATE(clRetainMemObject)
#define clRetainProgram VOXWARP_LATE(clRetainProgram)
#define clSetKernelArg VOXWARP_LATE(clSetKernelArg)
#define clSetUserEventStatus VOXWARP_LATE(clSetUserEventStatus)
#define clWaitForEvents VOXWARP_LATE(clWaitForEvents)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
#include <CL/opencl.hpp>
#pragma GCC diagnostic pop

namespace voxwarp::opencl {

constexpr const char* kLoader = "libOpenCL.so.1";

/// The platforms of NVIDIA's driver, if its library is installed without the file that tells the loader of
/// it.
std::vector<cl::Platform> unregistered_platforms();
/// A sentence on each driver that is installed but cannot be used, with the way to mend it.
std::vector<std::string> advice_on_hidden_drivers();

/// The usable devices of all platforms, in the order that DeviceInfo::index counts.
std::vector<cl::Device> all_devices();

/// "CL_OUT_OF_RESOURCES" and the like.
std::string error_name(cl_int error);

}  // namespace voxwarp::opencl
