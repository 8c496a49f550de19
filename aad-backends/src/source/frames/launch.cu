// One step of the Brownian bridge.
struct Split {
    u64 left, right;
    double share, spread;
};

// The one argument of every kernel. Each field has eight bytes, so the host lays it out in the same way.
struct Launch {
    const Uniform* uniforms;
    const double* weights;   // [sweep][output], or null if sweep s seeds output s with 1
    const u64* directions;   // Sobol's: [level][scrambling / 8][slot][scrambling % 8]
    const Split* splits;
    double* staging;         // supplied draws as [path / 8][slot][path % 8], or Sobol's as [chunk][slot][path]
    Real* draws;             // [chunk][slot][path]
    Cell* tape;              // [chunk][row][path]
    Int* values;             // [chunk][output][path], where one more output is 1 on a path that panics
    double* sums;            // [chunk][sum][path]
    double* totals;          // [chunk][total][lane]
    u64 first_path;          // a multiple of CHUNK
    u64 paths;               // how many, from there on
    u64 totals_per_chunk;
    u64 sweep;
    u64 seed;
    u64 antithetic;
    u64 staged_slots;
    u64 split_count;
    u64 factors;
    double scale;
};

#define KERNEL extern "C" __global__ void __launch_bounds__(256)

// No thread reads what another of the same kernel writes, so there are no barriers and no atomics.
DEVICE u64 thread_number() { return (u64)blockIdx.x * CHUNK + threadIdx.x; }

template <typename T>
DEVICE Rows<T> own_rows(T* all, u64 rows) {
    return Rows<T>{all + (u64)blockIdx.x * rows * CHUNK + threadIdx.x};
}
