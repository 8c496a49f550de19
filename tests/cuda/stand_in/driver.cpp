// A stand-in for the CUDA driver, which runs the images of the stand-in NVRTC on the host.
//
// It is strict where the real one is: a call needs cuInit and a current context, a copy stays in one
// allocation, and an empty grid is refused. Fresh memory holds NaNs, and ends at a page that cannot be touched.
// It reads these variables at each call:
//
//   STAND_IN_FAIL="cuMemAlloc_v2 2 3"   that function gives error 2 on its call number 3, or on all if that is 0
//   STAND_IN_DEVICES, STAND_IN_CAPABILITY, STAND_IN_MEMORY   the number of GPUs, such as 90, and the bytes
//   STAND_IN_LOG                        a file that gets the name of each call that succeeds

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <string>

namespace {

enum Result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
};

enum Needs { NOTHING, INIT, CONTEXT };

typedef unsigned long long Address;
typedef void (*Grid)(unsigned blocks, unsigned threads, void** parameters);

const size_t ALIGNMENT = 256;

std::mutex mutex;
bool is_initialised;
int primary_context;
thread_local int pushed_contexts;
std::map<std::string, long> calls;
// The length of each allocation, and the file that holds each module.
std::map<Address, size_t> allocations;
std::map<void*, int> modules;

size_t setting(const char* name, size_t otherwise) {
    const char* text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : otherwise;
}

size_t total_memory() { return setting("STAND_IN_MEMORY", 256 << 20); }

size_t free_memory() {
    size_t used = 0;
    for (const auto& allocation : allocations) used += allocation.second;
    return total_memory() - used;
}

size_t round_up(size_t len, size_t unit) { return (len + unit - 1) / unit * unit; }

bool is_allocated(Address address, size_t len) {
    auto next = allocations.upper_bound(address);
    return next != allocations.begin() && (--next, address + len <= next->first + next->second);
}

Result injected_failure(const char* name) {
    const long number = ++calls[name];
    char failing[64];
    int code;
    long when;
    const char* text = getenv("STAND_IN_FAIL");
    const bool fails = text && sscanf(text, "%63s %d %ld", failing, &code, &when) == 3 && !strcmp(failing, name);
    return fails && (when == 0 || when == number) ? static_cast<Result>(code) : SUCCESS;
}

template <typename Work>
Result call(const char* name, Needs needs, Work work) {
    const std::lock_guard<std::mutex> lock(mutex);
    if (needs >= INIT && !is_initialised) return NOT_INITIALIZED;
    if (needs == CONTEXT && pushed_contexts == 0) return INVALID_CONTEXT;
    if (const Result failure = injected_failure(name)) return failure;
    if (const Result failure = work()) return failure;
    if (const char* path = getenv("STAND_IN_LOG")) {
        FILE* log = fopen(path, "a");
        fprintf(log, "%s\n", name);
        fclose(log);
    }
    return SUCCESS;
}

template <typename T, typename Value>
Result give(T* to, Value value) {
    *to = value;
    return SUCCESS;
}

}  // namespace

extern "C" {

Result cuInit(unsigned flags) {
    return call(__func__, NOTHING, [&] { return flags ? INVALID_VALUE : give(&is_initialised, true); });
}

Result cuDeviceGetCount(int* count) {
    return call(__func__, INIT, [&] { return give(count, setting("STAND_IN_DEVICES", 1)); });
}

Result cuDeviceGet(int* device, int ordinal) {
    return call(__func__, INIT, [&] { return ordinal ? INVALID_DEVICE : give(device, 0); });
}

Result cuDeviceGetName(char* name, int len, int) {
    return call(__func__, INIT, [&] { return snprintf(name, len, "a stand-in") < len ? SUCCESS : INVALID_VALUE; });
}

Result cuDeviceGetAttribute(int* value, int attribute, int) {
    const int major = 75, minor = 76, capability = setting("STAND_IN_CAPABILITY", 90);
    return call(__func__, INIT, [&] {
        if (attribute != major && attribute != minor) return INVALID_VALUE;
        return give(value, attribute == major ? capability / 10 : capability % 10);
    });
}

Result cuDevicePrimaryCtxRetain(void** context, int) {
    return call(__func__, INIT, [&] { return give(context, &primary_context); });
}

Result cuCtxPushCurrent_v2(void* context) {
    return call(__func__, INIT, [&] {
        return context == &primary_context ? give(&pushed_contexts, pushed_contexts + 1) : INVALID_CONTEXT;
    });
}

Result cuCtxPopCurrent_v2(void** context) {
    return call(__func__, CONTEXT, [&] {
        pushed_contexts--;
        return give(context, &primary_context);
    });
}

Result cuCtxSynchronize() {
    return call(__func__, CONTEXT, [] { return SUCCESS; });
}

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
    return call(__func__, CONTEXT, [&] {
        *total = total_memory();
        return give(free, free_memory());
    });
}

