// The normal of the uniform (k + 1/2) / 2^52, for the low 52 bits k.
DEVICE double normal_of(u64 bits) {
    const double one_to_two = __longlong_as_double((Int)((bits & 0xFFFFFFFFFFFFFULL) | 0x3FF0000000000000ULL));
    const double offset = (one_to_two - 1.5) + 1.1102230246251565e-16;
    const double x = fma(offset, offset, -WIDE_EDGE_SQUARED);
    if (x > 0.0) return copysign(tail_quantile(0.5 - fabs(offset)), offset);
    return offset * (ratio(WIDE_ABOVE, WIDE_BELOW, x) + WIDE_BASE);
}

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each counter gives two slots.
KERNEL aad_philox(const Launch launch) {
    if (thread_number() >= launch.paths) return;
    const Rows<Real> draw = own_rows(launch.draws, SLOTS);
    const u64 number = launch.first_path + thread_number(), path = launch.antithetic ? number / 2 : number;
    const double sign = launch.antithetic && number % 2 == 1 ? -1.0 : 1.0;
#pragma unroll 1
    for (u64 slot = 0; slot < SLOTS; slot += 2) {
        u32 a = (u32)path, b = (u32)(slot / 2), c = 0, d = (u32)(path >> 32);
        u32 low_key = (u32)launch.seed, high_key = (u32)(launch.seed >> 32);
#pragma unroll
        for (int k = 0; k < 10; k++) {
            const u64 from_a = (u64)a * 0xD2511F53U, from_c = (u64)c * 0xCD9E8D57U;
            a = (u32)(from_c >> 32) ^ b ^ low_key;
            b = (u32)from_c;
            c = (u32)(from_a >> 32) ^ d ^ high_key;
            d = (u32)from_a;
            low_key += 0x9E3779B9U;
            high_key += 0xBB67AE85U;
        }
        draw[slot] = (Real)(sign * normal_of((u64)a << 32 | b));
        if (slot + 1 < SLOTS) draw[slot + 1] = (Real)(sign * normal_of((u64)c << 32 | d));
    }
}

// Scrambled Sobol points, through a Brownian bridge. Level 0 of the directions is the digital shift.
KERNEL aad_sobol(const Launch launch) {
    if (thread_number() >= launch.paths) return;
    const Rows<double> z = own_rows(launch.staging, SLOTS);
    const u64 path = launch.first_path + thread_number();
    const u64 point = path / (2 * CHUNK) * (CHUNK / LANES) + path % CHUNK / LANES;
    const u64 level_size = 2 * SLOTS * LANES;
#pragma unroll 1
    for (u64 slot = 0; slot < SLOTS; slot++) {
        u64 place = (path / CHUNK % 2 * SLOTS + slot) * LANES + path % LANES, bits = launch.directions[place];
        for (u64 gray = point ^ point >> 1; gray != 0; gray >>= 1) {
            place += level_size;
            if (gray & 1) bits ^= launch.directions[place];
        }
        z[slot] = normal_of(bits) * (slot < launch.factors ? launch.scale : 1.0);
    }
    for (u64 k = 0; k < launch.split_count; k++) {
        const Split split = launch.splits[k];
        for (u64 factor = 0; factor < launch.factors; factor++) {
            const double total = z[split.left + factor];
            const double part = fma(total, split.share, split.spread * z[split.right + factor]);
            z[split.left + factor] = part;
            z[split.right + factor] = total - part;
        }
    }
    const Rows<Real> draw = own_rows(launch.draws, SLOTS);
    for (u64 slot = 0; slot < SLOTS; slot++) draw[slot] = (Real)z[slot];
}

KERNEL aad_supplied(const Launch launch) {
    const u64 path = thread_number();
    if (path >= launch.paths) return;
    const Rows<Real> draw = own_rows(launch.draws, SLOTS);
    const double* supplied = launch.staging + path / LANES * launch.staged_slots * LANES + path % LANES;
    for (u64 slot = 0; slot < SLOTS; slot++) draw[slot] = (Real)supplied[slot * LANES];
}
