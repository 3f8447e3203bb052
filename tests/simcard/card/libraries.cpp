// How the card sits beside NVIDIA's real libraries: it answers the calls that it models, and stops at any other
// that needs a card.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>

#include <map>

#include "card.h"

static void *real_dlsym(void *library, const char *name) {
    static auto real = (void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return real(library, name);
}

// Preloading wins only the names that the loader binds, and libgpuarray and ctypes look theirs up by hand. A name
// that the real library lacks stays unknown.
extern "C" char __start_only_linked[], __stop_only_linked[];
API void *dlsym(void *library, const char *name) {
    void *found = real_dlsym(library, name);
    if (found >= __start_only_linked && found < __stop_only_linked) return nullptr;
    if (!found || strncmp(name, "cu", 2) != 0) return found;
    static void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *ours = real_dlsym(self, name);
    dlerror();  // the caller must not see our own miss
    return ours ? ours : found;
}

void *real_function(const char *library, const char *name) {
    static auto &known = *new std::map<std::string, void *>;
    if (void *function = known[name]) return function;
    struct Search {
        std::string stem, path;
    } search{std::string("/lib") + library + ".so", ""};
    dl_iterate_phdr(
        [](dl_phdr_info *loaded, size_t, void *data) -> int {
            auto *search = (Search *)data;
            if (strstr(loaded->dlpi_name, search->stem.c_str())) search->path = loaded->dlpi_name;
            return !search->path.empty();
        },
        &search);
    // A module that calls only modelled functions may have been linked without the library.
    std::string path = search.path.empty() ? search.stem.substr(1) : search.path;
    void *loaded = dlopen(path.c_str(), RTLD_LAZY), *function = loaded ? real_dlsym(loaded, name) : nullptr;
    if (!function) stop(std::string(name) + ", which the real " + path + " lacks,");
    return known[name] = function;
}

// The outermost function on the stack that belongs to CUDA or one of its libraries.
static std::string call_in_progress() {
    void *frames[64];
    std::string name = "a call of NVIDIA's libraries";
    for (int i = 0, count = backtrace(frames, 64); i < count; i++) {
        Dl_info place;
        if (dladdr(frames[i], &place) && place.dli_sname && strncmp(place.dli_sname, "cu", 2) == 0 &&
            strstr(place.dli_fname, "/libcu"))
            name = place.dli_sname;
    }
    return name;
}

// A handle points at memory that cannot be read, so a real library that is given one faults, and is named.
enum : size_t { HANDLE_SIZE = 1 << 20, MAX_HANDLES = 256 };
static char *handles;
static Context *handle_contexts[MAX_HANDLES];
static size_t handle_count;

static void on_fault(int, siginfo_t *fault, void *) {
    if (size_t((char *)fault->si_addr - handles) < HANDLE_SIZE * MAX_HANDLES) stop(call_in_progress());
    signal(SIGSEGV, SIG_DFL);  // any other fault happens again, and ends the process
}

void *new_handle(Context *context) {
    if (!handles) {
        handles = (char *)mmap(nullptr, HANDLE_SIZE * MAX_HANDLES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        struct sigaction action = {};
        action.sa_sigaction = on_fault;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGSEGV, &action, nullptr);
    }
    if (handle_count == MAX_HANDLES) stop("so many handles");
    handle_contexts[handle_count] = context;
    return handles + HANDLE_SIZE * handle_count++;
}

bool usable(void *handle, std::initializer_list<const void *> arrays) {
    size_t index = size_t((char *)handle - handles) / HANDLE_SIZE;
    Context *context = runtime_context();
    if (index >= handle_count || handle_contexts[index] != context) return false;
    for (const void *array : arrays)
        if (array && device_holding(array, 0) != context->device) return false;
    return true;
}

// The real runtime starts by asking the driver for these, so a call of libcudart that runtime.cpp lacks ends here.
// The copies of the runtime inside other libraries get a refusal, and then do only what needs no card.
static int refuse_runtime(void *caller) {
    Dl_info place;
    if (dladdr(caller, &place) && strstr(place.dli_fname, "/libcudart.so")) stop(call_in_progress());
    return NOT_FOUND;
}
API int cuGetExportTable() { return refuse_runtime(__builtin_return_address(0)); }
API int cuGetProcAddress() { return refuse_runtime(__builtin_return_address(0)); }
API int cuGetProcAddress_v2() { return refuse_runtime(__builtin_return_address(0)); }
