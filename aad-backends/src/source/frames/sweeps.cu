DEVICE Path own_path(const Launch& launch) {
    return Path{
        launch.uniforms, own_rows(launch.draws, SLOTS), own_rows(launch.tape, ROWS), own_rows(launch.sums, SUMS)};
}

KERNEL aad_forward(const Launch launch) {
    if (thread_number() >= launch.paths) return;
    const Path p = own_path(launch);
    forward(p);
    copy_outputs(p, own_rows(launch.values, OUTPUTS + 1));
}

// It leaves what `forward` wrote, so it can run once for each sweep.
KERNEL aad_reverse(const Launch launch) {
    if (thread_number() >= launch.paths) return;
    const Path p = own_path(launch);
    for (u64 k = 0; k < SEEDS; k++) {
        const double seed = launch.weights ? launch.weights[launch.sweep * OUTPUTS + k] : k == launch.sweep;
        p.tape[k] = cell((Real)seed);
    }
    for (u64 k = 0; k < SUMS; k++) p.sum[k] = 0.0;
    reverse(p);
}

// One thread of a fold adds up one lane of one row of one chunk, in the order of the paths.
struct Fold {
    u64 row;
    u64 first, end;   // of its terms, in an array laid out as [chunk][row][path]
    u64 totals;       // where its lane of the chunk's totals starts
};

DEVICE bool own_fold(const Launch& launch, u64 rows, Fold& fold) {
    const u64 lane = thread_number() % LANES, line = thread_number() / LANES, chunk = line / rows;
    if (chunk * CHUNK >= launch.paths) return false;
    const u64 left = launch.paths - chunk * CHUNK;
    fold.row = line % rows;
    fold.first = line * CHUNK + lane;
    fold.end = line * CHUNK + (left < CHUNK ? left : CHUNK);
    fold.totals = chunk * launch.totals_per_chunk * LANES + lane;
    return true;
}

// A chunk's first totals are the sum, the least and the greatest of each output.
KERNEL aad_fold_values(const Launch launch) {
    Fold fold;
    if (!own_fold(launch, OUTPUTS + 1, fold)) return;
    double sum = 0.0, least = __longlong_as_double(0x7FF0000000000000LL), greatest = -least;
    for (u64 k = fold.first; k < fold.end; k += LANES) {
        const double value = __longlong_as_double(launch.values[k]);
        sum += value;
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    double* totals = launch.totals + fold.totals + 3 * fold.row * LANES;
    totals[0] = sum;
    totals[LANES] = least;
    totals[2 * LANES] = greatest;
}

// The sums of each sweep follow them.
KERNEL aad_fold_sums(const Launch launch) {
    Fold fold;
    if (SUMS == 0 || !own_fold(launch, SUMS, fold)) return;
    double sum = 0.0;
    for (u64 k = fold.first; k < fold.end; k += LANES) sum += launch.sums[k];
    launch.totals[fold.totals + (3 * (OUTPUTS + 1) + launch.sweep * SUMS + fold.row) * LANES] = sum;
}
