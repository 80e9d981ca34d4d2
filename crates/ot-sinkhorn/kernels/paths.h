// The solver's entry points. Inputs: costs, `a`, `b`, the warm start or the upstream gradient, and
// each problem's epsilon or solved state. Outputs: the result, the reports, the tiled path's
// workspace, and the solved states.

FUNCTION void advance(CONTEXT, bool solving) {
    if (solving) {
        advance_solve(c);
    } else {
        advance_gradient(c);
    }
}

#if PROGRAM != PROGRAM_TILED

// A block takes its problem from start to finish, with the vectors in shared memory.
FUNCTION void run_whole(CONTEXT, bool solving) {
    c.problem = c.block;
    c.vectors = c.scratch + SCRATCH_SIZE;
#if PROGRAM == PROGRAM_RESIDENT
    c.gibbs = part(c, c.parts);
#else
    c.gibbs = RESULT;
#endif
    for (;;) {
        advance(c, solving);
        if (c.job == NO_JOB) return;
        BARRIER();
        sweep(c, 0, solving);
        BARRIER();
    }
}

FUNCTION void run_solve(CONTEXT) { run_whole(c, true); }
FUNCTION void run_gradient(CONTEXT) { run_whole(c, false); }

#else

#define COUNT(type, name) +1
#define LOAD(type, name) c.name = static_cast<type>(progress[slot++]);
#define STORE(type, name) progress[slot++] = static_cast<real>(c.name);

static_assert(0 PROGRESS(COUNT) <= PROGRESS_SIZE, "the host's layout differs");

// Finds a problem in the workspace, and takes up its progress unless this is the first launch.
FUNCTION GLOBAL real *resume(CONTEXT, uint problem) {
    GLOBAL real *progress = c.out2 + size_t(problem) * c.work_size;
    c.problem = problem;
    c.vectors = progress + PROGRESS_SIZE;
    c.gibbs = RESULT;
    if (c.resuming != 0) {
        uint slot = 0;
        PROGRESS(LOAD)
    }
    return progress;
}

// A block for each problem does what lies between two sweeps.
FUNCTION void run_between(CONTEXT, bool solving) {
    GLOBAL real *progress = resume(c, c.block);
    if (c.resuming != 0 && c.job == NO_JOB) return;
    if (c.resuming == 0) report(c, c.problem, STATUS_RUNNING, 0, 0, 0);
    advance(c, solving);
    if (!solving && c.job == NO_JOB) report(c, c.problem, STATUS_DONE, 0, 0, 0);
    // Every lane must have read the progress before it changes.
    BARRIER();
    if (c.lane == 0) {
        uint slot = 0;
        PROGRESS(STORE)
    }
}

// A block for each tile of each problem sweeps it.
FUNCTION void run_tile(CONTEXT, bool solving) {
    resume(c, c.block / c.tiles);
    if (c.job != NO_JOB) sweep(c, c.block % c.tiles, solving);
}

FUNCTION void run_solve(CONTEXT) { run_between(c, true); }
FUNCTION void run_gradient(CONTEXT) { run_between(c, false); }
FUNCTION void run_solve_tile(CONTEXT) { run_tile(c, true); }
FUNCTION void run_gradient_tile(CONTEXT) { run_tile(c, false); }

ENTRY(solve_tile)
ENTRY(gradient_tile)

#endif

ENTRY(solve)
ENTRY(gradient)
