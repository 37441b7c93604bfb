//! Asking for memory ahead of its use. A request changes nothing, and nothing waits for it.

use branches::prefetch_read_data;

const LINE_SIZE: usize = 64;

/// Into the nearest cache, for a value that is about to be used.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_read_data::<_, 0>(value);
}

/// Into the second cache, so that they push nothing out of the first while they wait.
#[inline(always)]
pub(crate) fn prefetch_values<T>(values: &[T]) {
    for offset in (0..size_of_val(values)).step_by(LINE_SIZE) {
        prefetch_read_data::<_, 1>(values.as_ptr().wrapping_byte_add(offset));
    }
}