Result cuMemAlloc_v2(Address* address, size_t len) {
    return call(__func__, CONTEXT, [&] {
        if (len == 0) return INVALID_VALUE;
        if (len > free_memory()) return OUT_OF_MEMORY;
        const size_t page = getpagesize(), usable = round_up(len, page);
        void* mapped = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped == MAP_FAILED) return OUT_OF_MEMORY;
        char* guard = static_cast<char*>(memset(mapped, 0xFF, usable)) + usable;
        mprotect(guard, page, PROT_NONE);
        *address = reinterpret_cast<Address>(guard) - round_up(len, ALIGNMENT);
        return give(&allocations[*address], len);
    });
}

Result cuMemFree_v2(Address address) {
    return call(__func__, CONTEXT, [&] {
        if (!allocations.count(address)) return INVALID_VALUE;
        const size_t page = getpagesize();
        munmap(reinterpret_cast<void*>(address / page * page), round_up(allocations[address], page) + page);
        allocations.erase(address);
        return SUCCESS;
    });
}

Result cuMemcpyHtoD_v2(Address to, const void* from, size_t len) {
    return call(__func__, CONTEXT, [&] {
        if (!is_allocated(to, len)) return INVALID_VALUE;
        memcpy(reinterpret_cast<void*>(to), from, len);
        return SUCCESS;
    });
}

Result cuMemcpyDtoH_v2(void* to, Address from, size_t len) {
    return call(__func__, CONTEXT, [&] {
        if (!is_allocated(from, len)) return INVALID_VALUE;
        memcpy(to, reinterpret_cast<void*>(from), len);
        return SUCCESS;
    });
}

Result cuModuleLoadData(void** module, const void* image) {
    return call(__func__, CONTEXT, [&] {
        const size_t* len = static_cast<const size_t*>(image);
        // The file stays open while it is loaded, so that no other module is known by the same path.
        const int file = memfd_create("kernels", MFD_CLOEXEC);
        const bool is_written = write(file, len + 1, *len) == static_cast<ssize_t>(*len);
        *module = is_written ? dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW) : nullptr;
        if (*module) return give(&modules[*module], file);
        close(file);
        return INVALID_IMAGE;
    });
}

Result cuModuleUnload(void* module) {
    return call(__func__, CONTEXT, [&] {
        if (!modules.count(module)) return INVALID_HANDLE;
        dlclose(module);
        close(modules[module]);
        modules.erase(module);
        return SUCCESS;
    });
}

Result cuModuleGetFunction(void** function, void* module, const char* name) {
    return call(__func__, CONTEXT, [&] {
        if (!modules.count(module)) return INVALID_HANDLE;
        *function = dlsym(module, ("grid_" + std::string(name)).c_str());
        return *function ? SUCCESS : NOT_FOUND;
    });
}

Result cuLaunchKernel(Grid grid, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                      unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void* stream, void** parameters,
                      void** extra) {
    return call(__func__, CONTEXT, [&] {
        const bool is_flat = blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1;
        if (!is_flat || blocks == 0 || threads != 256 || shared_bytes || stream || extra) return INVALID_VALUE;
        grid(blocks, threads, parameters);
        return SUCCESS;
    });
}

}  // extern "C"
