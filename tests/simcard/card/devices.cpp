// Cards, contexts and memory. Nothing here is ever destroyed, since other libraries call in as they unload.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "card.h"

static pid_t initialised_by;

static std::vector<Device *> passed_in() {
    std::vector<Device *> devices;
    for (int index = 0; index < stoi(setting("cards")); index++) {
        std::string n = std::to_string(index);
        // In a container, each card that CDI passes in sets its variable.
        if (getenv("SIMCARD_CDI") && !getenv(("SIMCARD_CDI_" + n).c_str())) continue;
        size_t total = stoul(setting("megabytes")) << 20, held = stoul(setting("held")) << 20;
        devices.push_back(new Device{setting("name" + n), setting("uuid" + n), index, stoi(setting("capability" + n)), total, held});
    }
    return devices;
}

// CUDA_VISIBLE_DEVICES lists indices or the starts of UUIDs, and is read up to the first that names nothing.
static std::vector<Device *> chosen(const std::vector<Device *> &devices, std::string list) {
    std::vector<Device *> found;
    for (char *rest, *word = strtok_r(list.data(), ",", &rest); word; word = strtok_r(nullptr, ",", &rest)) {
        size_t before = found.size();
        for (size_t index = 0; index < devices.size(); index++)
            if (std::to_string(index) == word || devices[index]->uuid.rfind(word, 0) == 0) found.push_back(devices[index]);
        if (found.size() == before) break;
    }
    return found;
}

const std::vector<Device *> &visible_devices() {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    static auto *devices = new std::vector<Device *>(list ? chosen(passed_in(), list) : passed_in());
    return *devices;
}

int initialise() {
    TRY(planted_fault("cuInit"));
    if (visible_devices().empty()) return NO_DEVICE;
    if (!initialised_by) initialised_by = getpid();
    return is_initialised() ? SUCCESS : NOT_INITIALIZED;  // CUDA does not survive a fork
}

bool is_initialised() { return initialised_by == getpid(); }

Context *primary_context(Device *device) {
    static auto &contexts = *new std::map<Device *, Context>;
    return &contexts.try_emplace(device, Context{device}).first->second;
}

std::vector<Context *> &context_stack() {
    static thread_local auto *stack = new std::vector<Context *>;
    return *stack;
}

Context *current_context() { return context_stack().empty() || !is_initialised() ? nullptr : context_stack().back(); }

int attribute(const Device &device, int which) {
    switch (which) {  // CUdevice_attribute
        case 1: case 2: case 3: return 1024;  // threads in a block, and along x and y
        case 4: return 64;                    // threads along z
        case 5: return 2147483647;            // blocks along x
        case 6: case 7: return 65535;         // along y and z
        case 8: return SHARED_LIMIT;
        case 10: return 32;                   // threads in a warp
        case 12: return 65536;                // registers in a block
        case 13: return 1000000;              // clock, in kHz
        case 15: return 1;                    // copies overlap with kernels
        case 16: return 4;                    // multiprocessors
        case 17: return 0;                    // no time limit on kernels
        case 20: return 0;                    // the default compute mode
        case 41: return 1;                    // unified addressing
        case 75: return device.capability / 10;
        case 76: return device.capability % 10;
    }
    stop("device attribute " + std::to_string(which));
}

struct Block {
    size_t size;
    Device *device;
};

static std::map<const char *, Block> &blocks() {
    static auto *all = new std::map<const char *, Block>;
    return *all;
}

int allocate(Context *context, void **address, size_t size) {
    Device *device = context->device;
    static const size_t largest = stoul(setting("largest")) << 20;
    if (size > device->total - device->used || (largest && size > largest)) return OUT_OF_MEMORY;
    void *start = mmap(nullptr, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) stop("a card with more memory than this host can map");
    // Fresh memory reads as NaN. Only its start is written, so that a large pool costs the host nothing.
    memset(start, 0xff, std::min<size_t>(size, 4 << 20));
    blocks()[(char *)start] = {size, device};
    device->used += size;
    *address = start;
    return SUCCESS;
}

int release(void *address) {
    if (!address) return SUCCESS;
    auto found = blocks().find((char *)address);
    if (found == blocks().end()) return INVALID_VALUE;
    munmap(address, found->second.size + 1);
    found->second.device->used -= found->second.size;
    blocks().erase(found);
    return SUCCESS;
}

Device *device_holding(const void *address, size_t size) {
    auto after = blocks().upper_bound((const char *)address);
    if (after == blocks().begin()) return nullptr;
    auto &[start, block] = *--after;
    return (const char *)address + size <= start + block.size ? block.device : nullptr;
}
