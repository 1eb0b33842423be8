# Running the parts of a job in threads.
#
# What a part computes never depends on which thread takes it, so neither do the results.

from cython.parallel cimport prange, threadid

cdef struct Share:
    # A job is cut into waves, between which Ctrl-C is noticed, and each wave into parts.
    Py_ssize_t wave, n_waves
    Py_ssize_t part, n_parts

ctypedef void (*Work)(void* job, Share share) noexcept nogil

cdef enum:
    ENTRIES_BETWEEN_POLLS = 20_000_000
    # Where parts differ in size, each thread takes several.
    PIECES_FOR_A_THREAD = 16
    # One late thread may be chance. Another within so many waves shows that the cores are taken.
    FEW_WAVES = 16

# A team must wait for a thread that has lost its core to another program, which can make a fit ten times
# slower. So a wait this long is followed by a pause in which one thread does every part.
cdef double LONG_WAIT = 5e-4, LONGEST_PAUSE = 1.0
cdef double pause_seconds = 0, pause_end = 0
cdef Py_ssize_t waves_on_time = 0   # since the last pause


cdef inline Py_ssize_t piece_start(Py_ssize_t count, Share share, bint of_next=False) noexcept nogil:
    """Return where a share of range(count) begins. Each part goes on from where it left off in the last wave."""
    return share_start(count, share.part * share.n_waves + share.wave + of_next, share.n_parts * share.n_waves)


cdef inline Py_ssize_t piece_end(Py_ssize_t count, Share share) noexcept nogil:
    return piece_start(count, share, True)


cdef inline Py_ssize_t waves_for(double n_entries) noexcept nogil:
    return 1 + <Py_ssize_t>(n_entries / ENTRIES_BETWEEN_POLLS)


cdef inline Py_ssize_t pieces_for(int n_threads) noexcept nogil:
    return n_threads * PIECES_FOR_A_THREAD if n_threads > 1 else 1


cdef void run_wave(
    Work work, void* job, Py_ssize_t wave, Py_ssize_t n_waves, Py_ssize_t n_parts, int n_threads
) noexcept nogil:
    cdef Py_ssize_t part
    cdef double started = seconds_now() if n_threads > 1 else 0
    cdef double own_work_done = started
    cdef double* clock = &own_work_done
    if n_threads == 1 or started < pause_end:
        for part in range(n_parts):
            work(job, Share(wave, n_waves, part, n_parts))
        return
    if n_parts == n_threads:    # each part then finds its data in the cache where it left them
        for part in prange(n_parts, num_threads=n_threads, schedule="static"):
            run_part(work, job, Share(wave, n_waves, part, n_parts), clock if threadid() == 0 else NULL)
    else:
        for part in prange(n_parts, num_threads=n_threads, schedule="dynamic"):
            run_part(work, job, Share(wave, n_waves, part, n_parts), clock if threadid() == 0 else NULL)
    pause_if_late(started, own_work_done, seconds_now())


cdef inline void run_part(Work work, void* job, Share share, double* done_at_out) noexcept nogil:
    work(job, share)
    if done_at_out != NULL:
        done_at_out[0] = seconds_now()


cdef void pause_if_late(double started, double own_work_done, double now) noexcept nogil:
    global pause_seconds, pause_end, waves_on_time
    cdef double waited = now - own_work_done
    waves_on_time += 1
    if waited > LONG_WAIT + (own_work_done - started):
        pause_seconds = min(max(2 * waited, 8 * pause_seconds if waves_on_time < FEW_WAVES else 0.0), LONGEST_PAUSE)
        pause_end, waves_on_time = now + pause_seconds, 0


cdef int run_waves(
    Work work, void* job, Py_ssize_t n_waves, Py_ssize_t n_parts, int n_threads, double* next_poll
) except -1 nogil:
    cdef Py_ssize_t wave
    for wave in range(n_waves):
        poll_interrupt(next_poll)
        run_wave(work, job, wave, n_waves, n_parts, n_threads)
    return 0
