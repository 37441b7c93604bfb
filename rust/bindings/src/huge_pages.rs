//! Asks Linux to back large allocations with huge pages, as NumPy does for its arrays.
//!
//! A cancel in a book of millions touches a few random addresses. With small pages, translating
//! each of them costs more than reading it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};

const LARGE_BYTES: usize = 4 << 20;
/// A multiple of every page size that Linux uses.
const PAGE_BYTES_MAX: usize = 64 << 10;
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
        let skip = block.align_offset(PAGE_BYTES_MAX);
        // SAFETY: the range starts inside the block. This advice changes no contents, and a kernel
        // that refuses it leaves the pages as they were.
        unsafe { madvise(block.add(skip).cast(), size - skip, MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: each method passes its arguments to the system allocator and returns its result.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advise(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
