// cuRAND's generators on the card. The numbers come from its own host generator, which gives the same ones.
#include <map>

#include "card.h"

const int RAND_ALLOCATION_FAILED = 102, RAND_LAUNCH_FAILURE = 201, RAND_INITIALIZATION_FAILED = 203;

// Up to the cuRAND of CUDA 11.0, a generator takes a buffer of 25.2 MiB while it is seeded.
const int LAST_WITH_SCRATCH = 10201, SCRATCH_SIZE = 0x1928000;

struct Generator {
    void *handle;           // ties it to its context
    void *state = nullptr;  // on the card, from its first draw
};

static std::map<void *, Generator> &on_card() {
    static auto *all = new std::map<void *, Generator>;
    return *all;
}

template <class... Arguments> static int real(const char *name, Arguments... arguments) {
    return ((int (*)(Arguments...))real_function("curand", name))(arguments...);
}

API int curandCreateGenerator(void **generator, int kind) {
    FAULTS;
    static auto &handles = *new std::map<Context *, void *>;
    Context *context = runtime_context();
    if (!context) return RAND_INITIALIZATION_FAILED;
    TRY(real("curandCreateGeneratorHost", generator, kind));
    if (!handles[context]) handles[context] = new_handle(context);
    on_card()[*generator] = {handles[context]};
    return SUCCESS;
}

API int curandDestroyGenerator(void *generator) {
    release(on_card()[generator].state);
    on_card().erase(generator);
    return real(__func__, generator);
}

static int prepare(const char *call, void *generator, const void *output) {
    auto found = on_card().find(generator);
    if (found == on_card().end()) return SUCCESS;  // the caller's own host generator
    TRY(planted_fault(call));
    auto &[handle, state] = found->second;
    if (!usable(handle, {output})) return RAND_LAUNCH_FAILURE;
    if (state) return SUCCESS;
    int version;
    void *scratch = nullptr;
    TRY(real("curandGetVersion", &version));
    if (version <= LAST_WITH_SCRATCH && allocate(runtime_context(), &scratch, SCRATCH_SIZE)) return RAND_ALLOCATION_FAILED;
    int status = allocate(runtime_context(), &state, stoul(setting("curand-state")) << 10);
    release(scratch);
    return status ? RAND_ALLOCATION_FAILED : SUCCESS;
}

API int curandGenerateUniform(void *generator, float *output, size_t count) {
    TRY(prepare(__func__, generator, output));
    Stopwatch stopwatch;
    return real(__func__, generator, output, count);
}

API int curandGenerateNormal(void *generator, float *output, size_t count, float mean, float deviation) {
    TRY(prepare(__func__, generator, output));
    Stopwatch stopwatch;
    return real(__func__, generator, output, count, mean, deviation);
}
