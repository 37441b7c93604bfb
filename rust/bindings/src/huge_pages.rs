//! Asks Linux to back large allocations with huge pages, as NumPy does for its arrays.
//!
//! A cancel in a book of millions touches a few random addresses. With small pages, translating
//! each of them costs more than reading it. And faulting in a table's fills 4 kB at a time would
//! take a tenth of its run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};

const LARGE_BYTES: usize = 4 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;
const MADV_HUGEPAGE: c_int = 14;

unsafe extern "C" {
    fn madvise(address: *mut c_void, length: usize, advice: c_int) -> c_int;
}

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

#[inline(always)]
fn advise(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE_BYTES && !block.is_null() {
        // SAFETY: the range is the block. This advice changes no contents, and a kernel
        // that refuses it leaves the pages as they were.
        unsafe { madvise(block.cast(), size, MADV_HUGEPAGE) };
    }
    block
}

/// A large block starts where a huge page does, or its first megabytes would get small ones.
#[inline(always)]
fn aligned(layout: Layout) -> Layout {
    if layout.size() < LARGE_BYTES {
        layout
    } else {
        layout.align_to(HUGE_PAGE_BYTES).unwrap_or(layout)
    }
}

// SAFETY: every block is the system allocator's, and is always described to it by `aligned`.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc(aligned(layout)) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if size.max(layout.size()) < LARGE_BYTES {
            return unsafe { System.realloc(block, layout, size) };
        }
        // The alignment may change, and the system would split huge pages as it moved them.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, aligned(layout)) }
    }
}
