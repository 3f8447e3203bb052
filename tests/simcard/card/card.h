// What the parts of the simulated card share. exports.map lists what the library exports.
#pragma once
#include <chrono>
#include <cstring>
#include <string>
#include <vector>

#include "kernel.h"

#define API extern "C"

// Returns from the calling function with the status of a step that failed.
#define TRY(step) \
    if (int status_ = (step)) return status_

// Every call that can be made to fail starts with this.
#define FAULTS TRY(planted_fault(__func__))

// The driver's statuses. The runtime has the same numbers from CUDA 10.1 on.
enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    INVALID_CONFIGURATION = 9,
    INVALID_DEVICE_FUNCTION = 98,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    INVALID_PTX = 218,
    UNSUPPORTED_PTX_VERSION = 222,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
};

// settings.cpp
std::string setting(const std::string &name);  // empty if it is not set
std::string folder();                          // of this run of simcard
int planted_fault(const std::string &call);    // the status that SIM_FAULTS gives a call, or 0
int planted_kernel_fault(const std::string &kernel);
[[noreturn]] void stop(const std::string &what);  // for whatever the card does not model

// Adds the time from here to the end of the block to the file that SIM_CLOCK names.
struct Stopwatch {
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    ~Stopwatch();
};

// devices.cpp
struct Device {
    std::string name, uuid;
    int index, capability;
    size_t total, used;
};
struct Context {
    Device *device;
};
int initialise();
bool is_initialised();
const std::vector<Device *> &visible_devices();
Context *primary_context(Device *device);
std::vector<Context *> &context_stack();  // of this thread; the last is current
Context *current_context();               // or null
int attribute(const Device &device, int which);
int allocate(Context *context, void **address, size_t size);
int release(void *address);
Device *device_holding(const void *address, size_t size = 1);  // null for the host's memory

// runtime.cpp
Context *runtime_context();  // the current context; if there is none, the runtime makes its device's current

// libraries.cpp
void *real_function(const char *library, const char *name);  // of NVIDIA's own library, which must be loaded
void *new_handle(Context *context);
// Whether a library's call can work: its handle's context is current, and its arrays are on that card.
bool usable(void *handle, std::initializer_list<const void *> arrays = {});

// kernels.cpp
using Entry = void (*)(void **parameters);
struct Kernel {
    std::string name, ptx;
    Entry entry = nullptr;  // translated at its first launch
};
struct Dim {
    u32 x, y, z;
};
int ptx_status(const std::string &ptx, const Device &device);  // whether the driver would compile it
bool defines(const std::string &ptx, const std::string &kernel);
int launch(Kernel &kernel, Dim grid, Dim block, size_t shared, void **parameters);

// threads.cpp
bool run_grid(Entry entry, Dim grid, Dim block, void **parameters);  // false if a thread trapped
