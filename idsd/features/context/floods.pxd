from idsd.features.context.counters cimport EntryRef
from idsd.features.context.signals cimport EarlierRef, EntriesRef, SignalRef
from idsd.features.repeats.stage cimport Weight
from idsd.flows.observation cimport ObservationRef

cdef void signal_load(ObservationRef row, EntriesRef entries, EarlierRef earlier, SignalRef signal) noexcept nogil
cdef void signal_repeats(Weight weight, SignalRef signal) noexcept nogil
cdef bint is_excused(ObservationRef row, EntriesRef entries, EarlierRef earlier) noexcept nogil
cdef void signal_first_message(ObservationRef row, EntriesRef entries, SignalRef signal) noexcept nogil
cdef void signal_summed_requests(ObservationRef row, EntriesRef entries, SignalRef signal) noexcept nogil
cdef bint has_like_requests(ObservationRef row, EntryRef before) noexcept nogil
cdef bint is_near(double one, double other) noexcept nogil
cdef bint is_spread(ObservationRef row, EntriesRef entries) noexcept nogil
cdef double stalled_change(ObservationRef row, bint was, bint is_now) noexcept nogil
